"""Loops over long columns. They are handed their arrays, as making one is slow to compile."""

from typing import Any

import numpy as np

from bnlearn_clr._core.kernels.compile import inlined, kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, for Fibonacci hashing
_SIGN = np.int64(-(2**63))  # alone, it is the bits of -0
_INFINITY = 0x7FF << 52
_STEP_BITS = 15
_RUN = 1024  # rows at a time, which stay in the first cache


def read_only(array: np.ndarray) -> np.ndarray:
    """pandas lends some arrays read-only. Were not all so, each kernel would be compiled twice."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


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
    room = 1 << (n_bits - 1)
    names, sums = np.empty((room + 1, 2), np.int64), np.empty((room + 1, 4))
    slots, firsts = np.zeros(2 * room, np.uint32), np.empty(room + 1, np.int64)
    names[0] = -1  # an empty slot points at this group, which no entry matches
    keys, *entries = map(read_only, (keys, classes, weights, rows, lows, highs))
    found = slice(1, 1 + _group(keys, shift, *entries, n_bits, slots, names, firsts, sums))
    return firsts[found], sums[found]


@kernel
def _group(
    keys: np.ndarray,
    shift: int,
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
        key, own = 0 if keys[i] == _SIGN else keys[i] >> shift, np.int64(classes[i])
        weight, n_rows, low, high = weights[i], rows[i], lows[i], highs[i]
        mixed = (np.uint64(key) ^ (np.uint64(key) >> np.uint64(32))) + np.uint64(own << 20)
        slot = (mixed * _GOLDEN) >> np.uint64(64 - n_bits)
        group = slots[slot]
        while (names[group, 0] != key) | (names[group, 1] != own):
            if group:
                slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
            elif n_groups == len(firsts) - 1:
                return 0
            else:
                n_groups += 1
                slots[slot], firsts[n_groups] = n_groups, i
                names[n_groups, 0], names[n_groups, 1] = key, own
                sums[n_groups, 0], sums[n_groups, 1] = 0.0, 0.0
                sums[n_groups, 2], sums[n_groups, 3] = low, high
            group = slots[slot]
        weight, n_rows = sums[group, 0] + weight, sums[group, 1] + n_rows
        low = low if low < sums[group, 2] else sums[group, 2]
        high = high if high > sums[group, 3] else sums[group, 3]
        sums[group, 0], sums[group, 1], sums[group, 2], sums[group, 3] = weight, n_rows, low, high
    return n_groups


def bins_of(numbers: np.ndarray, cuts: np.ndarray, blank: int) -> np.ndarray:
    """How many of the rising cuts, of which there are some, each number exceeds; `blank` for NaN.

    The doubles from the first cut to the last are split into steps of equally many. A table gives
    the count below each step, so that hardly a number is compared with more than two cuts.
    """
    places = _place.py_func((cuts + 0.0).view(np.int64))
    first, last = int(places[0]), int(places[-1])
    shift = max((last - first).bit_length() - _STEP_BITS, 0)
    widths = np.diff((places - first) >> shift, prepend=-1)
    below = np.repeat(np.arange(len(cuts), dtype=np.uint16), widths)
    numbers, codes = read_only(numbers), np.empty(len(numbers), np.int16)
    table = first, last, shift, below, np.append(cuts, np.inf), blank
    _look_up(numbers, numbers.view(np.int64), *table, np.empty(_RUN, np.uint32), codes)
    return codes


@kernel
def _look_up(
    numbers: np.ndarray,
    bits: np.ndarray,
    first: int,
    last: int,
    shift: int,
    below: np.ndarray,
    cuts: np.ndarray,
    blank: int,
    steps: np.ndarray,
    codes: np.ndarray,
) -> None:
    for start in range(0, len(numbers), _RUN):
        run = slice(start, start + _RUN)
        own, own_bits, found = numbers[run], bits[run], codes[run]
        for i in range(len(own)):  # on its own, this loop uses the vector units
            place = _place(own_bits[i])
            place = place if place > first else first
            steps[i] = ((place if place < last else last) - first) >> shift
        for i in range(len(own)):
            number, code = own[i], np.uint64(below[steps[i]])
            code += np.uint64(number > cuts[code])
            while number > cuts[code]:
                code += np.uint64(1)
            found[i] = np.int64(code) if number == number else blank


@inlined
def _place(bits: Any) -> Any:
    """A double's place among all doubles, halved so that differences cannot overflow."""
    return (bits ^ ((bits >> 63) & ~_SIGN)) >> 1


@kernel
def mix(hashes: np.ndarray, bits: np.ndarray) -> None:
    """Fold the bits of a column of doubles into its rows' hashes.

    All NaNs are alike, and so are 0 and -0.
    """
    for i in range(len(hashes)):
        size = bits[i] & ~_SIGN
        own = 1 if size > _INFINITY else bits[i] if size else 0
        mixed = (hashes[i] ^ np.uint64(own)) * _GOLDEN
        hashes[i] = (mixed ^ (mixed >> np.uint64(32))) * _GOLDEN + np.uint64(1)


@kernel
def hash_rows(codes: np.ndarray, factors: np.ndarray, hashes: np.ndarray) -> None:
    """`codes` are (columns, rows), each column has a random factor, and the `hashes` start at 0."""
    for start in range(0, len(hashes), _RUN):
        run = hashes[start : start + _RUN]
        for column in range(len(codes)):
            own, factor = codes[column, start : start + _RUN], factors[column]
            for i in range(len(run)):
                run[i] += np.uint64(np.uint16(own[i])) * factor
        for i in range(len(run)):  # a linear hash would order the rows in a lattice
            run[i] = (run[i] ^ (run[i] >> np.uint64(32))) * _GOLDEN


@kernel
def take_rows(codes: np.ndarray, rows: np.ndarray, found: np.ndarray) -> None:
    """found[:] = codes[:, rows], in half of numpy's time."""
    for column in range(len(codes)):
        source, own = codes[column], found[column]
        for i in range(len(rows)):
            own[i] = source[rows[i]]
