"""Training rows on their way from raw cells to codes.

The variables are learned here, from the columns' summaries. The parts are encoded where they lie.
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bnlearn_clr._core.shards import Shards
from bnlearn_clr._data import cells, sharded, weighting_sample
from bnlearn_clr._data.binning import BinRule, Edges, Histogram
from bnlearn_clr._data.columns import Column, ColumnReader, Declarations
from bnlearn_clr._data.data import Data, Dataset
from bnlearn_clr._data.summarizing import summarize_columns
from bnlearn_clr._data.summary import ColumnSummary
from bnlearn_clr._data.table import FOLLOW_UP, Part, Table
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._data.weighting import weigh
from bnlearn_clr._data.weighting_sample import RowSample


@dataclass(frozen=True)
class Rows:
    """Only the rows that have a weight. Their weights are counts.

    Of many rows, a `sample` is kept, which saves `some` a pass over them.
    """

    table: Table
    summaries: Mapping[str, ColumnSummary]
    sample: Part | None = None

    @staticmethod
    def of(table: Table, declared: Declarations) -> "Rows":
        table = table.then(_with_weight)
        if table.n_rows <= sharded.BLOCK_ROWS:
            table = table.then(_weighed, declared.weighting)
            return Rows(table, summarize_columns(table, declared))
        summaries = summarize_columns(table, declared)
        sample = RowSample.of(table, summaries)
        if (factor := sample.weight_factor(declared.weighting)) == 1:
            return Rows(table, summaries, sample.part)
        scaled = {name: summary.scaled(factor) for name, summary in summaries.items()}
        return Rows(table.then(_scaled, factor), scaled, _scaled(sample.part, factor))

    @cached_property
    def n_rows(self) -> int:
        return self.table.column(next(iter(self.summaries), FOLLOW_UP)).sum(len)

    def some(self) -> Part:
        """All of a few rows, or a sample of the distinct ones among many."""
        if self.sample is not None:
            return self.sample
        if self.table.n_rows <= weighting_sample.SAMPLE_ROWS:
            return self.table.gathered()
        return RowSample.of(self.table, self.summaries).part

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
        return self.dataset(self.table.parts.lazily(_data, variables))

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
        return self.table.parts.lazily(_data, variables, known)

    def dataset(self, parts: Shards[Data]) -> Dataset:
        if self.table.in_memory:
            return parts.gather(Data.gathered)[0]
        return sharded.from_parts(parts, self.n_rows)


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
