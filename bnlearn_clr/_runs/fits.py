"""One unit of work: a model fitted on some rows. It may run in any process, and writes no file."""

import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from bnlearn_clr._core.messages import FitWarning, warn
from bnlearn_clr._data import cells
from bnlearn_clr._data.knowledge.signs import read_sign
from bnlearn_clr._estimators import decisions
from bnlearn_clr._network.monotone import check_monotone
from bnlearn_clr._runs import models
from bnlearn_clr._runs.data import Dataset
from bnlearn_clr._runs.metrics import METRICS, Answers
from bnlearn_clr._runs.networks.fitting import Fitter, floored
from bnlearn_clr._runs.notes import collecting
from bnlearn_clr._runs.schema import Evaluation, ModelSpec
from bnlearn_clr._runs.splits import Split, inner_splits

# Warning filters and thread limits belong to the process, and a Dask worker may have many threads.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Job:
    """With no `split`, this is the final fit on all training rows."""

    dataset: str
    model: str
    spec: ModelSpec
    evaluation: Evaluation
    split: Split | None

    @property
    def name(self) -> str:
        return "final" if self.split is None else self.split.name

    @property
    def key(self) -> tuple[str, str, str]:
        return self.dataset, self.model, self.name


@dataclass
class Outcome:
    """A split gives `proba` and `predicted`, and for drift in the risk, `train_proba`.

    With no class it gives `log_likelihoods`, in which an impossible row has -inf. A final fit
    gives `model` and `signs`.
    """

    error: str = ""
    seconds: float = 0.0
    chosen: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    signs: list[dict[str, Any]] = field(default_factory=list)
    proba: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    predicted: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    train_proba: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    log_likelihoods: np.ndarray = field(default_factory=lambda: np.zeros(0))
    model: Any = None


def run_job(job: Job, dataset: Dataset) -> Outcome:
    """Do a job. A failure is part of the outcome, so that the other jobs go on."""
    outcome = Outcome()
    with _ONE_AT_A_TIME, threadpool_limits(1), collecting() as outcome.warnings:
        start = time.perf_counter()
        try:
            _fill(outcome, job, dataset)
        except (ValueError, TypeError) as error:
            outcome.error = str(error) or repr(error)
        except Exception as error:
            outcome.error = f"{type(error).__name__}: {error}"
        outcome.seconds = time.perf_counter() - start
    return outcome


def cost_matrix(dataset: Dataset) -> np.ndarray | None:
    costs = dataset.spec.costs
    return None if costs is None else decisions.cost_matrix(costs, dataset.classes)


def answers(dataset: Dataset, done: Sequence[tuple[Split, Outcome]]) -> Answers:
    """The outcomes of some splits for their test rows, end to end."""
    rows = np.concatenate([split.test for split, _ in done])
    codes, weights = dataset.codes[rows], dataset.weights[rows]
    if dataset.classes:
        predicted = np.concatenate([outcome.predicted for _, outcome in done])
        proba = np.concatenate([outcome.proba for _, outcome in done])
        return Answers(codes, predicted, proba, weights, cost_matrix(dataset))
    with collecting():  # the fits have warned of unseen values
        logs = [
            floored(own.log_likelihoods, split.view(dataset), split.test) for split, own in done
        ]
    return Answers(codes, codes, np.zeros((len(rows), 0)), weights, None, np.concatenate(logs))


def _fill(outcome: Outcome, job: Job, dataset: Dataset) -> None:
    train = np.arange(dataset.n_train) if job.split is None else job.split.train
    dataset = dataset if job.split is None else job.split.view(dataset)
    outcome.chosen = _choose(job, dataset, train) if job.spec.grid else {}
    if job.split is not None:
        _test(outcome, job, dataset, train, job.split.test)
        return
    if job.spec.has_class:
        model = _quiet_model(job, dataset, outcome.chosen).fit(*dataset.training(train))
        own = _proper(model.monotone or {})
        signs = _proper(dataset.spec.monotone) | own
    else:  # a network need not have the arcs that the data set signs, unless it was told to
        fitter = Fitter.of(job.spec, dataset, outcome.chosen)
        model = fitter.fit(dataset, train, job.evaluation.seed)
        signs = own = _proper(fitter.factory.monotone or {})
    outcome.signs = [
        {"on": key, "sign": sign, "enforced": key in own, **_check_sign(model, key, sign)}
        for key, sign in signs.items()
    ]
    outcome.model = model


