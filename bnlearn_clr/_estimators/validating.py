"""Judging a fitted classifier on other rows."""

from typing import TYPE_CHECKING, Any

from sklearn.utils.validation import check_is_fitted

if TYPE_CHECKING:
    from bnlearn_clr._validation.result import Validation


class ValidateMixin:
    def validate(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        subgroups: Any = None,
        thresholds: Any = None,
        follow_up: Any = None,
    ) -> "Validation":
        """Judge this model on these rows, with no refit. Without `y`, only what needs no outcome.

        The result has `scores`, `calibration`, `thresholds`, `subgroups`, `drift` and `export`.
        `X` may have other columns too, and one that it lacks counts as blank. `subgroups` names
        columns of `X`, or gives each row's group. `thresholds` are the risks at which to flag.
        A model with a horizon needs each row's `follow_up` beside `y`, and allows for censoring.
        """
        check_is_fitted(self)
        from bnlearn_clr._estimators.validation import validate  # SciPy's statistics load slowly

        return validate(self, X, y, sample_weight, subgroups, thresholds, follow_up)
