"""Which columns' blanks become a state of their own, under `missing="auto"`."""

import numpy as np
from scipy.special import gammaln

from bnlearn_clr._data.columns import with_blank_state
from bnlearn_clr._data.data import group_rows
from bnlearn_clr._data.variable import Variable

Column = tuple[Variable, np.ndarray]

_STRONG_EVIDENCE = np.log(10)  # on Jeffreys's scale
# In filled-in rows: what a round of EM does in about 0.1 s, and its cost for a pattern of blanks.
_MOST_WORK, _PATTERN_WORK = 20_000, 500


def with_telling_blanks(column: Column, classes: np.ndarray, weights: np.ndarray) -> Column:
    """Give a state to blanks whose rows have class shares of their own.

    A column that is mostly blank gets one too: there a blank is the usual answer, and the values
    that are shown are too few to stand for the others.
    """
    blank = column[1] < 0
    if not blank.any():
        return column
    counts = np.array([np.bincount(classes, weights * own) for own in (blank, ~blank)])
    tells = counts[0].sum() > counts[1].sum() or _log_bayes_factor(counts) > _STRONG_EVIDENCE
    return with_blank_state(*column) if tells else column


def with_few_blanks(columns: list[Column]) -> list[Column]:
    """Give a state to the commonest blanks, until EM can afford to sum out the others.

    This suits independent parents of one node. There, a state that is learned from many rows has
    about the column's mean effect, as summing out would.
    """
    columns, gappy = list(columns), [i for i, (_, codes) in enumerate(columns) if (codes < 0).any()]
    gappy.sort(key=lambda i: (np.count_nonzero(columns[i][1] < 0), columns[i][0].name))
    summed: list[Column] = []
    for i in gappy:
        if _work([*summed, columns[i]]) <= _MOST_WORK:
            summed.append(columns[i])
        else:
            columns[i] = with_blank_state(*columns[i])
    return columns


def _work(columns: list[Column]) -> float:
    """EM fills in each row with every setting of its blanks."""
    blank = np.array([codes < 0 for _, codes in columns])
    blank = blank[:, blank.any(axis=0)]
    settings = np.exp(np.log([variable.size for variable, _ in columns]) @ blank)
    return round(settings.sum()) + _PATTERN_WORK * len(group_rows(blank, [2] * len(blank))[1])


def _log_bayes_factor(counts: np.ndarray) -> float:
    """For each row of class counts having its own shares, against their having the same."""
    counts = counts[:, counts.any(axis=0)]
    pooled = counts.sum(axis=0)
    prior = len(pooled) * pooled / pooled.sum()  # a row for each class, shared as the classes are
    return sum(_log_evidence(own, prior) for own in counts) - _log_evidence(pooled, prior)


def _log_evidence(counts: np.ndarray, prior: np.ndarray) -> float:
    """log B(prior + counts) - log B(prior), the Dirichlet-multinomial's marginal likelihood."""
    cells = (gammaln(prior + counts) - gammaln(prior)).sum()
    return float(cells - gammaln((prior + counts).sum()) + gammaln(prior.sum()))
