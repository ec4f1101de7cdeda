"""Signs on columns that may interact, held by construction.

Each step of a signed column must raise the score of each class by more than that of the class
below, whatever the other columns hold. That is a monotone likelihood ratio. It is enough that the
step's *slack*, the sum over the column's terms of the least such gain in each, is not negative. So
the column's main effect is raised at each step by t softplus(-slack / t), which exceeds -slack.

For the sign to survive summing out, it must hold `across` rows: the other columns may differ
between the two classes. With scores taken from the middle class, that asks no more of up to three.
"""

from collections.abc import Callable, Mapping

import numpy as np
from scipy import sparse
from scipy.special import expit

from bnlearn_clr._core.kernels.steps import add_rise_gradient, least_rises
from bnlearn_clr._terms.fitting.expansion import Expansion
from bnlearn_clr._terms.model import about_middle

# The sum of t over a column's steps, in logits: small beside any effect that matters.
_SOFTNESS = 0.3
_KINK = 0.15  # of t rounds off the least rise, at whose kinks a line search would stall


class SignCorrection:
    """`levels` lists each signed column's codes, in the order in which the class must rise.

    Edges lead from a `low` cell to a `high` one, in runs of one step of one column in one term.
    """

    def __init__(
        self, expansion: Expansion, levels: Mapping[int, np.ndarray], n_classes: int, across: bool
    ) -> None:
        self.to_parts, self.pairs = _parts(n_classes, across)
        self.from_odds = np.triu(np.ones((n_classes - 1,) * 2))  # against the class below
        low, high, lengths, steps, softness = [], [], [], list[int](), list[float]()
        for node, order in levels.items():
            n_steps = len(order) - 1
            for place, term in enumerate(expansion.terms):
                if node in term:
                    cells = np.moveaxis(expansion.stack.cells(place), term.index(node), 0)
                    low.append(cells[order[:-1]].ravel())
                    high.append(cells[order[1:]].ravel())
                    lengths += [cells[0].size] * n_steps
                    steps += range(len(softness), len(softness) + n_steps)
            softness += [_SOFTNESS / n_steps] * n_steps
        self.low, self.high = np.concatenate(low), np.concatenate(high)
        self.firsts, self.steps = np.cumsum([0, *lengths]), np.array(steps)
        self.softness = np.array(softness)[:, None]
        # Rounding off lowers each term's least rise, so the terms of a step share one allowance.
        n_interactions = np.maximum(np.bincount(self.steps) - 1, 1)
        self.kinks = (_KINK * self.softness[:, 0] / n_interactions)[self.steps]
        mains = (
            expansion.stack.cells(expansion.terms.index((v,)))[order] for v, order in levels.items()
        )
        self.mains = np.concatenate([*mains])
        beyond = (np.tril(np.ones((len(order), len(order) - 1)), -1) for order in levels.values())
        self.beyond = sparse.block_diag([above - above.mean(axis=0) for above in beyond], "csr")
        self.beyond_back = self.beyond.T

    def apply(self, tables: np.ndarray) -> Callable[[np.ndarray], None]:
        """Correct the tables in place. Return what takes a gradient back through that, in place."""
        odds = tables @ self.to_parts
        edges = self.low, self.high, self.firsts
        least = np.empty((len(self.steps), odds.shape[1]))
        by_edge = np.empty((len(self.low), odds.shape[1]))
        least_rises(odds, *edges, self.kinks, least, by_edge)
        slack = np.zeros((len(self.softness), len(self.from_odds)))
        np.add.at(slack, self.steps, least @ self.pairs)
        amounts = self.softness * np.logaddexp(0, -slack / self.softness)
        tables[self.mains] += self.beyond @ amounts @ self.from_odds

        def backward(by_cell: np.ndarray) -> None:
            by_raise = self.beyond_back @ by_cell[self.mains] @ self.from_odds.T
            by_run = -(by_raise * expit(-slack / self.softness))[self.steps] @ self.pairs.T
            by_odds = np.zeros(odds.shape)
            add_rise_gradient(by_run, by_edge, *edges, by_odds)
            by_cell += by_odds @ self.to_parts.T

        return backward


def _parts(n_classes: int, across: bool) -> tuple[np.ndarray, np.ndarray]:
    """From the logits to what must rise, and from that to the pair of classes that it serves.

    A pair has two parts: the higher score, and minus the lower. At the middle they move as one.
    """
    scores, parts, pairs = about_middle(n_classes)[1:].T, list[np.ndarray](), list[int]()
    for low in range(n_classes - 1):
        both = [scores[low + 1], -scores[low]]
        own = both if across and abs(2 * low + 2 - n_classes) > 1 else [both[0] + both[1]]
        parts, pairs = parts + own, pairs + [low] * len(own)
    return np.array(parts).T, np.eye(n_classes - 1)[pairs]