def _test(
    outcome: Outcome, job: Job, dataset: Dataset, train: np.ndarray, test: np.ndarray
) -> Outcome:
    """Fit with what the outcome has `chosen`, and give it the answers for the test rows."""
    if not job.spec.has_class:
        fitter = Fitter.of(job.spec, dataset, outcome.chosen)
        network = fitter.fit(dataset, train, job.evaluation.seed)
        outcome.log_likelihoods = network._log_likelihoods(dataset.features(test))
        return outcome
    # A forest knows its own training rows, so its risks on them would look like drift.
    asked = np.r_[test, train] if job.evaluation.can_drift and job.spec.is_network else test
    proba, predicted = _fit_and_predict(job, dataset, outcome.chosen, train, asked)
    outcome.proba, outcome.train_proba = np.split(proba, [len(test)])
    outcome.predicted = predicted[: len(test)]
    return outcome


def _quiet_model(job: Job, dataset: Dataset, choice: dict[str, Any]) -> Any:
    model = models.build(job.spec, dataset, job.evaluation.seed, choice)
    return model.set_params(progress=False) if job.spec.type == "bnc" else model


def _fit_and_predict(
    job: Job, dataset: Dataset, choice: dict[str, Any], train: np.ndarray, test: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    model, classes = _quiet_model(job, dataset, choice), dataset.classes
    # The training rows may lack a class that the costs name, so the decision is made here.
    costs, model.costs = model.costs, None
    model.fit(*dataset.training(train))
    proba = np.zeros((len(test), len(classes)))
    known = cells.positions(model.classes_.tolist(), classes)
    proba[:, known] = model.predict_proba(dataset.features(test))
    order = cells.positions(getattr(model, "class_order_", model.classes_).tolist(), classes)
    # In sorted order, as in `predict`, so that ties break the same way.
    ranked = np.argsort(classes)
    places = np.argsort(ranked)[order].tolist()
    chosen = decisions.decide(proba[:, ranked], sorted(classes), places, model.decision, costs)
    return proba, ranked[chosen]


def _choose(job: Job, dataset: Dataset, rows: np.ndarray) -> dict[str, Any]:
    """Pick from the grid by the first metric, under cross-validation within these rows."""
    options, folds = models.candidates(job.spec), inner_splits(dataset, rows, job.evaluation)
    metric, losses = METRICS[job.evaluation.metrics[0]], np.full(len(options), np.inf)
    for number, option in enumerate(options):
        try:
            with collecting():  # the chosen candidate gives its warnings when it is refitted
                found = [
                    (Split(*own), _test(Outcome(chosen=option), job, dataset, *own))
                    for own in folds
                ]
        except ValueError as error:
            warn(f"The grid's candidate {option} was skipped. {error}", FitWarning)
            continue
        scores = [metric.score(answers(dataset, [own])) for own in found]
        if scores := [score for score in scores if not np.isnan(score)]:
            losses[number] = np.mean(scores) * (-1 if metric.higher_is_better else 1)
    if np.isinf(losses).all():
        warn("No candidate in the grid could be scored, so the first is used.", FitWarning)
    return options[int(losses.argmin())]


def _proper(monotone: Mapping[str, Any]) -> dict[str, str]:
    """Write each sign as "+" or "-", and leave out those that are 0."""
    signs = {key: read_sign(value, key, "monotone") for key, value in monotone.items()}
    return {key: "+" if sign > 0 else "-" for key, sign in signs.items() if sign}


def _check_sign(model: Any, key: str, sign: str) -> dict[str, str]:
    """Test the fitted model against one sign, whether or not it was told to obey it."""
    try:
        with collecting() as doubts:
            found = check_monotone(model, {key: sign})
    except ValueError as error:
        return {"verdict": "not checked", "note": str(error)}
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
