// Elements and figures. Each figure is a <data> element, whose value has all its digits.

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
const hasWidth = ([lower, upper]) => percent(lower) !== percent(upper);

/** An interval whose ends would read the same has their values, but no text. */
const span = (ends) =>
  hasWidth(ends)
    ? [figure(ends[0]), " to ", figure(ends[1])]
    : ends.map((value) => make("data", { value }));
