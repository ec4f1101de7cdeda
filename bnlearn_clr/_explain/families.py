"""Splitting a row's log-odds by family."""

import numpy as np

from bnlearn_clr._network.bayes_net import BayesNet


def split_by_family(
    network: BayesNet, target: int, codes: np.ndarray, label: int | None, against: int | None
) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
    """Return the parts by node, and the two states that each row compares."""
    engine, rows = network.engine, np.arange(codes.shape[1])
    scores = engine.log_scores(codes, target)
    first, second = _compared(scores, label, against)
    parts, hidden = {}, np.zeros(len(rows), bool)
    for child in sorted(range(len(codes)), key=lambda node: node != target):
        family = [*network.nodes[child].parents, child]
        if target in family:
            known = (codes[family] >= 0).all(axis=0)
            factor = engine.log_factor(child, np.maximum(codes, 0), target)
            with np.errstate(invalid="ignore"):
                odds = factor[rows, first] - factor[rows, second]
            parts[network.names[child]] = np.where(known, odds, 0.0)
            hidden |= ~known
    if hidden.any():
        with np.errstate(invalid="ignore"):  # tables without a prior can give infinite odds
            rest = scores[rows, first] - scores[rows, second] - sum(parts.values())
        parts["(summed out)"] = np.where(hidden & ~np.isnan(rest), rest, 0.0)
    return parts, first, second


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
