"""Which columns' blanks become a state of their own, under `missing="auto"`."""

import numpy as np
from scipy.special import gammaln

from bnlearn_clr._core.limits import MAX_STATES
from bnlearn_clr._core.shards import Shards
from bnlearn_clr._data.columns import Column, with_blank_state
from bnlearn_clr._data.data import Data, Dataset, group_rows
from bnlearn_clr._data.pooling import FEWEST_ROWS
from bnlearn_clr._data.summary import ColumnSummary
from bnlearn_clr._data.variable import UNKNOWN

_COMMON_ROWS = 30  # the standard error of a probability is then under 0.1
_COMMON_IN_CLASS = 0.25
_STRONG_EVIDENCE = np.log(10)  # on Jeffreys's scale
# In filled-in rows: what a round of EM does in about 0.1 s, and its cost for a pattern of blanks.
_MOST_WORK, _PATTERN_WORK = 20_000, 500
_ALIKE = 0.5  # of another column's blanks


def with_telling_blanks(column: Column, summary: ColumnSummary) -> Column:
    """Give a state to blanks that are common enough to be learned, and tell the class."""
    blank = column[1] < 0
    if not blank.any():
        return column
    counts = np.array(
        [
            np.bincount(summary.classes, summary.weights * rows, MAX_STATES)
            for rows in (blank, ~blank)
        ]
    )
    counts[1] += summary.rest.weights if summary.rest else 0
    return with_blank_state(*column) if _is_common(*counts) and _tells(counts) else column


def with_few_blanks(parts: Shards[Data]) -> Shards[Data]:
    """Give a state to the commonest blanks, until EM can afford to sum out the others.

    This suits independent parents of one node. There, a state can have the column's mean effect,
    much as summing out would give: see `mean_blanks`. Rare blanks are summed out at any price.
    Columns with about as many blanks are treated alike: to sum out two of twenty would cost all of
    EM's time, and change next to nothing.
    """
    parts = parts.map(Data.gathered)  # kept, as they are read three times
    n_blanks = parts.sum(lambda part: part.n_blanks)
    gappy = sorted(np.flatnonzero(n_blanks).tolist(), key=lambda v: n_blanks[v])
    rare = [v for v in gappy if n_blanks[v] <= _MOST_WORK]
    patterns = parts.reduce(lambda *both: Data.joined(*both).merged(), _patterns, rare)
    variables, maps, most = list(patterns.variables), {}, np.inf
    for place, v in enumerate(gappy):
        if n_blanks[v] >= _COMMON_ROWS and (
            v not in rare or _work(patterns, gappy[: place + 1]) > _MOST_WORK
        ):
            most = max(_COMMON_ROWS, _ALIKE * n_blanks[v])
            break
    for v in gappy:
        if n_blanks[v] >= most:
            codes = np.append(np.arange(variables[v].size), UNKNOWN)
            variables[v], maps[v] = with_blank_state(variables[v], codes)
    return parts.lazily(Data.recoded, variables, maps) if maps else parts


def mean_blanks(data: Dataset, target: int) -> dict[str, np.ndarray]:
    """Where a blank has a state but does not tell the class, the shares of the other states.

    Free effects for such blanks would be noise, which adds up over a row that has many.
    """
    nodes = [v for v, variable in enumerate(data.variables) if variable.has_blank and v != target]
    if not nodes:  # counting nothing would still visit every block
        return {}
    shares = {}
    for v, table in zip(nodes, data.count_tables([(v, target) for v in nodes]), strict=True):
        counts = np.array([table[-1], table[:-1].sum(axis=0)])
        if counts[1].any() and not _tells(counts):
            shares[data.variables[v].name] = table[:-1].sum(axis=1) / counts[1].sum()
    return shares


def _patterns(part: Data, nodes: list[int]) -> Data:
    """How many rows show each pattern of these nodes' blanks. Every other code is 0."""
    blank = part.codes[nodes] < 0
    blank = blank[:, blank.any(axis=0)]
    codes = np.zeros((len(part.codes), blank.shape[1]), np.int16)
    codes[nodes] -= blank
    return Data(part.variables, codes, np.ones(blank.shape[1])).merged()


def _work(patterns: Data, nodes: list[int]) -> float:
    """EM fills in each row with every configuration of its blanks."""
    blank = patterns.codes[nodes] < 0
    gappy = blank.any(axis=0)
    configurations = np.exp(np.log(patterns.sizes[nodes]) @ blank[:, gappy])
    n_patterns = len(group_rows(blank[:, gappy], [2] * len(nodes))[1])
    return round(configurations @ patterns.weights[gappy]) + _PATTERN_WORK * n_patterns


def _is_common(blank: np.ndarray, shown: np.ndarray) -> bool:
    """From the rows in each class. A small class has few, so there a large part of them will do."""
    enough = np.maximum(_COMMON_IN_CLASS * (blank + shown), FEWEST_ROWS)
    return bool(blank.sum() >= _COMMON_ROWS or (blank >= enough).any())


def _tells(counts: np.ndarray) -> bool:
    """Whether the blank rows have class probabilities of their own.

    Where most rows are blank, the burden of proof turns round: summing out would lay the chance
    traits of the few rows that show a value on all the others.
    """
    n_blank, n_shown = counts.sum(axis=1)
    return _log_bayes_factor(counts) > (-1 if n_blank > n_shown else 1) * _STRONG_EVIDENCE


def _log_bayes_factor(counts: np.ndarray) -> float:
    """For each row of class counts having its own probabilities, against their having the same."""
    counts = counts[:, counts.any(axis=0)]
    pooled = counts.sum(axis=0)
    prior = len(pooled) * pooled / pooled.sum()  # a row for each class, shared as the classes are
    return sum(_log_evidence(row, prior) for row in counts) - _log_evidence(pooled, prior)


def _log_evidence(counts: np.ndarray, prior: np.ndarray) -> float:
    """log B(prior + counts) - log B(prior), the Dirichlet-multinomial's marginal likelihood."""
    cells = (gammaln(prior + counts) - gammaln(prior)).sum()
    return float(cells - gammaln((prior + counts).sum()) + gammaln(prior.sum()))
