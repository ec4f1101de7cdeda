"""From a config's models to estimators, and the check that they suit the data."""

from collections.abc import Mapping
from itertools import product
from typing import Any

from bnlearn_clr._core.messages import InputError, SignError, blaming, unknown
from bnlearn_clr._data import cells
from bnlearn_clr._data.knowledge.names import Names
from bnlearn_clr._data.knowledge.signs import read_signs
from bnlearn_clr._estimators import decisions
from bnlearn_clr._estimators.bnc import BNCClassifier
from bnlearn_clr._estimators.clr import CLRClassifier
from bnlearn_clr._estimators.presets import preset_arguments
from bnlearn_clr._estimators.training import read_training
from bnlearn_clr._runs.baselines import Baseline, new_estimator
from bnlearn_clr._runs.data import Dataset
from bnlearn_clr._runs.notes import collecting
from bnlearn_clr._runs.problems import ConfigError, Place, at
from bnlearn_clr._runs.schema import Knowledge, ModelSpec

_NETWORKS: dict[str, Any] = {"bnc": BNCClassifier, "clr": CLRClassifier}


def build(spec: ModelSpec, dataset: Dataset, seed: int, choice: Mapping[str, Any]) -> Any:
    """Return an unfitted model. Its keys override the data set's; `choice` is from its grid."""
    estimator, knowledge = _bare(spec), dataset.spec.part(Knowledge)
    if dataset.ordered and isinstance(dataset.classes[0], str):  # a Parquet file may give the order
        knowledge["class_order"] = dataset.classes
    given = {"random_state": seed} if "random_state" in estimator.get_params() else {}
    if not spec.is_network:
        return Baseline(estimator.set_params(**{**given, **spec.arguments, **choice}), knowledge)
    return estimator.set_params(**{**given, **knowledge, **spec.arguments, **choice})


def candidates(spec: ModelSpec) -> list[dict[str, Any]]:
    return [dict(zip(spec.grid, values, strict=True)) for values in product(*spec.grid.values())]


def tried_choices(spec: ModelSpec) -> list[dict[str, Any]]:
    """A few candidates that between them have every value of the grid."""
    first = candidates(spec)[0]
    others = [first | {key: value} for key, values in spec.grid.items() for value in values[1:]]
    return [first, *others]


def _bare(spec: ModelSpec) -> Any:
    if not spec.is_network:
        return new_estimator(spec.type)
    return _NETWORKS[spec.type](**{} if spec.preset is None else preset_arguments(spec.preset))


def check_names(name: str, spec: ModelSpec) -> None:
    """Refuse a preset or an argument that does not exist."""
    with at("models", name, "preset"):
        known = list(_bare(spec).get_params())
    for key in spec.arguments:
        if key not in known:
            message = str(unknown("key", key, [*ModelSpec.model_fields, *known]))
            if key == "model" and spec.type == "bnc":
                message = "The type 'bnc' calls this cpd. For a CLRClassifier, add type: clr."
            raise ConfigError(("models", name, key), message)
    for key in spec.grid:
        if key not in known:
            raise ConfigError(("models", name, "grid", key), str(unknown("argument", key, known)))


def check_knowledge(dataset: Dataset) -> None:
    """Refuse what a data set declares about columns or classes that it does not have."""
    spec, place = dataset.spec, ("datasets", dataset.entry)
    names = Names(tuple(dataset.columns), spec.target)
    for key in ("monotone", "levels", "categorical", "bins", "missing_values", "special_values"):
        for column in getattr(spec, key):
            with at(*place, key, column):
                if column in dataset.frame and column not in names:
                    raise ValueError(f"Column {column!r} is ignored, or has another role.")
                if key == "monotone":
                    read_signs({column: spec.monotone[column]}, names)
                else:
                    names.node(column, key)
    if spec.costs is not None:
        with at(*place, "costs"):
            decisions.cost_matrix(spec.costs, dataset.classes)


def check_fit(name: str, spec: ModelSpec, dataset: Dataset) -> None:
    """Do what a fit does before it starts to learn, with each value of the grid."""
    for choice in tried_choices(spec):
        try:
            with collecting():  # the fits themselves give these warnings
                _prepare(build(spec, dataset, 0, choice), dataset)
        except (ValueError, TypeError) as error:
            message = str(error)
            if dataset.name != dataset.entry:
                message = f"On the data set {dataset.name!r}: {message}"
            if (
                isinstance(error, SignError)
                and dataset.spec.monotone
                and "monotone" not in spec.arguments
            ):
                message += " To fit this model without the data set's signs, give it monotone={}."
            raise ConfigError(blame(error, name, spec, dataset), message) from None


def _prepare(model: Any, dataset: Dataset) -> None:
    training = dataset.training(slice(dataset.n_train))
    if isinstance(model, Baseline):
        read_training(model.arguments, *training)
        for key, value in model.estimator.get_params().items():  # one by one, to know which is bad
            with blaming(key):
                type(model.estimator)(**{key: value})._validate_params()
    elif -1 in cells.positions(model._check(*training).class_order or (), dataset.classes):
        message = "This class_order adds a class. Give it to the data set instead."
        raise InputError(message, "class_order")


def blame(error: Exception, name: str, spec: ModelSpec, dataset: Dataset) -> Place:
    """The key that the error points to, or else the data set or the model."""
    if not isinstance(error, InputError):
        return ("models", name)
    for key in error.arguments:
        if key in spec.grid:
            return ("models", name, "grid", key)
        if key in spec.arguments:
            return ("models", name, key)
        if key in Knowledge.model_fields:
            return ("datasets", dataset.entry, key)
    return ("models", name) if error.column is None else ("datasets", dataset.entry)
