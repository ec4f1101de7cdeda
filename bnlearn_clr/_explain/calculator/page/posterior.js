// The class's posterior, and what each unknown column would tell about it.

const FEW_SETTINGS = 1024; // more are quicker to integrate than to list

/**
 * Return P(class | evidence) as `shares`, and for each unknown node P(state, class | evidence) as
 * `joints`, with a row per state. `exact` is false where the unknown parents are sampled.
 */
function posterior(model, evidence) {
  const { network, quadrature, sampling } = model;
  const nClasses = evidence.sizes[network.target];
  const unknown = evidence.unknown(network.logistic?.parents ?? []);
  const settings = evidence.cells(unknown);
  const exact = !sampling || settings <= sampling.above;
  let found;
  if (!exact) found = sample(model, evidence, unknown);
  else if (quadrature && settings > FEW_SETTINGS) found = integrate(network, quadrature, evidence);
  else found = infer(network, evidence, true);
  const shares = Array.from(softmax(found.scores));
  if (shares.some(Number.isNaN)) {
    throw new Refusal("The model holds these values to be impossible together.");
  }
  const joints = [...found.joints].map(([node, logs]) => [node, rows(softmax(logs), nClasses)]);
  return { shares, joints: new Map(joints), exact };
}

const rows = (values, width) =>
  range(values.length / width).map((i) => Array.from(values.slice(i * width, (i + 1) * width)));

/** Fill some nodes in several ways. Each way is {states, chances}, with an entry per case. */
function fill(evidence, nodes, ways) {
  const count = ways[0].states.length;
  const codes = Object.fromEntries(nodes.map((node, i) => [node, ways[i].states]));
  const logWeights = range(count).map((c) => -sum(ways.map((way) => Math.log(way.chances[c]))));
  return { filled: evidence.with(codes, count), logWeights };
}

/** Importance sampling of a logistic node's unknown parents, with the library's own draws. */
function sample({ network, sampling }, evidence, unknown) {
  const ways = unknown.map((node, i) => {
    const { ends, shares } = sampling.proposals[node];
    const states = sampling.orders[i].map((rank) => ends.findIndex((end) => rank < end));
    return { states, chances: Float64Array.from(states, (state) => shares[state]) };
  });
  const { filled, logWeights } = fill(evidence, unknown, ways);
  const { scores, joints } = infer(network, filled, true);
  const { count } = filled;
  const weighted = (logs) => softmax(logs.map((log, i) => log + logWeights[i % count]));
  const overCases = (logs) => rows(weighted(logs), count).map((row) => Math.log(sum(row)));
  const all = new Map([...joints].map(([node, logs]) => [node, overCases(logs)]));
  const [weights, nClasses] = [weighted(scores), scores.length / count];
  unknown.forEach((node, i) => {
    const joint = new Float64Array(evidence.sizes[node] * nClasses);
    weights.forEach((weight, at) => {
      joint[ways[i].states[at % count] * nClasses + Math.floor(at / count)] += weight;
    });
    all.set(node, joint.map(Math.log));
  });
  return { scores: overCases(scores), joints: all };
}

const entropy = (shares) => -sum(shares.map((share) => (share > 0 ? share * Math.log(share) : 0)));

/**
 * What measuring a column would tell, from its rows of P(state, class): its mutual information with
 * the class in nats, and for each class the range in which 9 results of 10 would leave it.
 */
function valueOfMeasuring(joint) {
  if (!joint.length) return { nats: 0 }; // a column that was always blank
  const total = sum(joint.map(sum));
  const results = joint
    .filter((row) => sum(row) > 0)
    .map((row) => ({ chance: sum(row) / total, shares: row.map((cell) => cell / sum(row)) }));
  const before = joint[0].map((_, k) => sum(results.map((own) => own.chance * own.shares[k])));
  const after = sum(results.map((own) => own.chance * entropy(own.shares)));
  const ranges = before.map((_, k) => {
    const rising = [...results].sort((a, b) => a.shares[k] - b.shares[k]);
    return [0.05, 0.95].map((tail) => rising.find((own) => (tail -= own.chance) <= 0)?.shares[k]);
  });
  return { nats: entropy(before) - after, ranges };
}
