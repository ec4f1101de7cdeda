"""Equal keys, found by hashing."""

import numpy as np

from bnlearn_clr._core.kernels.compile import kernel


@kernel
def number_keys(keys: np.ndarray, slots: np.ndarray, groups: np.ndarray, found: np.ndarray) -> int:
    """Number the distinct keys as they are met, and return how many were `found`.

    `slots` is zeros, and its length a power of two above that of the keys.
    """
    n_found, mask = 0, len(slots) - 1
    for i, key in enumerate(keys):
        at = (key ^ (key >> 32)) * 0x1E3779B97F4A7C15 >> 32 & mask
        while slots[at] and found[slots[at] - 1] != key:
            at = (at + 1) & mask
        if not slots[at]:
            found[n_found] = key
            n_found += 1
            slots[at] = n_found
        groups[i] = slots[at] - 1
    return n_found
