"""Loops over long columns. They are handed their arrays, as making one is slow to compile."""

import numpy as np

from bnlearn_clr._core.kernels.compile import kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, for Fibonacci hashing


def read_only(array: np.ndarray) -> np.ndarray:
    """pandas lends some arrays read-only. Were not all so, each kernel would be compiled twice."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def grouped(
    keys: np.ndarray,
    classes: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    n_bits: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Group the entries by class and key, in a hash table of 2^n_bits slots.

    Return each group's first entry, and its (weight, rows, lowest low, highest high). Return no
    groups if they would fill more than half of the table.
    """
    room = 1 << (n_bits - 1)
    names, sums = np.empty((room + 1, 2), np.int64), np.empty((room + 1, 4))
    slots, firsts = np.zeros(2 * room, np.uint32), np.empty(room + 1, np.int64)
    names[0] = -1  # an empty slot points at this group, which no entry matches
    keys, *entries = map(read_only, (keys, classes, weights, rows, lows, highs))
    found = slice(1, 1 + _group(keys, *entries, n_bits, slots, names, firsts, sums))
    return firsts[found], sums[found]


@kernel
def _group(
    keys: np.ndarray,
    classes: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    n_bits: int,
    slots: np.ndarray,
    names: np.ndarray,
    firsts: np.ndarray,
    sums: np.ndarray,
) -> int:
    n_groups = 0
    for i in range(len(keys)):
        key, label = keys[i], np.int64(classes[i])
        weight, n_rows, low, high = weights[i], rows[i], lows[i], highs[i]
        mixed = (np.uint64(key) ^ (np.uint64(key) >> np.uint64(32))) + np.uint64(label << 20)
        slot = (mixed * _GOLDEN) >> np.uint64(64 - n_bits)
        group = slots[slot]
        while (names[group, 0] != key) | (names[group, 1] != label):
            if group:
                slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
            elif n_groups == len(firsts) - 1:
                return 0
            else:
                n_groups += 1
                slots[slot], firsts[n_groups] = n_groups, i
                names[n_groups, 0], names[n_groups, 1] = key, label
                sums[n_groups, 0], sums[n_groups, 1] = 0.0, 0.0
                sums[n_groups, 2], sums[n_groups, 3] = low, high
            group = slots[slot]
        weight, n_rows = sums[group, 0] + weight, sums[group, 1] + n_rows
        low = low if low < sums[group, 2] else sums[group, 2]
        high = high if high > sums[group, 3] else sums[group, 3]
        sums[group, 0], sums[group, 1], sums[group, 2], sums[group, 3] = weight, n_rows, low, high
    return n_groups


def bins_of(numbers: np.ndarray, cuts: np.ndarray, blank: int) -> np.ndarray:
    """How many of the cuts each number exceeds, or `blank` for NaN."""
    codes = np.empty(len(numbers), np.int16)
    _count_below(read_only(numbers), read_only(cuts), blank, codes)
    return codes


@kernel
def _count_below(numbers: np.ndarray, cuts: np.ndarray, blank: int, codes: np.ndarray) -> None:
    """Trying every cut uses the vector units, where a binary search would guess its branches."""
    for i in range(len(numbers)):
        number, code = numbers[i], 0
        for k in range(len(cuts)):
            code += number > cuts[k]
        codes[i] = code if number == number else blank
