"""Loops over one long column of numbers."""

import numpy as np

from bnlearn_clr._kernels.compile import kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, for Fibonacci hashing


def read_only(array: np.ndarray) -> np.ndarray:
    """pandas lends some arrays read-only. Were not all so, each kernel would be compiled twice."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


@kernel
def grouped(
    keys: np.ndarray,
    classes: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    n_bits: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Group the entries by key and class, in a hash table of 2^n_bits slots.

    Return each group's first entry, and its (weight, rows, lowest low, highest high). Return no
    groups if they would fill more than half of the table.
    """
    room, n_groups = 1 << (n_bits - 1), 0
    slots = np.full(2 * room, -1, np.int32)
    names, sums = np.empty((room, 2), np.int64), np.empty((room, 4))
    firsts = np.empty(room, np.int64)
    for i in range(len(keys)):
        key, own = keys[i], np.int64(classes[i])
        mixed = (np.uint64(key) ^ (np.uint64(key) >> np.uint64(32))) * _GOLDEN + np.uint64(own)
        slot = np.int64((mixed * _GOLDEN) >> np.uint64(64 - n_bits))
        group = slots[slot]
        while group >= 0 and (names[group, 0] != key or names[group, 1] != own):
            slot = (slot + 1) & (2 * room - 1)
            group = slots[slot]
        if group < 0:
            if n_groups == room:
                return firsts[:0], sums[:0]
            slots[slot] = group = n_groups
            n_groups += 1
            names[group, 0], names[group, 1], firsts[group] = key, own, i
            sums[group, 0], sums[group, 1] = 0.0, 0.0
            sums[group, 2], sums[group, 3] = lows[i], highs[i]
        sums[group, 0] += weights[i]
        sums[group, 1] += rows[i]
        sums[group, 2] = min(sums[group, 2], lows[i])
        sums[group, 3] = max(sums[group, 3], highs[i])
    return firsts[:n_groups], sums[:n_groups]


@kernel
def bins_of(numbers: np.ndarray, cuts: np.ndarray, blank: int) -> np.ndarray:
    """How many cuts each number exceeds, or `blank` for NaN.

    Comparing a run of numbers with every cut takes no branch and uses the vector units, so up to
    some hundreds of cuts it beats a binary search.
    """
    codes, counts = np.empty(len(numbers), np.int16), np.empty(512, np.int64)
    for start in range(0, len(numbers), len(counts)):
        run, found = numbers[start : start + len(counts)], codes[start : start + len(counts)]
        counts[:] = 0
        for cut in cuts:
            for i in range(len(run)):
                counts[i] += run[i] > cut
        for i in range(len(run)):
            found[i] = counts[i] if run[i] == run[i] else blank
    return codes


@kernel
def mix(hashes: np.ndarray, numbers: np.ndarray) -> None:
    """Fold a column into its rows' hashes. All NaNs are alike, and so are 0 and -0."""
    bits = numbers.view(np.uint64)
    for i in range(len(hashes)):
        own = bits[i] if numbers[i] != 0 else np.uint64(0)
        mixed = (hashes[i] ^ (own if numbers[i] == numbers[i] else np.uint64(1))) * _GOLDEN
        hashes[i] = (mixed ^ (mixed >> np.uint64(32))) * _GOLDEN + np.uint64(1)
