"""What a process says when it compiles, and what it does with numba's cache."""

import errno
import logging
import pickle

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


DAMAGES = {
    "emptied": lambda content: b"",
    "cut": lambda content: content[:40],
    "zeroed": lambda content: bytes(len(content)),
    "not text": lambda content: content.replace(b"numba", b"\xffumba"),
    "other names": lambda content: content.replace(b"numba", b"mumba"),
    "another object": lambda content: pickle.dumps(numba.__version__) + pickle.dumps(None),
}


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_cache_file_is_made_again(new_process, tmp_path, pattern, damage):
    (line,) = new_process(np.float64)
    (file,) = tmp_path.rglob(pattern)
    file.write_bytes(DAMAGES[damage](file.read_bytes()))
    assert new_process(np.float64) == [line]
    assert new_process(np.float64) == []


def test_a_cache_that_cannot_be_read_is_done_without(new_process, tmp_path):
    (line,) = new_process(np.float64)
    (file,) = tmp_path.rglob("*.nbi")
    file.unlink()
    file.mkdir()
    assert new_process(np.float64) == [line]


def test_a_full_disk_stops_no_kernel(new_process, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.replace", full)
    assert len(new_process(np.float64)) == 1


def test_a_kernel_that_fails_is_not_run_twice(new_process):
    @compile.kernel
    def fail(calls):
        calls[0] += 1
        raise ValueError("its own")

    with pytest.raises(ValueError, match="its own"):
        fail(calls := np.zeros(1))
    assert calls[0] == 1
