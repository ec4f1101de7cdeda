"""The one horizon of a data set, which a config may give to it or to its models."""

from collections.abc import Iterator, Mapping
from typing import Any

from bnlearn_clr._data.horizon import Horizon
from bnlearn_clr._runs.problems import ConfigError, Place, at, dotted
from bnlearn_clr._runs.schema import DatasetSpec, ModelSpec


def with_shared_horizon(
    spec: DatasetSpec, entry: str, models: Mapping[str, ModelSpec]
) -> DatasetSpec:
    """Give the data set the horizon that it or any model names. All must name the same."""
    horizons: dict[Horizon, tuple[Place, Any]] = {}
    for place, given in _named(spec, entry, models):
        with at(*place):
            horizon = Horizon.read(given)
        horizons.setdefault(horizon, (place, given))
    if not horizons:
        return spec
    (first, given), *others = horizons.values()
    for place, other in others:
        raise ConfigError(
            place,
            f"This horizon is {other}, but {dotted(first)} is {given}. Risks by different "
            "horizons do not compare, so the models of a data set share one. For another, list "
            "the file again under datasets, and give each entry its horizon.",
        )
    return spec.model_copy(update={"horizon": given})


def _named(
    spec: DatasetSpec, entry: str, models: Mapping[str, ModelSpec]
) -> Iterator[tuple[Place, Any]]:
    if spec.horizon is not None:
        yield ("datasets", entry, "horizon"), spec.horizon
    for name, model in models.items():
        if (given := model.arguments.get("horizon")) is not None:
            yield ("models", name, "horizon"), given
        for position, given in enumerate(model.grid.get("horizon", ())):
            yield ("models", name, "grid", "horizon", position), given
