"""With a follow-up, a data set's models share the censoring weights."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bnlearn_clr._core.messages import message_of, warn
from bnlearn_clr._data.follow_up import refuse_unreached
from bnlearn_clr._data.horizon import Horizon
from bnlearn_clr._runs.data import RunData
from bnlearn_clr._runs.problems import ConfigError, at
from bnlearn_clr._runs.schema import Evaluation
from bnlearn_clr._runs.splits import Split
from bnlearn_clr._validation.censoring import Censoring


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
