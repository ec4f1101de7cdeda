"""A classifier's training rows. The class is encoded; the columns wait for a learner's bins."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bnlearn_clr._core.messages import blaming
from bnlearn_clr._core.shards import LocalShards
from bnlearn_clr._data.binning import BinRule, Edges, Histogram
from bnlearn_clr._data.columns import ColumnReader
from bnlearn_clr._data.data import Data, Dataset
from bnlearn_clr._data.follow_up_slips import warn_of_no_class
from bnlearn_clr._data.horizon import Horizon
from bnlearn_clr._data.intervals import Intervals
from bnlearn_clr._data.knowledge.knowledge import Knowledge
from bnlearn_clr._data.knowledge.target import Target, learn_target
from bnlearn_clr._data.rows import Rows
from bnlearn_clr._data.sharded import warn_of_fetching
from bnlearn_clr._data.summary import ColumnSummary
from bnlearn_clr._data.table import Part, Table
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._data.weighting import find_copies
from bnlearn_clr._estimators.learners import follow_up
from bnlearn_clr._estimators.learners.bins import exact_mdl_edges, mdl_bins, round_bins
from bnlearn_clr._estimators.learners.blanks import with_few_blanks, with_telling_blanks


@dataclass(frozen=True)
class LabelledRows:
    """Only the rows that have a weight and a class. Any follow-up is cut into `intervals`."""

    rows: Rows
    target: Variable
    intervals: Intervals | None = None

    @classmethod
    def of(
        cls, table: Table, labels: ColumnSummary, knowledge: Knowledge, horizon: Horizon | None
    ) -> "LabelledRows":
        name, signs, order = str(knowledge.names.target), knowledge.signs, knowledge.class_order
        with blaming("class_order"):
            target = learn_target(
                labels.column,
                name,
                order or follow_up.event_order(labels.column) if horizon else order,
                knowledge.declared.missing_values.get(name, ()),
                signed=bool(signs.columns) or name in signs.nodes,
                weights=labels.weights,
                rows=labels.rows,
                behind=knowledge.names.wrappers.labels,
            )
        if n_unknown := int(labels.rows[target.codes < 0].sum()):
            warn_of_no_class(n_unknown, horizon)
        if not (table.in_memory and len(labels) == table.n_rows):
            table = table.then(_classified, replace(target, codes=target.codes[:0]))
        else:
            table = table.then(_with_classes, target.codes)
        if horizon is None:
            return cls(Rows.of(table, knowledge.declared), target.variable)
        follow_up.refuse_unclear_event(target.variable, knowledge.names.wrappers.labels)
        follow_up.warn_of_blind_wrapper(knowledge.names.wrappers.blind)
        table = table.then(follow_up.signed_follow_up, horizon)
        follow_up.refuse_follow_up_as_column(table, horizon)
        rows, intervals = follow_up.in_intervals(Rows.of(table, knowledge.declared), horizon)
        return cls(rows, replace(target.variable, horizon=horizon), intervals)

    def encode(self, knowledge: Knowledge, rule: BinRule, *, one_family: bool = False) -> Dataset:
        """`one_family` says that every column will be a parent of the class."""
        rows, declared = self.rows, knowledge.declared
        exact = exact_mdl_edges(rows, declared) if rule is mdl_bins else {}
        columns = []
        for name, summary in rows.summaries.items():
            binning = partial(_edges, rule, exact.get(name))
            column = ColumnReader(declared, binning, summary).learn(name)
            auto = declared.missing == "auto"
            columns.append(with_telling_blanks(column, summary) if auto else column)
        times = [self.intervals.variable] if self.intervals else []
        parts = rows.encoded(columns, self.target, *times)
        has_blanks = any(codes.min(initial=0) < 0 for _, codes in columns)
        if declared.missing == "auto" and one_family and has_blanks:
            parts = with_few_blanks(parts)
        return rows.dataset(parts)

    def encode_to_validate(self, knowledge: Knowledge, rule: BinRule, what: str) -> Data:
        """For a method that holds some rows out, and needs them all in this process.

        Copies of a row become one heavier row: held out beside its copy, a row would reward
        learning by heart.
        """
        table = self.rows.table
        if not table.in_memory:
            warn_of_fetching(what, table.n_rows)
        part = table.gathered()
        here = replace(self.rows, table=replace(table, parts=LocalShards([part]), source=None))
        data = replace(self, rows=here).encode(knowledge, rule).gathered()
        if (copies := find_copies(part.frame, part.classes, np.ones(len(part)))) is None:
            return data
        originals, group = np.unique(copies[0], return_inverse=True)
        return replace(data.take(originals), weights=np.bincount(group, data.weights))


def _edges(rule: BinRule, known: Edges | None, numbers: Histogram, signed: bool) -> Edges:
    if rule is round_bins:  # a round edge stays where it is, even within a cell
        return rule(numbers.values, numbers.counts, signed)
    return numbers.cut(rule, signed) if known is None else known


def _classified(part: Part, target: Target) -> Part:
    return _with_classes(part, target.encode(part.labels))


def _with_classes(part: Part, classes: np.ndarray) -> Part:
    return replace(part, labels=None, classes=classes).where(classes >= 0)
