"""When two numbers differ only by rounding.

People write short decimals. Arithmetic turns 0.3 into 0.30000000000000004, and single precision
turns 6.4 into 6.400000095367432. Both are read as the decimal. A number that is near no short
decimal has no tolerance at all, so fine measurements and large integers stay apart.
"""

from collections.abc import Sequence

import numpy as np

_DIGITS = 6  # every decimal of this many survives single precision
_SLACK = 1e-12  # relative; what thousands of operations in double precision may lose
_WIDEST = 0.004  # under half a cent, and all that single precision loses below 100,000
_POWERS = np.array([float(10**power) for power in range(23)])  # the exact ones


def canonical(numbers: np.ndarray) -> np.ndarray:
    """Replace each number that is a short decimal, but for rounding, by that decimal."""
    return _short_decimals(numbers)[0]


def spans(numbers: Sequence[float] | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and the highest double that count as each of these numbers."""
    short, is_short = _short_decimals(np.asarray(numbers, float))
    single, slack = _single(short), _SLACK * np.abs(np.where(is_short, short, 0))
    low = np.maximum(np.minimum(short - slack, single), short - _WIDEST)
    high = np.minimum(np.maximum(short + slack, single), short + _WIDEST)
    return np.where(is_short, low, short), np.where(is_short, high, short)


def state_spans(numbers: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """`spans`, where a long fraction such as 2/3 also takes in its twins in single precision.

    A column's few states lie far apart, so they can afford what a cut between measurements cannot.
    """
    doubles = np.asarray(numbers, float)
    low, high = spans(doubles)
    is_long = (low == high) & (doubles != np.rint(doubles))
    slack = np.where(is_long, np.minimum(2.0**-23 * np.abs(doubles), _WIDEST), 0)
    return low - slack, high + slack


def thresholds(cuts: Sequence[float] | np.ndarray) -> np.ndarray:
    """The highest double that lies on each cut. Cuts that are closer than that stay as they are."""
    cuts, highest = np.asarray(cuts, float), spans(cuts)[1]
    return np.where(highest < np.append(cuts[1:], np.inf), np.maximum(highest, cuts), cuts)


def widened(narrow: np.ndarray, marks: np.ndarray | None = None) -> np.ndarray:
    """Turn half or single precision into the doubles that were written down.

    That is slow. If the result will only be compared with some `marks`, it is done just for the
    cells that round to one of them.
    """
    exact = numbers = narrow.astype(float)
    if marks is not None:
        with np.errstate(over="ignore"):
            near = np.isin(narrow, marks.astype(narrow.dtype))
        numbers[near] = widened(narrow[near])
        return numbers
    safe = np.finfo(narrow.dtype).precision
    for digits in (safe + 1, safe):  # the shorter decimal wins
        short = _rounded(exact, digits)
        with np.errstate(over="ignore"):
            numbers = np.where(short.astype(narrow.dtype) == narrow, short, numbers)
    return numbers


def _short_decimals(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    short = _rounded(numbers, _DIGITS)
    with np.errstate(invalid="ignore"):
        gap = np.abs(numbers - short)
    is_short = (gap <= _WIDEST) & ((gap <= _SLACK * np.abs(short)) | (numbers == _single(short)))
    is_short &= np.abs(numbers) >= 1e-17  # smaller ones cannot be rounded exactly
    return np.where(is_short, short, numbers), is_short


def _rounded(numbers: np.ndarray, digits: int) -> np.ndarray:
    """Round to significant digits. An exact power of ten gives the double nearest the decimal."""
    with np.errstate(all="ignore"):
        places = digits - 1 - np.floor(np.log10(np.abs(numbers)))
        usable = np.abs(places) < len(_POWERS)
        scale = _POWERS[np.where(usable, np.abs(places), 0).astype(np.intp)]
        up, down = np.rint(numbers * scale) / scale, np.rint(numbers / scale) * scale
    return np.where(usable, np.where(places > 0, up, down), numbers)


def _single(numbers: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return numbers.astype(np.float32).astype(float)
