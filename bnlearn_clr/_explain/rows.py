"""What the terms say of single rows: their log-odds, term by term, and their reasons."""

import numpy as np
from scipy.special import logsumexp, softmax

from bnlearn_clr._explain.effects import Effects, claim
from bnlearn_clr._explain.purify import NEGLIGIBLE
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._terms.model import Link


def split_by_term(
    effects: Effects, network: BayesNet, codes: np.ndarray, label: int | None, against: int | None
) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
    """Return the parts by name, and the two states that each row compares."""
    link, target = effects.model.link, effects.model.target
    label, against = _compared(link, label, against)
    contrast = _contrast(link, label, against)
    parts = {term.name: term.at(codes) @ contrast for term in effects.all}
    blank = codes.min(axis=0) < 0
    tilted = ~blank & (link.tilt is not None)
    explained, taken = np.sum([*parts.values()], axis=0), set(parts)
    for name, rows in (("class prior", tilted), ("summed out", blank)):
        if rows.any():
            rest = parts[claim(name, taken)] = np.zeros(len(rows))
            scores = network.engine.log_scores(codes.compress(rows, axis=1), target)
            rest[rows] = _log_odds(link, scores, label, against) - explained[rows]
    return parts, np.full(len(blank), label), np.full(len(blank), against)


def pushes(effects: Effects, network: BayesNet, codes: np.ndarray, label: int) -> np.ndarray:
    """How far each column moves each row's log-odds of `label`, as (rows, input columns).

    A column gets its main effect, and an equal share of each of its interactions.
    """
    link, by_node = effects.model.link, np.zeros(codes.shape)
    if link.cumulative:
        contrast = _contrast(link, *_compared(link, label, None))
    else:
        # The gradient of log(p / (1 - p)): each rival counts as much as it is likely.
        rivals = network.engine.log_scores(codes, effects.model.target)
        rivals[:, label] = -1e300
        contrast = np.eye(rivals.shape[1])[label] - softmax(rivals, axis=1)
    for term in effects.active:
        by_node[list(term.nodes)] += (term.at(codes) * contrast).sum(axis=1) / len(term.nodes)
    return by_node[[term.nodes[0] for term in effects.mains]].T


def strongest(
    effects: Effects, codes: np.ndarray, sizes: np.ndarray, n: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The columns with each row's `n` largest positive sizes, those sizes, and the row's states.

    Each is (rows, n), and blank where a row has fewer.
    """
    names = np.array(effects.columns, object)
    order = np.lexsort((np.broadcast_to(names.argsort().argsort(), sizes.shape), -sizes))[:, :n]
    spare = ((0, 0), (0, n - order.shape[1]))
    top, order = np.pad(np.take_along_axis(sizes, order, axis=1), spare), np.pad(order, spare)
    found, weak, states = names[order], top <= NEGLIGIBLE, np.full(order.shape, None)
    for place in np.unique(order[~weak]):
        main, cells = effects.mains[place], np.nonzero((order == place) & ~weak)
        states[cells] = main.variables[0].decode(codes[main.nodes[0], cells[0]])
    found[weak], top[weak] = None, np.nan
    return found, top, states


def _compared(link: Link, label: int | None, against: int | None) -> tuple[int, int]:
    """The same pair serves every row, or an entry would depend on other columns than its own."""
    highest = link.n_classes - 1
    if label is None:
        label = 0 if against == highest else highest
    if against is None:
        against = highest if label == 0 else 0
    return label, label + int(np.sign(against - label)) if link.cumulative else against


def _contrast(link: Link, label: int, against: int) -> np.ndarray:
    """The weights on the logits that give the log-odds."""
    unit = np.eye(link.n_logits)
    if label == against:
        return 0 * unit[0]
    if not link.cumulative:
        return unit[label] - unit[against]
    return unit[against] if label > against else -unit[label]


def _log_odds(link: Link, logs: np.ndarray, label: int, against: int) -> np.ndarray:
    if not link.cumulative or label == against:
        return logs[:, label] - logs[:, against]
    below, above = (logsumexp(side, axis=1) for side in np.hsplit(logs, [max(label, against)]))
    return (label - against) * (above - below)
