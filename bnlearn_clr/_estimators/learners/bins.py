"""The classifiers' rules for cutting a number into bins.

A rule sees the distinct `values` (rising), `counts`, the weight of each in each class, and whether
the column is signed. It returns the edges between bins.
"""

from functools import partial
from itertools import chain

import numpy as np
from scipy.special import entr

from bnlearn_clr._core.running import current_runner
from bnlearn_clr._core.shards import Shards, n_workers
from bnlearn_clr._data import cells, special, times
from bnlearn_clr._data.binning import Edges, counts_by_value, edges_at, quantile_cuts
from bnlearn_clr._data.columns import Declarations
from bnlearn_clr._data.mdl_cuts import mdl_cuts
from bnlearn_clr._data.rows import Rows
from bnlearn_clr._data.table import Part

_TAIL_CUTS, _TAIL_RATIO = 6, 1.7
_SLACK = 0.012  # of the rows, which is under half a bin
_MOST_LOSS = 4.0  # nats; chance alone makes the best cut about that much better than its neighbours

_Numbers = tuple[np.ndarray, np.ndarray, np.ndarray]


def mdl_bins(values: np.ndarray, counts: np.ndarray, signed: bool) -> Edges:
    """Fayyad and Irani's rule. A signed number that it would not cut gets its quartiles."""
    cuts = mdl_cuts(counts)
    return edges_at(values, quantile_cuts(counts.sum(axis=1), 4) if signed and not cuts else cuts)


def exact_mdl_edges(rows: Rows, declared: Declarations) -> dict[str, Edges]:
    """`mdl_bins` for the columns whose summaries are not exact. Each goes whole to one worker."""

    def started(name: str) -> Shards[Edges]:
        cut = partial(_mdl_edges, name in declared.signed)
        aside = declared.set_aside(name)
        aside += special.codes_among(cells.as_numbers(rows.summaries[name].column, name, aside))
        return rows.table.column(name).regroup(1, cut, _numbers, name, aside)

    rough = [name for name, summary in rows.summaries.items() if summary.highs is not None]
    names, runner = [name for name in rough if name not in declared.bins], current_runner()
    if rows.table.in_memory:
        jobs = list((runner.map if runner else map)(started, names))
        return {name: job.gather(tuple)[0] for name, job in zip(names, jobs, strict=True)}
    # Were all begun at once, the pieces of every column would pile up while the first is sorted.
    edges, step = dict[str, Edges](), n_workers()
    for wave in (names[start : start + step] for start in range(0, len(names), step)):
        begun = {name: started(name) for name in wave}
        edges |= {name: job.gather(tuple)[0] for name, job in begun.items()}
    return edges


def _numbers(part: Part, name: str, set_aside: tuple) -> list[_Numbers]:
    numbers = cells.as_numbers(times.parsed(part.frame[name]), name, set_aside)
    numbers = numbers.copy()  # a view would keep the whole partition in memory
    small = np.minimum(part.weights, 255).astype(np.uint8)  # an eighth of the bytes
    return [(numbers, small if (small == part.weights).all() else part.weights, part.classes)]


def _mdl_edges(signed: bool, *pieces: _Numbers) -> Edges:
    values, counts = counts_by_value(*map(np.concatenate, zip(*pieces, strict=True)))
    return mdl_bins(values, counts, signed)


def fine_bins(values: np.ndarray, counts: np.ndarray, signed: bool) -> Edges:
    """Many bins, for a model in which neighbours share strength."""
    n_bins = int(np.clip(2.5 * np.sqrt(counts.sum()), 4, 32))
    if len(counts) <= n_bins:
        return edges_at(values, range(len(counts) - 1))
    # A value that many rows share, such as zero, fills one bin and leaves the rest to the others.
    weights = counts.sum(axis=1)
    for _ in range(5):
        weights = np.minimum(weights, weights.sum() / n_bins)
    even = edges_at(values, quantile_cuts(weights, n_bins))
    return tuple(sorted({*even, *_tail_edges(values, even), *edges_at(values, mdl_cuts(counts))}))


def round_bins(values: np.ndarray, counts: np.ndarray, signed: bool) -> Edges:
    """`fine_bins` with edges of few digits, for a table that people read.

    An edge may pass a few rows on its way to a round number, unless the risk jumps there.
    """
    below, jumps = np.cumsum(counts.sum(axis=1)) / counts.sum(), mdl_cuts(counts)
    edges = set[float]()
    for edge in fine_bins(values, counts, signed):
        if values[0] <= edge < values[-1]:
            cut = int(values.searchsorted(edge, "right")) - 1
            slack = min(_SLACK, min(below[cut], 1 - below[cut]) / 8)
            near = np.flatnonzero(np.abs(below[:-1] - below[cut]) <= slack)
            if cut in jumps:
                near = near[_losses(counts, jumps, cut, near) <= _MOST_LOSS]
            edges.add(_roundest(edge, values[near[0]], values[near[-1] + 1]))
    return tuple(sorted(edges))


def _losses(counts: np.ndarray, cuts: list[int], cut: int, places: np.ndarray) -> np.ndarray:
    """The log-likelihood that is lost if one of the `cuts` moves to each of these places."""
    ends, k = [-1, *sorted(cuts), len(counts) - 1], sorted(cuts).index(cut)
    sums = np.cumsum(counts[ends[k] + 1 : ends[k + 2] + 1], axis=0)
    left = sums[np.clip(np.append(cut, places) - ends[k] - 1, 0, len(sums) - 1)]
    sides = np.array([left, np.maximum(sums[-1] - left, 0)])
    entropies = entr(sides).sum(axis=(0, 2)) - entr(sides.sum(axis=2)).sum(axis=0)
    return entropies[1:] - entropies[0]


def _roundest(near: float, low: float, high: float) -> float:
    """The number of fewest digits from `low` up to but not including `high`."""
    shortened = (float(f"{near:.{digits}e}") for digits in range(16))
    lowest = (float(f"{low:.{digits}e}") for digits in range(16))
    options = chain([0.0], *zip(shortened, lowest, strict=True))
    return next((option for option in options if low <= option < high), near)


def _tail_edges(values: np.ndarray, edges: Edges) -> list[float]:
    """Cut each outer bin again wherever the distance from the middle edge has grown by a ratio.

    A normal column gets hardly any such cuts. A tail that is heavy enough for three also gets one
    beyond its last row, since new rows will lie there.
    """
    middle, powers = edges[len(edges) // 2], np.arange(1, _TAIL_CUTS + 1)
    with np.errstate(over="ignore"):
        spots = middle + np.outer([edges[0] - middle, edges[-1] - middle], _TAIL_RATIO**powers)
    kept = (values[0] < spots) & (spots < values[-1])
    kept[:, 3:] = kept[:, 2:-1] & np.isfinite(spots[:, 3:])
    return spots[kept].tolist()
