"""What scikit-learn did to the table before it called `fit`.

Its wrappers number the classes and drop columns, but pass on arguments that speak of the table as
it was. They tell the estimator nothing, so only the call stack shows it. Where a wrapper goes
unseen, arguments that do not fit the table are refused like any others.
"""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary

_ENSEMBLES = ("VotingClassifier", "StackingClassifier", "BaggingClassifier")
_LEARNERS = (
    "AdaBoostClassifier",
    "CalibratedClassifierCV",
    "StackingClassifier",
    "TunedThresholdClassifierCV",
)
_CALLERS = WeakKeyDictionary[Any, list[Any]]()


@dataclass(frozen=True)
class Wrappers:
    """`labels` are those that were replaced by 0, 1, 2, ... A `selector` chose the columns.

    A `blind` one learns from the labels or scores by them, and knows nothing of any follow-up.
    """

    labels: tuple[Any, ...] = ()
    selector: str | None = None
    blind: str | None = None

    @classmethod
    def around(cls, estimator: Any) -> "Wrappers":
        """Those that are running now, and those that were when the estimator was cloned."""
        found, inner = cls(), {id(estimator)}
        for wrapper in _running():
            found = found._inside(cls(_labels(wrapper), _selector(wrapper, inner), _blind(wrapper)))
            inner.add(id(wrapper))
        return found._inside(getattr(estimator, "_wrappers", cls()))

    def _inside(self, outer: "Wrappers") -> "Wrappers":
        labels = self.labels or outer.labels
        if self.labels and all(type(v) is int and 0 <= v < len(outer.labels) for v in labels):
            labels = tuple(outer.labels[rank] for rank in labels)
        return Wrappers(labels, self.selector or outer.selector, self.blind or outer.blind)


UNWRAPPED = Wrappers()


def _running() -> list[Any]:
    """The objects whose methods led here, innermost first.

    joblib prepares its later tasks in another thread, whose stack ends at the `Parallel`.
    """
    outer: list[Any] = []
    for value in reversed([*_on_stack()]):
        outer = _CALLERS.setdefault(value, outer) if _is(value, "Parallel") else [value, *outer]
    return outer


def _on_stack() -> Iterator[Any]:
    """`sklearn.base` only clones, and to be cloned is not to run."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        module = frame.f_globals.get("__name__", "")
        if module == "joblib.parallel" and _is(value := frame.f_locals.get("self"), "Parallel"):
            yield value
        elif module.startswith("sklearn.") and module != "sklearn.base":
            encodes = frame.f_code.co_name == "cross_val_predict"
            for name, value in list(frame.f_locals.items()):
                if name in ("self", "ensemble") or (encodes and _is(value, "LabelEncoder")):
                    yield value
                elif name == "scoring":
                    yield SimpleNamespace(scoring=value)


def _labels(wrapper: Any) -> tuple[Any, ...]:
    classes = vars(wrapper).get("classes_") if _is(wrapper, "LabelEncoder", *_ENSEMBLES) else None
    return tuple(getattr(classes, "tolist", tuple)())


def _selector(wrapper: Any, inner: set[int]) -> str | None:
    """`inner` are the ids of the estimators that it is fitting."""
    if _is(wrapper, "Pipeline") and id(wrapper.steps[-1][1]) in inner:
        steps = (step for step in _steps(wrapper.steps[:-1]) if _is(step, "SelectorMixin"))
        return next((type(step).__name__ for step in steps if not step.get_support().all()), None)
    if _is(wrapper, "BaggingClassifier"):
        most = wrapper.max_features
        takes_all = most == (1 if isinstance(most, float) else wrapper.n_features_in_)
        return None if takes_all and not wrapper.bootstrap_features else type(wrapper).__name__
    return type(wrapper).__name__ if _is(wrapper, "RFE", "SequentialFeatureSelector") else None


def _blind(wrapper: Any) -> str | None:
    if _is(wrapper, *_LEARNERS):
        return type(wrapper).__name__
    scoring = getattr(wrapper, "scoring", None)
    return f"scoring={scoring!r}" if isinstance(scoring, str | list | tuple) else None


def _steps(named: list[tuple[str, Any]]) -> Iterator[Any]:
    for _, step in named:
        yield from _steps(step.steps) if _is(step, "Pipeline") else [step]


def _is(value: Any, *kinds: str) -> bool:
    """By name, since scikit-learn is slow to import."""
    return any(kind.__name__ in kinds for kind in type(value).__mro__)
