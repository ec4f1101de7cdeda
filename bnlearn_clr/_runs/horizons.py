"""With a follow-up, a data set's models share a horizon, an event and censoring weights."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bnlearn_clr._core.messages import message_of, warn
from bnlearn_clr._data import cells
from bnlearn_clr._data.follow_up import refuse_unreached
from bnlearn_clr._data.horizon import Horizon
from bnlearn_clr._runs.data import RunData
from bnlearn_clr._runs.problems import ConfigError, Place, at, dotted
from bnlearn_clr._runs.schema import DatasetSpec, Evaluation, ModelSpec
from bnlearn_clr._runs.splits import Split
from bnlearn_clr._validation.censoring import Censoring


def with_shared_horizon(
    spec: DatasetSpec, entry: str, models: Mapping[str, ModelSpec]
) -> DatasetSpec:
    """Give the data set the horizon that it or any model names. All must name the same."""
    horizons: dict[Horizon, tuple[Place, Any]] = {}
    declared = [] if spec.horizon is None else [(("datasets", entry, "horizon"), spec.horizon)]
    for place, given in (*declared, *_named("horizon", models)):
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


def check_event(dataset: RunData, models: Mapping[str, ModelSpec]) -> None:
    """With a follow-up, the other class as the event is another outcome altogether."""
    for place, order in _named("class_order", models) if dataset.horizon else ():
        if cells.positions(order, dataset.classes) != [0, 1]:
            message = (
                f"The run's event is {dataset.classes[-1]!r}, so every model must list it last."
            )
            raise ConfigError(place, message)


def with_censoring(dataset: RunData, splits: Sequence[Split], evaluation: Evaluation) -> RunData:
    """Shuffled folds share one estimate. A hold-out file or a span of time has its own."""
    time, horizon = dataset.follow_up, dataset.horizon
    if time is None or horizon is None:
        return dataset
    _check_reach(dataset, splits, horizon, time)
    tested, blocks = np.zeros(len(time), bool), np.zeros(len(time), int)
    for split in splits:
        tested[split.test], blocks[split.test] = True, split.fold * evaluation.can_drift
    with at("datasets", dataset.entry, "horizon" if dataset.spec.test is None else "test"):
        refuse_unreached(horizon, time[tested].max())
    columns = [dataset.column(name) for name in dataset.read_columns]
    event, counts = dataset.codes == 1, dataset.sampling.counts
    censoring = Censoring.of(time, event, horizon.time, dataset.weights, counts, columns, blocks)
    if n_short := sum(not censoring.weights[blocks == k].any() for k in np.unique(blocks[tested])):
        warn(
            f"In {n_short:,} of the {len(splits):,} spans of time no row is followed to the "
            "horizon, so their outcomes are left out of every score."
        )
    return replace(dataset, censoring=censoring)


def _check_reach(
    dataset: RunData, splits: Sequence[Split], horizon: Horizon, time: np.ndarray
) -> None:
    """Each fit needs an event by the horizon, and a row that was followed that far.

    On a learning curve a small sample may fail, since the other sizes still have scores.
    """
    for split in (split for split in splits if not split.size):
        times, events = time[split.train], dataset.codes[split.train] == 1
        try:
            refuse_unreached(horizon, times.max(), times[events])
        except ValueError as error:
            where = f"In the training rows of fold {split.fold} of {dataset.name!r}: "
            place = ("datasets", dataset.entry, "horizon")
            raise ConfigError(place, where + message_of(error)) from None


def _named(key: str, models: Mapping[str, ModelSpec]) -> Iterator[tuple[Place, Any]]:
    for name, model in models.items():
        if (given := model.arguments.get(key)) is not None:
            yield ("models", name, key), given
        for position, given in enumerate(model.grid.get(key, ())):
            yield ("models", name, "grid", key, position), given
