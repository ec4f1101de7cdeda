"""How many rows a large table's weights are worth, judged on a sample of its distinct rows.

The sample is the rows with the lowest hashes, so it holds every copy of each, wherever they lie.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bnlearn_clr._data import cells
from bnlearn_clr._data.hashing import row_hashes
from bnlearn_clr._data.identifiers import is_id
from bnlearn_clr._data.summary import ColumnSummary
from bnlearn_clr._data.table import Part, Table
from bnlearn_clr._data.weighting import Totals, find_copies, warn_of_rescaling

SAMPLE_ROWS = 2**15

_HIGHEST = 2**64 - 1


@dataclass(frozen=True)
class RowSample:
    """An entry for each class of each distinct row whose hash is at most `ceiling`.

    Only the columns in `names` tell rows apart.
    """

    part: Part
    names: Sequence[str]
    hashes: np.ndarray
    rows: np.ndarray
    ceiling: int
    totals: Totals

    @staticmethod
    def of(table: Table, summaries: Mapping[str, ColumnSummary]) -> "RowSample":
        names = sorted(
            name
            for name, summary in summaries.items()
            if not is_id(summary) and summary.column.dtype.kind != "M"
        )
        return table.parts.reduce(_both, _sample, names)

    def weight_factor(self, weighting: str) -> float:
        """What turns the table's weights into counts. `weighting` is as in `weigh`."""
        part, totals = self.part, self.totals
        if weighting == "counts" or not totals.n_rows:
            return 1.0
        ratios = weighting == "relative" or totals.are_fractions(lambda: self.rows.max() > 1)
        weights, fraction = self.rows if ratios else part.weights, self.ceiling / _HIGHEST
        copies = find_copies(part.frame[self.names], part.classes, weights, fraction)
        if copies is not None:
            merged = np.bincount(copies[0], part.weights, len(part))
            factor = merged.sum() / (merged @ (merged / copies[1]))
        elif ratios:
            factor = totals.weight / totals.squares
        else:
            return 1.0
        if weighting == "auto":
            warn_of_rescaling(totals, factor * totals.weight)
        return factor


def _sample(part: Part, names: Sequence[str]) -> RowSample:
    hashes = row_hashes((cells.fingerprints(part.frame[name]) for name in names), len(part))
    part, totals = replace(part, labels=None), Totals.of(part.weights)
    return _lowest(RowSample(part, names, hashes, np.ones(len(part)), _HIGHEST, totals))


def _both(*samples: RowSample) -> RowSample:
    return _lowest(
        RowSample(
            Part.joined(*(sample.part for sample in samples)),
            samples[0].names,
            np.concatenate([sample.hashes for sample in samples]),
            np.concatenate([sample.rows for sample in samples]),
            min(sample.ceiling for sample in samples),
            samples[0].totals + samples[1].totals,
        )
    )


def _lowest(sample: RowSample) -> RowSample:
    rising, ceiling = np.sort(sample.hashes), sample.ceiling
    if len(steps := np.flatnonzero(rising[1:] != rising[:-1])) >= SAMPLE_ROWS:
        ceiling = min(ceiling, int(rising[steps[SAMPLE_ROWS - 1]]))
    kept = np.flatnonzero(sample.hashes <= np.uint64(ceiling))
    configurations = np.unique(sample.hashes[kept], return_inverse=True)[1]
    keys = configurations << 16 | sample.part.classes[kept]
    _, firsts, group = np.unique(keys, return_index=True, return_inverse=True)
    weights, rows = (
        np.bincount(group, amounts[kept]) for amounts in (sample.part.weights, sample.rows)
    )
    part = replace(sample.part.take(kept[firsts]), weights=weights)
    return RowSample(part, sample.names, sample.hashes[kept[firsts]], rows, ceiling, sample.totals)
