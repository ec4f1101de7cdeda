"""What the calculator's scripts need of a model. Counts of training rows are no part of it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from bnlearn_clr._core.messages import FitWarning, warn
from bnlearn_clr._cpd_factory.cpd import CPD
from bnlearn_clr._cpd_factory.logistic_cpd import LogisticCPD
from bnlearn_clr._explain.calculator import packing
from bnlearn_clr._explain.calculator.blank_parents import blank_parents_record
from bnlearn_clr._explain.effects import Effects
from bnlearn_clr._network import draws
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._terms.coefficient_draws import CoefficientDraws
from bnlearn_clr._terms.model import InfiniteLogOdds, NoTerms
from bnlearn_clr._terms.table_draws import TableDraws

Record = dict[str, Any]

LEVEL = 0.9
MAX_CELLS = 2**22  # 45 MB of page
_MOST_DRAWN_NUMBERS = 2**22  # 11 MB of page, and what a phone sums out while one types
_FEWEST_DRAWS = 100
_LOGIT, _DRAW = "logit", "draw"


@dataclass(frozen=True)
class Payload:
    effects: Effects
    network: BayesNet

    @property
    def target(self) -> int:
        return self.effects.model.target

    @cached_property
    def fitted(self) -> list[CPD]:
        return [node.cpd for node in self.network.nodes]

    @cached_property
    def logistic(self) -> LogisticCPD | None:
        """The class's CPD, if it is logistic. Every other is written out."""
        cpd = self.fitted[self.target]
        return cpd if isinstance(cpd, LogisticCPD) else None

    @cached_property
    def n_cells(self) -> int:
        if self.network.factors:
            return sum(factor.size for factor in self.network.factors.values())
        written = [math.prod(cpd.shape) for cpd in self.fitted if cpd is not self.logistic]
        terms = self.logistic.terms if self.logistic else ()
        return sum(written) + sum(term.values.size for term in terms)

    def record(self) -> Record:
        if self.n_cells > MAX_CELLS:
            raise ValueError(
                f"The calculator would hold {self.n_cells:,} numbers, and the limit is "
                f"{MAX_CELLS:,}. Refit with fewer parents or fewer states. A CLRClassifier fits "
                "whatever its width."
            )
        sizes: Record = {str(v): cpd.shape[-1] for v, cpd in enumerate(self.fitted)}
        doubt = self._doubt()
        sizes[_LOGIT] = len(self.logistic.intercept) if self.logistic else 1
        sizes[_DRAW] = doubt["count"] if doubt else 1
        families = [(*node.parents, v) for v, node in enumerate(self.network.nodes)]
        if factors := self.network.factors:
            network = {"tables": [_table(*pair) for pair in factors.items()], "logistic": None}
        else:
            fit = draws.fit_as_draw(self.network, range(len(families)))
            network = self._tables(fit, packing.exactly, ())
        graph = {"target": self.target, "families": families, "hidden": self.network.hidden}
        return {
            "sizes": sizes,
            "network": network | graph,
            **blank_parents_record(self.network, self.target),
            "level": LEVEL,
            "doubt": doubt and doubt | {"withinBins": self._within_bins()},
            "effects": self._effects(),
        }

    def _tables(self, batch: BayesNet, pack: Callable, lead: tuple[str, ...]) -> Record:
        """The logarithms of each node's table. `lead` names the axis of draws, if any."""
        tables, logistic = [], None
        for v, node in enumerate(self.network.nodes):
            parents, cpd = node.parents, batch.nodes[v].cpd
            if v == self.target and isinstance(cpd, LogisticCPD):
                logistic = _logistic(cpd, parents, pack, lead)
                continue
            # A drawn zero is only very small, so that it can be packed.
            drawn = np.maximum(cpd.table(), 1e-300 if lead else 0)
            with np.errstate(divide="ignore"):
                tables.append({"nodes": [*lead, *parents, v], "values": pack(np.log(drawn))})
        return {"tables": tables, "logistic": logistic}

    def _doubt(self) -> Record | None:
        uncertainty = self.effects.model.uncertainty
        if isinstance(uncertainty, CoefficientDraws):
            return _term_draws(uncertainty)
        if not isinstance(uncertainty, TableDraws):
            return _without("intervals", "the model does not hold what they need. Refit it")
        if (count := min(uncertainty.n_draws, _MOST_DRAWN_NUMBERS // self.n_cells)) < _FEWEST_DRAWS:
            return _without("intervals", "their draws are too large. The default's would fit")
        (batch,) = draws.table_draws(self.network, range(len(self.fitted)), [count])
        return {
            "kind": "networks",
            "count": count,
            "network": self._tables(batch, packing.roughly, (_DRAW,)),
            "noise": packing.roughly(draws.noise(self.fitted[self.target].shape[-1])[:count]),
        }

    def _within_bins(self) -> list[Record]:
        return [_table([v], own) for v, own in self.effects.model.within_bins.items()]

    def _effects(self) -> Record | None:
        try:
            active = self.effects.active
        except InfiniteLogOdds:
            return _without("reasons", "a table holds zeros. Fit with a prior")
        except NoTerms:
            return _without("reasons", "a family of the class is too large. Allow fewer parents")
        return {
            "cumulative": self.effects.model.link.cumulative,
            "terms": [_table(term.nodes, term.table) for term in active],
        }


def _logistic(
    batch: LogisticCPD, parents: Sequence[int], pack: Callable, lead: tuple[str, ...]
) -> Record:
    terms = []
    for term in batch.terms:
        # A shift of all a softmax's logits is free, and may dwarf what matters.
        shift = 0 if batch.cumulative else term.values.mean(axis=-1, keepdims=True)
        nodes = [*lead, *(parents[place - 1] for place in term.parents[1:]), _LOGIT]
        terms.append({"nodes": nodes, "values": pack(term.values - shift)})
    tilt = np.ones(batch.shape[-1]) if batch.tilt is None else batch.tilt
    return {"parents": parents, "cumulative": batch.cumulative, "terms": terms, "tilt": list(tilt)}


def _term_draws(uncertainty: CoefficientDraws) -> Record:
    terms = [
        {
            "nodes": term.nodes,
            "bases": [basis.tolist() for basis in term.bases],
            "draws": packing.multiples(term.draws, term.unit),
        }
        for term in uncertainty.terms
    ]
    return {
        "kind": "terms",
        "count": uncertainty.terms[0].draws.shape[1],
        "contrasts": uncertainty.contrasts.tolist(),
        "slopes": [] if uncertainty.slopes is None else uncertainty.slopes.tolist(),
        "deviations": float(ndtri((1 + LEVEL) / 2)),
        "terms": terms,
    }


def _table(nodes: Sequence[int | str], values: np.ndarray) -> Record:
    return {"nodes": nodes, "values": packing.exactly(values)}


def _without(what: str, why: str) -> Any:
    warn(f"The calculator will show no {what}: {why}.", FitWarning)
