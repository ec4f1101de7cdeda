"""A classifier's training rows. The class is encoded; the columns wait for a learner's bins."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnlearn_clr._base.messages import blaming, warn
from bnlearn_clr._data.columns import ColumnReader
from bnlearn_clr._data.data import Data
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._data.weighting import weigh
from bnlearn_clr._knowledge.knowledge import Knowledge
from bnlearn_clr._knowledge.target import learn_target
from bnlearn_clr._learners.bins import BinRule, supervised
from bnlearn_clr._learners.blanks import with_few_blanks, with_telling_blanks
from bnlearn_clr._learners.copies import copies_as_weights


@dataclass(frozen=True)
class LabelledRows:
    """Only the rows that have a weight and a class, at these `places` of the user's table.

    Their weights are counts.
    """

    frame: pd.DataFrame
    weights: np.ndarray
    target: Variable
    classes: np.ndarray
    places: np.ndarray

    @classmethod
    def of(
        cls, frame: pd.DataFrame, labels: pd.Series, weights: np.ndarray, knowledge: Knowledge
    ) -> "LabelledRows":
        name, signs, kept = str(knowledge.names.target), knowledge.signs, np.flatnonzero(weights)
        with blaming("class_order"):
            target = learn_target(
                labels if len(kept) == len(labels) else labels.iloc[kept],
                name,
                knowledge.class_order,
                knowledge.declared.missing_values.get(name, ()),
                signed=bool(signs.columns) or name in signs.nodes,
            )
        known = target.codes >= 0
        if not known.all():
            warn(f"{np.count_nonzero(~known):,} row(s) have no class, and were dropped.")
        kept, classes = kept[known], target.codes[known]
        counts = weigh(_taken(frame, kept), classes, weights[kept], knowledge.declared.weighting)
        left = counts > 0
        kept = kept[left]
        return cls(_taken(frame, kept), counts[left], target.variable, classes[left], kept)

    def encode(
        self,
        knowledge: Knowledge,
        rule: BinRule,
        *,
        validated: bool = False,
        one_family: bool = False,
    ) -> Data:
        """`validated` says that the fit will hold some rows out, and `one_family` that every column
        will be a parent of the class."""
        reader = ColumnReader(knowledge.declared, supervised(rule, self.classes), self.weights)
        columns = reader.learn_all(self.frame)
        if knowledge.declared.missing == "auto":
            columns = [with_telling_blanks(own, self.classes, self.weights) for own in columns]
            columns = with_few_blanks(columns) if one_family else columns
        data = Data.from_columns([*columns, (self.target, self.classes)], self.weights)
        if validated:
            return copies_as_weights(data, data.numbers[self.target.name], self.frame)
        return data


def _taken(frame: pd.DataFrame, places: np.ndarray) -> pd.DataFrame:
    return frame if len(places) == len(frame) else frame.iloc[places]
