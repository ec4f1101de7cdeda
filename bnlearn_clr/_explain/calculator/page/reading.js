// From typed text to a code, by the steps of the library's `Coding`.

const NUMERAL = /^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$/;
// Where the decimal mark is a comma, a phone's keypad offers no point. Elsewhere "1,500" is unclear.
const DECIMAL_COMMA = (1.5).toLocaleString().includes(",");

function toNumber(word) {
  word = word.replace("−", "-");
  if (DECIMAL_COMMA) word = word.replace(",", ".");
  return NUMERAL.test(word) ? Number(word.replace(/inf(inity)?/, "Infinity")) : NaN;
}

/** Return a number field's `code`, and a `flag` if the user should look at it again. */
function readTyped(field, text) {
  const word = text.trim().replace(/\s+/g, " ").toLowerCase();
  if (!word) return { code: field.blank };
  const number = toNumber(word);
  if (Number.isNaN(number)) {
    const found = field.words.find(([known]) => known === word);
    if (found) return { code: found[1] };
    return { code: field.other, flag: "Left out: write a plain number, such as 1234.5." };
  }
  const spot = rows(field.spots, 3).find(([low, high]) => low <= number && number <= high);
  if (!spot && field.nines.includes(number))
    return { code: field.blank, flag: "Read as empty, since nines are a code for that." };
  const code = spot ? spot[2] : field.cuts.filter((cut) => number > cut).length;
  const [low, high] = field.range ?? [-Infinity, Infinity];
  if (code === UNKNOWN || code >= field.levels || (low <= number && number <= high))
    return { code };
  return { code, flag: `${number < low ? "Below" : "Above"} the training range. Check the unit.` };
}
