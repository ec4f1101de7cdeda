"""From a text file's lines to its records.

A record is its fields joined by `FIELD`, which no line contains. In that form its width is cheap to
check, and pandas splits it without any rule about quotes or line ends.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import dropwhile, groupby

from bnlearn_clr._core.messages import advice, listing
from bnlearn_clr._io.decoding import MAX_LINE_CHARACTERS
from bnlearn_clr._io.tables.numerals import read_numeral

FIELD = "\x1f"
MAX_QUOTED_CHARACTERS = 2**17

_DELIMITERS = ",;\t|"
_QUOTED = re.compile(r'(?<!\w)"[^"]*"')
_WHOLE_FIELD = re.compile(r'(?<![^,;\t| ])"[^"]*(?:""[^"]*)*"(?![^,;\t| ])')
_COMMA_IN_DIGITS = re.compile(r"(?<=\d),(?=-?\d)")
_SAMPLE_CHARACTERS = 2**16  # clevercsv takes some seconds for a megabyte


def detect_delimiter(head: Sequence[str]) -> str:
    """Return the delimiter of these lines, which is a comma if they have only one column."""
    top = dropwhile(lambda line: not line.strip(), head)
    sample = "\n".join(_with_doubled_quotes(line).lstrip(" ") for line in top)[:_SAMPLE_CHARACTERS]
    candidates = _candidates(_QUOTED.sub('""', sample).split("\n")) if sample else []
    if len(candidates) < 2:
        return candidates[0] if candidates else ","
    import clevercsv

    dialect = clevercsv.Detector().detect(sample, candidates)
    if dialect is None or not dialect.delimiter:
        raise ValueError(
            f"Its fields could be separated by any of {listing(candidates)}. "
            + advice("Say which, such as {delimiter}.", delimiter=candidates[-1])
        )
    return dialect.delimiter


def _candidates(lines: Sequence[str]) -> list[str]:
    """Name the characters that split the header too. clevercsv knows nothing of headers.

    Those are in the longest run of lines. Spaces are common in values, so they come last.
    """
    if _is_spaced(lines) and not _has_marks([_COMMA_IN_DIGITS.sub("", line) for line in lines]):
        return [" "]
    runs = {
        mark: max(sum(run) for _, run in groupby(mark in line for line in lines))
        for mark in _DELIMITERS
    }
    return [mark for mark in runs if runs[mark] == max(runs.values())] if _has_marks(lines) else []


def _has_marks(lines: Sequence[str]) -> bool:
    """One value of a single column may hold anything."""
    return any(mark in lines[0] or sum(mark in line for line in lines) > 1 for mark in _DELIMITERS)


def _is_spaced(lines: Sequence[str]) -> bool:
    rows = [line.split() for line in lines if line.strip()]
    usual, count = Counter(map(len, rows)).most_common(1)[0]
    top = next(place for place, row in enumerate(rows) if len(row) == usual)
    return usual > 1 and count >= len(rows) / 2 and (len(rows[0]) > 1 or _has_names(rows[top:]))


def _has_names(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the first row has new words, above numbers or repeated states. If not, a lone word
    above it is no title, but the name of one column whose values hold spaces."""
    return all(
        not (read_numeral(name) or name in column)
        and (any(map(read_numeral, column)) or 1 < len(set(column)) <= (len(column) + 1) / 2)
        for name, *column in zip(*rows, strict=False)
    )


def _with_doubled_quotes(line: str) -> str:
    """R's write.table puts a backslash before a quote. A quoted path may end in one too."""
    if '\\"' not in line or '"' not in _WHOLE_FIELD.sub("", line):
        return line
    doubled = line.replace('\\"', '""')
    return line if '"' in _WHOLE_FIELD.sub("", doubled) else doubled


def split_records(
    lines: Iterable[str], delimiter: str, first: int = 1
) -> Iterator[tuple[int, str]]:
    """Yield each record with the number of the line on which it starts."""
    numbered = enumerate(map(str.strip, lines) if delimiter == " " else lines, first)
    following = (text for _, text in numbered)
    taken: list[str] = []

    def feed() -> Iterator[str]:
        """Give the reader the line in hand, and then as many more as its quotes span."""
        while (text := next(following, None) if taken else line) is not None:
            taken.append(f"{text}\n")
            yield taken[-1]

    # The module's limit would fall on fields without quotes too. It is shared, so it only rises.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    read = partial(csv.reader, delimiter=delimiter, skipinitialspace=delimiter != "\t")
    reader = read(feed())
    for number, line in numbered:
        if '"' not in line and delimiter != " ":
            yield number, line.replace(delimiter, FIELD)
            continue
        line = _with_doubled_quotes(line)
        taken.clear()
        try:
            record = FIELD.join(next(reader))
            # A stray quote swallows the rows up to the next one. Only strict parsing tells that
            # from a real line break inside a field.
            if "\n" in record:
                next(read(taken, strict=True))
        except csv.Error:
            raise ValueError(
                f"A quote on line {number} is not closed properly. Close it, or write a quote that "
                'is part of the text as "" inside a quoted field.'
            ) from None
        if len(record) > MAX_QUOTED_CHARACTERS:
            _refuse_long_quotes(number, record, "".join(taken))
        yield number, record


def _refuse_long_quotes(number: int, record: str, written: str) -> None:
    for field in record.split(FIELD):
        if len(field) > MAX_QUOTED_CHARACTERS and '"' + field.replace('"', '""') + '"' in written:
            raise ValueError(
                f"A quoted field on line {number} has {len(field):,} characters, and the limit is "
                f"{MAX_QUOTED_CHARACTERS:,}. Shorten it, or close its quote where it should end."
            )
