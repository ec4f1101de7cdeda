"""One unit of work: a model fitted on some rows. It may run in any process, and writes no file."""

import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from bnlearn_clr._core.messages import FitWarning, message_of, spelled, warn
from bnlearn_clr._data.knowledge.signs import read_sign
from bnlearn_clr._network.monotone import check_monotone
from bnlearn_clr._runs.data import RunData
from bnlearn_clr._runs.models.base import Predictions, RunModel
from bnlearn_clr._runs.notes import collecting
from bnlearn_clr._runs.schema import Evaluation
from bnlearn_clr._runs.splits import Split, inner_splits
from bnlearn_clr._runs.strict_yaml import as_key
from bnlearn_clr._validation.metrics import METRICS

# Warning filters and thread limits belong to the process, and a Dask worker may have many threads.
_ONE_AT_A_TIME = threading.Lock()
_thread_pools = cache(ThreadpoolController)  # finding them takes as long as a small fit


@dataclass(frozen=True)
class Job:
    """With no `split`, this is the final fit on all training rows."""

    dataset: str
    model: RunModel
    evaluation: Evaluation
    split: Split | None

    @property
    def name(self) -> str:
        return "final" if self.split is None else self.split.name

    @property
    def key(self) -> tuple[str, str, str]:
        return self.dataset, self.model.name, self.name


@dataclass
class Outcome:
    """A split gives `predictions`. A final fit gives the `fitted` model and its `signs`."""

    error: str = ""
    seconds: float = 0.0
    chosen: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    signs: list[dict[str, Any]] = field(default_factory=list)
    predictions: Predictions = field(default_factory=Predictions)
    fitted: Any = None


def run_job(job: Job, dataset: RunData) -> Outcome:
    """Do a job. A failure is part of the outcome, so that the other jobs go on."""
    outcome = Outcome()
    with _ONE_AT_A_TIME, _thread_pools().limit(limits=1), collecting() as outcome.warnings:
        start = time.perf_counter()
        try:
            _fill(outcome, job, dataset)
        except (ValueError, TypeError) as error:
            outcome.error = spelled(error, as_key) or repr(error)
        except Exception as error:
            outcome.error = f"{type(error).__name__}: {error}"
        outcome.seconds = time.perf_counter() - start
    outcome.error = dataset.discreet(outcome.error)
    outcome.warnings = list(dict.fromkeys(map(dataset.discreet, outcome.warnings)))
    return outcome


def _fill(outcome: Outcome, job: Job, dataset: RunData) -> None:
    model, split = job.model, job.split
    if split is not None:
        dataset = split.with_bins(dataset)
        outcome.chosen = _choose(job, dataset, split.train)
        outcome.predictions = model.predict(dataset, split, outcome.chosen, job.evaluation)
        return
    rows = np.arange(dataset.n_train)
    outcome.chosen = _choose(job, dataset, rows)
    fitted = model.fit(dataset, rows, outcome.chosen, job.evaluation.seed)
    enforced, others = map(_nonzero, model.signs(dataset, outcome.chosen))
    outcome.signs = [
        {"on": key, "sign": sign, "enforced": key in enforced, **_check_sign(fitted, key, sign)}
        for key, sign in (others | enforced).items()
    ]
    outcome.fitted = fitted


def _choose(job: Job, dataset: RunData, rows: np.ndarray) -> dict[str, Any]:
    """Pick from the grid by the first metric, under cross-validation within these rows."""
    model, evaluation = job.model, job.evaluation
    if not model.spec.grid:
        return {}
    candidates, splits = model.candidates, inner_splits(dataset, rows, evaluation)
    metric, losses = METRICS[evaluation.metrics[0]], np.full(len(candidates), np.inf)
    for number, choice in enumerate(candidates):
        try:
            with collecting():  # the chosen candidate gives its warnings when it is refitted
                folds = [
                    (split, model.predict(dataset, split, choice, evaluation)) for split in splits
                ]
        except ValueError as error:
            warn(f"The grid's candidate {choice} was skipped. " + message_of(error), FitWarning)
            continue
        scores = [metric.score(model.answers(dataset, *fold)) for fold in folds]
        if scores := [score for score in scores if not np.isnan(score)]:
            losses[number] = np.mean(scores) * (-1 if metric.higher_is_better else 1)
    if np.isinf(losses).all():
        warn("No candidate in the grid could be scored, so the first is used.", FitWarning)
    return candidates[int(losses.argmin())]


def _nonzero(monotone: Mapping[str, Any]) -> dict[str, str]:
    """Write each sign as "+" or "-", and leave out those that are 0."""
    signs = {key: read_sign(value, key, "monotone") for key, value in monotone.items()}
    return {key: "+" if sign > 0 else "-" for key, sign in signs.items() if sign}


def _check_sign(fitted: Any, key: str, sign: str) -> dict[str, str]:
    """Test the fitted model against one sign, whether or not it was told to obey it."""
    try:
        with collecting() as doubts:
            found = check_monotone(fitted, {key: sign})
    except ValueError as error:
        return {"verdict": "not checked", "note": spelled(error, as_key)}
    if found.empty:
        return {"verdict": "not proved" if doubts else "holds", "note": " ".join(doubts)}
    worst = found.iloc[0]
    low, high = (worst[end][worst["parent"]] for end in ("low", "high"))
    note = (
        f"At worst, as {worst['parent']} goes from {low} to {high}, the chance that "
        f"{worst['child']} is above {worst['above']} goes from {worst['p_low']:.1%} to "
        f"{worst['p_high']:.1%}."
    )
    return {"verdict": "broken", "note": note}
