"""Fitting the posterior: its scales and its interactions by the evidence, then the average."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bnlearn_clr._core.running import Runner
from bnlearn_clr._data.data import Dataset
from bnlearn_clr._hill_climber import dependence
from bnlearn_clr._terms.fitting.averaging import FEWEST_TO_SELECT, ROUGH, Average, averaged
from bnlearn_clr._terms.fitting.evidence import axes_cache
from bnlearn_clr._terms.fitting.laplace import Laplace
from bnlearn_clr._terms.fitting.model import Model
from bnlearn_clr._terms.fitting.rows import Term, loss_and_slopes
from bnlearn_clr._terms.fitting.term_search import Taken, TermSearch
from bnlearn_clr._terms.fitting.triangulation import Triangulation
from bnlearn_clr._terms.tables.junction_tree import Factors
from bnlearn_clr._terms.term_draws import TermDraws, TermUncertainty

_UPDATES = (4, 2, 2)  # of the scales: at first, after each climb, and at last
_CLIMBS, _GROWTH = 6, 2  # each may add twice as many interactions as the one before did


@dataclass(frozen=True)
class Posterior:
    """`gains` holds each interaction's estimated gain."""

    average: Average
    triangulation: Triangulation
    gains: dict[Term, float]

    @property
    def model(self) -> Model:
        return self.average.model

    @property
    def tables(self) -> np.ndarray:
        return self.average.tables

    def factors(self, sizes: np.ndarray) -> Factors:
        """A table for each term and the class, without any states beyond these sizes."""
        layout, target, factors = self.model.layout, self.model.target, {}
        for place, term in enumerate(layout.terms):
            nodes = tuple(sorted((*term, target)))
            table = np.moveaxis(self.tables[layout.cells.numbers(place)], -1, nodes.index(target))
            factors[nodes] = table[tuple(slice(sizes[node]) for node in nodes)]
        return factors

    def log_likelihood(self) -> float:
        """The CLL of the training rows."""
        model, logits = self.model, np.zeros(self.model.logit_tables.shape)
        logits[:, : len(model.to_logits)] = self.tables[:, 1:] - self.tables[:, :1]
        return -model.data.blocks.sum(loss_and_slopes, model.target, model.layout.cells, logits)[0]

    def uncertainty(self, sizes: np.ndarray) -> TermUncertainty:
        layout, terms = self.model.layout, []
        draws = self.average.draws() if sizes[self.model.target] > 1 else np.zeros((1, 1, 0))
        for term in layout.terms:
            bases = [
                layout.bases[v].functions[: sizes[v], : layout.bases[v].rank(len(term))]
                for v in term
            ]
            terms.append(TermDraws.of(term, bases, draws[layout.span(term)]))
        return TermUncertainty(self.model.contrasts, tuple(terms))


def fit_posterior(
    data: Dataset,
    target: int,
    signs: Mapping[int, int],
    triangulation: Triangulation,
    runner: Runner,
) -> Posterior:
    """The rows must be complete, distinct and sorted."""
    if data.sizes[target] == 1:
        model = Model.additive(data, target, [], {}).fitted(ROUGH)
        alone = Average(np.zeros((1, 1)), model, model.point[None], np.ones(1), 0.0)
        return Posterior(alone, triangulation, {})
    columns = dependence.features(data, target)
    columns = [v for v in columns if triangulation.including((v,)) is not None]
    model, _ = _tuned(Model.additive(data, target, columns, signs), _UPDATES[0], runner)
    taken: dict[Term, Taken] = {}
    axes = axes_cache()
    least = room = max(4, len(columns) // 3)
    for _ in range(_CLIMBS):
        if runner.expired() or data.total < FEWEST_TO_SELECT:
            break
        n_before = len(taken)
        triangulation = TermSearch(model, taken, room, axes, runner).run(triangulation)
        if not (new := list(taken)[n_before:]):
            break
        room = max(least, _GROWTH * len(new))
        model = model.with_terms(new, [taken[term].scale for term in new])
        model, _ = _tuned(model, _UPDATES[1], runner)
    average = averaged(*_tuned(model, _UPDATES[2], runner), runner)
    gains = {term: own.gain for term, own in taken.items()}
    return Posterior(average, triangulation, gains)


def _tuned(model: Model, n_updates: int, runner: Runner) -> tuple[Model, float]:
    """Also return how many coefficients the rows pinned down before the last update."""
    model = model.fitted(ROUGH) if np.isinf(model.solution.residual) else model
    freedom = Laplace(model).freedom()
    for update in range(n_updates):
        if runner.expired():
            break
        runner.tick("Weighing the evidence")
        freedom = Laplace(model).freedom() if update else freedom
        model = model.fitted(ROUGH, model.prior.updated(model.point, freedom))
    return model, max(freedom.sum(), 0)
