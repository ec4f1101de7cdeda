"""From a config's model to a `Network`, and from that to a score for each row."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from bnlearn_clr._core.messages import warn
from bnlearn_clr._data.knowledge.names import as_mapping
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._estimators.factory import CPDFactory
from bnlearn_clr._estimators.learn_network import learn_network
from bnlearn_clr._estimators.learners.given_graph import TableProblem
from bnlearn_clr._network.expert_report import warn_of_expert
from bnlearn_clr._network.network import Network
from bnlearn_clr._runs.data import Dataset
from bnlearn_clr._runs.metrics import FLOOR
from bnlearn_clr._runs.notes import collecting
from bnlearn_clr._runs.schema import Knowledge, ModelSpec

LEARNED = "learned"
_SURE = 1e9  # rows
TABLE_KEYS = tuple(CPDFactory().get_params())
SEARCH_KEYS = tuple(
    name
    for name, own in inspect.signature(learn_network).parameters.items()
    if own.kind is own.KEYWORD_ONLY and name not in ("factory", "progress")
)


@dataclass(kw_only=True, eq=False, repr=False)
class SharedFactory(CPDFactory):
    """Its columns have these `variables`, whichever rows it is given.

    Likelihoods compare only over the same states: a model with fewer bins, or one that summed out
    a value it had not seen, would win by saying less.
    """

    variables: Mapping[str, Variable] = field(default_factory=dict)

    def _problem(self, arcs: Any, data: Any, sample_weight: Any, **options: bool) -> TableProblem:
        problem = super()._problem(arcs, data, sample_weight, **options)
        variables, to_cut = list(problem.data.variables), dict(problem.numbers)
        for name, shared in self.variables.items():
            # A sign may give an order to states that an earlier model left with none.
            if shared.ordered or name not in problem.knowledge.declared.signed:
                node = problem.data.numbers[name]
                variables[node] = shared
                to_cut.pop(node, None)
        return replace(problem, data=problem.rows.encoded_as(variables), numbers=to_cut)


@dataclass(frozen=True)
class Fitter:
    """How one model is fitted. With no `arcs`, they are found by a `search` with these options."""

    factory: SharedFactory
    arcs: Any
    search: dict[str, Any]

    @classmethod
    def of(cls, spec: ModelSpec, dataset: Dataset, choice: Mapping[str, Any]) -> "Fitter":
        given = dataset.spec.part(Knowledge)
        given |= {"weighting": dataset.spec.weighting, "missing": dataset.missing}
        given |= {**spec.arguments, **choice}
        expert = given["expert"] = dataset.experts.get(spec.expert)
        if spec.type != "network":
            given |= {"monotone": None} | (_kept(expert, dataset) if expert else {"arcs": []})
        arcs = given.get("arcs", expert.arcs if expert else LEARNED)
        levels, given["bins"] = _declarations(dataset, expert)
        given["levels"] = levels | dict(as_mapping(given.get("levels"), "levels"))
        tables = {key: given[key] for key in TABLE_KEYS if key in given}
        search = {key: given[key] for key in SEARCH_KEYS if key in given}
        factory = SharedFactory(**tables, variables=dataset.variables)
        return cls(factory, None if arcs == LEARNED else arcs or [], search)

    def fit(self, dataset: Dataset, rows: Any, seed: int = 0, *, progress: bool = False) -> Network:
        frame, weights = dataset.features(rows), dataset.given_weights(rows)
        if self.arcs is not None:
            return without_expert_warnings(
                partial(self.factory.fit_network, self.arcs, frame, weights)
            )
        search = {"random_state": seed, "progress": progress, **self.search}
        return without_expert_warnings(
            partial(learn_network, frame, weights, factory=self.factory, **search)
        )


def without_expert_warnings(fit: Callable[[], Network]) -> Network:
    """Pass on every warning but those of the expert's faults, which we report in full, and once."""
    with collecting() as notes:
        network = fit()
    with collecting() as faults:
        warn_of_expert(network._net)
    for note in notes:
        if note not in faults:
            warn(note)
    return network


def _kept(expert: Network, dataset: Dataset) -> dict[str, Any]:
    """The arguments that keep an expert's numbers.

    Where the config may add states, a table cannot be fixed: the rows must fill in its new lines.
    """
    grown = {*dataset.spec.levels, *dataset.spec.special_values}
    grown |= {*dataset.columns} if dataset.missing == "state" else set()
    grown |= {child for parent, child in expert.arcs if parent in grown}
    fixed = [name for name in expert.nodes if name not in grown]
    return {"fixed": fixed, "confidence": _SURE, "model": "table"}


def _declarations(dataset: Dataset, expert: Network | None) -> tuple[dict, dict]:
    """The data set's levels and bins, and the shared orders, so that any model may have signs."""
    levels: dict[str, Any] = dict(dataset.spec.levels)
    bins: dict[str, Any] = dict(dataset.spec.bins)
    described = {*levels, *bins, *(expert.nodes if expert else ())}
    for name, variable in dataset.variables.items():
        if name in described or not variable.ordered or variable.ignored or not variable.n_levels:
            continue
        states = variable.states[: variable.n_levels]
        # The rows may name an expert's intervals, in place of giving numbers.
        if variable.edges is None or dataset.frame[name].isin(states).any():
            levels[name] = states
        else:
            bins[name] = variable.edges
    return levels, bins


def floored(log_likelihoods: np.ndarray, dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    """No row counts as less likely than `FLOOR` times its chance under a uniform guess.

    A fixed floor would not do, since the chance of a whole row falls with every column.
    """
    frame, least = dataset.features(rows), np.full(len(rows), np.log(FLOOR))
    for name, variable in dataset.variables.items():
        least -= np.log(variable.size) * (variable.encode(frame[name]) >= 0)
    return np.maximum(log_likelihoods, least)
