"""The states that all the networks of a run share.

Likelihoods compare only over the same states: a model with fewer bins, or one that summed out a
value that it had not seen, would win by saying less.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise, takewhile
from typing import Any

import numpy as np

from bnlearn_clr._core.messages import InputError, listing, warn
from bnlearn_clr._data.binning import with_edges
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._estimators.factory import CPDFactory
from bnlearn_clr._estimators.learners.given_graph import TableProblem
from bnlearn_clr._network.network import Network
from bnlearn_clr._runs.consistency import SAME_STATES
from bnlearn_clr._runs.data import RunData
from bnlearn_clr._runs.notes import collecting
from bnlearn_clr._runs.splits import Split


@dataclass(kw_only=True, eq=False, repr=False)
class SharedFactory(CPDFactory):
    """Its columns have these `variables`, whichever rows it is given."""

    variables: Mapping[str, Variable] = field(default_factory=dict)

    def _problem(self, arcs: Any, data: Any, sample_weight: Any, **options: bool) -> TableProblem:
        problem = super()._problem(arcs, data, sample_weight, **options)
        if others := [name for name in data.columns if name not in problem.data.numbers]:
            raise InputError(f"Another model spells a node as {listing(others)}. Use that.", "arcs")
        variables, to_cut = list(problem.data.variables), dict(problem.numbers)
        for name, shared in self.variables.items():
            # A sign may give an order to states that an earlier model left with none.
            if shared.ordered or name not in problem.knowledge.declared.signed:
                node = problem.data.numbers[name]
                variables[node] = shared
                to_cut.pop(node, None)
        return replace(problem, data=problem.rows.encoded_as(variables), numbers=to_cut)


def declarations(dataset: RunData, expert: Network | None) -> tuple[dict, dict]:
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


def adopted(dataset: RunData, network: Network) -> RunData:
    """The data set, whose columns have the states that they have in this network."""
    variables = {name: network._net.node(name).variable for name in dataset.columns}
    return replace(dataset, variables=variables)


def yielding_to(dataset: RunData, expert: Network | None) -> RunData:
    """The data set with no states yet for the expert's nodes, whose numbers are about its own."""
    drawn = expert.nodes if expert else ()
    kept = {name: variable for name, variable in dataset.variables.items() if name not in drawn}
    return replace(dataset, variables=kept)


def check_agreement(dataset: RunData, expert: Network | None, network: Network) -> None:
    """Refuse a network whose expert gives a column other states than an earlier expert did."""
    if expert is None:
        return
    earlier = takewhile(lambda other: other is not expert, dataset.experts.values())
    claimed = {name for other in earlier for name in other.nodes}
    for name in sorted(claimed.intersection(expert.nodes, dataset.columns)):
        ours, theirs = network._net.node(name).variable, dataset.variables[name]
        if (ours.states, ours.edges) != (theirs.states, theirs.edges):
            message = f"Another expert gives {name!r} other states or bounds. {SAME_STATES}"
            raise InputError(message, "expert")


def binned_splits(splits: list[Split], dataset: RunData) -> list[Split]:
    """Cut the shared numbers that nobody declared on each split's training rows.

    The points of a learning curve must compare too, so they take the bins of its first. The samples
    are nested, which makes those rows training rows at every size.
    """
    declared = {*dataset.spec.bins, *dataset.expert_nodes}
    names = [name for name, variable in dataset.variables.items() if variable.edges is not None]
    if not (names := [name for name in names if name not in declared]):
        return splits
    found: dict[tuple[int, int], dict[str, Variable]] = {}
    coarse = set()
    for split in sorted(splits, key=lambda split: split.size):
        if (split.repeat, split.fold) not in found:
            cut = found[split.repeat, split.fold] = _binned(dataset, names, split.train)
            coarse |= {name for name in cut if cut[name].size < dataset.variables[name].size}
    if coarse and splits[0].size:
        warn(
            f"The smallest sample gives {listing(sorted(coarse))} fewer bins than all the rows "
            "would, and every point of the curve shares them. To score finer ones, declare bins."
        )
    return [replace(split, binned=found[split.repeat, split.fold]) for split in splits]


def _binned(dataset: RunData, names: list[str], rows: np.ndarray) -> dict[str, Variable]:
    whole = [dataset.variables[name] for name in names]
    codes = {v.name: [*v.missing_values, *v.special_values] for v in whole}
    factory = CPDFactory(missing_values=codes, weighting=dataset.spec.weighting)
    with collecting():  # the fits themselves give these warnings
        network = factory.fit_network(
            [], dataset.features(rows)[names], dataset.given_weights(rows)
        )
    return {v.name: _recut(v, network._net.node(v.name).variable) for v in whole}


def _recut(whole: Variable, trained: Variable) -> Variable:
    """Values too few to bin are cut halfway between, so that a test row's value has a state."""
    if (edges := trained.edges) is None:
        edges = tuple(a / 2 + b / 2 for a, b in pairwise(trained.states[: trained.n_levels]))
    return replace(
        with_edges(whole, edges),
        training_range=trained.training_range,
        plausible_range=trained.plausible_range,
    )
