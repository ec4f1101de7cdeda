import numba
import numpy as np

from bnlearn_clr._kernels import lanes


@numba.njit
def each_operation(values, slabs, table, cells, selectors):
    results = np.empty((4, 16))
    for lane in range(16):
        only, none = lanes.load(selectors, 16 * lane), lanes.zeros()
        vectors = (
            lanes.log(lanes.load(values, 0)),
            lanes.pick(table, 32, cells & np.int32(15), 0),
            lanes.gather(table, 32, cells, 0),
            lanes.dots(slabs, 0, 2, table, 32, cells, 0),
        )
        for operation in range(4):
            results[operation, lane] = lanes.total(
                lanes.multiply_add(vectors[operation], only, none)
            )
    return results


def test_vector_operations_match_numpy():
    rng = np.random.default_rng(0)
    for spread in np.geomspace(0.1, 75, 100):
        values = np.exp(rng.uniform(-spread, spread, 16)).astype(np.float32)
        slabs, table = rng.random((2, 512), np.float32)
        cells = rng.integers(400, size=16).astype(np.int32)
        log, pick, gather, dots = each_operation(
            values, slabs, table, cells, np.eye(16, dtype=np.float32).ravel()
        )
        rows = slabs.reshape(2, 16, 16).transpose(1, 0, 2).reshape(16, 32)
        np.testing.assert_allclose(log, np.log(values.astype(float)), atol=2e-7, rtol=1.2e-7)
        np.testing.assert_array_equal(pick, table[32 + cells % 16])
        np.testing.assert_array_equal(gather, table[32 + cells])
        expected = (rows * table[32 + cells[:, None] + np.arange(32)]).sum(axis=1)
        np.testing.assert_allclose(dots, expected, rtol=1e-6)
