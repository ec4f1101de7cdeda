import numpy as np
import pytest

from bnlearn_clr._io import archive


@pytest.mark.parametrize(("n_numbers", "shrinks"), [(10_000, True), (20_000, False)])
def test_a_file_is_deflated_only_as_far_as_it_can_be_read(
    n_numbers, shrinks, tmp_path, monkeypatch
):
    monkeypatch.setattr(archive, "_LEAST_ROOM", 100_000)
    first, second = tmp_path / "first", tmp_path / "second"
    for path in (first, second):
        archive.write_archive(path, {"zeros": np.zeros(n_numbers)})
    assert first.read_bytes() == second.read_bytes()
    assert (first.stat().st_size < 1000) == shrinks
    np.testing.assert_array_equal(archive.read_archive(first)["zeros"], np.zeros(n_numbers))
