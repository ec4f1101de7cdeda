"""Loops over long columns."""

import numpy as np

from bnlearn_clr._kernels.compile import inlined, kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, for Fibonacci hashing
_SIGN = np.int64(-(2**63))  # alone, it is the bits of -0
_STEP_BITS = 16
_RUN = 1024  # rows whose hashes stay in the first cache


def read_only(array: np.ndarray) -> np.ndarray:
    """pandas lends some arrays read-only. Were not all so, each kernel would be compiled twice."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


@kernel
def grouped(
    keys: np.ndarray,
    shift: int,
    classes: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    n_bits: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Group the entries by class and `key >> shift`, in a hash table of 2^n_bits slots.

    Return each group's first entry, and its (weight, rows, lowest low, highest high). Return no
    groups if they would fill more than half of the table. The bits of -0 are those of 0.
    """
    room, n_groups = 1 << (n_bits - 1), 0
    slots, firsts = np.zeros(2 * room, np.uint32), np.empty(room + 1, np.int64)
    names, sums = np.empty((room + 1, 2), np.int64), np.empty((room + 1, 4))
    names[0] = -1  # an empty slot points at this group, which no entry matches
    for i in range(len(keys)):
        key, own = 0 if keys[i] == _SIGN else keys[i] >> shift, np.int64(classes[i])
        weight, n_rows, low, high = weights[i], rows[i], lows[i], highs[i]
        mixed = (np.uint64(key) ^ (np.uint64(key) >> np.uint64(32))) + np.uint64(own << 20)
        slot = (mixed * _GOLDEN) >> np.uint64(64 - n_bits)
        group = slots[slot]
        while (names[group, 0] != key) | (names[group, 1] != own):
            if group:
                slot = (slot + np.uint64(1)) & np.uint64(2 * room - 1)
            elif n_groups == room:
                return firsts[:0], sums[:0]
            else:
                n_groups += 1
                slots[slot], firsts[n_groups] = n_groups, i
                names[n_groups, 0], names[n_groups, 1] = key, own
                sums[n_groups, 0], sums[n_groups, 1] = 0.0, 0.0
                sums[n_groups, 2], sums[n_groups, 3] = low, high
            group = slots[slot]
        weight, n_rows = sums[group, 0] + weight, sums[group, 1] + n_rows
        low, high = min(sums[group, 2], low), max(sums[group, 3], high)
        sums[group, 0], sums[group, 1], sums[group, 2], sums[group, 3] = weight, n_rows, low, high
    return firsts[1 : n_groups + 1], sums[1 : n_groups + 1]


@kernel
def bins_of(numbers: np.ndarray, cuts: np.ndarray, blank: int) -> np.ndarray:
    """How many of the rising cuts, of which there are some, each number exceeds; `blank` for NaN.

    The doubles from the first cut to the last are split into steps of equally many. A table gives
    the count below each step, so that hardly a number is compared with more than two cuts.
    """
    places = (cuts + 0.0).view(np.int64)
    first, last, shift = _place(places[0]), _place(places[-1]), 0
    while (last >> shift) - (first >> shift) >= 1 << _STEP_BITS:
        shift += 1
    below, n_below = np.empty((last >> shift) - (first >> shift) + 1, np.uint16), 0
    for step in range(len(below)):
        while (_place(places[n_below]) >> shift) - (first >> shift) < step:
            n_below += 1
        below[step] = n_below
    codes, steps = np.empty(len(numbers), np.int16), np.empty(_RUN, np.uint32)
    cuts = np.append(cuts, np.inf)
    for start in range(0, len(numbers), _RUN):
        run, found = numbers[start : start + _RUN], codes[start : start + _RUN]
        bits = run.view(np.int64)
        for i in range(len(run)):  # on its own, this loop uses the vector units
            steps[i] = (min(max(_place(bits[i]), first), last) >> shift) - (first >> shift)
        for i in range(len(run)):
            number, code = run[i], np.uint64(below[steps[i]])
            code += np.uint64(number > cuts[code])
            while number > cuts[code]:
                code += np.uint64(1)
            found[i] = np.int64(code) if number == number else blank
    return codes


@inlined
def _place(bits: int) -> int:
    """A double's place among all doubles, halved so that differences cannot overflow."""
    return (bits ^ ((bits >> 63) & ~_SIGN)) >> 1


@kernel
def mix(hashes: np.ndarray, numbers: np.ndarray) -> None:
    """Fold a column into its rows' hashes. All NaNs are alike, and so are 0 and -0."""
    bits = numbers.view(np.uint64)
    for i in range(len(hashes)):
        own = bits[i] if numbers[i] != 0 else np.uint64(0)
        mixed = (hashes[i] ^ (own if numbers[i] == numbers[i] else np.uint64(1))) * _GOLDEN
        hashes[i] = (mixed ^ (mixed >> np.uint64(32))) * _GOLDEN + np.uint64(1)


@kernel
def row_hashes(codes: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """`codes` are (columns, rows), and each column has a random factor."""
    hashes = np.zeros(codes.shape[1], np.uint64)
    for start in range(0, len(hashes), _RUN):
        run = hashes[start : start + _RUN]
        for column, factor in enumerate(factors):
            own = codes[column, start : start + _RUN]
            for i in range(len(run)):
                run[i] += np.uint64(np.uint16(own[i])) * factor
        for i in range(len(run)):  # a linear hash would order the rows in a lattice
            run[i] = (run[i] ^ (run[i] >> np.uint64(32))) * _GOLDEN
    return hashes


@kernel
def taken(codes: np.ndarray, rows: np.ndarray, found: np.ndarray) -> None:
    """found[:] = codes[:, rows], several times as fast."""
    for column in range(len(codes)):
        source, own = codes[column], found[column]
        for i in range(len(rows)):
            own[i] = source[rows[i]]
