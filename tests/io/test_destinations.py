"""What a write may do to its destination, for every kind of file that we write."""

import errno
import os
import signal
import stat
from pathlib import Path

import pandas as pd
import pytest

from bnlearn_clr import BNCClassifier
from bnlearn_clr._cli import main
from bnlearn_clr._core.files import replacing, write_text
from bnlearn_clr._io.tables import write_csv

resource = pytest.importorskip("resource", reason="Modes, links and pipes are those of POSIX.")

ROWS = pd.DataFrame({"a": ["x", "y"] * 200, "b": ["u", "u", "v", "v"] * 100})


@pytest.fixture(scope="module")
def model():
    return BNCClassifier.from_preset("nb").fit(ROWS, ROWS["a"].eq("x").to_numpy())


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=[".bnc", ".csv", ".net", ".dot", ".sql"])
def kind(request, model):
    """A path, a way to write it, and the bytes that it should get."""
    writers = {".bnc": model.save, ".csv": lambda path: write_csv(ROWS, path)}
    write, plain = writers.get(request.param, model.export), Path(f"plain{request.param}")
    write(plain)
    return plain.with_stem("out"), write, plain.read_bytes()


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_the_mode_stays(kind, mode):
    path, write, content = kind
    path.touch()
    path.chmod(mode)
    os.utime(path, (0, 0))
    write(path)
    assert path.read_bytes() == content
    assert stat.S_IMODE(path.stat().st_mode) == mode and path.stat().st_mtime > 0


@pytest.mark.parametrize("link", ["symbolic", "dangling", "hard"])
def test_a_link_is_written_through(kind, link):
    path, write, content = kind
    target = Path("elsewhere/target")
    target.parent.mkdir()
    if link != "dangling":
        target.write_bytes(b"old" * 10_000)
    (path.hardlink_to if link == "hard" else path.symlink_to)(target)
    write(path)
    assert path.samefile(target) and target.read_bytes() == content
    assert list(target.parent.iterdir()) == [target]


def test_a_pipe_is_written_through(kind):
    path, write, content = kind
    os.mkfifo(path)
    reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    write(path)  # which is small enough to wait in the pipe
    with os.fdopen(reader, "rb") as received:
        assert received.read() == content and path.is_fifo()


def test_a_failure_names_the_path_and_leaves_the_old_file(kind):
    path, write, _ = kind
    path.write_text("old")
    before, limits = set(Path().iterdir()), resource.getrlimit(resource.RLIMIT_FSIZE)
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN  # so the write fails, and we live
    with pytest.raises(OSError, match=rf"File too large: '{path}'$"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
        try:
            write(path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_text() == "old" and set(Path().iterdir()) == before


def test_a_new_file_has_the_usual_mode_and_the_draft_of_an_old_one_is_private():
    Path("usual").touch()
    write_text("new", "text")
    assert Path("new").stat().st_mode == Path("usual").stat().st_mode
    with replacing("new") as scratch:
        assert stat.S_IMODE(scratch.stat().st_mode) == 0o600


def test_a_file_that_a_shell_holds_open_stays_that_file():
    with Path("log").open("w+") as held:
        write_text(f"/dev/fd/{held.fileno()}", "text")
        assert held.read() == "text"


@pytest.mark.parametrize("code", [errno.EBUSY, errno.EPERM], ids=["mounted", "another user's"])
def test_a_file_that_cannot_be_swapped_is_overwritten(monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    Path("out").write_text("a longer text")
    monkeypatch.setattr(Path, "replace", refuse)
    write_text("out", "new")
    assert [file.read_text() for file in Path().iterdir()] == ["new"]


def test_a_read_only_file_is_refused(monkeypatch):
    Path("out").write_text("old")
    monkeypatch.setattr(os, "access", lambda path, _: Path(path).is_dir())  # root may write any
    with pytest.raises(PermissionError, match=r"'out'$"):
        write_text("out", "new")
    assert Path("out").read_text() == "old"


def test_an_error_about_another_file_keeps_its_name():
    with pytest.raises(FileNotFoundError, match="'input'"), replacing("out"):
        Path("input").read_text()
    assert not list(Path().iterdir())


def test_a_command_names_the_path(model, capsys):
    model.save("model.bnc")
    ROWS.to_csv("rows.csv", index=False)
    Path("loop.csv").symlink_to("loop.csv")
    assert main(["predict", "model.bnc", "rows.csv", "--out", "loop.csv"]) == 1
    assert capsys.readouterr().err == "error: loop.csv: Too many levels of symbolic links.\n"
