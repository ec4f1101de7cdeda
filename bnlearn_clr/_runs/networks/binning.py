"""Bins that nobody declared come from each split's training rows, and its models share them."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from bnlearn_clr._core.messages import listing
from bnlearn_clr._data.binning import bin_names
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._estimators.factory import CPDFactory
from bnlearn_clr._estimators.learners.spikes import cut_past_spikes
from bnlearn_clr._runs.data import Dataset
from bnlearn_clr._runs.notes import collecting
from bnlearn_clr._runs.splits import Split


def with_bins(splits: list[Split], dataset: Dataset) -> list[Split]:
    """The points of a learning curve must compare too, so they take the bins of its first.

    The samples are nested, which makes those rows training rows at every size.
    """
    drawn = (name for expert in dataset.experts.values() for name in expert.nodes)
    declared = {*dataset.spec.bins, *drawn}
    names = [name for name, own in dataset.variables.items() if own.edges is not None]
    if not (names := [name for name in names if name not in declared]):
        return splits
    found: dict[tuple[int, int], dict[str, Variable]] = {}
    for split in sorted(splits, key=lambda split: split.size):
        if (split.repeat, split.fold) not in found:
            found[split.repeat, split.fold] = _binned(dataset, names, split.train)
    return [replace(split, binned=found[split.repeat, split.fold]) for split in splits]


def coarse_notes(splits: list[Split], dataset: Dataset) -> list[str]:
    """A tiny first sample leaves a whole learning curve with few bins."""
    coarse = {
        name
        for split in splits
        for name, own in split.binned.items()
        if split.size and own.size < dataset.variables[name].size
    }
    if not coarse:
        return []
    return [
        f"The smallest sample gives {listing(sorted(coarse))} fewer bins than all the rows would, "
        "and every point of the curve shares them. To score finer ones, declare bins."
    ]


def _binned(dataset: Dataset, names: list[str], rows: np.ndarray) -> dict[str, Variable]:
    whole = [dataset.variables[name] for name in names]
    factory = CPDFactory(
        missing_values={own.name: [*own.missing_values, *own.special_values] for own in whole},
        weighting=dataset.spec.weighting,
    )
    with collecting():  # the fits themselves give these warnings
        problem = factory._problem([], dataset.features(rows)[names], dataset.given_weights(rows))
        data = cut_past_spikes(problem.factory, problem.graph, problem.numbers)
    return {own.name: _recut(own, data.variables[data.numbers[own.name]]) for own in whole}


def _recut(whole: Variable, trained: Variable) -> Variable:
    """Values too few to bin are cut halfway between, so that a test row's value has a state."""
    if (edges := trained.edges) is None:
        edges = tuple(a / 2 + b / 2 for a, b in pairwise(trained.states[: trained.n_levels]))
    return replace(
        whole,
        states=(*bin_names(edges), *whole.states[whole.n_levels :]),
        edges=edges,
        training_range=trained.training_range,
        plausible_range=trained.plausible_range,
    )
