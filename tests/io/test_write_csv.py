"""Written CSV keeps numbers exact and text inert."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from bnlearn_clr._io.tables import write_csv, writing


def written(frame, **options):
    file = io.StringIO()
    write_csv(frame, file, **options)
    return list(csv.reader(io.StringIO(file.getvalue())))


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t1", "\r=1", "-inf"])
def test_formulas_stay_text(text, dtype):
    assert written(pd.DataFrame({text: pd.Series([text], dtype=dtype)})) == [[f"'{text}"]] * 2


@pytest.mark.parametrize("text", ["$5", '"a" b', "'a", "<b>x</b>", "a,b\nc", "a;=1", "-", "-1.5"])
def test_other_text_is_unchanged(text):
    assert written(pd.DataFrame({text: [text]})) == [[text], [text]]


def test_numbers_keep_every_digit(tmp_path):
    values = np.random.default_rng(0).normal(size=50) * 10.0 ** np.arange(-25, 25)
    frame = pd.DataFrame({"x": values, "n": -np.arange(50) - 2**60, "é": True})
    write_csv(frame, tmp_path / "a.csv")
    assert pd.read_csv(tmp_path / "a.csv", converters={"x": float}).equals(frame)


def test_blanks_keep_their_rows():
    frame = pd.DataFrame({"n": pd.array([-1, None], dtype="Int64")})
    assert written(frame, header=False) == [["-1"], [""]]


def test_a_failure_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(cells):
        raise OSError("no space left")

    path = tmp_path / "a.csv"
    path.write_text("old")
    monkeypatch.setattr(writing, "_fields", full_disk)
    with pytest.raises(OSError, match="no space"):
        write_csv(pd.DataFrame({"x": [1]}), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
