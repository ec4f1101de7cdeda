"""A logistic node of very many parents as several narrow ones, whose posteriors cost far less.

Each has the curvature of its own parents, with the others held at the fit. That leaves out how
their errors depend on the others', which is little, as so many parents have a tight prior.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bnlearn_clr._cpd_factory.family import Family
from bnlearn_clr._cpd_factory.models.curvature import first_pairs
from bnlearn_clr._cpd_factory.models.design import Design
from bnlearn_clr._cpd_factory.withheld import Curvature, WithheldCounts
from bnlearn_clr._data.data import Counts

_MOST_PARENTS, _PART_PARENTS = 500, 200


def splittable(family: Family, counts: Counts) -> Curvature | None:
    """The curvature of a node that is to be split."""
    if len(family.parents) <= _MOST_PARENTS or family.spec.prior is None or len(counts.weights):
        return None
    return counts.curvature if isinstance(counts, WithheldCounts) else None


def parts(design: Design, whole: Curvature) -> Iterator[tuple[Family, Callable[[Counts], Counts]]]:
    """Each part, and what turns the whole's counts into its own.

    Its columns are the intercept, and then the next run of the design's.
    """
    family, firsts = design.family, first_pairs(design)
    offsets = (design.n_columns - firsts).cumsum() - design.n_columns
    for first in range(0, len(design.blocks), _PART_PARENTS):
        blocks = design.blocks[first : first + _PART_PARENTS]
        run = slice(blocks[0].columns.start, blocks[-1].columns.stop)
        columns, inner = np.r_[0, run], np.r_[run]
        mode, gradient, margins = (
            x[:, columns] for x in (whole.mode, whole.gradient, whole.margins)
        )
        mode[:, 0] += whole.mode @ design.average - mode @ design.average[columns]
        departures = whole.departures[:, (offsets[run, None] + inner)[inner >= firsts[run, None]]]
        curvature = Curvature(mode, gradient, margins, departures, whole.units)
        positions = sorted(position for block in blocks for position in block.positions)
        part = replace(family, parents=tuple(family.parents[p] for p in positions), whole=family)
        no_rows = np.zeros((0, len(positions)), np.int16)
        yield part, partial(replace, configurations=no_rows, curvature=curvature)


def joined(steps: Sequence[np.ndarray], whole: Curvature) -> np.ndarray:
    """From each part's steps (draws, logits, columns) to the whole's.

    Every part has the error of the mean row's logits, which must count only once.
    """
    means = whole.margins.sum(axis=0) / (whole.margins[:, 0].sum() or 1.0)
    found = np.concatenate([steps[0], *(part[..., 1:] for part in steps[1:])], axis=-1)
    later = slice(steps[0].shape[-1], None)
    found[..., 0] -= found[..., later] @ means[later]
    return found
