"""Special values that nobody declared: codes of nines, and stray text among numbers."""

import re
from collections.abc import Sequence

import numpy as np

from bnlearn_clr._data import cells

FLAGS = ((0, 1), (1, 2))
"""The usual ways to write no and yes as numbers."""

_WHOLE = [10**digits - 1 for digits in range(2, 10)]
_POSITIVE = [*_WHOLE, 99.9, 999.9, 9999.9, 99.99, 999.99, 9999.99]
_NINES = sorted([-9, *_POSITIVE, *(-code for code in _POSITIVE)])
# Surveys number their other reasons for a blank downwards, as in 99, 98 and 97, or 888 and 777.
_OTHERS = [c for n in _WHOLE for c in (n - 1, n - 2, n - 3, n // 9 * 8, n // 9 * 7)]
_NEAR_NINES = [*_NINES, 9, -8, -7, -1, *_OTHERS, *(-code for code in _OTHERS)]
_FEWEST_BESIDE_MINUS_ONE = 20  # and all above zero, or else -1 is the end of a scale
_GAP = 20  # times the mean gap between the other values; prices of 19, 49 and 99 have no code
_BOUND = re.compile(r"[<>≤≥]=? ?-?[\d.,]+|[\d.,]+ ?\+")


def nines_beyond(low: float, high: float) -> tuple[float, ...]:
    """The codes of nines that lie far outside this range. A single 9 does only beside a flag."""
    return *(code for code in _NINES if _is_far(code, low, high)), *[9] * ((low, high) in FLAGS)


def _is_far(code: float, low: float, high: float) -> bool:
    """Across zero, or twice as far from it as any value and a whole range beyond them."""
    if code < 0 <= low or high <= 0 < code:
        return True
    return not min(2 * low, low - (high - low)) <= code <= max(2 * high, high + (high - low))


def codes_among(numbers: np.ndarray, cuts: Sequence[float] = ()) -> tuple[float, ...]:
    """The codes in a training column. Whoever declares `cuts` expects true values to reach them."""
    finite = numbers[np.isfinite(numbers)]
    if not finite.size or {finite.min(), finite.max()}.isdisjoint(_NEAR_NINES):
        return ()
    is_suspect = np.isin(finite, _NEAR_NINES)
    if len(others := np.unique(finite[~is_suspect])) < 2:
        return ()
    low, high = others[[0, -1]].tolist()
    gap = _GAP * (high - low) / (len(others) - 1)
    if low <= 0 or len(others) < _FEWEST_BESIDE_MINUS_ONE:
        is_suspect &= finite != -1
    is_flag = tuple(others.tolist()) in FLAGS
    return tuple(
        cells.plain(code, "")
        for code in np.unique(finite[is_suspect]).tolist()
        if _is_far(code, min([low, *cuts]), max([high, *cuts]))
        and (is_flag or code < 0 <= low or (code != 9 and not low - gap <= code <= high + gap))
    )


def is_bound(text: str) -> bool:
    """As a laboratory writes ">200"."""
    return bool(_BOUND.fullmatch(text.strip()))
