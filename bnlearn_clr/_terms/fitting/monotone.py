"""Signs on columns that may interact, held by construction.

Each step of a signed column must raise the log-odds of each class against the one below, whatever
the other columns hold. That is a monotone likelihood ratio. It is enough that the step's *slack*,
the sum over the column's terms of the least rise in that term's table, is not negative. So the
column's main effect is lifted at each step by t softplus(-slack / t), which exceeds -slack.
"""

from collections.abc import Callable, Mapping

import numpy as np
from scipy.linalg import block_diag
from scipy.special import expit

from bnlearn_clr._core.kernels.steps import add_rise_gradient, least_rises
from bnlearn_clr._terms.fitting.layout import Layout
from bnlearn_clr._terms.fitting.rows import padded

# The sum of t over a column's steps, in logits: small beside any effect that matters.
_SOFTNESS = 0.3
_KINK = 0.15  # of t rounds off the least rise, at whose kinks a line search would stall


class Lift:
    """`levels` lists each signed column's codes, in the order in which the class must rise.

    Edges lead from a `low` cell to a `high` one, in runs of one step of one column in one term.
    """

    def __init__(self, layout: Layout, levels: Mapping[int, np.ndarray], n_classes: int) -> None:
        # From logits against the first class to those against the class below, and back.
        shape = padded(n_classes - 1), n_classes - 1
        self.to_odds = np.eye(*shape) - np.eye(*shape, 1)
        self.from_odds = np.linalg.pinv(self.to_odds)
        low, high, lengths, steps, softness = [], [], [], list[int](), list[float]()
        for node, order in levels.items():
            n_steps = len(order) - 1
            for place, term in enumerate(layout.terms):
                if node in term:
                    cells = np.moveaxis(layout.cells.numbers(place), term.index(node), 0)
                    low.append(cells[order[:-1]].ravel())
                    high.append(cells[order[1:]].ravel())
                    lengths += [cells[0].size] * n_steps
                    steps += range(len(softness), len(softness) + n_steps)
            softness += [_SOFTNESS / n_steps] * n_steps
        self.low, self.high = np.concatenate(low), np.concatenate(high)
        self.firsts, self.steps = np.cumsum([0, *lengths]), np.array(steps)
        self.softness = np.array(softness)[:, None]
        mains = (layout.cells.numbers(layout.terms.index((v,)))[own] for v, own in levels.items())
        self.mains = np.concatenate([*mains])
        beyond = (np.tril(np.ones((len(own), len(own) - 1)), -1) for own in levels.values())
        self.beyond = block_diag(*(own - own.mean(axis=0) for own in beyond))

    def apply(self, tables: np.ndarray) -> Callable[[np.ndarray], None]:
        """Lift the tables in place. Return what takes a gradient back through that, in place."""
        odds = tables @ self.to_odds
        edges = self.low, self.high, self.firsts
        least, shares = least_rises(odds, *edges, _KINK * self.softness[self.steps, 0])
        slack = np.zeros((len(self.softness), odds.shape[1]))
        np.add.at(slack, self.steps, least)
        lift = self.softness * np.logaddexp(0, -slack / self.softness)
        tables[self.mains] += self.beyond @ lift @ self.from_odds

        def back(by_cell: np.ndarray) -> None:
            by_lift = self.beyond.T @ by_cell[self.mains] @ self.from_odds.T
            by_run = -(by_lift * expit(-slack / self.softness))[self.steps]
            by_odds = np.zeros(odds.shape)
            add_rise_gradient(by_run, shares, *edges, by_odds)
            by_cell += by_odds @ self.to_odds.T

        return back
