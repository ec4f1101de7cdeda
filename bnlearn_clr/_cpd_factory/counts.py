"""Arithmetic on a family's counts, which never writes out its table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bnlearn_clr._cpd_factory.sampled import SampledCounts
from bnlearn_clr._cpd_factory.withheld import WithheldCounts
from bnlearn_clr._data.data import Counts, Data
from bnlearn_clr._data.variable import Variable


def scaled(counts: Counts, factor: float) -> Counts:
    return reweighted(counts, factor * counts.weights, factor)


def reweighted(counts: Counts, weights: np.ndarray, factor: float) -> Counts:
    """With these weights, which are its own times the factor, for all states or the first ones."""
    if isinstance(counts, SampledCounts | WithheldCounts):
        return replace(counts, weights=weights, scale=factor * counts.scale)
    return Counts(counts.configurations, weights)


def added(first: Counts, second: Counts) -> Counts:
    """Their sum, with its configurations in the order of a flat table."""
    configurations, places = _union(first.configurations, second.configurations)
    weights = np.zeros((len(configurations), first.weights.shape[1]))
    np.add.at(weights, places, np.vstack([first.weights, second.weights]))
    for counts in (first, second):  # only one can withhold rows
        if isinstance(counts, WithheldCounts):
            return replace(counts, configurations=configurations, weights=weights)
    return Counts(configurations, weights)


def at_configurations(counts: Counts, configurations: np.ndarray) -> np.ndarray:
    """The counts as (these configurations, states), with zeros at any that they lack."""
    union, places = _union(counts.configurations, configurations)
    weights = np.zeros((len(union), counts.weights.shape[1]))
    weights[places[: len(counts.configurations)]] = counts.weights
    return weights[places[len(counts.configurations) :]]


def as_rows(counts: Counts, variables: Sequence[Variable]) -> Data:
    """A row for each cell that has a weight. The `variables` are the parents and then the child."""
    configurations, states = np.nonzero(counts.weights)
    codes = np.empty((len(variables), len(states)), np.int16)
    codes[:-1], codes[-1] = counts.configurations[configurations].T, states
    return Data(tuple(variables), codes, counts.weights[configurations, states])


def _union(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct configurations, and the places among them of the first and the second."""
    both = np.vstack([first, second])
    if not both.size:  # a root has the one empty configuration
        return both[:1], np.zeros(len(both), np.intp)
    configurations, places = np.unique(both, axis=0, return_inverse=True)
    return configurations, places.ravel()
