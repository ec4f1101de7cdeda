"""Batches of posterior draws of a CPD. A batch is one CPD, whose first parent says which draw."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bnlearn_clr._cpd_factory.cpd import CPD, TableCPD, normalized
from bnlearn_clr._cpd_factory.logistic_cpd import LogisticCPD, LogitTerm

JEFFREYS = 0.5
"""Rows added to each cell of a draw with no prior, where an empty cell would be certainly so."""


def departure(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The factors by which tuning, constraints or a class prior moved a table from its rows."""
    return np.divide(table, normalized(rows), np.ones(rows.shape), where=rows > 0)


def dirichlet_batch(
    rows: np.ndarray, factors: np.ndarray, size: int, rng: np.random.Generator
) -> TableCPD:
    """Draw each distribution from the Dirichlet with these `rows`, and move it by the factors."""
    gammas = np.maximum(rng.standard_gamma(rows, (size, *factors.shape)), 1e-300 * (rows > 0))
    return TableCPD(normalized(factors * gammas))


def repeated(cpd: CPD, size: int) -> CPD:
    """A batch in which every draw is this CPD."""

    def copies(values: np.ndarray) -> np.ndarray:
        return values[None].repeat(size, axis=0)

    if not isinstance(cpd, LogisticCPD):
        return TableCPD(copies(cpd.table()))
    terms = [LogitTerm(term.parents, copies(term.values)) for term in cpd.terms]
    return logistic_batch(cpd, copies(cpd.intercept), terms)


def logistic_batch(
    like: LogisticCPD, intercepts: np.ndarray, terms: Sequence[LogitTerm]
) -> LogisticCPD:
    """From intercepts and terms that have a first axis of draws. The former become a term."""
    terms = [LogitTerm((), intercepts), *terms]
    return replace(
        like,
        shape=(len(intercepts), *like.shape),
        intercept=np.zeros(len(like.intercept)),
        terms=tuple(LogitTerm((0, *(p + 1 for p in term.parents)), term.values) for term in terms),
    )
