"""Bayesian network classifiers whose probabilities can be trusted, even from a few rows."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bnlearn_clr._core.version import __version__ as __version__

if TYPE_CHECKING:
    from bnlearn_clr._core.messages import DataWarning, FitWarning
    from bnlearn_clr._estimators.bnc import BNCClassifier
    from bnlearn_clr._estimators.clr import CLRClassifier
    from bnlearn_clr._estimators.factory import CPDFactory
    from bnlearn_clr._estimators.learn_network import learn_network
    from bnlearn_clr._estimators.loading import load
    from bnlearn_clr._io.tables import read_table
    from bnlearn_clr._network.monotone import check_monotone
    from bnlearn_clr._network.network import Network
    from bnlearn_clr._network.reading import read_network

__all__ = [
    "BNCClassifier",
    "CLRClassifier",
    "CPDFactory",
    "DataWarning",
    "FitWarning",
    "Network",
    "check_monotone",
    "learn_network",
    "load",
    "read_network",
    "read_table",
]

# Names are imported on first use, so that the command line starts at once.
_HOMES = {
    "BNCClassifier": "_estimators.bnc",
    "CLRClassifier": "_estimators.clr",
    "CPDFactory": "_estimators.factory",
    "DataWarning": "_core.messages",
    "FitWarning": "_core.messages",
    "Network": "_network.network",
    "check_monotone": "_network.monotone",
    "learn_network": "_estimators.learn_network",
    "load": "_estimators.loading",
    "read_network": "_network.reading",
    "read_table": "_io.tables",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
