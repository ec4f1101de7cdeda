// Exact inference by bucket elimination. The class is never summed out: every bucket keeps it.

const MOST_CELLS = 2 ** 24;
const BATCH_CELLS = 2 ** 20;

/** A question that has no answer, for a reason that the user can act on. */
class Refusal extends Error {}

/** The buckets in their order, each as its node and then the nodes that its message is about. */
function planBuckets(network, evidence) {
  const scopes = network.families.map((nodes) => evidence.unknown(nodes));
  const around = new Map(union(scopes).map((node) => [node, new Set()]));
  const join = (nodes) => nodes.forEach((u) => nodes.forEach((v) => around.get(u).add(v)));
  scopes.forEach(join);
  // A node whose neighbours are already joined needs no table larger than one that exists.
  const price = (node) => {
    const near = [...around.get(node)];
    const joined = near.every((u) => near.every((v) => around.get(u).has(v)));
    return evidence.cells(near) * (joined ? 1 : MOST_CELLS);
  };
  const prices = new Map([...around.keys()].map((node) => [node, price(node)]));
  const buckets = [];
  while (prices.size) {
    const [node] = [...prices].reduce((best, next) => (next[1] < best[1] ? next : best));
    const others = [...around.get(node)].filter((other) => other !== node);
    prices.delete(node);
    join(others);
    others.forEach((other) => around.get(other).delete(node));
    others.forEach((other) => prices.set(other, price(other)));
    buckets.push([node, ...others]);
  }
  return buckets;
}

/**
 * Return log P(evidence, class) over (class, case) as `scores`. If `wantJoints`, `joints` holds
 * log P(evidence, node, class) over (state, class, case) for each unknown node.
 */
function eliminate(network, evidence, buckets, wantJoints) {
  const { target, logistic } = network;
  let waiting = logistic ? [...network.tables, logisticFactor(network, evidence)] : network.tables;
  const messages = buckets.map(([node, ...others]) => {
    const held = waiting.filter((table) => table.nodes.includes(node));
    const belief = evidence.add(held, [node, ...others, target]);
    const message = { ...evidence.marginal(belief, [...others, target]), node, held, belief };
    waiting = [...waiting.filter((table) => !held.includes(table)), message];
    return message;
  });
  const scores = evidence.add(waiting, [target]);
  const joints = new Map();
  for (const message of wantJoints ? messages.reverse() : []) {
    // The bucket that took this message is complete by now. Take the message out of it again.
    const above = messages.find((other) => other.held.includes(message))?.belief ?? scores;
    const back = evidence.marginal(above, message.nodes.slice(0, -1));
    back.values = back.values.map((log, i) => (log > -Infinity ? log - message.values[i] : log));
    message.belief = evidence.add([message.belief, back], message.belief.nodes.slice(0, -1));
    joints.set(message.node, evidence.marginal(message.belief, [message.node, target]).values);
  }
  return { scores: scores.values, joints };
}

/** The same for any number of cases, in batches that fit in memory. */
function infer(network, evidence, wantJoints = false) {
  const buckets = planBuckets(network, evidence);
  const cells = evidence.sizes[network.target] * (1 + sum(buckets.map((b) => evidence.cells(b))));
  if (cells > MOST_CELLS) throw new Refusal("Too many fields are empty. Fill in a few more.");
  const size = Math.ceil(BATCH_CELLS / cells);
  const batches = range(Math.ceil(evidence.count / size)).map((i) => {
    const some = evidence.slice(i * size, Math.min((i + 1) * size, evidence.count));
    return { count: some.count, ...eliminate(network, some, buckets, wantJoints) };
  });
  const gather = (pick) => {
    const rows = pick(batches[0]).length / batches[0].count;
    const all = new Float64Array(rows * evidence.count);
    batches.forEach((batch, i) => {
      for (let row = 0; row < rows; row++) {
        const cases = pick(batch).subarray(row * batch.count, (row + 1) * batch.count);
        all.set(cases, row * evidence.count + i * size);
      }
    });
    return all;
  };
  const nodes = [...batches[0].joints.keys()];
  return {
    scores: gather((batch) => batch.scores),
    joints: new Map(nodes.map((node) => [node, gather((batch) => batch.joints.get(node))])),
  };
}
