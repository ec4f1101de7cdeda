"""Wilson's score interval for a proportion."""

from typing import Any

import numpy as np

Z = 1.959963984540054
"""The normal quantile of a two-sided 95% interval."""


def wilson_interval(proportion: Any, n_trials: Any) -> tuple[Any, Any]:
    """The ends of the 95% interval, elementwise. Weighted trials need not be a whole number."""
    middle = proportion + Z**2 / (2 * n_trials)
    variance = np.maximum(proportion * (1 - proportion), 0) / n_trials
    half_width, scale = Z * np.sqrt(variance + (Z / (2 * n_trials)) ** 2), 1 + Z**2 / n_trials
    return (middle - half_width) / scale, (middle + half_width) / scale
