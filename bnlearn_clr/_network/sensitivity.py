"""How an answer moves with each cell of the tables (Darwiche 2003).

P(e) is linear in each cell t, so t dP(e)/dt is P(e) times the cell's expected count given e. Hence
dP(a | e)/dt = P(a | e) (count given a and e - count given e) / t, from two backward passes.
"""

import math
from collections.abc import Collection

import numpy as np
import pandas as pd

from bnlearn_clr._core.limits import MAX_SENSITIVITY_CELLS
from bnlearn_clr._network import views
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.inference.exact import PackedNetwork
from bnlearn_clr._network.queries import Question

_NEAR_ZERO = 1e-80  # stands in for a cell of 0, which has a derivative but no count
_ROUNDING = 1e-12  # relative; counts that agree so far are equal


def sensitivity(question: Question, state: object) -> pd.DataFrame:
    network, codes = question.network, question.codes_of(state)
    bearing = question.findings.requisite(network.engine.parents, question.asked)
    listed = _listed(network, bearing)
    question.refuse_impossible()
    slopes = _slopes(question, codes, bearing)
    cells = [network.nodes[v].cpd.table().ravel() for v in listed]
    derivatives = np.concatenate(
        [slopes.get(v, np.zeros(len(own))) for v, own in zip(listed, cells, strict=True)]
    )
    frame = views.cell_labels(network, listed)
    frame["probability"], frame["derivative"] = np.concatenate(cells), derivatives
    return frame.take(np.argsort(-np.abs(derivatives), kind="stable")).reset_index(drop=True)


def _listed(network: BayesNet, bearing: Collection[int]) -> list[int]:
    """All the nodes, or if they have too many cells, those that bear on the answer."""
    n_cells = [math.prod(node.cpd.shape) for node in network.nodes]
    if sum(n_cells) <= MAX_SENSITIVITY_CELLS:
        return list(range(len(n_cells)))
    if (total := sum(n_cells[v] for v in bearing)) <= MAX_SENSITIVITY_CELLS:
        return sorted(bearing)
    widest = max(bearing, key=n_cells.__getitem__)
    name, node = network.names[widest], network.nodes[widest]
    raise ValueError(
        f"The tables that bear on this answer have {total:,} cells, and the limit for sensitivity "
        f"is {MAX_SENSITIVITY_CELLS:,}. The largest is that of {name!r}, with "
        f"{len(node.parents)} parents."
        + f" Read coefficients({name!r})."
        * (not node.cpd.is_tabular)
    )


def _slopes(
    question: Question, codes: list[int], bearing: Collection[int]
) -> dict[int, np.ndarray]:
    """By node, the derivative of P(asked = codes | findings) by each of its cells."""
    network, findings = question.network, question.findings
    tables = {v: np.maximum(network.nodes[v].cpd.table(), _NEAR_ZERO) for v in bearing}
    weighted = [
        tables[v] * findings.likelihoods.get(v, 1) if v in tables else None
        for v in range(len(network.nodes))
    ]
    packed = PackedNetwork(network.engine.packed.sizes, network.engine.parents, weighted)
    row = findings.codes[:, None].copy()
    before, log_evidence = packed.expected_counts(row, np.ones(1))
    row[question.asked, 0] = codes
    after, log_both = packed.expected_counts(row, np.ones(1))
    answer, slopes = np.exp(log_both - log_evidence), {}
    for v, table in tables.items():
        gains = after[v] - before[v]
        gains[np.abs(gains) <= _ROUNDING * before[v]] = 0
        slopes[v] = answer * _within_rows(gains, table).ravel()
        slopes[v][np.abs(slopes[v]) < _NEAR_ZERO / _ROUNDING] = 0
    return slopes


def _within_rows(gains: np.ndarray, table: np.ndarray) -> np.ndarray:
    """`gains / table` is the slope of a cell alone. What it gains, the rest of its row loses.

    They lose in proportion, which beside a cell of 1 means alike, since all are `_NEAR_ZERO`.
    """
    if table.shape[-1] == 1:
        return np.zeros(table.shape)
    others = 1 - np.eye(table.shape[-1])
    return gains / table - (gains @ others) / (table @ others)
