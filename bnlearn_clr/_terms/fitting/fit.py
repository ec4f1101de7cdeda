"""The steps of a fit: the prior's scales and the interactions by the evidence, then the average."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._core.running import Runner
from bnlearn_clr._cpd_factory.losses import SmoothLoss, loss_and_gradient
from bnlearn_clr._data.data import Dataset
from bnlearn_clr._hill_climber import dependence
from bnlearn_clr._terms.coefficient_draws import CoefficientDraws, TermDraws
from bnlearn_clr._terms.counts import ScopeCounts
from bnlearn_clr._terms.fitting.averaging import FEWEST_TO_SELECT, Average, averaged
from bnlearn_clr._terms.fitting.evidence import axes_cache
from bnlearn_clr._terms.fitting.grouping import tempered
from bnlearn_clr._terms.fitting.laplace import Laplace
from bnlearn_clr._terms.fitting.regression import ROUGH, Regression
from bnlearn_clr._terms.fitting.term_search import Taken, TermSearch
from bnlearn_clr._terms.fitting.triangulation import Triangulation
from bnlearn_clr._terms.model import BasisTerm, Link, TermModel

_UPDATES = (4, 2, 2)  # of the scales: at first, after each climb, and at last
_CLIMBS, _GROWTH = 6, 2  # each may add twice as many interactions as the one before did


@dataclass(frozen=True)
class TermFit:
    """The `model`, and how it came about. `gains` holds each interaction's estimated gain."""

    model: TermModel
    average: Average
    triangulation: Triangulation
    gains: dict[Nodes, float]

    @property
    def regression(self) -> Regression:
        return self.average.model

    def log_likelihood(self) -> float:
        """Of the training rows' classes."""
        given = self.regression.loss, self.regression.expansion.stack, self.average.tables
        return -self.regression.data.blocks.sum(loss_and_gradient, *given)[0]


def fit_terms(
    data: Dataset,
    target: int,
    loss: SmoothLoss,
    signs: Mapping[int, int],
    triangulation: Triangulation,
    runner: Runner,
    *,
    interactions: bool = True,
    across: bool = True,
    tempering: Mapping[int, float] | None = None,
) -> TermFit:
    """The rows must be distinct and sorted. A blank has a state in the fit, and then loses it.

    `tempering` scales the main effects of columns whose groups were chosen on these rows.
    """
    whole, taken = data.with_blank_states(), dict[Nodes, Taken]()
    if data.sizes[target] == 1:
        only = Regression.additive(whole, target, loss, [], {}).fitted(ROUGH)
        average = Average(only.tables, only, only.point[None], np.ones(1), 0.0)
    else:
        columns = dependence.features(whole, target)
        columns = [v for v in columns if triangulation.including((v,)) is not None]
        additive = Regression.additive(whole, target, loss, columns, signs, across)
        regression, _ = tuned(additive, _UPDATES[0], runner)
        if interactions:
            regression, triangulation = with_interactions(regression, taken, triangulation, runner)
        average = averaged(*tuned(regression, _UPDATES[2], runner), runner)
    gains = {term: found.gain for term, found in taken.items()}
    model = tempered(_term_model(average, data.visible, signs), tempering or {})
    return TermFit(model, average, triangulation, gains)


def tuned(model: Regression, n_updates: int, runner: Runner) -> tuple[Regression, float]:
    """Let the evidence set the prior's scales. Also return the effective degrees of freedom."""
    model = model.fitted(ROUGH) if np.isinf(model.solution.residual) else model
    effective_df = Laplace(model).effective_df()
    for update in range(n_updates):
        if runner.expired():
            break
        runner.tick("Weighing the evidence")
        effective_df = Laplace(model).effective_df() if update else effective_df
        model = model.fitted(ROUGH, model.prior.updated(model.point, effective_df)).with_best_loss()
    return model, max(effective_df.sum(), 0)


def with_interactions(
    model: Regression, taken: dict[Nodes, Taken], triangulation: Triangulation, runner: Runner
) -> tuple[Regression, Triangulation]:
    """Climb and refit in turn. The interactions go into `taken`."""
    axes = axes_cache()
    least = room = max(4, (len(model.expansion.terms) - 1) // 3)
    for _ in range(_CLIMBS):
        if runner.expired() or model.data.total < FEWEST_TO_SELECT:
            break
        n_before = len(taken)
        triangulation = TermSearch(model, taken, room, axes, runner).run(triangulation)
        if not (new := list(taken)[n_before:]):
            break
        room = max(least, _GROWTH * len(new))
        model = model.with_terms(new, [taken[term].scale for term in new])
        model, _ = tuned(model, _UPDATES[1], runner)
    return model, triangulation


def _term_model(average: Average, data: Dataset, signs: Mapping[int, int]) -> TermModel:
    """Only the states of `data` are kept. A main effect is its table, as signs correct it."""
    regression, terms = average.model, []
    expansion, link = regression.expansion, Link.softmax(len(regression.contrasts))
    coefficients = average.point @ regression.contrasts.T @ link.from_scores
    tables = average.tables @ link.from_scores[1:]
    for place, nodes in enumerate(expansion.terms):
        if len(nodes) > 1:
            bases = _bases(regression, data, nodes)
            shape = *(basis.shape[1] for basis in bases), -1
            terms.append(
                BasisTerm(nodes, coefficients[expansion.span(nodes)].reshape(shape), bases)
            )
        else:
            states = tuple(map(slice, data.shape(nodes)))
            terms.append(BasisTerm(nodes, tables[expansion.stack.cells(place)[states]]))
    draws = average.draws if link.n_classes > 1 else np.zeros((1, 1, 0))
    return TermModel(
        data.variables,
        regression.target,
        link,
        tuple(terms),
        frozenset(signs),
        ScopeCounts.of(data, regression.target, expansion.terms),
        coefficient_draws(regression, data, draws),
    )


def coefficient_draws(model: Regression, data: Dataset, draws: np.ndarray) -> CoefficientDraws:
    """From (functions, draws, contrasts), for the states of `data`."""
    terms = (
        TermDraws.of(nodes, _bases(model, data, nodes), draws[model.expansion.span(nodes)])
        for nodes in model.expansion.terms
    )
    return CoefficientDraws(model.contrasts, tuple(terms))


def _bases(model: Regression, data: Dataset, nodes: Nodes) -> tuple[np.ndarray, ...]:
    pairs = zip(model.expansion.functions(nodes), data.shape(nodes), strict=True)
    return tuple(functions[:size] for functions, size in pairs)
