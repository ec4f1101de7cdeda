"""Posterior draws of a table that is written out."""

import numpy as np

from bnlearn_clr._cpd_factory.cpd import TableCPD, normalized

JEFFREYS = 0.5
"""Rows added to each cell of a draw with no prior, where an empty cell would be certainly so."""


def departure(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The factors by which tuning, constraints or a class prior moved a table from its rows."""
    return np.divide(table, normalized(rows), np.ones(rows.shape), where=rows > 0)


def dirichlet_draw(rows: np.ndarray, factors: np.ndarray, rng: np.random.Generator) -> TableCPD:
    """Draw each distribution from the Dirichlet with these `rows`, and move it by the factors."""
    gammas = np.maximum(rng.standard_gamma(rows), 1e-300 * (rows > 0))
    return TableCPD(normalized(factors * gammas))
