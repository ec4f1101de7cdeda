"""The kinds of model that a config can name. All else in a run is the same for every kind."""

from bnlearn_clr._runs.models.base import RunModel
from bnlearn_clr._runs.models.baseline import ESTIMATORS, BaselineModel
from bnlearn_clr._runs.models.classifier import ClassifierModel
from bnlearn_clr._runs.models.network import ExpertAlone, Independent, NetworkModel
from bnlearn_clr._runs.schema import ModelSpec

_KINDS: dict[str, type[RunModel]] = {
    "bnc": ClassifierModel,
    "clr": ClassifierModel,
    **dict.fromkeys(ESTIMATORS, BaselineModel),
    "network": NetworkModel,
    "expert": ExpertAlone,
    "independent": Independent,
}


def checked_model(name: str, spec: ModelSpec) -> RunModel:
    model = _KINDS[spec.type](name, spec)
    model.check_keys()
    return model
