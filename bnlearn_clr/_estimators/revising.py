"""Revising a fitted classifier, without its training rows."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from bnlearn_clr._core.messages import FitWarning, InputError, advice, blaming, listing, warn
from bnlearn_clr._core.wording import counted, signed
from bnlearn_clr._data.follow_up import follow_up_of
from bnlearn_clr._data.follow_up_slips import warn_of_no_class, warn_of_other_order
from bnlearn_clr._data.frames import as_weights
from bnlearn_clr._data.horizon import Horizon
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.knowledge.names import Names
from bnlearn_clr._data.row_order import in_one_order
from bnlearn_clr._data.table import FOLLOW_UP
from bnlearn_clr._data.weighting import weigh
from bnlearn_clr._estimators.forgetting import forgetting_rows
from bnlearn_clr._estimators.given_effects import GivenEffects
from bnlearn_clr._estimators.new_rows import class_codes, named_frame, weighting_of
from bnlearn_clr._explain.effects import Effects
from bnlearn_clr._network.network import Network
from bnlearn_clr._terms.model import BasisTerm
from bnlearn_clr._terms.revising.applying import Revisable
from bnlearn_clr._terms.revising.checks import refuse_broken_signs, refuse_unsound_effect
from bnlearn_clr._terms.revising.horizons import moved, recalibrated_on_follow_up
from bnlearn_clr._terms.revising.recalibration import recalibrated

_FLAT_SLOPE = 0.2


class ReviseMixin:
    network_: Network
    method_: str
    class_name_: str
    missing_values: Any
    horizon: Any
    _names: Names
    _results: Mapping[str, Any]
    _arguments: Any
    _terms: Callable[[], Effects]
    _codes: Callable[[pd.DataFrame], np.ndarray]
    _adopt: Callable[..., None]

    @property
    def history_(self) -> pd.DataFrame:
        """A row for each `revision` since the fit, oldest first, with its `detail` in words."""
        history = [*self._terms().model.history]
        return pd.DataFrame(history, columns=["revision", "detail"], dtype=object)

    def recalibrate(
        self, X: Any, y: Any, slope: bool = True, sample_weight: Any = None, follow_up: Any = None
    ) -> Self:
        """Return a model whose log-odds are an intercept plus a slope times this one's.

        Both are fitted to these rows, with the slope shrunk towards 1, or held there. A model with
        a horizon needs their `follow_up`, and takes its other horizons from them too.
        """
        old = self._revisable()
        with blaming("slope"):
            slope = checks.flag(slope, "slope")
        X, y, sample_weight, follow_up = in_one_order(
            X, y=y, sample_weight=sample_weight, follow_up=follow_up
        )
        frame, classes, weights, times = self._outcomes(X, y, sample_weight, follow_up)
        kept = weights > 0  # a row's copies gave it their weight
        codes, classes = self._codes(frame[kept]), classes[kept]
        if times is None:
            revision, new = recalibrated(old, codes, classes, weights[kept], slope)
        else:
            given = classes == 1, weights[kept], slope, times[kept]
            revision, new = recalibrated_on_follow_up(old, codes, *given)
        if revision.slope < _FLAT_SLOPE:
            warn(
                f"The slope is {revision.slope:.2g}, so the model is far too sure of these rows, "
                "or has their classes the wrong way round. Check their coding, or fit again.",
                FitWarning,
            )
        intercepts = ", ".join(map(signed, revision.intercept))
        worth = max(round(weights.sum()), 1)
        detail = (
            f"On {counted(len(frame), 'row')}{f', counted as {worth:,}' * (worth != len(frame))}: "
            f"intercept{'s' * (len(revision.intercept) > 1)} {intercepts}, "
            f"slope {f'{revision.slope:.3f}' if slope else 'held at 1'}."
        )
        return self._becoming(old, new, "recalibrate", detail)

    def with_effect(self, column: Any, values: Mapping[Any, Any]) -> Self:
        """Return a model whose `effects()` of this column has these values, given by state.

        Every other effect and the intercept stay, so the column no longer averages 0. With three
        or more classes, a value is a dict by class. Values that break a sign are refused.
        """
        old = self._revisable()
        with blaming("column"):
            name = self._names.node(column, "with_effect")
            if name == self.class_name_ or not old.uses(old.network.numbers[name]):
                raise ValueError(f"The model has no effect of {name!r} to replace.")
        with blaming("values"):
            given = GivenEffects.read(Effects(old.model, (name,)), values)
        refuse_unsound_effect(old, revision := given.revision(old))
        new = old.revised(revision)
        new = replace(new, model=replace(new.model, centres={**new.model.centres, **given.centres}))
        return self._becoming(old, new, "with_effect", given.detail)

    def with_horizon(self, horizon: Any) -> Self:
        """Return the model of the event by another time, within the follow-up that this one saw."""
        model = self._terms().model
        if (before := model.variables[model.target].horizon) is None:
            way = advice("Fit one with a {horizon} and a {follow_up}.")
            raise InputError("This model has no horizon to move. " + way)
        after = Horizon.read(horizon, before.column)
        if after.duration != before.duration:
            kind = f"a duration, such as '{before.time:g} days'" if before.duration else "a number"
            raise InputError(f"Like the model's own, the horizon must be {kind}.", "horizon")
        revision, new = moved(old := self._revisable(), after)
        detail = (
            f"From {before.spelled(before.time)} to {after.spelled(after.time)}: "
            f"intercept {signed(revision.intercept[0])}."
        )
        twin = self._becoming(old, new, "with_horizon", detail)
        twin.horizon, twin._arguments = horizon, self._arguments | {"horizon": after.argument}
        return twin

    def _revisable(self) -> Revisable:
        effects = self._terms()
        old = Revisable(*forgetting_rows(effects.model, self.network_._net, self.method_))
        if not (old.is_smooth or old.is_one_node):
            raise ValueError(
                "This model cannot be revised, because it is a set of tables, as a preset is, and "
                "not one sum of effects. Fit it again on the new rows, or fit the default "
                "BNCClassifier, the preset 'scorecard' or a CLRClassifier, which can be."
            )
        if old.model.link.n_classes < 2:
            raise ValueError("The model knows only one class, so it has no log-odds to revise.")
        if not old.model.from_tables:
            return old
        terms = Effects(old.model, effects.columns).all  # it refuses what has no finite effects
        if not old.is_smooth:
            return old
        # The logarithms of an old file's tables hold large parts that cancel, and effects do not.
        kept = tuple(BasisTerm(t.nodes, t.table) for t in terms if t.table.any() or not t.nodes)
        return replace(old, model=replace(old.model, terms=kept, from_tables=False))

    def _outcomes(
        self, X: Any, y: Any, weights: Any, follow_up: Any
    ) -> tuple[pd.DataFrame, np.ndarray, np.ndarray, np.ndarray | None]:
        """The rows with a class and a weight, those, and any times. Weights are as in `fit`."""
        frame, network = named_frame(self, self._names, X), self.network_._net
        used = (name for name in self._names.columns if not network.node(name).variable.ignored)
        if absent := [name for name in used if name not in frame]:
            raise InputError(
                f"The rows lack the model's column(s) {listing(absent)}. If one was not measured, "
                "add it as a blank column.",
                column=absent[0],
            )
        target = network.node(self.class_name_).variable
        classes = class_codes(y, target, self.missing_values, len(frame))
        weights = as_weights(weights, len(frame))
        if n_unknown := np.count_nonzero(classes < 0):
            warn_of_no_class(int(n_unknown), target.horizon)
        kept = (classes >= 0) & (weights > 0)
        frame, classes = frame.reindex(columns=self._names.columns)[kept], classes[kept]
        if (times := follow_up_of(follow_up, target.horizon, kept)) is not None:
            warn_of_other_order(follow_up, y)
            timed, weighting = frame.assign(**{FOLLOW_UP: times[kept]}), weighting_of(self)
            return frame, classes, weigh(timed, classes, weights[kept], weighting), times[kept]
        if len(shown := np.unique(classes)) < 2:
            found = f"only {target.states[shown[0]]!r}" if len(shown) else "none"
            raise InputError(f"Recalibration needs rows of two classes or more, and has {found}.")
        if unseen := [label for k, label in enumerate(target.states) if k not in shown]:
            warn(
                f"No row is of the class(es) {listing(unseen)}, so the new model takes it as rare."
            )
        return frame, classes, weigh(frame, classes, weights[kept], weighting_of(self)), None

    def _becoming(self, old: Revisable, new: Revisable, revision: str, detail: str) -> Self:
        refuse_broken_signs(old, new)
        model = replace(new.model, history=(*old.model.history, (revision, detail)))
        twin = copy.copy(self)
        twin._adopt(model, new.network, self._names, self._results)
        twin._arguments = self._arguments
        return twin
