// The headline: a probability with what qualifies it, or why there is none.

const WIDEST_INTERVAL = 0.5; // beyond this, the figure in large type would mislead

function showSummary(model, { probabilities, bounds }, label, isMostLikely) {
  const [risk, name, ends] = [probabilities[label], model.classes[label], bounds?.[label]];
  byId("outcome").textContent = isMostLikely ? `Most likely: ${name}` : `Probability of “${name}”`;
  Object.assign(byId("risk"), { value: risk, textContent: percent(risk) });
  const words = ends && hasWidth(ends) ? [`${100 * model.level}% interval: `, ...span(ends)] : [];
  byId("interval").replaceChildren(...words);
  const [band, mark] = byId("gauge").children;
  const [lower, upper] = ends ?? [0, 0];
  Object.assign(band.style, { left: `${100 * lower}%`, width: `${100 * (upper - lower)}%` });
  mark.style.left = `${100 * risk}%`;
  for (const id of ["gauge", "details"]) byId(id).hidden = false;
}

function showContext(readings, { exact, bounds }, label) {
  const nKnown = readings.filter(({ code }) => code !== UNKNOWN).length;
  byId("context").textContent =
    `${nKnown} of ${readings.length} fields filled in${nKnown ? "" : ": the base rate"}.` +
    (exact ? "" : " Approximate, until more are filled in.");
  const unusual = readings.filter(({ caution }) => caution);
  const [lower, upper] = bounds?.[label] ?? [0, 0];
  const warnings = [
    upper - lower > WIDEST_INTERVAL && "Very uncertain: the training data say little here.",
    unusual.length && `Outside the training range: ${named(unusual)}.`,
  ];
  byId("warning").textContent = warnings.filter(Boolean).join(" ");
}

function showRefusal(message) {
  Object.assign(byId("risk"), { value: "", textContent: "No result" });
  for (const id of ["outcome", "interval", "context"]) byId(id).replaceChildren();
  byId("warning").textContent = message;
  for (const id of ["gauge", "details"]) byId(id).hidden = true;
}

const named = (readings) => readings.map(({ field }) => field.label).join(", ");
