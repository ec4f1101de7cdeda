// The form: read every field, ask the model, and show the answers, after each change.

const NOT_RECORDED = "not recorded";

const model = unpack(byId("model").textContent);
const fields = model.fields.map((field, i) => ({ ...field, input: byId(`field-${i}`) }));
let last = {};

function read(field) {
  const { input } = field;
  if (field.cuts) return readTyped(field, input.value);
  return { code: Number(input.selectedOptions[0].dataset.code ?? field.blank) };
}

/**
 * A node without a field has one state, or is hidden. With `notYet`, no empty field counts as a
 * blank state.
 */
function evidenceOf(readings, notYet) {
  const { families, hidden } = model.network;
  const codes = Object.fromEntries(families.map((_, v) => [v, v === hidden ? UNKNOWN : 0]));
  for (const { field, code, empty } of readings)
    codes[field.node] = notYet && empty ? UNKNOWN : code;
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
  const notYet = Boolean(byId("not-yet")?.checked);
  const readings = fields.map((field) => {
    const { code, flag = "" } = read(field);
    showField(field.input, flag, field.blank === UNKNOWN || notYet ? "" : NOT_RECORDED);
    return { field, code, flag, empty: code === field.blank || code === UNKNOWN };
  });
  const label = byId("label").selectedIndex;
  byId("outcome").textContent = model.classes[label];
  let failure = "";
  try {
    answer(readings, label, notYet);
  } catch (error) {
    // Whatever went wrong, the last answer must not stay on the page.
    failure = error instanceof Refusal ? error.message : `The calculator failed: ${error}`;
    showRefusal(failure);
  }
  for (const id of ["gauge", "details"]) byId(id).hidden = Boolean(failure);
}

function answer(readings, label, notYet) {
  const evidence = evidenceOf(readings, notYet);
  const found = ask(evidence);
  showSummary(model, found.probabilities, found.bounds, label);

  const empty = readings.filter((reading) => reading.empty);
  const counted = empty.filter(({ field }) => evidence.codes[field.node] !== UNKNOWN);
  const open = counted.length ? posterior(model, evidenceOf(readings, true)) : found;
  const otherwise = `; if only not known yet, the result is ${percent(open.probabilities[label])}`;
  byId("context").textContent =
    `${readings.length - empty.length} of ${readings.length} fields filled in.` +
    (counted.length ? ` ${counted.length} ${NOT_RECORDED}${otherwise}.` : "") +
    (found.exact ? "" : " Approximate, until more are filled in.");
  const flagged = readings.filter(({ flag }) => flag).map(({ field }) => field.name);
  byId("warning").textContent = flagged.length ? `Check ${flagged.join(", ")}.` : "";

  if (model.effects) explain(readings, evidence, found.probabilities, label);
  const options = empty.map(({ field: { name, node, results, input } }) => {
    return { name, id: input.id, ...valueOfMeasuring(open.joints.get(node).slice(0, results)) };
  });
  showSuggestions(options, model, label);
  if (counted.length) byId("next-note").append(" Here all empty fields count as not known yet.");
}

function explain(readings, evidence, probabilities, label) {
  const sizes = pushes(model.effects, evidence, probabilities, label);
  const reasons = readings
    .filter(({ field }) => sizes.has(field.node))
    .map(({ field, empty }) => ({
      name: field.name,
      shown: empty ? NOT_RECORDED : field.input.value,
      size: sizes.get(field.node),
    }));
  const orHigher = model.effects.cumulative && label > 0 && label < probabilities.length - 1;
  showReasons(reasons, `“${model.classes[label]}”${orHigher ? " or higher" : ""}${model.when}`);
}

byId("inputs").addEventListener("input", update);
byId("clear").addEventListener("click", () => {
  for (const { input } of fields) input.value = "";
  update();
});
new ResizeObserver(() => {
  document.documentElement.style.setProperty("--pinned", `${byId("summary").offsetHeight}px`);
}).observe(byId("summary"));
update();
