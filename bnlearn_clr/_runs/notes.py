"""Warnings as data, so that they survive another process and reach the report."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from bnlearn_clr._core.messages import spelled
from bnlearn_clr._runs.strict_yaml import as_key


@contextmanager
def collecting() -> Iterator[list[str]]:
    """Yield a list that holds the block's distinct warnings, as a config words them."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for for_programmers in (DeprecationWarning, PendingDeprecationWarning, ResourceWarning):
            warnings.simplefilter("ignore", for_programmers)
        try:
            yield notes
        finally:
            notes.extend(dict.fromkeys(spelled(one.message, as_key) for one in caught))
