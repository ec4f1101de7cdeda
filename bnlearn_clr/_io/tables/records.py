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

FIELD = "\x1f"

_DELIMITERS = ",;\t|"
_QUOTED = re.compile(r'(?<!\w)"[^"]*"')
_SAMPLE_CHARACTERS = 2**16  # clevercsv takes some seconds for a megabyte


def detect_delimiter(head: Sequence[str]) -> str:
    """Return the delimiter of these lines, which is a comma if they have only one column."""
    top = dropwhile(lambda line: not line.strip(), head)
    sample = "\n".join(line.lstrip(" ") for line in top)[:_SAMPLE_CHARACTERS]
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
    runs = {
        mark: max(sum(run) for _, run in groupby(mark in line for line in lines))
        for mark in _DELIMITERS
    }
    # One value of a single column may hold anything.
    if any(mark in lines[0] or sum(mark in line for line in lines) > 1 for mark in runs):
        return [mark for mark, run in runs.items() if run == max(runs.values())]
    widths = [len(line.split()) for line in lines if line.strip()]
    usual, count = Counter(widths).most_common(1)[0]
    return [" "] if min(widths[0], widths[-1], usual) > 1 and count >= len(widths) / 2 else []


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

    read = partial(csv.reader, delimiter=delimiter, skipinitialspace=delimiter != "\t")
    reader = read(feed())
    for number, line in numbered:
        if '"' not in line and delimiter != " ":
            yield number, line.replace(delimiter, FIELD)
            continue
        taken.clear()
        try:
            record = FIELD.join(next(reader))
            # A stray quote swallows the rows up to the next one. Only strict parsing tells that
            # from a real line break inside a field.
            if "\n" in record:
                next(read(taken, strict=True))
        except csv.Error:
            raise ValueError(
                f"A quote on line {number} is not closed properly, or within "
                f"{csv.field_size_limit():,} characters. Close it, or write a quote that is part "
                'of the text as "" inside a quoted field.'
            ) from None
        yield number, record
