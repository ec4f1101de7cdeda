// What follows the headline: the other classes, the reasons, and the fields to fill in next.

const MOST_CLASSES = 8;
const MOST_REASONS = 6;
const MOST_SUGGESTIONS = 3;
const LEAST_REASON = Math.log(1.005); // a smaller one would read "×1.00"
const LEAST_NATS = 1e-6;

/** The classes keep their order. Of many, only the likeliest and the headline's are shown. */
function showClasses({ classes }, { probabilities, bounds }, label) {
  const likeliest = [...classes.keys()].sort((a, b) => probabilities[b] - probabilities[a]);
  const rest = likeliest.slice(MOST_CLASSES).filter((k) => k !== label);
  const lines = classes.map((name, k) =>
    make(
      "tr",
      { hidden: rest.includes(k), className: k === label ? "headline" : "" },
      make("th", { scope: "row" }, name),
      make("td", {}, figure(probabilities[k])),
      make("td", {}, ...(bounds ? span(bounds[k]) : [])),
    ),
  );
  byId("classes").replaceChildren(...lines);
  const together = percent(sum(rest.map((k) => probabilities[k])));
  byId("classes-note").textContent = rest.length
    ? `Less likely ones not shown: ${rest.length}, with ${together} in all.`
    : "";
}

/** `reasons` are {name, shown, size}, where the size is in log-odds. */
function showReasons(reasons, outcome) {
  const bySize = reasons
    .filter(({ size }) => Math.abs(size) > LEAST_REASON)
    .sort((a, b) => Math.abs(b.size) - Math.abs(a.size));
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
    : "No value so far moves the odds from those of an average training case.";
}

/** `options` are {name, id, nats, ranges}. Of many classes, each shows the one that may move most. */
function showSuggestions(options, { classes, when }, label) {
  const best = options
    .filter(({ nats, ranges }) => nats > LEAST_NATS && ranges.some(hasWidth))
    .sort((a, b) => b.nats - a.nats);
  const items = best.slice(0, MOST_SUGGESTIONS).map(({ name, id, nats, ranges }) => {
    const widths = ranges.map((ends) => hasWidth(ends) * (ends[1] - ends[0]));
    const k = classes.length > 2 ? widths.indexOf(Math.max(...widths)) : label;
    const link = make("a", { href: `#${id}` }, make("data", { value: nats }, name));
    const reach = ranges[k].map(percent).join("\u00a0to\u00a0");
    return make("li", {}, link, ` would likely put “${classes[k]}”${when} at ${reach}`);
  });
  byId("next").replaceChildren(...items);
  byId("next-note").textContent = items.length
    ? "The empty fields that say most about the outcome, and where 9 results in 10 would leave it."
    : "No empty field is likely to change the result.";
}
