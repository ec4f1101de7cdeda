"""The default prior of a logistic node. `docs/choosing-a-model.md` explains each part."""

from dataclasses import dataclass

import numpy as np

from bnlearn_clr._cpd.design import Design

RIDGE = 1e-8
"""The only penalty under `prior=None`. It keeps separable fits finite."""

PSEUDO_ROWS = 2.0
EFFECT = 3.5
COMMON_SD = 0.3
PARENT_SD = 1.2
STEP_SD = 0.8
FREE_SD = 1.0
CURVE_SD = 0.3
CURVE_EFFECT_SD = 0.3
GAP = 0.1
STEP = 0.0
PRODUCT_SD = 0.5
KPOW = 0.0
NPOW = 0.5
SDPOW = 0.0
FREE_POW = 0.0


@dataclass(frozen=True)
class Gaussian:
    """A prior on the coefficients after the intercept.

    The curves share a draw with covariance `common`, and each adds its own with covariance `own`.
    """

    mean: np.ndarray
    common: np.ndarray
    own: np.ndarray

    def precision(self, n_curves: int) -> np.ndarray:
        """The precision of all the curves' coefficients, curve after curve."""
        share = np.full((n_curves, n_curves), 1 / n_curves)
        together = np.linalg.inv(n_curves * self.common + self.own)
        apart = np.linalg.inv(self.own) if n_curves > 1 else 0 * together
        size = n_curves * len(self.mean)
        blocks = np.multiply.outer(share, together - apart)
        blocks[np.arange(n_curves), np.arange(n_curves)] += apart
        return blocks.transpose(0, 2, 1, 3).reshape(size, size)


def expected_effect(n_signed: int, n_levels: int) -> float:
    """The logits that one signed parent is expected to add, from its lowest to its highest level."""
    return EFFECT * (n_levels - 1) ** KPOW / max(n_signed, 1) ** NPOW


def coefficient_prior(design: Design) -> Gaussian:
    family = design.family
    n_signed = sum(
        bool(s) and p.n_levels > 1 for s, p in zip(family.signs, family.parents, strict=True)
    )
    effect = expected_effect(n_signed, family.child.n_levels)
    size = design.n_columns - 1
    mean, common, own = np.zeros(size), np.zeros((size, size)), np.zeros((size, size))
    scale = (effect / 1.5) ** SDPOW
    for block in design.blocks:
        group, first = block.group, block.columns.start - 1
        for axis, position in enumerate(block.positions):
            span = np.flatnonzero(group.axes == axis)
            if not span.size:
                continue
            at = slice(first + span[0], first + span[-1] + 1)
            ranks = group.lattice.ranks[axis]
            if ranks.max() > 0:
                blank = ranks[group.codes[span]] < 0
                height = np.where(blank, 0.5, ranks[group.codes[span]] / ranks.max())
                line = np.outer(height, height)
                wander = np.where(
                    blank[:, None] | blank, 0, np.minimum.outer(height, height) - line
                )
                wander += np.diag(blank * 1.0)
                mean[at] = effect * height
                common[at, at] = scale**2 * (PARENT_SD**2 * line + STEP_SD**2 * wander)
                own[at, at] = CURVE_EFFECT_SD**2 * line + CURVE_SD**2 * wander
            else:
                spread = _free_covariance(len(span), family.parents[position].edges is not None)
                common[at, at] = (FREE_SD / len(family.parents) ** FREE_POW) ** 2 * spread
                own[at, at] = CURVE_SD**2 * spread / 2
        products = first + len(group.axes) + np.arange(len(group.product_signs))
        common[products, products] = PRODUCT_SD**2
        own[products, products] = CURVE_SD**2
    return Gaussian(mean, common + COMMON_SD**2 * np.outer(mean, mean), own)


def _free_covariance(n_columns: int, smooth: bool) -> np.ndarray:
    """The covariance of states' differences from the first, which favours no state."""
    independent = np.eye(n_columns) + 1
    if not smooth:
        return independent
    height = np.arange(1, n_columns + 1) / n_columns
    return independent / 8 + 2 * np.minimum.outer(height, height)
