"""Warnings as data, so that they survive another process and reach the report."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collecting() -> Iterator[list[str]]:
    """Yield a list that holds the block's distinct warnings once the block ends."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for for_programmers in (DeprecationWarning, PendingDeprecationWarning, ResourceWarning):
            warnings.simplefilter("ignore", for_programmers)
        try:
            yield notes
        finally:
            notes.extend(dict.fromkeys(" ".join(str(one.message).split()) for one in caught))
