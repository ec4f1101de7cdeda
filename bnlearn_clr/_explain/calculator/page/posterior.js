// The class's posterior, and what each unknown column would tell about it.

const FEW_CONFIGURATIONS = 1024; // more are quicker to integrate than to list

/**
 * Return P(class | evidence) as `probabilities`, and for each unknown node
 * P(state, class | evidence) as `joints`, with a row per state. `exact` is false where the unknown
 * parents are sampled.
 */
function posterior(model, evidence) {
  const { network, series, budgets } = model;
  const nClasses = evidence.sizes[network.target];
  const count = evidence.cells(evidence.unknown(network.logistic?.parents ?? []));
  const exact = !budgets.answer || count <= budgets.answer.mostListed;
  let found;
  if (!exact) found = sample(network, evidence, budgets.answer);
  else if (series && count > FEW_CONFIGURATIONS) found = integrate(network, series, evidence);
  else found = infer(network, evidence, true);
  const probabilities = Array.from(softmax(found.scores));
  if (probabilities.some(Number.isNaN)) {
    throw new Refusal("The model holds these values to be impossible together.");
  }
  const joints = [...found.joints].map(([node, logs]) => [node, rows(softmax(logs), nClasses)]);
  return { probabilities, joints: new Map(joints), exact };
}

/** Sum over the library's draws of a logistic node's unknown parents. Returns what `infer` does. */
function sample(network, evidence, budget) {
  const { filled, logWeights } = complete(network, evidence, budget);
  const { scores, joints } = infer(network, filled, true);
  const { count } = filled;
  const weighted = (logs) => softmax(logs.map((log, i) => log + logWeights[i % count]));
  const overCases = (logs) => rows(weighted(logs), count).map((row) => Math.log(sum(row)));
  const all = new Map([...joints].map(([node, logs]) => [node, overCases(logs)]));
  const [weights, nClasses] = [weighted(scores), scores.length / count];
  for (const node of evidence.unknown(budget.order).filter((node) => !all.has(node))) {
    const [states, joint] = [filled.codes[node], new Float64Array(evidence.sizes[node] * nClasses)];
    weights.forEach((weight, at) => {
      joint[states[at % count] * nClasses + Math.floor(at / count)] += weight;
    });
    all.set(node, joint.map(Math.log));
  }
  return { scores: overCases(scores), joints: all };
}

const entropy = (probabilities) => -sum(probabilities.map((p) => (p > 0 ? p * Math.log(p) : 0)));

/**
 * What measuring a column would tell, from its rows of P(state, class): its mutual information with
 * the class in nats, and for each class the range in which 9 results of 10 would leave it.
 */
function valueOfMeasuring(joint) {
  if (!joint.length) return { nats: 0 }; // a column that was always blank
  const total = sum(joint.map(sum));
  const results = joint
    .filter((row) => sum(row) > 0)
    .map((row) => ({ chance: sum(row) / total, after: row.map((cell) => cell / sum(row)) }));
  const before = joint[0].map((_, k) => sum(results.map(({ chance, after }) => chance * after[k])));
  const left = sum(results.map(({ chance, after }) => chance * entropy(after)));
  const ranges = before.map((_, k) => {
    const rising = [...results].sort((a, b) => a.after[k] - b.after[k]);
    return [0.05, 0.95].map((tail) => rising.find(({ chance }) => (tail -= chance) <= 0)?.after[k]);
  });
  return { nats: entropy(before) - left, ranges };
}
