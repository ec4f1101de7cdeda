// The form: read every field, ask the model, and show the answers, after each change.

const model = unpack(byId("model").textContent);
const fields = model.fields.map(
  (record, i) => new (record.cuts ? NumberField : ChoiceField)(record, `field-${i}`),
);
let last = {};

/** A node without a field has one state, or is hidden. */
function evidenceOf(readings) {
  const { families, hidden } = model.network;
  const codes = Object.fromEntries(families.map((_, v) => [v, v === hidden ? UNKNOWN : 0]));
  for (const { field, code } of readings) codes[field.node] = code;
  return new Evidence(model.sizes, codes);
}

/** Most keystrokes leave every code as it was, so the last answer is kept. */
function ask(evidence) {
  const key = JSON.stringify(evidence.codes);
  if (key !== last.key) {
    const found = posterior(model, evidence);
    last = { key, ...found, bounds: model.doubt && intervals(model, evidence, found) };
  }
  return last;
}

function update() {
  try {
    const readings = fields.map((field) => ({ field, ...field.read() }));
    for (const reading of readings) reading.field.show(reading);
    showCase(readings);
    const doubtful = readings.filter(({ question }) => question);
    if (doubtful.length) showRefusal(`Check ${named(doubtful)}.`);
    else answer(readings);
  } catch (error) {
    // Whatever went wrong, the last answer must not stay on the page.
    showRefusal(error instanceof Refusal ? error.message : `The calculator failed: ${error}`);
  }
}

function answer(readings) {
  const evidence = evidenceOf(readings);
  const found = ask(evidence);
  const { probabilities, joints } = found;
  const chosen = byId("label").selectedIndex;
  const isMostLikely = chosen === model.classes.length;
  const label = isMostLikely ? probabilities.indexOf(Math.max(...probabilities)) : chosen;
  showSummary(model, found, label, isMostLikely);
  showContext(readings, found, label);
  showClasses(model, found, label);
  if (model.effects) explain(readings, evidence, probabilities, label);
  const options = readings
    .filter(({ code }) => code === UNKNOWN)
    .map(({ field: { label: name, node, results, input } }) => {
      return { name, id: input.id, ...valueOfMeasuring(joints.get(node).slice(0, results)) };
    });
  showSuggestions(options, model, label);
}

function explain(readings, evidence, probabilities, label) {
  const sizes = pushes(model.effects, evidence, probabilities, label);
  const reasons = readings
    .filter(({ field }) => sizes.has(field.node))
    .map(({ field, shown }) => ({ name: field.label, shown, size: sizes.get(field.node) }));
  const orHigher = model.effects.cumulative && label > 0 && label < probabilities.length - 1;
  showReasons(reasons, `“${model.classes[label]}”${orHigher ? " or higher" : ""}${model.when}`);
}

byId("inputs").addEventListener("input", update);
byId("clear").addEventListener("click", () => {
  for (const field of fields) field.clear();
  update();
  fields[0]?.input.focus();
});
// The pinned result changes its height, and must not cover the field in use.
new ResizeObserver(() => {
  document.documentElement.style.setProperty("--pinned", `${byId("summary").offsetHeight}px`);
  document.querySelector(".field :focus")?.scrollIntoView({ block: "nearest" });
}).observe(byId("summary"));
update();
