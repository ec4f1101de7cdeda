"""What a new process says, and does with numba's cache."""

import os
import subprocess
import sys

SCRIPT = """
import numba, numpy as np
from bnlearn_clr._core.kernels.columns import bins_of
for kind in {kinds}:
    assert bins_of(np.array([0.5, 2.5], kind), np.array([1.0, 2.0]), -1).tolist() == [0, 2]
numba.njit(lambda: None)()  # the program's own compiling is not ours to announce
"""


def test_it_says_once_that_it_compiles_and_outlives_a_damaged_cache(tmp_path):
    def lines_of_a_process(*kinds):
        return subprocess.run(
            [sys.executable, "-W", "error", "-c", SCRIPT.format(kinds=kinds)],
            env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
            capture_output=True,
            text=True,
            check=True,
        ).stderr.splitlines()

    (line,) = lines_of_a_process("f8", "f4")
    assert "compiling" in line
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(index.read_bytes()[:40])
    assert lines_of_a_process("f8") == [line]
    assert lines_of_a_process("f8") == []
