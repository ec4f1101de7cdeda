"""The logits of rows that lack some independent parents, as sums of independent draws."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from bnlearn_clr._cpd_factory.logistic_cpd import LogitTerm
from bnlearn_clr._data.data import cell_index


class Mixture(NamedTuple):
    """What a group of parents adds, given those of them that a row shows.

    `logits` is (logits, configurations of the `blanks`), and `probabilities` are theirs.
    """

    blanks: tuple[int, ...]
    logits: np.ndarray
    probabilities: np.ndarray


@dataclass(frozen=True)
class RandomLogits:
    """A row's logits are what is `known`, plus a draw from each of the `mixtures` that it `picks`.

    `known` is (rows, logits). Each row's picks are padded with -1.
    """

    known: np.ndarray
    picks: np.ndarray
    mixtures: Sequence[Mixture]

    @classmethod
    def of(
        cls, groups: Sequence[LogitTerm], priors: Mapping[int, np.ndarray], codes: np.ndarray
    ) -> Self:
        """The first group is the intercept. `codes` is (nodes, rows)."""
        known = np.tile(groups[0].values, (codes.shape[1], 1))
        picks, n_picks = np.full((len(known), len(groups)), -1, np.int32), np.zeros(len(known), int)
        mixtures: list[Mixture] = []
        for group in groups[1:]:
            members, shape = codes[list(group.parents)], group.values.shape[:-1]
            blank = members.min(axis=0) < 0
            table = np.vstack([group.values.reshape(-1, known.shape[1]), np.zeros(known.shape[1])])
            known += table.take(np.where(blank, -1, cell_index(members, shape)), axis=0)
            rows = np.flatnonzero(blank)
            cases, which = _distinct(members[:, rows], shape)
            picks[rows, n_picks[rows]] = len(mixtures) + which
            n_picks += blank
            mixtures += [_mixture(group, priors, case) for case in cases.T.tolist()]
        return cls(known, picks[:, : n_picks.max(initial=0)], mixtures)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, known=self.known[rows], picks=self.picks[rows])

    def patterns(self) -> list[tuple[tuple[int, ...], list[int]]]:
        """Each distinct list of picks, with its rows."""
        rows: dict[tuple[int, ...], list[int]] = {}
        for row, picks in enumerate(self.picks.tolist()):
            rows.setdefault(tuple(pick for pick in picks if pick >= 0), []).append(row)
        return sorted(rows.items())

    def only(self, logit: int) -> Self:
        mixtures = [mixture._replace(logits=mixture.logits[[logit]]) for mixture in self.mixtures]
        return replace(self, known=self.known[:, [logit]], mixtures=mixtures)

    def tilted(self, slope: float) -> tuple[Self, np.ndarray]:
        """For one logit Z: weight each configuration by exp(slope Z), and normalise again.

        Also returns each row's log E[exp(slope Z)].
        """
        mixtures, log_totals = [], []
        for mixture in self.mixtures:
            with np.errstate(divide="ignore"):
                logs = np.log(mixture.probabilities) + slope * mixture.logits[0]
            log_totals.append(np.logaddexp.reduce(logs))
            mixtures.append(mixture._replace(probabilities=np.exp(logs - log_totals[-1])))
        log_means = slope * self.known[:, 0] + np.array([*log_totals, 0])[self.picks].sum(axis=1)
        return replace(self, mixtures=mixtures), log_means


def _mixture(group: LogitTerm, priors: Mapping[int, np.ndarray], codes: list[int]) -> Mixture:
    blanks = tuple(node for node, code in zip(group.parents, codes, strict=True) if code < 0)
    logits = group.values[tuple(slice(None) if code < 0 else code for code in codes)]
    probabilities = reduce(np.multiply.outer, [priors[node] for node in blanks]).ravel()
    return Mixture(blanks, logits.reshape(len(probabilities), -1).T.copy(), probabilities)


def _distinct(codes: np.ndarray, sizes: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """The distinct columns of these codes, and which of them each one is."""
    if len(sizes) == 1:  # a lone parent is blank in only one way
        return codes[:, :1], np.zeros(codes.shape[1], int)
    cells = cell_index(codes + 1, [size + 1 for size in sizes])
    _, first, which = np.unique(cells, return_index=True, return_inverse=True)
    return codes[:, first], which
