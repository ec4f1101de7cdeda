// Numbers as people write them, with either decimal mark and any usual grouping of thousands.

const localMark = (type) =>
  new Intl.NumberFormat(navigator.language).formatToParts(1234567.5).find((p) => p.type === type);
const DECIMAL_MARK = localMark("decimal").value === "," ? "," : ".";
const GROUP_MARK = localMark("group")?.value;

/** The word's value if `mark` is its decimal mark, or NaN. India groups by twos above 1,000. */
function valueWith(mark, word) {
  const between = `[ '${mark === "." ? "," : "."}]`;
  const threes = String.raw`[1-9]\d{0,2}(?<a>${between})\d{3}(\k<a>\d{3})*`;
  const twos = String.raw`[1-9]\d?(?<b>${between})(\d\d\k<b>)+\d{3}`;
  const numeral = String.raw`^[-+]?((\d*|${threes}|${twos})([${mark}]\d*)?|\d*[${mark}]?\d*e[-+]?\d+)$`;
  if (!new RegExp(numeral).test(word)) return NaN;
  return Number(word.replace(new RegExp(between, "g"), "").replace(mark, "."));
}

/**
 * The `numbers` that a word in lower case may mean. Only one like "4,500" has two. Then `isSettled`
 * says whether the reader's locale uses that mark, and if so its reading comes first.
 */
function meanings(word) {
  word = word.replace(/[’‘ʼ`´]/g, "'").normalize("NFKC");
  word = word.replace(/[−‐-—]/g, "-").replace(/^([-+]) /, "$1");
  if (/^[-+]?inf(inity)?$/.test(word)) word = word.replace(/inf.*/, "1e999");
  const marks = DECIMAL_MARK === "." ? ".," : ",.";
  const numbers = [...new Set([...marks].map((mark) => valueWith(mark, word)))].filter(
    (number) => !Number.isNaN(number),
  );
  const isLocal = word.includes(DECIMAL_MARK) || word.includes(GROUP_MARK);
  return { numbers, isSettled: numbers.length === 1 || isLocal };
}

/** With the reader's decimal mark, and thousands set apart by spaces, it has only one reading. */
function written(number) {
  const [whole, ...fraction] = String(number).split(".");
  const grouped = Math.abs(number) < 1e4 ? whole : whole.replace(/\B(?=(\d{3})+$)/g, "\u202f");
  return [grouped, ...fraction].join(DECIMAL_MARK);
}
