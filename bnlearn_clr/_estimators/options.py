"""`BNCClassifier`'s arguments about method. Each is checked, and each that is used is noted."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from bnlearn_clr._core.messages import FitWarning, blaming, warn
from bnlearn_clr._cpd_factory.specs import read_models
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.knowledge.names import NamedArc, Names
from bnlearn_clr._hill_climber.scores import CRITERIA

_LIMITS = ("max_columns", "max_bins")
_SERVES = {
    **dict.fromkeys(("start", "criterion", "screening", "shortlist"), "structure='search'"),
    **dict.fromkeys(
        ("tuning_rows", "tuning_iterations", "tuning_candidates"), "criterion='tuned-cll'"
    ),
    "max_parents": "a graph that is not given in full",
    **dict.fromkeys(_LIMITS, "the default classifier's smooth tables"),
    "equivalent_sample_size": "criterion='bdeu'",
    "prior": "tables='local' or 'tuned'; the default classifier sets its own prior from the rows",
    "smoothing": "local or tuned frequency tables that have a parent besides the class",
}


class Options:
    """`options[name]` is an argument's checked value. Asking for it counts as using it."""

    def __init__(self, given: Mapping[str, Any], defaults: Mapping[str, Any], names: Names) -> None:
        self._values, self._unused = {}, set()
        for name, check in _checks(names).items():
            with blaming(name):
                self._values[name] = check(given[name], name)
            if self._values[name] != check(defaults[name], name):
                self._unused.add(name)

    def __getitem__(self, name: str) -> Any:
        self._unused.discard(name)
        return self._values[name]

    def peek(self, name: str) -> Any:
        return self._values[name]

    def warn_of_unused(self, why_these_tables: str) -> None:
        for name in sorted(self._unused):
            serves = f" It serves only {_SERVES[name]}." if name in _SERVES else ""
            serves += f" {why_these_tables}" if name in _LIMITS else ""
            warn(f"The argument {name!r} has no effect on this fit.{serves}", FitWarning)


def _checks(names: Names) -> dict[str, Callable[[Any, str], Any]]:
    def graph(words: tuple[str, ...], value: Any, where: str) -> str | list[NamedArc]:
        is_word = isinstance(value, str) or value is None
        return checks.choice(value, where, words) if is_word else names.arcs(value, where)

    return {
        "tables": lambda value, _: value,  # checked where the learners are listed
        "horizon": lambda value, _: value is not None,  # read with the rows
        "structure": partial(graph, ("search", "nb", "tan")),
        "start": partial(graph, ("auto", "empty", "nb", "tan")),
        "criterion": partial(checks.choice, options=("auto", *CRITERIA)),
        "max_parents": partial(checks.whole_or_none, least=0),
        "max_columns": partial(checks.whole_or_none, least=1),
        "max_bins": partial(checks.whole_or_none, least=2),
        "perfect": checks.flag,
        "cpd": lambda value, where: read_models(value, names, where),
        "prior": lambda value, _: checks.strength(value),
        "smoothing": _smoothing,
        "equivalent_sample_size": checks.number,
        "tuning_rows": partial(checks.whole, least=1),
        "tuning_iterations": partial(checks.whole, least=0),
        "tuning_candidates": partial(checks.whole_or_none, least=1),
        "screening": partial(checks.whole_or_none, least=1),
        "shortlist": partial(checks.whole_or_none, least=1),
    }


def _smoothing(value: Any, where: str) -> float | str:
    if isinstance(value, str) and value == "auto":
        return value
    return checks.number(value, f"{where}, unless it is 'auto',", zero=True)
