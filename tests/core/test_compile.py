"""What a process says when it compiles, and what it does with numba's cache."""

import logging

import numba
import numpy as np
import pytest

from bnlearn_clr._core.kernels import columns, compile


@pytest.fixture
def new_process(monkeypatch, tmp_path, capsys):
    """Run a kernel on these types as a new process would, and return its lines of errors."""

    def run(*kinds):
        monkeypatch.setattr(logging.root, "handlers", [])  # pytest adds some
        compile._say_compiling.cache_clear()
        count_below = compile.kernel(columns._count_below.py_func)
        for kind in kinds:
            codes = np.empty(2, np.int16)
            count_below(np.array([0.5, 2.5], kind), np.array([1.0, 2.0]), -1, codes)
            assert codes.tolist() == [0, 2]
        numba.njit(lambda: None)()  # the program's own compiling is not ours to announce
        return capsys.readouterr().err.splitlines()

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return run


@pytest.mark.filterwarnings("error")
def test_only_the_first_process_says_that_it_compiles_and_only_once(new_process):
    (line,) = new_process(np.float64, np.float32)
    assert "compiling" in line
    assert new_process(np.float64, np.float32) == []


@pytest.mark.parametrize(("pattern", "n_bytes"), [("*.nbi", 40), ("*.nbc", 0)])
def test_a_damaged_cache_file_is_made_again(new_process, tmp_path, pattern, n_bytes):
    (line,) = new_process(np.float64)
    (file,) = tmp_path.rglob(pattern)
    file.write_bytes(file.read_bytes()[:n_bytes])
    assert new_process(np.float64) == [line]
    assert new_process(np.float64) == []
