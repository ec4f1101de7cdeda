import numba
import numpy as np

from bnlearn_clr._core.kernels import lanes


@numba.njit
def each_operation(values, rows, table, cells):
    results, rounded = np.zeros((6, 8), np.float32), np.empty(8, np.int16)
    first, second = lanes.load(values, 0), lanes.load(values, 8)
    lanes.store(results, 0, lanes.log(first))
    lanes.store(results, 8, lanes.dots_by_16(rows, rows.shape[1], table, cells, 8))
    lanes.store(results, 16, lanes.multiply_add(first, second, lanes.filled(np.float32(3))))
    lanes.store(results, 24, lanes.maximum(first, second))
    lanes.store(results, 32, lanes.add(first, second))
    if rows.shape[1] % 32 == 0:
        lanes.store(results, 40, lanes.dots_by_32(rows, rows.shape[1], table, cells, 8))
    lanes.store(rounded, 0, lanes.multiply(lanes.load(values, 16), lanes.filled(np.float32(64))))
    return results, rounded, lanes.total(first)


def test_vector_operations_match_numpy():
    rng = np.random.default_rng(0)
    for spread in np.geomspace(0.1, 75, 100):
        values = np.append(np.exp(rng.uniform(-spread, spread, 8)), rng.random(16))
        first, second, third = values = values.astype(np.float32).reshape(3, 8)
        width = 16 * rng.integers(1, 5)
        rows = (rng.dirichlet(np.ones(width), 16) * (2**15 - 1)).astype(np.int16)
        table, cells = rng.integers(2**15, size=512, dtype=np.int16), rng.integers(400, size=16)
        (log, dots, fused, larger, added, wide), rounded, total = each_operation(
            values, rows, table, cells.astype(np.int32)
        )
        np.testing.assert_allclose(log, np.log(first.astype(float)), atol=2e-7, rtol=1.2e-7)
        products = rows.astype(int) * table[cells[:, None] + np.arange(width)]
        np.testing.assert_array_equal(dots, products[8:].sum(axis=1).astype(np.float32))
        np.testing.assert_array_equal(wide, 0 * dots if width % 32 else dots)
        np.testing.assert_array_equal(added, first + second)
        np.testing.assert_allclose(fused, first * second + 3, rtol=3e-7)
        np.testing.assert_array_equal(larger, np.maximum(first, second))
        np.testing.assert_array_equal(rounded, np.floor(64 * third))
        np.testing.assert_allclose(total, first.sum(), rtol=1e-6)
