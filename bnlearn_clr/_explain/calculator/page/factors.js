// Tables of logarithms, and the two things that inference does with them: adding, and summing out.
//
// A table is {nodes, values}, laid out in row-major order. `Evidence` says what is known of each
// node. It may hold many cases at once, such as one for each draw of the tables.

const UNKNOWN = -1;
const CASE = "case"; // an axis over the cases
const DRAW = "draw"; // the first axis of a table that holds many draws

class Evidence {
  /** `codes[node]` is a state, UNKNOWN, or an array with a state for each of `count` cases. */
  constructor(sizes, codes, count = 1) {
    this.sizes = { ...sizes, [CASE]: count };
    this.codes = codes;
    this.count = count;
  }

  with(codes, count = this.count) {
    return new Evidence(this.sizes, { ...this.codes, ...codes }, count);
  }

  /** The cases from `first` up to `last`. */
  slice(first, last) {
    const varying = Object.entries(this.codes).filter(([, code]) => code.length);
    const codes = varying.map(([node, code]) => [node, code.slice(first, last)]);
    return this.with(Object.fromEntries(codes), last - first);
  }

  unknown(nodes) {
    return nodes.filter((node) => this.codes[node] === UNKNOWN);
  }

  cells(axes) {
    return axes.reduce((cells, axis) => cells * this.sizes[axis], 1);
  }

  /** For each cell over `axes`, its place in a table. The table's other nodes must be known. */
  places(nodes, axes) {
    const strides = {};
    const byCase = new Int32Array(this.count);
    let stride = 1;
    for (const node of [...nodes].reverse()) {
      const code = this.codes[node];
      if (axes.includes(node)) strides[node] = stride;
      else if (node === CASE) for (let c = 0; c < byCase.length; c++) byCase[c] += stride * c;
      else if (code.length) for (let c = 0; c < byCase.length; c++) byCase[c] += stride * code[c];
      else for (let c = 0; c < byCase.length; c++) byCase[c] += stride * code;
      stride *= this.sizes[node];
    }
    // The cases are always the last axis, so each step repeats the block that is already there.
    const places = new Int32Array(this.cells(axes) * this.count);
    places.set(byCase);
    let block = this.count;
    for (const axis of [...axes].reverse()) {
      const step = strides[axis] ?? 0;
      const end = block * this.sizes[axis];
      for (let i = block; i < end; i++) places[i] = places[i - block] + step;
      block = end;
    }
    return places;
  }

  /** The sum of some tables, over `axes` and the cases. */
  add(tables, axes) {
    const values = new Float64Array(this.cells(axes) * this.count);
    for (const table of tables) {
      const places = this.places(table.nodes, axes);
      for (let i = 0; i < values.length; i++) values[i] += table.values[places[i]];
    }
    return { nodes: [...axes, CASE], values };
  }

  /** The logarithm of the sum of exponentials, over all of a factor's axes but these. */
  marginal(factor, axes) {
    const nodes = [...axes, CASE];
    const places = this.places(nodes, factor.nodes.slice(0, -1));
    const tops = new Float64Array(this.cells(nodes)).fill(-Number.MAX_VALUE);
    const sums = new Float64Array(tops.length);
    const { values } = factor;
    for (let i = 0; i < values.length; i++) tops[places[i]] = Math.max(tops[places[i]], values[i]);
    for (let i = 0; i < values.length; i++)
      sums[places[i]] += Math.exp(values[i] - tops[places[i]]);
    return { nodes, values: sums.map((total, i) => Math.log(total) + tops[i]) };
  }
}

const range = (n) => Array.from({ length: n }, (_, i) => i);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const union = (lists) => [...new Set(lists.flat())];
const expit = (z) => 1 / (1 + Math.exp(-z));
const rows = (values, width) =>
  range(values.length / width).map((i) => Array.from(values.slice(i * width, (i + 1) * width)));

function softmax(logs) {
  const top = logs.reduce((a, b) => Math.max(a, b), -Infinity);
  const weights = logs.map((log) => Math.exp(log - top));
  const total = sum(weights);
  return weights.map((weight) => weight / total);
}
