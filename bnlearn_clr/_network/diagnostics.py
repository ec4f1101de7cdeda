"""Warnings about a finished fit: solvers that fell short, and signs that the data contradict."""

from dataclasses import replace

import numpy as np

from bnlearn_clr._core.messages import FitWarning, advice, listing, warn
from bnlearn_clr._cpd_factory.contradictions import contradicted
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._cpd_factory.family import Family
from bnlearn_clr._data import sharded
from bnlearn_clr._data.data import Counts, Data, Dataset
from bnlearn_clr._network.bayes_net import BayesNet


def warn_of_statuses(network: BayesNet) -> None:
    def ended(status: str) -> dict[str, float]:
        reports = {node.variable.name: node.cpd.report for node in network.nodes}
        return {
            name: report.residual for name, report in reports.items() if report.status == status
        }

    if short := ended("not converged"):
        warn(
            f"The fit of {listing(short)} did not converge (residual {max(short.values()):.2g}). "
            "The tables obey every constraint, but may not be the best that do.",
            FitWarning,
        )
    if separable := ended("separable"):
        warn(
            f"The rows of {listing(separable)} are separable, "
            + advice("so with {prior} there is no finite optimum: ", prior=None)
            + "some coefficients are merely large. Fit with a prior.",
            FitWarning,
        )


def warn_of_local_fits(factory: Factory, network: BayesNet) -> None:
    warn_of_statuses(network)
    for child, node in enumerate(network.nodes):
        if any(node.signs):
            counts = node.counts
            if factory.is_wide(child, node.parents):
                counts = fair_sample(factory.data).counts(child, node.parents)
            fitted = node.cpd.probabilities(counts.configurations.T)
            warn_of_contradictions(factory.family(child, node.parents), counts, fitted)


def fair_sample(data: Dataset) -> Data:
    """A block of rows for a test, which must not take a sampled row for the many it stands for."""
    sample = data.sample(sharded.BLOCK_ROWS)
    factor = 1.0 if sample.n_rows == data.n_rows else min(sharded.BLOCK_ROWS / data.total, 1.0)
    return replace(sample, weights=factor * sample.weights)


def warn_of_contradictions(family: Family, counts: Counts, fitted: np.ndarray) -> None:
    if names := contradicted(family, counts, fitted):
        warn(
            f"The data clearly contradict the sign of {listing(names)} on {family.child.name!r}. "
            "The model obeys the sign all the same: check it, and the order of the levels.",
            FitWarning,
        )
