"""The default prior of a logistic node."""

from dataclasses import dataclass

import numpy as np

from bnlearn_clr._cpd_factory.family import NumberPrior
from bnlearn_clr._cpd_factory.models.design import Design
from bnlearn_clr._data.variable import Variable

RIDGE = 1e-8
"""The only penalty under `prior=None`. It keeps separable fits finite."""
PSEUDO_ROWS = 2.0
"""Rows at the average parent configuration, spread evenly over the child's states."""
GAP_BARRIER = 0.7
"""The weight of the barrier on the narrowest gap between two curves."""
EVEN_GAPS = 1.7
"""The precision with which neighbouring gaps are equal, at the average parent configuration."""

# In logits. A parent's effect is the rise from its lowest level to its highest.
_JOINT_EFFECT = 3.5
_EFFECT_SD, _CURVE_EFFECT_SD = 1.5, 0.8
_SHAPE_SD, _CURVE_SHAPE_SD = 1.5, 0.25
_FREE_SD, _INTERACTION_SD = 0.6, 0.5
_RELATIVE_SD = 1.0  # of a factor that scales all the signed effects together
_BLANK_FREEDOM = 0.05  # of its prior departure from the mean is left to a blank that tells nothing
_MANY_PARENTS = 10  # beyond this, the parents share a fixed total variance


@dataclass(frozen=True)
class Gaussian:
    """A prior on the coefficients after the intercept.

    The curves share a draw with covariance `common`, and each adds one with `separate`.
    """

    mean: np.ndarray
    common: np.ndarray
    separate: np.ndarray

    def precision(self, n_curves: int) -> np.ndarray:
        """The precision of all the curves' coefficients, curve after curve."""
        averaging = np.full((n_curves, n_curves), 1 / n_curves)
        together = np.linalg.inv(n_curves * self.common + self.separate)
        apart = np.linalg.inv(self.separate) if n_curves > 1 else 0 * together
        size = n_curves * len(self.mean)
        blocks = np.multiply.outer(averaging, together - apart)
        blocks[np.arange(n_curves), np.arange(n_curves)] += apart
        return blocks.transpose(0, 2, 1, 3).reshape(size, size)


def expected_effect(n_signed: int) -> float:
    """The effect of one among so many signed parents, before any row is seen."""
    return _JOINT_EFFECT / max(n_signed, 1) ** 0.5


def coefficient_prior(design: Design) -> Gaussian:
    family, size = design.family, design.n_columns - 1
    whole = family.whole or family
    parents = zip(whole.signs, whole.parents, strict=True)
    effect = expected_effect(sum(bool(sign) and parent.n_levels > 1 for sign, parent in parents))
    mean, common, separate = np.zeros(size), np.zeros((size, size)), np.zeros((size, size))
    n_parents = sum(parent.size > 1 for parent in whole.parents)
    shrinkage = _MANY_PARENTS / max(_MANY_PARENTS, n_parents)
    for block in design.blocks:
        group, first = block.group, block.columns.start - 1
        for axis, position in enumerate(block.positions):
            span, ranks = np.flatnonzero(group.axes == axis), group.lattice.ranks[axis]
            if not span.size:
                continue
            at = slice(first + span[0], first + span[-1] + 1)
            if number := family.spec.numbers.get(family.parents[position].name):
                height, spread = _number_parts(number, ranks, group.codes[span])
                # These scales were measured with all the other parents present.
                line, spread = np.outer(height, height), spread / shrinkage
                mean[at] = effect * height
                common[at, at] = _EFFECT_SD**2 * line + spread
                separate[at, at] = (
                    _CURVE_EFFECT_SD**2 * line + (_CURVE_SHAPE_SD / _FREE_SD) ** 2 * spread
                )
            elif ranks.max() > 0:
                height, line, shape = _signed_parts(ranks[group.codes[span]])
                mean[at] = effect * height
                common[at, at] = _EFFECT_SD**2 * line + _SHAPE_SD**2 * shape
                separate[at, at] = _CURVE_EFFECT_SD**2 * line + _CURVE_SHAPE_SD**2 * shape
            else:
                spread = _free_covariance(family.parents[position])
                common[at, at], separate[at, at] = _FREE_SD**2 * spread, _CURVE_SHAPE_SD**2 * spread
            if (shares := family.spec.mean_blanks.get(family.parents[position].name)) is not None:
                mix, others = np.eye(len(span)), shares[group.codes[span[:-1]]]
                mix[-1] = [*(1 - _BLANK_FREEDOM) * others, _BLANK_FREEDOM]
                mean[at] = mix @ mean[at]
                for covariance in (common, separate):
                    covariance[at, at] = mix @ covariance[at, at] @ mix.T
        products = first + len(group.axes) + np.arange(len(group.product_signs))
        common[products, products] = _INTERACTION_SD**2
        separate[products, products] = _CURVE_SHAPE_SD**2
    common = shrinkage * common + _RELATIVE_SD**2 * np.outer(mean, mean)
    return Gaussian(mean, common, shrinkage * separate)


def _signed_parts(ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each level's height from 0 to 1, and the covariances of a line and of a walk about it.

    A blank is expected halfway up, and departs from there on its own.
    """
    blank = ranks < 0
    height = np.where(blank, 0.5, ranks / ranks.max())
    line = np.outer(height, height)
    walk = np.where(blank[:, None] | blank, 0, np.minimum.outer(height, height) - line)
    return height, line, walk + np.diag(blank * 1.0)


def _number_parts(
    number: NumberPrior, ranks: np.ndarray, codes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The heights of these codes along the sign, if any, and the covariance of their effects.

    Both are measured from the one state that is left out. A blank departs from the middle.
    """
    n_bins, heights = len(number.heights), number.heights
    centred = (
        np.eye(len(ranks), n_bins)
        - np.where(np.arange(len(ranks)) < n_bins, 1, 0)[:, None] / n_bins
    )
    walk = -centred @ np.abs(heights[:, None] - heights) @ centred.T / 2
    line = np.eye(len(ranks), n_bins) @ number.line
    states = np.outer(line, line) + number.walk**2 * walk + np.diag(np.arange(len(ranks)) >= n_bins)
    contrasts = np.eye(len(ranks))[codes]
    contrasts[:, np.argmax(ranks == 0)] = -1
    direction = np.sign(ranks[n_bins - 1] - ranks[0])
    return direction * contrasts @ centred @ heights, contrasts @ states @ contrasts.T


def _free_covariance(parent: Variable) -> np.ndarray:
    """The covariance of the states' differences from the first. It favours no state."""
    states = np.eye(parent.size)
    if parent.ordered and parent.n_levels > 2:
        height, levels = np.linspace(-0.5, 0.5, parent.n_levels), slice(parent.n_levels)
        walk = 0.5 - np.abs(height[:, None] - height) / 2
        states[levels, levels] = (
            np.outer(height, height) / 2 + 1.5 * walk + states[levels, levels] / 8
        )
    return states[1:, 1:] - states[:1, 1:] - states[1:, :1] + states[0, 0]
