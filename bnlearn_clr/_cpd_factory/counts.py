"""Arithmetic on a family's counts, which never writes out its table."""

from dataclasses import replace

import numpy as np

from bnlearn_clr._cpd_factory.sampled import SampledCounts
from bnlearn_clr._data.data import Counts


def scaled(counts: Counts, factor: float) -> Counts:
    return reweighted(counts, factor * counts.weights, factor)


def reweighted(counts: Counts, weights: np.ndarray, factor: float) -> Counts:
    """With these weights, which are its own times the factor, for all states or the first ones."""
    if isinstance(counts, SampledCounts):
        return replace(counts, weights=weights, scale=factor * counts.scale)
    return Counts(counts.configurations, weights)


def added(first: Counts, second: Counts) -> Counts:
    """Their sum, with its configurations in the order of a flat table."""
    configurations, places = _union(first.configurations, second.configurations)
    weights = np.zeros((len(configurations), first.weights.shape[1]))
    np.add.at(weights, places, np.vstack([first.weights, second.weights]))
    return Counts(configurations, weights)


def at_configurations(counts: Counts, configurations: np.ndarray) -> np.ndarray:
    """The counts as (these configurations, states), with zeros at any that they lack."""
    union, places = _union(counts.configurations, configurations)
    weights = np.zeros((len(union), counts.weights.shape[1]))
    weights[places[: len(counts.configurations)]] = counts.weights
    return weights[places[len(counts.configurations) :]]


def _union(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct configurations, and the places among them of the first and the second."""
    both = np.vstack([first, second])
    if not both.size:  # a root has the one empty configuration
        return both[:1], np.zeros(len(both), np.intp)
    configurations, places = np.unique(both, axis=0, return_inverse=True)
    return configurations, places.ravel()
