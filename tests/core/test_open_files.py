"""Windows refuses to replace a file that is open. Here the refusal is acted out."""

import errno
import os
from pathlib import Path

import pytest

from bnlearn_clr._core import files


@pytest.fixture
def refusals(monkeypatch, tmp_path):
    """Each item that is put in the list refuses one move."""
    waiting, replace = [], os.replace

    def move(source, target):
        if waiting and waiting.pop():
            raise PermissionError(errno.EACCES, "Access is denied", str(source), 5, str(target))
        replace(source, target)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "replace", move)
    monkeypatch.setattr(files.time, "sleep", lambda _: None)
    Path("out").write_text("old")
    return waiting


def contents():
    return {path.name: path.read_text() for path in Path().iterdir()}


def test_a_file_that_is_open_for_a_moment_is_still_replaced_in_one_step(refusals):
    refusals += [True] * 2
    before = Path("out").stat().st_ino
    files.write_text("out", "new")
    assert contents() == {"out": "new"} and Path("out").stat().st_ino != before


def test_a_folder_that_is_open_for_a_moment_still_gets_its_name(refusals):
    refusals += [True] * 2
    with files.new_folder(Path("parts")) as scratch:
        (scratch / "part").write_text("new")
    assert Path("parts/part").read_text() == "new" and not refusals


def test_a_file_that_stays_open_is_written_in_place(refusals):
    refusals += [True] * 100
    files.write_text("out", "new")
    assert contents() == {"out": "new"}


def test_a_file_that_a_spreadsheet_has_locked_is_named_and_kept(refusals, monkeypatch):
    refusals += [True] * 100
    plain_open = Path.open

    def locked_open(path, mode="r", *more, **named):
        if path.name == "out" and "w" in mode:
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return plain_open(path, mode, *more, **named)

    monkeypatch.setattr(Path, "open", locked_open)
    with pytest.raises(PermissionError, match=r"Cannot write out: .* close it there"):
        files.write_text("out", "new")
    assert contents() == {"out": "old"}
