// Putting answers on the page. Each figure is a <data> element, whose value has all its digits.

const MOST_REASONS = 6;
const MOST_SUGGESTIONS = 3;
const LEAST_NATS = 1e-6;

const byId = (id) => document.getElementById(id);

/** Strings among the children become text, never markup. */
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const breakable = (name) =>
  name.split("_").flatMap((part, i) => (i ? ["_", make("wbr"), part] : part));

/** Rare outcomes get more decimals, since 0.05% and 0.14% are not the same risk. */
function percent(p) {
  const margin = 100 * Math.min(p, 1 - p);
  if (margin < 0.001) return p < 0.5 ? "<0.001%" : ">99.999%";
  return `${(100 * p).toFixed(margin < 0.1 ? 3 : margin < 1 ? 2 : 1)}%`;
}

const figure = (p) => make("data", { value: p }, percent(p));
const span = ([lower, upper]) => [figure(lower), " to ", figure(upper)];

function showField(input, flag, whenEmpty) {
  const note = byId(`${input.id}-flag`);
  if (note.textContent !== flag) note.textContent = flag; // or it would be read aloud again
  input.classList.toggle("flagged", Boolean(flag));
  if (input.options) input.options[0].label = whenEmpty;
  else input.placeholder = whenEmpty;
}

function showSummary(model, probabilities, bounds, label) {
  const risk = probabilities[label];
  Object.assign(byId("risk"), { value: risk, textContent: percent(risk) });
  const words = bounds ? [`${100 * model.level}% interval: `, ...span(bounds[label])] : [];
  byId("interval").replaceChildren(...words);
  const [band, mark] = byId("gauge").children;
  const [lower, upper] = bounds?.[label] ?? [0, 0];
  Object.assign(band.style, { left: `${100 * lower}%`, width: `${100 * (upper - lower)}%` });
  mark.style.left = `${100 * risk}%`;
  const lines = model.classes.map((name, k) => [
    make("th", { scope: "row" }, name),
    make("td", {}, figure(probabilities[k])),
    make("td", {}, ...(bounds ? span(bounds[k]) : [])),
  ]);
  byId("classes").replaceChildren(...lines.map((cells) => make("tr", {}, ...cells)));
}

/** `reasons` are {name, shown, size}, where the size is in log-odds. */
function showReasons(reasons, outcome) {
  const bySize = [...reasons].sort((a, b) => Math.abs(b.size) - Math.abs(a.size));
  const strongest = bySize.slice(0, MOST_REASONS).sort((a, b) => b.size - a.size);
  const lines = strongest.map(({ name, shown, size }) => {
    const bar = make("i");
    bar.style.width = `${(50 * Math.abs(size)) / Math.max(1, Math.abs(bySize[0].size))}%`;
    const [verb, sign] = size > 0 ? ["raises", "×"] : ["lowers", "÷"];
    const factor = Math.exp(Math.abs(size));
    const digits = factor > 999 ? "999+" : factor.toFixed(factor < 1.1 ? 2 : factor < 10 ? 1 : 0);
    return make(
      "tr",
      { className: verb },
      make("th", { scope: "row" }, make("b", {}, ...breakable(name)), ` = ${shown}`),
      make("td", { className: "bar" }, bar),
      make("td", {}, make("data", { value: size }, `${verb} ${sign}${digits}`)),
    );
  });
  byId("reasons").replaceChildren(...lines);
  const rest = bySize.length - strongest.length;
  byId("reasons-note").textContent = lines.length
    ? `What each value does to the odds of ${outcome}, compared with an average training case.` +
      (rest ? ` Weaker ones not shown: ${rest}.` : "")
    : "None yet. They appear as you fill in fields that the model uses.";
}

/** `options` are {name, id, nats, ranges}. Of many classes, each shows the one that may move most. */
function showSuggestions(options, { classes, when }, label) {
  const best = options.filter(({ nats }) => nats > LEAST_NATS).sort((a, b) => b.nats - a.nats);
  const items = best.slice(0, MOST_SUGGESTIONS).map(({ name, id, nats, ranges }) => {
    const widths = ranges.map(([low, high]) => high - low);
    const k = classes.length > 2 ? widths.indexOf(Math.max(...widths)) : label;
    const [low, high] = ranges[k].map(percent);
    const link = make("a", { href: `#${id}` }, make("data", { value: nats }, name));
    const reach = low === high ? low : `${low}\u00a0to\u00a0${high}`;
    return make("li", {}, link, ` would likely put “${classes[k]}”${when} at ${reach}`);
  });
  byId("next").replaceChildren(...items);
  byId("next-note").textContent = items.length
    ? "The empty fields that say most about the outcome, and where 9 results in 10 would leave it."
    : "No empty field would change the result.";
}

function showRefusal(message) {
  Object.assign(byId("risk"), { value: "", textContent: "No result" });
  for (const id of ["interval", "context"]) byId(id).replaceChildren();
  byId("warning").textContent = message;
}
