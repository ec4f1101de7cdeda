"""Training rows on their way from raw cells to codes.

The variables are learned here, from the columns' summaries. The parts are encoded where they lie.
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bnlearn_clr._core.shards import Shards
from bnlearn_clr._data import cells, sharded
from bnlearn_clr._data.binning import BinRule, Edges, Histogram
from bnlearn_clr._data.columns import Column, ColumnReader, Declarations
from bnlearn_clr._data.data import Data, Dataset
from bnlearn_clr._data.summarizing import summarize_columns
from bnlearn_clr._data.summary import ColumnSummary
from bnlearn_clr._data.table import FOLLOW_UP, Part, Table
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._data.weighting import weigh
from bnlearn_clr._data.weighting_sample import weight_factor


@dataclass(frozen=True)
class Rows:
    """Only the rows that have a weight. Their weights are counts."""

    table: Table
    summaries: Mapping[str, ColumnSummary]

    @staticmethod
    def of(table: Table, declared: Declarations) -> "Rows":
        table = table.then(_with_weight)
        if table.n_rows <= sharded.BLOCK_ROWS:
            table = table.then(_weighed, declared.weighting)
            return Rows(table, summarize_columns(table, declared))
        summaries = summarize_columns(table, declared)
        if (factor := weight_factor(table, summaries, declared.weighting)) == 1:
            return Rows(table, summaries)
        scaled = {name: summary.scaled(factor) for name, summary in summaries.items()}
        return Rows(table.then(_scaled, factor), scaled)

    @cached_property
    def n_rows(self) -> int:
        return self.table.parts.sum(len) if self.table.in_memory else self.table.n_rows

    @property
    def columns(self) -> dict[str, pd.Series]:
        """What stands in for each column."""
        return {name: summary.column for name, summary in self.summaries.items()}

    def learn(self, names: Iterable[str], declared: Declarations, rule: BinRule) -> list[Column]:
        def binning(numbers: Histogram, signed: bool) -> Edges:
            return numbers.cut(rule, signed)

        return [ColumnReader(declared, binning, self.summaries[name]).learn(name) for name in names]

    def encode(self, columns: Sequence[Column]) -> Dataset:
        return self.dataset(self.encoded(columns))

    def numbers(self, data: Dataset, given: Container[str]) -> dict[int, Histogram]:
        """By node, the numbers behind the bins that were not `given`."""
        return {
            node: Histogram.of(self.summaries[variable.name], self._numbers(variable))
            for node, variable in enumerate(data.variables)
            if variable.edges and variable.name not in given
        }

    def encoded_as(self, variables: Sequence[Variable]) -> Dataset:
        """Other variables for the same columns, in one pass over the raw rows."""
        return self.dataset(self.table.parts.map(_data, variables))

    def _numbers(self, variable: Variable) -> np.ndarray:
        aside = (*variable.missing_values, *variable.special_values)
        return cells.as_numbers(self.summaries[variable.name].column, variable.name, aside)

    def encoded(self, columns: Sequence[Column], *outcome: Variable) -> Shards[Data]:
        """Where a summary has an entry for every row, its codes are the rows' own."""
        known = {
            variable.name: codes
            for variable, codes in columns
            if self.table.in_memory and len(codes) == self.n_rows
        }
        variables = sorted(
            [*(variable for variable, _ in columns), *outcome], key=lambda variable: variable.name
        )
        return self.table.parts.map(_data, variables, known)

    def dataset(self, parts: Shards[Data]) -> Dataset:
        return parts.gather(Data.gathered)[0] if self.table.in_memory else sharded.from_parts(parts)


def _with_weight(part: Part) -> Part:
    return part.where(part.weights > 0)


def _weighed(part: Part, weighting: str) -> Part:
    counts = weigh(part.frame, part.classes, part.weights, weighting)
    return _with_weight(replace(part, weights=counts))


def _scaled(part: Part, factor: float) -> Part:
    return replace(part, weights=part.weights * factor)


def _data(
    part: Part, variables: Sequence[Variable], known: Mapping[str, np.ndarray] | None = None
) -> Data:
    """The variable that has no column is the class. A follow-up is in codes already."""
    codes, known = np.empty((len(variables), len(part)), np.int16), known or {}
    columns = {name: part.frame[name] for name in part.frame if name not in known}

    def fill(node: int) -> None:
        name = variables[node].name
        if name in known:
            codes[node] = known[name]
        elif name == FOLLOW_UP:
            codes[node] = columns[name]
        elif name in columns:
            codes[node] = variables[node].encode(columns[name], quietly=True)
        else:
            codes[node] = part.classes

    part.each(fill, range(len(variables)))
    return Data(tuple(variables), codes, part.weights)
