// Credible intervals, by the same steps and from the same draws as `predict_interval`.

/**
 * A [lower, upper] for each class, which holds the class's probability. Both ways to find them add
 * the variance of the log-odds that is `hidden` within coarse bins.
 */
function intervals(model, evidence, answer) {
  const find = { terms: fromTermDraws, networks: fromNetworkDraws }[model.doubt.kind];
  const hidden = model.doubt.withinBins.map(
    ({ nodes, values }) => values[evidence.codes[nodes[0]]] ?? 0,
  );
  return find(model, evidence, answer, sum(hidden)).map(([lower, upper], k) => [
    Math.min(lower, answer.probabilities[k]),
    Math.max(upper, answer.probabilities[k]),
  ]);
}

/** Each class's log-odds against the rest is normal, with the spread of the terms' draws. */
function fromTermDraws({ doubt }, evidence, { probabilities, joints }, hidden) {
  const { contrasts, terms, slopes, count } = doubt;
  const belief = (node) =>
    joints.get(node)?.map(sum) ??
    range(evidence.sizes[node]).map((state) => Number(state === evidence.codes[node]));
  const departures = new Float64Array(count * contrasts[0].length);
  for (const { nodes, bases, draws } of terms) {
    const parts = nodes.map((node, i) =>
      bases[i] ? project(belief(node), bases[i]) : belief(node),
    );
    const features = parts.reduce((all, part) => all.flatMap((a) => part.map((b) => a * b)), [1]);
    features.forEach((feature, f) => {
      for (let i = 0; feature && i < departures.length; i++) {
        departures[i] += feature * draws[f * departures.length + i];
      }
    });
  }
  const logs = probabilities.map((p) => Math.log(Math.max(p, 1e-300)));
  const scores = rows(departures, contrasts[0].length).map((departure, d) =>
    contrasts.map((contrast, k) => dot(contrast, departure) + (slopes[d] ?? 0) * logs[k]),
  );
  return probabilities.map((p, k) => {
    const rest = probabilities.map((other, j) => (j === k ? 0 : Math.max(other, 1e-300)));
    const gaps = scores.map((draw) => draw[k] - dot(draw, rest) / Math.max(sum(rest), 1e-300));
    const half = doubt.deviations * Math.sqrt(dot(gaps, gaps) / count + hidden);
    const logit = Math.log(p / (1 - p));
    return [expit(logit - half), expit(logit + half)];
  });
}

const dot = (a, b) => a.reduce((total, value, i) => total + value * b[i], 0);
const project = (belief, basis) =>
  basis[0].map((_, f) =>
    dot(
      belief,
      basis.map((row) => row[f]),
    ),
  );

/**
 * The tails of the answers of whole networks. A wide logistic node's unknown parents are filled in
 * a few ways, and what that misses of the fitted answer is put back as a factor on every draw.
 */
function fromNetworkDraws(model, evidence, { probabilities }, hidden) {
  const { network, doubt, level, budgets } = model;
  const unknown = budgets.interval ? evidence.unknown(network.logistic.parents) : [];
  const { filled, logWeights } = unknown.length
    ? complete(network, evidence, budgets.interval)
    : { filled: evidence, logWeights: [0] };
  const nWays = filled.count;
  const fitted = infer(network, filled).scores;
  const joint = rows(softmax(fitted.map((log, i) => log + logWeights[i % nWays])), nWays);
  const weights = range(nWays).map((way) => sum(joint.map((row) => row[way])));
  const [missed] = mixtures(fitted, weights, probabilities.length);

  const cases = new Int32Array(doubt.count * nWays);
  const codes = { [DRAW]: cases.map((_, c) => Math.floor(c / nWays)) };
  for (const [node, states] of Object.entries(filled.codes).filter(([, code]) => code.length)) {
    codes[node] = cases.map((_, c) => states[c % nWays]);
  }
  const many = evidence.with(codes, cases.length);
  // A table with neither the class nor an unknown node scales every class alike.
  const tables = doubt.network.tables.filter(
    ({ nodes }) => nodes.includes(network.target) || many.unknown(nodes).length,
  );
  const drawn = infer({ ...network, ...doubt.network, tables }, many).scores;
  const noise = (d, k) => Math.sqrt(hidden) * doubt.noise[d * probabilities.length + k];
  const answers = mixtures(drawn, weights, probabilities.length).map((draw, d) =>
    softmax(draw.map((p, k) => Math.log((p / missed[k]) * probabilities[k]) + noise(d, k))),
  );
  return probabilities.map((_, k) => {
    const sorted = Float64Array.from(answers, (answer) => answer[k]).sort();
    return [(1 - level) / 2, (1 + level) / 2].map((tail) => quantile(sorted, tail));
  });
}

/** From scores over (class, draw, way) to each draw's weighted mean of its ways' posteriors. */
function mixtures(scores, weights, nClasses) {
  const [count, classes] = [scores.length / nClasses, range(nClasses)];
  const masses = classes.map(() => 0.5);
  return range(count / weights.length).map((draw) => {
    const mixture = classes.map(() => 1e-300);
    weights.forEach((weight, way) => {
      const at = draw * weights.length + way;
      for (const k of classes) masses[k] = Math.max(scores[k * count + at], -1e300);
      exponentials(masses, masses);
      const total = sum(masses);
      for (const k of classes) mixture[k] += (weight * masses[k]) / total;
    });
    return mixture;
  });
}

function quantile(sorted, level) {
  const place = Math.min(Math.max(level * sorted.length - 0.5, 0), sorted.length - 1);
  const below = Math.floor(place);
  return sorted[below] + (place - below) * (sorted[Math.ceil(place)] - sorted[below]);
}
