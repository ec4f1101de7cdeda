"""Bringing the class's marginal to its frequencies, by factors that leave the posterior alone."""

from collections.abc import Sequence

import numpy as np

MOST_STEPS = 12
_GAP, _RELATIVE_GAP = 0.015, 0.1
_INSIDE = 0.8  # of the gap that is allowed, a step aims to leave
_RIDGE = 0.01
_LARGEST_STEP = 1.5


def class_steps(
    joints: Sequence[np.ndarray], counts: np.ndarray, leeway: float = 1.0
) -> list[np.ndarray]:
    """For each factor's P(cell, class), a Newton step in its logarithms; none if there is no need.

    The step is P(class | cell) · λ, which moves the marginal by the covariance of that, times λ.
    It moves the columns' marginals too, so a gap that is small, or within chance, is left.
    """
    if not joints:
        return []
    flat = [joint.reshape(-1, len(counts)) / joint.sum() for joint in joints]
    found, wanted = flat[-1].sum(axis=0), (counts + 0.5 / len(counts)) / (counts.sum() + 0.5)
    n_rows = counts.sum()
    chance = np.sqrt(wanted * (1 - wanted) / (n_rows + 1)) + 1 / (n_rows + 1)
    allowed = leeway * np.maximum(np.minimum(_GAP, _RELATIVE_GAP * wanted), chance)
    if (worst := np.max(np.abs(wanted - found) / allowed)) < 1:
        return []
    excesses = [joint / joint.sum(axis=1, keepdims=True) - found for joint in flat]
    covariance = sum(joint.T @ excess for joint, excess in zip(flat, excesses, strict=True))
    short = (wanted - found) * (1 - _INSIDE / worst)
    pull = np.linalg.solve(covariance + _RIDGE * np.diag(wanted**2), short)
    steps = [excess @ pull for excess in excesses]
    # A row gets the steps of all the factors at once.
    length = min(1.0, _LARGEST_STEP / max(np.sqrt(sum(np.abs(s).max() ** 2 for s in steps)), 1e-9))
    return [length * s.reshape(joint.shape[:-1]) for s, joint in zip(steps, joints, strict=True)]
