"""Splitting a row's log-odds by family."""

import numpy as np

from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._cpd_factory.cpd import CPD, TableCPD
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.factors import without
from bnlearn_clr._network.inference.engine import log_factor


def split_by_family(
    network: BayesNet, target: int, codes: np.ndarray, label: int | None, against: int | None
) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
    """Return the parts by node, and the two states that each row compares."""
    engine, rows = network.engine, np.arange(codes.shape[1])
    scores = engine.log_scores(codes, target)
    first, second = _compared(scores, label, against)
    parts, blank = {}, np.zeros(len(rows), bool)
    for child, (family, cpd) in sorted(_families(network).items(), key=lambda f: f[0] != target):
        if target in family:
            known = (codes[list(family)] >= 0).all(axis=0)
            factor = log_factor(cpd, family, np.maximum(codes, 0), target)
            with np.errstate(invalid="ignore"):
                odds = factor[rows, first] - factor[rows, second]
            parts[network.names[child]] = np.where(known, odds, 0.0)
            blank |= ~known
    if blank.any():
        with np.errstate(invalid="ignore"):  # tables without a prior can give infinite odds
            rest = scores[rows, first] - scores[rows, second] - sum(parts.values())
        parts["(summed out)"] = np.where(blank & ~np.isnan(rest), rest, 0.0)
    return parts, first, second


def _families(network: BayesNet) -> dict[int, tuple[Nodes, CPD]]:
    """Every state of a hidden node gives the same total, so each table is its geometric mean over
    them. The hidden node's own goes into that of its one parent, the class."""
    found = {v: ((*node.parents, v), node.cpd) for v, node in enumerate(network.nodes)}
    if (hidden := network.hidden) is None:
        return found
    (target,), given = network.nodes[hidden].parents, found.pop(hidden)[1].table()
    prior = found[target][1].table()
    found[target] = (target, hidden), TableCPD(prior[:, None] * given)
    for v, (family, cpd) in found.items():
        if hidden in family:
            logs = np.tensordot(np.log(cpd.table()), prior @ given, (family.index(hidden), 0))
            found[v] = without(family, hidden), TableCPD(np.exp(logs))
    return found


def _compared(
    scores: np.ndarray, label: int | None, against: int | None
) -> tuple[np.ndarray, np.ndarray]:
    ranking = np.argsort(-scores, axis=1, kind="stable")
    if scores.shape[1] <= 2:
        ranking[:] = np.arange(scores.shape[1])[::-1]
    best, next_best = ranking[:, 0], ranking[:, min(1, scores.shape[1] - 1)]
    first = (
        np.where(best == against, next_best, best) if label is None else np.full_like(best, label)
    )
    second = np.where(best == first, next_best, best)
    return first, second if against is None else np.full_like(best, against)
