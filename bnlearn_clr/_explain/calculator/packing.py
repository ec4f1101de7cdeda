"""Arrays as the calculator's `unpack.js` reads them."""

import base64
from typing import Any

import numpy as np

Packed = dict[str, Any]

_LARGEST_INT16 = 2**15 - 1


def exactly(values: np.ndarray) -> Packed:
    return _packed("float64", values.astype("<f8"), 1)


def multiples(counts: np.ndarray, unit: float = 1) -> Packed:
    """Small whole numbers, times a unit."""
    return _packed("int16", counts.astype("<i2"), unit)


def roughly(values: np.ndarray) -> Packed:
    """Each number to about 1 part in 10,000, or to 0.0001 if it is small."""
    squeezed = np.arcsinh(values)
    unit = float(np.abs(squeezed).max()) / _LARGEST_INT16 or 1.0
    return _packed("asinh", np.round(squeezed / unit).astype("<i2"), unit)


def _packed(packing: str, values: np.ndarray, unit: float) -> Packed:
    return {"packing": packing, "base64": base64.b64encode(values.tobytes()).decode(), "unit": unit}
