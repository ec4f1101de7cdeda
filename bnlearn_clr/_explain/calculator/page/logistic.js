// A class that is a logistic node: {parents, terms, cumulative, tilt}. It is never written out.
//
// The last axis of each term is LOGIT. If `cumulative`, logit j is that of P(class > j); otherwise
// there is one for each class, for a softmax.

const LOGIT = "logit";

/** log P(class | parents), over the unknown parents, the class and the cases. */
function logisticFactor({ logistic, target }, evidence) {
  const unknown = evidence.unknown(logistic.parents);
  const logits = evidence.add(logistic.terms, [...unknown, LOGIT]).values;
  const { count, sizes } = evidence;
  const [nLogits, nClasses] = [sizes[LOGIT], sizes[target]];
  const link = logistic.cumulative ? betweenCurves : exponentials;
  const [caseLogits, masses] = [new Float64Array(nLogits), new Float64Array(nClasses)];
  const cells = evidence.cells(unknown);
  const values = new Float64Array(cells * nClasses * count);
  for (let cell = 0; cell < cells; cell++) {
    for (let c = 0; c < count; c++) {
      for (let j = 0; j < nLogits; j++) caseLogits[j] = logits[(cell * nLogits + j) * count + c];
      link(caseLogits, masses);
      let total = 0;
      for (let k = 0; k < nClasses; k++) {
        masses[k] = Math.max(masses[k], 1e-300) * logistic.tilt[k];
        total += masses[k];
      }
      for (let k = 0; k < nClasses; k++) {
        values[(cell * nClasses + k) * count + c] = Math.log(masses[k] / total);
      }
    }
  }
  return { nodes: [...unknown, target, CASE], values };
}

function exponentials(logits, masses) {
  let top = -Infinity;
  for (let k = 0; k < masses.length; k++) top = Math.max(top, logits[k]);
  for (let k = 0; k < masses.length; k++) masses[k] = Math.exp(logits[k] - top);
}

/** P(class = k) from the logits of P(class > j), without subtracting probabilities. */
function betweenCurves(logits, masses) {
  for (let k = 0; k < masses.length; k++) {
    const below = k ? logits[k - 1] : Infinity;
    const above = k < logits.length ? logits[k] : -Infinity;
    masses[k] = expit(below) * expit(-above) * -Math.expm1(Math.min(above - below, 0));
  }
}

/**
 * Fill in the unknown parents as the library does: in every way if the `budget` allows, and else by
 * its draws, of them and their unknown ancestors. Each completion is one case of `filled`.
 */
function complete({ logistic, families, tables }, evidence, budget) {
  const unknown = evidence.unknown(logistic.parents);
  const count = evidence.cells(unknown);
  if (count <= budget.mostListed) {
    const codes = unknown.map((node) => [node, evidence.places([node], unknown)]);
    const filled = evidence.with(Object.fromEntries(codes), count);
    return { filled, logWeights: new Float64Array(count) };
  }
  const { order, nDraws, strata, middle } = budget;
  const ancestry = new Set(unknown);
  for (const node of [...order].reverse()) {
    if (ancestry.has(node)) families[node].forEach((member) => ancestry.add(member));
  }
  let filled = evidence.with({}, nDraws);
  const logWeights = new Float64Array(nDraws);
  evidence.unknown(order.filter((node) => ancestry.has(node))).forEach((node, place) => {
    const table = tables.find(({ nodes }) => nodes.at(-1) === node);
    const logs = filled.add([table], [node]).values;
    const states = new Int32Array(nDraws);
    for (let c = 0; c < nDraws; c++) {
      let left = (strata[place * nDraws + c] + middle) / nDraws;
      while (states[c] < evidence.sizes[node] - 1) {
        left -= Math.exp(logs[states[c] * nDraws + c]);
        if (left < 0) break;
        states[c]++;
      }
      logWeights[c] -= logs[states[c] * nDraws + c];
    }
    filled = filled.with({ [node]: states });
  });
  return { filled, logWeights };
}

/**
 * Sum out any number of independent parents exactly. If Z is the logit of P(class > j), its mean
 * expit is 1/2 plus the sum over the series of coefficient * E[sin(frequency * Z)].
 *
 * Parents that share a term form one of `groups`, and E[exp(i frequency Z)] is a product over
 * those. Returns what `infer` does, for one case.
 */
function integrate({ tables, target }, series, evidence) {
  const nCurves = evidence.sizes[target] - 1;
  evidence = new Evidence({ ...evidence.sizes, [LOGIT]: nCurves }, evidence.codes);
  const groups = series.groups.map((group) => {
    const unknown = evidence.unknown(group.nodes);
    const priors = tables.filter((table) => unknown.includes(table.nodes[0]));
    const weights = evidence.add(priors, unknown).values.map(Math.exp);
    const logits = rows(evidence.add([group], [LOGIT, ...unknown]).values, weights.length);
    return { unknown, weights, logits };
  });
  const curves = range(nCurves).map((j) => meanExpits(series, groups, j));
  const factors = groups.map(({ unknown, weights }, g) => {
    const cells = Array.from(weights).flatMap((weight, cell) => {
      const above = [1, ...curves.map((curve) => curve[g][cell]), 0];
      return range(nCurves + 1).map((k) => weight * Math.max(above[k] - above[k + 1], 1e-16));
    });
    return { nodes: [...unknown, target, CASE], values: cells.map(Math.log) };
  });
  const joints = groups.flatMap(({ unknown }, g) =>
    unknown.map((node) => [node, evidence.marginal(factors[g], [node, target]).values]),
  );
  return { scores: evidence.marginal(factors[0], [target]).values, joints: new Map(joints) };
}

/** P(class > j), given each configuration of each group in turn. */
function meanExpits({ frequencies, coefficients }, groups, j) {
  const means = groups.map(({ weights }) => weights.map(() => 0.5));
  frequencies.forEach((frequency, term) => {
    const waves = groups.map(({ weights, logits }) => meanWave(weights, logits[j], frequency));
    const size = waves.reduce((product, wave) => product * wave.size, coefficients[term]);
    const angle = sum(waves.map((wave) => wave.angle));
    // Given a group's configuration, its mean wave gives way to that configuration's.
    waves.forEach((wave, g) => {
      const [otherSize, otherAngle] = [size && size / wave.size, angle - wave.angle];
      groups[g].logits[j].forEach((logit, cell) => {
        means[g][cell] += otherSize * Math.sin(otherAngle + frequency * logit);
      });
    });
  });
  return means;
}

/** E[exp(i frequency logit)], in polar form. */
function meanWave(weights, logits, frequency) {
  let [real, imaginary] = [0, 0];
  logits.forEach((logit, cell) => {
    real += weights[cell] * Math.cos(frequency * logit);
    imaginary += weights[cell] * Math.sin(frequency * logit);
  });
  return { size: Math.hypot(real, imaginary), angle: Math.atan2(imaginary, real) };
}
