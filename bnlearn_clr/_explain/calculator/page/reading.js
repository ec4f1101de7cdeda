// From typed text to a code, by the steps of the library's `Coding`.
//
// A reading has a `code`, and the value as it is `shown`. One with a `question` has no code yet, and
// `offers` the numbers that would answer it. One with a `caution` was unusual, and was confirmed.

const NOT_KNOWN = { code: UNKNOWN, shown: "not known yet" };

const blankReading = ({ blank }) =>
  blank === UNKNOWN ? NOT_KNOWN : { code: blank, shown: "not recorded" };

/** `confirmed` is the number that the user has said this text means, if any. */
function readTyped(field, text, confirmed) {
  const word = text.trim().replace(/\s+/g, " ").toLowerCase();
  if (!word) return NOT_KNOWN;
  if (confirmed !== undefined) return readNumber(field, confirmed);
  const { numbers, isSettled } = meanings(word);
  if (!numbers.length) return readWord(field, word);
  if (!isSettled) return { question: "Which number is this?", offers: numbers };
  const reading = readNumber(field, numbers[0]);
  if (!reading.caution) return { ...reading, rejected: numbers[1] };
  return { question: reading.caution, offers: numbers };
}

function readWord(field, word) {
  const [, code] = field.words.find(([known]) => known === word) ?? [];
  if (code === undefined) return { question: `Write only a number, such as ${written(1234.5)}.` };
  return code === field.blank ? blankReading(field) : { code, shown: word };
}

function readNumber(field, number) {
  const shown = written(number);
  const spot = rows(field.spots, 3).find(([low, high]) => low <= number && number <= high);
  if (!spot && field.nines.includes(number))
    return { ...blankReading(field), caution: `${shown} counts as a code for no value.` };
  const code = spot ? spot[2] : field.cuts.filter((cut) => number > cut).length;
  if (code === field.blank) return blankReading(field);
  if (code >= field.levels) return { code, shown: `${shown} (special code)` };
  const [low, high] = field.range ?? [-Infinity, Infinity];
  if (low <= number && number <= high) return { code, shown };
  const side = number < low ? "below" : "above";
  return { code, shown, caution: `${shown} is ${side} the training range.` };
}
