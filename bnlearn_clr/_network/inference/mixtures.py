"""The logits of rows that lack some independent parents, as sums of independent draws."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

import numpy as np

from bnlearn_clr._cpd_factory.logistic_cpd import LogitTerm


@dataclass(frozen=True)
class Mixtures:
    """A row's logits are what is `known`, plus a draw from each mixture that it `picks`.

    A mixture is what a group of parents adds, given those of them that a row shows. Its points run
    from its entry in `starts` to the next. Each row's picks are padded with -1.
    """

    known: np.ndarray
    picks: np.ndarray
    starts: np.ndarray
    logits: np.ndarray
    chances: np.ndarray

    @classmethod
    def of(
        cls, groups: Sequence[LogitTerm], priors: Mapping[int, np.ndarray], codes: np.ndarray
    ) -> Self:
        """The first group is the intercept. `codes` is (nodes, rows)."""
        known = np.tile(groups[0].values, (codes.shape[1], 1))
        picks, n_picks = np.full((len(known), len(groups)), -1, np.int32), np.zeros(len(known), int)
        logits, chances = [known[:0]], [np.zeros(0)]
        for group in groups[1:]:
            own = codes[list(group.parents)]
            cells = np.ravel_multi_index(own, group.values.shape[:-1], "clip")
            blank = own.min(axis=0) < 0
            table = np.vstack([group.values.reshape(-1, known.shape[1]), np.zeros(known.shape[1])])
            known += table.take(np.where(blank, -1, cells), axis=0)
            rows = np.flatnonzero(blank)
            cases, which = _distinct(own[:, rows], group.values.shape[:-1])
            picks[rows, n_picks[rows]] = len(chances) - 1 + which
            n_picks += blank
            for case in cases.T.tolist():
                at = tuple(slice(None) if code < 0 else code for code in case)
                lacking = [
                    priors[v] for v, code in zip(group.parents, case, strict=True) if code < 0
                ]
                logits.append(group.values[at].reshape(-1, known.shape[1]))
                chances.append(reduce(np.multiply.outer, lacking).ravel())
        starts = np.cumsum([len(own) for own in chances])
        picks = picks[:, : n_picks.max(initial=0)].copy()
        return cls(known, picks, starts, np.vstack(logits), np.concatenate(chances))

    def __len__(self) -> int:
        return len(self.known)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return replace(self, known=self.known[rows], picks=self.picks[rows])

    @property
    def n_configurations(self) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.append(np.diff(self.starts), 1.0)[self.picks].prod(axis=1)

    def by_place(self) -> tuple[Self, np.ndarray]:
        """The distinct pairs of a mixture and its place in a row, and rows that pick those."""
        rows, places = np.nonzero(self.picks >= 0)
        pairs = np.column_stack([self.picks[rows, places], places])
        picks = self.picks.copy()
        keys = pairs @ [picks.shape[1], 1]
        _, first, picks[rows, places] = np.unique(keys, return_index=True, return_inverse=True)
        return replace(self, picks=picks), pairs[first]

    def reweighted(self, direction: np.ndarray) -> tuple[Self, np.ndarray]:
        """Multiply each chance by exp(logits . direction), and normalise again.

        Also returns each row's log E[exp(logits . direction)].
        """
        with np.errstate(divide="ignore"):
            logs = np.log(self.chances) + self.logits @ direction
        totals = np.logaddexp.reduceat(logs, self.starts[:-1])
        chances = np.exp(logs - totals.repeat(np.diff(self.starts)))
        log_means = self.known @ direction + np.append(totals, 0)[self.picks].sum(axis=1)
        return replace(self, chances=chances), log_means


def _distinct(codes: np.ndarray, sizes: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """The distinct columns of these codes, and which of them each one is."""
    if len(sizes) == 1:  # a lone parent is blank in only one way
        return codes[:, :1], np.zeros(codes.shape[1], int)
    cells = np.ravel_multi_index(codes, [size + 1 for size in sizes], "wrap")
    _, first, which = np.unique(cells, return_index=True, return_inverse=True)
    return codes[:, first], which
