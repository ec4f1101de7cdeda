"""The tallies of a table's columns: one pass, and more only for text with very many values."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.limits import MAX_STATES
from bnlearn_clr._data import cells, times
from bnlearn_clr._data.columns import Declarations
from bnlearn_clr._data.hashing import row_hashes
from bnlearn_clr._data.table import Part, Table
from bnlearn_clr._data.tally import Rest, Shortener, Tally, joined

_BUCKET_ROWS = 2**20
_MOST_BUCKETS = 256
_MOST_LISTED = 2 * MAX_STATES  # enough for the column to be pooled, as it would be whole

_Tallies = list[Tally | None]
_Test = Callable[[Any], bool]


def tally_columns(table: Table, declared: Declarations) -> dict[str, Tally]:
    rules = {
        name: Shortener(declared.set_aside(name), declared.has_states(name))
        for name in table.columns
    }
    found = table.parts.reduce(partial(_both, rules), _tallies, rules)
    return {
        name: _of_many_values(table, name, rules[name], name in declared.bins)
        if own is None
        else own
        for name, own in zip(rules, found, strict=True)
    }


def _tallies(part: Part, rules: Mapping[str, Shortener]) -> _Tallies:
    whole = [(rules[str(name)], part.tally(column)) for name, column in part.frame.items()]
    return part.each(lambda pair: pair[0].short(pair[1]), whole)


def _both(rules: Mapping[str, Shortener], first: _Tallies, second: _Tallies) -> _Tallies:
    return [rule.joined(*pair) for rule, *pair in zip(rules.values(), first, second, strict=True)]


def _of_many_values(table: Table, name: str, rule: Shortener, has_bins: bool) -> Tally:
    """They may be numbers after all. If not, equal values meet in a bucket, to be counted there."""
    parts, is_number = table.column(name), _means_number
    if not (has_bins or rule.set_aside):
        is_number = cells.is_number
    if not rule.as_states:
        both = partial(_both, dict.fromkeys(["numbers", "others"], rule))
        numbers, others = parts.reduce(both, _as_numbers, name, rule, is_number)
        if numbers is not None and others is not None:
            return joined(numbers, replace(others, highs=np.full(len(others), np.nan)))
    n_buckets = 1 if table.in_memory else min(1 + table.n_rows // _BUCKET_ROWS, _MOST_BUCKETS)
    commonest = partial(_commonest, name, rule.set_aside, is_number)
    buckets = parts.regroup(n_buckets, commonest, _dealt, name, n_buckets)
    return buckets.reduce(commonest, lambda own: own)


def _means_number(value: Any) -> bool:
    return cells.is_number(cells.meaning(value))


def _as_numbers(part: Part, name: str, rule: Shortener, is_number: _Test) -> _Tallies:
    """The column's numbers in cells, and its blanks and values set aside. None if it has text."""
    whole = part.tally(times.parsed(part.frame[name]))
    if not all(map(is_number, cells.distinct(whole.column.iloc[:100], name, rule.set_aside)[1])):
        return [None, None]
    index, values = cells.distinct(whole.column, name, rule.set_aside)
    if not all(map(is_number, values)):
        return [None, None]
    numbers = replace(
        whole,
        column=pd.Series(cells.doubles(values)[index], name=name),
        duration=times.holds_durations(whole.column),
    )
    others = replace(whole, column=whole.column.astype(object)).take(np.flatnonzero(index < 0))
    return [rule.in_cells(numbers.take(np.flatnonzero(index >= 0))), others.merged()]


def _dealt(part: Part, name: str, n_buckets: int) -> list[Tally]:
    tally = part.tally(part.frame[name]).merged()
    if n_buckets == 1:
        return [tally]
    bucket = row_hashes([cells.fingerprints(tally.column)], len(tally)) % np.uint64(n_buckets)
    return [tally.take(np.flatnonzero(bucket == number)) for number in range(n_buckets)]


def _commonest(name: str, set_aside: tuple[Any, ...], is_number: _Test, *tallies: Tally) -> Tally:
    """The blanks, the heaviest values, and one that is no number.

    These tallies must hold all the rows of each of their values.
    """
    tally = joined(*tallies).merged()
    index, values = cells.distinct(tally.column, name, set_aside)
    weights = np.bincount(index + 1, tally.weights, len(values) + 1)[1:]
    text = next((place for place, own in enumerate(values) if not is_number(own)), -1)
    listed = np.zeros(len(values) + 1, bool)
    listed[[*weights.argsort()[-_MOST_LISTED:], text, -1]] = True
    left = tally.take(np.flatnonzero(~listed[index]))
    rests = [own.rest for own in tallies if own.rest]
    by_class = np.bincount(left.classes, left.weights, MAX_STATES)
    rest = Rest(
        int((~listed).sum()) + sum(own.n_values for own in rests),
        int(left.rows.sum()) + sum(own.n_rows for own in rests),
        sum((own.weights for own in rests), by_class),
    )
    return replace(tally.take(np.flatnonzero(listed[index])), rest=rest)
