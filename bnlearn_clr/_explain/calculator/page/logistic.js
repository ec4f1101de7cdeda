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
  const [own, shares] = [new Float64Array(nLogits), new Float64Array(nClasses)];
  const cells = evidence.cells(unknown);
  const values = new Float64Array(cells * nClasses * count);
  for (let cell = 0; cell < cells; cell++) {
    for (let c = 0; c < count; c++) {
      for (let j = 0; j < nLogits; j++) own[j] = logits[(cell * nLogits + j) * count + c];
      link(own, shares);
      let total = 0;
      for (let k = 0; k < nClasses; k++) {
        shares[k] = Math.max(shares[k], 1e-300) * logistic.tilt[k];
        total += shares[k];
      }
      for (let k = 0; k < nClasses; k++) {
        values[(cell * nClasses + k) * count + c] = Math.log(shares[k] / total);
      }
    }
  }
  return { nodes: [...unknown, target, CASE], values };
}

function exponentials(logits, shares) {
  let top = -Infinity;
  for (let k = 0; k < shares.length; k++) top = Math.max(top, logits[k]);
  for (let k = 0; k < shares.length; k++) shares[k] = Math.exp(logits[k] - top);
}

/** P(class = k) from the logits of P(class > j), without subtracting probabilities. */
function betweenCurves(logits, shares) {
  for (let k = 0; k < shares.length; k++) {
    const below = k ? logits[k - 1] : Infinity;
    const above = k < logits.length ? logits[k] : -Infinity;
    shares[k] = expit(below) * expit(-above) * -Math.expm1(Math.min(above - below, 0));
  }
}

/**
 * Sum out any number of independent parents exactly, by a Fourier series in the logits Z:
 * P(class) is the real part of the sum over its terms of coefficient * E[exp(i frequency . Z)].
 *
 * Parents that share a term form one of `groups`, and that mean is a product over those.
 * Returns what `infer` does, for one case.
 */
function integrate({ tables, target }, { groups, frequencies, coefficients }, evidence) {
  const [nLogits, nClasses] = [groups[0].values.length, evidence.sizes[target]];
  evidence = new Evidence({ ...evidence.sizes, [LOGIT]: nLogits }, evidence.codes);
  const parts = groups.map((group) => {
    const unknown = evidence.unknown(group.nodes);
    const priors = tables.filter((table) => unknown.includes(table.nodes[0]));
    const chances = evidence.add(priors, unknown).values.map(Math.exp);
    const logits = evidence.add([group], [...unknown, LOGIT]).values;
    const [angles, shares] = [1, nClasses].map((n) => new Float64Array(n * chances.length));
    return { unknown, chances, logits, angles, shares };
  });
  for (let term = 0; term * nLogits < frequencies.length; term++) {
    const frequency = frequencies.subarray(term * nLogits, (term + 1) * nLogits);
    const own = coefficients.subarray(2 * term * nClasses, 2 * (term + 1) * nClasses);
    const waves = parts.map((part) => characteristic(part, frequency));
    const size = waves.reduce((product, wave) => product * wave.size, 1);
    const angle = sum(waves.map((wave) => wave.angle));
    // Given a group's setting, its own wave gives way to exp(i frequency . logits).
    parts.forEach((part, g) => {
      addTerm(part, own, size && size / waves[g].size, angle - waves[g].angle);
    });
  }
  const factors = parts.map(({ unknown, chances, shares }) => {
    const cells = shares.map((p, at) => Math.max(p, 1e-16) * chances[Math.floor(at / nClasses)]);
    return { nodes: [...unknown, target, CASE], values: cells.map(Math.log) };
  });
  const joints = parts.flatMap(({ unknown }, g) =>
    unknown.map((node) => [node, evidence.marginal(factors[g], [node, target]).values]),
  );
  return { scores: evidence.marginal(factors[0], [target]).values, joints: new Map(joints) };
}

/** E[exp(i frequency . logits)] of one group, in polar form. Each setting's angle is kept. */
function characteristic({ chances, logits, angles }, frequency) {
  let [real, imaginary] = [0, 0];
  for (let cell = 0, at = 0; cell < chances.length; cell++) {
    angles[cell] = 0;
    for (let j = 0; j < frequency.length; j++) angles[cell] += frequency[j] * logits[at++];
    real += chances[cell] * Math.cos(angles[cell]);
    imaginary += chances[cell] * Math.sin(angles[cell]);
  }
  return { size: Math.hypot(real, imaginary), angle: Math.atan2(imaginary, real) };
}

/** Add a term to each setting's shares. The other groups give `size` and `shift`. */
function addTerm({ angles, shares }, coefficients, size, shift) {
  for (let cell = 0, at = 0; cell < angles.length; cell++) {
    const real = size * Math.cos(shift + angles[cell]);
    const imaginary = size * Math.sin(shift + angles[cell]);
    for (let k = 0; k < coefficients.length; k += 2) {
      shares[at++] += coefficients[k] * real - coefficients[k + 1] * imaginary;
    }
  }
}
