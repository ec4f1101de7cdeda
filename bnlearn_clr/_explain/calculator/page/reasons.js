// How far each column moves the log-odds of a class, by the rule of the library's `reasons`.

/** By node: its main effect, and an equal part of each interaction. A term with a blank is 0. */
function pushes({ cumulative, terms }, evidence, probabilities, label) {
  const nClasses = probabilities.length;
  const contrast = cumulative ? curveOf(label, nClasses) : againstRivals(label, probabilities);
  const sizes = new Map();
  for (const { nodes, values } of terms) {
    if (evidence.unknown(nodes).length) continue;
    const at = evidence.places(nodes, [])[0] * contrast.length;
    const size = dot(contrast, values.subarray(at, at + contrast.length)) / nodes.length;
    for (const node of nodes) sizes.set(node, (sizes.get(node) ?? 0) + size);
  }
  return sizes;
}

/** The curve of "this class or a higher one"; for the lowest class, the first curve reversed. */
const curveOf = (label, nClasses) =>
  range(nClasses - 1).map((j) => (label ? Number(j === label - 1) : -Number(j === 0)));

/** Each rival counts as much as it is likely. */
function againstRivals(label, probabilities) {
  const rivals = probabilities.map((p, k) => (k === label ? 0 : Math.max(p, 1e-300)));
  return rivals.map((p, k) => (k === label ? 1 : -p / sum(rivals)));
}
