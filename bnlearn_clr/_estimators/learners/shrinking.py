"""Fewer columns and fewer groups of values, for a model that fits on a page."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._core.running import Runner
from bnlearn_clr._cpd_factory.losses import SmoothLoss
from bnlearn_clr._data import merging
from bnlearn_clr._data.columns import Column
from bnlearn_clr._data.data import Data, Dataset
from bnlearn_clr._hill_climber import dependence
from bnlearn_clr._terms.fitting.fit import tuned, with_interactions
from bnlearn_clr._terms.fitting.grouping import group_levels, n_groupable, spread
from bnlearn_clr._terms.fitting.prior import column_scale
from bnlearn_clr._terms.fitting.regression import Regression
from bnlearn_clr._terms.fitting.selection import ColumnSearch
from bnlearn_clr._terms.fitting.term_search import Taken
from bnlearn_clr._terms.fitting.triangulation import Triangulation

_SAMPLE_ROWS = 2**16
_UPDATES = 4  # of the prior's scales


@dataclass(frozen=True)
class Shrinker:
    """It reads a `sample` of the rows, on fine bins, in which a blank has a state."""

    sample: Data
    target: int
    loss: SmoothLoss
    signs: Mapping[int, int]
    runner: Runner

    @classmethod
    def of(
        cls, data: Dataset, target: int, loss: SmoothLoss, signs: Mapping[int, int], runner: Runner
    ) -> "Shrinker":
        sample = data.sample(_SAMPLE_ROWS, strata=target).with_blank_states()
        return cls(sample, target, loss, signs, runner)

    @property
    def columns(self) -> list[int]:
        """Those that can tell anything."""
        has_classes = self.sample.sizes[self.target] > 1
        return dependence.features(self.sample, self.target) if has_classes else []

    def choose(
        self, room: int, required: Collection[int], limits: Triangulation, *, interactions: bool
    ) -> list[int]:
        if len(self.columns) <= room:
            return sorted({*self.columns, *required})
        columns = [v for v in self.columns if limits.including((v,)) is not None]
        whole, taken = self._additive(columns), dict[Nodes, Taken]()
        if interactions:
            with_interactions(self._tuned(columns), taken, limits, self.runner)
            whole = whole.with_terms([*taken], [term.scale for term in taken.values()])
        wider = column_scale(room) / column_scale(len(columns))
        whole = replace(whole, prior=whole.prior.widened(wider, wider, 1))
        return sorted(ColumnSearch(whole, room, required).run(self.runner))

    def group(
        self, data: Dataset, columns: Sequence[int], most: int
    ) -> tuple[dict[int, Column], dict[int, float]]:
        """Cuts that follow a smooth effect, given the other columns, follow less of the noise.

        Texts may join any group, so a fit to their groups takes chance for an effect. The factor
        that undoes this, by column, is returned too.
        """
        columns = sorted(set(columns).intersection(self.columns))
        if not (large := [v for v in columns if n_groupable(data.variables[v]) > most]):
            return {}, {}
        smooth = self._tuned(columns)
        groups = {v: group_levels(smooth, v, most) for v in large}
        new = {v: merging.merged(data.variables[v], groups[v]) for v in large}
        if not (texts := [v for v in large if not data.variables[v].ordered]):
            return new, {}
        in_sample = {v: merging.merged(self.sample.variables[v], groups[v]) for v in large}
        coarse = replace(self, sample=merging.applied(self.sample, in_sample))._tuned(columns)
        ratios = (spread(smooth, v, groups[v]) / spread(coarse, v, np.arange(most)) for v in texts)
        return new, {v: min(ratio, 1.0) for v, ratio in zip(texts, ratios, strict=True)}

    def _tuned(self, columns: Sequence[int]) -> Regression:
        return tuned(self._additive(columns), _UPDATES, self.runner)[0]

    def _additive(self, columns: Sequence[int]) -> Regression:
        return Regression.additive(self.sample, self.target, self.loss, columns, self.signs)
