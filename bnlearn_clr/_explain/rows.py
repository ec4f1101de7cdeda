"""What the terms say of single rows: their log-odds, term by term, and their reasons."""

import numpy as np
from scipy.special import logsumexp, softmax

from bnlearn_clr._explain.purify import NEGLIGIBLE
from bnlearn_clr._explain.terms import Terms, claim


def split_by_term(
    terms: Terms, codes: np.ndarray, label: int | None, against: int | None
) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
    """Return the parts by name, and the two states that each row compares."""
    scores = terms.scores
    label, against = _compared(len(scores.to_logits), label, against, scores.cumulative)
    contrast = _contrast(terms, label, against)
    parts = {term.name: term.at(codes) @ contrast for term in terms.all}
    blank = codes.min(axis=0) < 0
    # A class prior rescales an ordinal node's classes, which no shift of its curves can do.
    tilted = ~blank & (scores.ordinal is not None and scores.ordinal.tilt is not None)
    explained, taken = np.sum([*parts.values()], axis=0), set(parts)
    for name, rows in (("class prior", tilted), ("summed out", blank)):
        if rows.any():
            rest = parts[claim(name, taken)] = np.zeros(len(rows))
            rest[rows] = _log_odds(terms, codes[:, rows], label, against) - explained[rows]
    return parts, np.full(len(blank), label), np.full(len(blank), against)


def pushes(terms: Terms, codes: np.ndarray, label: int) -> np.ndarray:
    """How far each column moves each row's log-odds of `label`, as (rows, input columns).

    A column gets its main effect, and an equal share of each of its interactions.
    """
    scores, by_node = terms.scores, np.zeros(codes.shape)
    if scores.cumulative:
        contrast = _contrast(terms, *_compared(len(scores.to_logits), label, None, True))
    else:
        # The gradient of log(p / (1 - p)): each rival counts as much as it is likely.
        rivals = scores.network.engine.log_scores(codes, scores.target)
        rivals[:, label] = -1e300
        contrast = np.eye(rivals.shape[1])[label] - softmax(rivals, axis=1)
    for term in terms.active:
        by_node[list(term.nodes)] += (term.at(codes) * contrast).sum(axis=1) / len(term.nodes)
    return by_node[[term.nodes[0] for term in terms.mains]].T


def strongest(sizes: np.ndarray, names: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's `n` largest positive sizes and their names, as (rows, n). The rest are blank."""
    order = np.lexsort((np.broadcast_to(names.argsort().argsort(), sizes.shape), -sizes))[:, :n]
    spare = ((0, 0), (0, n - order.shape[1]))
    top, order = np.pad(np.take_along_axis(sizes, order, axis=1), spare), np.pad(order, spare)
    found, weak = names[order], top <= NEGLIGIBLE
    found[weak], top[weak] = None, np.nan
    return found, top


def _compared(
    n_classes: int, label: int | None, against: int | None, cumulative: bool
) -> tuple[int, int]:
    """The same pair serves every row, or an entry would depend on other columns than its own."""
    highest = n_classes - 1
    if label is None:
        label = 0 if against == highest else highest
    if against is None:
        against = highest if label == 0 else 0
    return label, label + int(np.sign(against - label)) if cumulative else against


def _contrast(terms: Terms, label: int, against: int) -> np.ndarray:
    """The weights on the logits that give the log-odds."""
    unit = np.eye(terms.intercept.table.size)
    if label == against:
        return 0 * unit[0]
    if not terms.scores.cumulative:
        return unit[label] - unit[against]
    return unit[against] if label > against else -unit[label]


def _log_odds(terms: Terms, codes: np.ndarray, label: int, against: int) -> np.ndarray:
    scores = terms.scores
    logs = scores.network.engine.log_scores(np.ascontiguousarray(codes), scores.target)
    if not scores.cumulative or label == against:
        return logs[:, label] - logs[:, against]
    below, above = (logsumexp(own, axis=1) for own in np.hsplit(logs, [max(label, against)]))
    return (label - against) * (above - below)
