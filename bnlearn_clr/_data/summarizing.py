"""The summaries of a table's columns: one pass, and more only for text with very many values."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.limits import MAX_STATES
from bnlearn_clr._data import cells, numerals, pooling, times
from bnlearn_clr._data.columns import Declarations
from bnlearn_clr._data.hashing import row_hashes
from bnlearn_clr._data.summary import ColumnSummary, Rest, Summarizer, joined
from bnlearn_clr._data.table import Part, Table

_BUCKET_ROWS = 2**20
_MOST_BUCKETS = 256
_MOST_LISTED = 2 * MAX_STATES  # enough for the column to be pooled, as it would be whole

_Summaries = list[ColumnSummary | None]


def summarize_columns(table: Table, declared: Declarations) -> dict[str, ColumnSummary]:
    rules = {
        name: Summarizer(declared.set_aside(name), declared.has_states(name))
        for name in table.columns
    }
    found = table.parts.reduce(partial(_both, rules), _summaries, rules)
    return {
        name: _of_many_values(table, name, rules[name]) if summary is None else summary
        for name, summary in zip(rules, found, strict=True)
    }


def _summaries(part: Part, rules: Mapping[str, Summarizer]) -> _Summaries:
    whole = [(rules[str(name)], part.summary(column)) for name, column in part.frame.items()]
    return part.each(lambda pair: pair[0].short(pair[1]), whole)


def _both(rules: Mapping[str, Summarizer], first: _Summaries, second: _Summaries) -> _Summaries:
    return [rule.joined(*pair) for rule, *pair in zip(rules.values(), first, second, strict=True)]


def _of_many_values(table: Table, name: str, rule: Summarizer) -> ColumnSummary:
    """They may be numbers after all. If not, equal values meet in a bucket, to be counted there."""
    parts = table.column(name)
    if not rule.as_states:
        both = partial(_both, dict.fromkeys(["numbers", "others"], rule))
        numbers, others = parts.reduce(both, _as_numbers, name, rule)
        if numbers is not None and others is not None and _are_few(others, numbers):
            return joined(numbers, replace(others, highs=np.full(len(others), np.nan)))
    n_buckets = 1 if table.in_memory else min(1 + table.n_rows // _BUCKET_ROWS, _MOST_BUCKETS)
    commonest = partial(_commonest, name, rule.set_aside)
    buckets = parts.regroup(n_buckets, commonest, _dealt, name, n_buckets)
    return buckets.reduce(commonest, lambda summary: summary)


def _are_few(others: ColumnSummary, numbers: ColumnSummary) -> bool:
    return len(others) <= _MOST_LISTED and others.column.nunique() < 0.1 * numbers.column.nunique()


def _as_numbers(part: Part, name: str, rule: Summarizer) -> _Summaries:
    """The column's numbers in cells, and the rest of it. None if that is too much text."""
    whole = part.summary(times.parsed(part.frame[name]))
    index, values = cells.distinct(whole.column, name, rule.set_aside)
    texts = (place for place, value in enumerate(values) if not numerals.is_amount(value))
    places = list(islice(texts, _MOST_LISTED + 1))
    if len(places) > _MOST_LISTED or not np.isnan(cells.doubles([values[p] for p in places])).all():
        return [None, None]
    doubles = cells.doubles(values)[index]
    numbers = replace(
        whole, column=pd.Series(doubles, name=name), duration=times.holds_durations(whole.column)
    )
    others = replace(whole, column=whole.column.astype(object))
    is_other = np.isnan(doubles)
    return [
        rule.in_cells(numbers.take(np.flatnonzero(~is_other))),
        others.take(np.flatnonzero(is_other)).merged(),
    ]


def _dealt(part: Part, name: str, n_buckets: int) -> list[ColumnSummary]:
    summary = part.summary(part.frame[name]).merged()
    if n_buckets == 1:
        return [summary]
    bucket = row_hashes([cells.fingerprints(summary.column)], len(summary)) % np.uint64(n_buckets)
    return [summary.take(np.flatnonzero(bucket == number)) for number in range(n_buckets)]


def _commonest(name: str, set_aside: tuple[Any, ...], *summaries: ColumnSummary) -> ColumnSummary:
    """The blanks, the heaviest values, and one that is no number.

    These summaries must hold all the rows of each of their values.
    """
    summary = joined(*summaries).merged()
    index, values = cells.distinct(summary.column, name, set_aside)
    weights = cells.tally(index, len(values), summary.weights)
    text = next((place for place, value in enumerate(values) if not numerals.is_amount(value)), -1)
    listed = np.zeros(len(values) + 1, bool)
    listed[[*pooling.by_weight(values, weights)[-_MOST_LISTED:], text, -1]] = True
    left = summary.take(np.flatnonzero(~listed[index]))
    rests = [summary.rest for summary in summaries if summary.rest]
    by_class = np.bincount(left.classes, left.weights, MAX_STATES)
    unlisted = Rest(
        int((~listed).sum()) + sum(rest.n_values for rest in rests),
        int(left.rows.sum()) + sum(rest.n_rows for rest in rests),
        sum((rest.weights for rest in rests), by_class),
    )
    return replace(summary.take(np.flatnonzero(listed[index])), rest=unlisted)
