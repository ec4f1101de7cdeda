"""What only a real process shows."""

import signal
import subprocess
import sys

import pytest

from bnlearn_clr._runs.config import load_config
from bnlearn_clr._runs.folder import RunFolder, describe_run
from tests.runs.support import ROOT, check_study, patients, write_study

HEAVY = {"numpy", "pandas", "scipy", "sklearn", "numba", "matplotlib", "pgmpy", "pydantic", "yaml"}
needs_signals = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signal")


def start(*arguments, flags=()):
    return subprocess.Popen(
        [sys.executable, *flags, "-m", "bnlearn_clr", *map(str, arguments)],
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A test runner in the background ignores Ctrl-C, and its children would inherit that.
        preexec_fn=None if sys.platform == "win32" else _hear_interrupts,
    )


def _hear_interrupts():
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.mark.parametrize("line", ["--help", "--version", "fit --help", "run --help"])
def test_help_imports_no_heavy_library(line):
    process = start(*line.split(), flags=["-X", "importtime"])
    out, err = process.communicate()
    imported = {row.rpartition("|")[2].strip().partition(".")[0] for row in err.splitlines()}
    assert process.returncode == 0 and "bnlearn-clr" in out
    assert "argparse" in imported and not imported & HEAVY


@needs_signals
def test_a_closed_pipe_ends_quietly(command, tmp_path):
    patients(20_000).to_csv("data.csv", index=False)  # enough for several writes
    command("fit", "data.csv", "--target", "ill", "--out", "m.bnc", "--preset", "nb")
    command("predict", "m.bnc", "data.csv", "--out", "p.csv")  # compiling would say so
    with start("predict", tmp_path / "m.bnc", tmp_path / "data.csv") as process:
        assert process.stdout.readline().startswith("prediction,")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 141)


@needs_signals
def test_ctrl_c_ends_quietly(command, tmp_path):
    write_study(evaluation={"repeats": 200})
    with start("run", tmp_path / "study.yaml", "--out", tmp_path / "out") as process:
        assert process.stderr.readline().startswith("Starting")
        process.send_signal(signal.SIGINT)
        assert (*process.communicate(), process.returncode) == ("", "", 130)


def test_a_folder_is_held_until_its_run_is_killed(command, tmp_path):
    write_study(evaluation={"repeats": 200})
    config, _ = load_config(tmp_path / "study.yaml")
    record = describe_run(config, list(check_study()[0].values()))
    with start("run", tmp_path / "study.yaml", "--out", tmp_path / "out") as process:
        try:
            assert process.stderr.readline().startswith("Starting")
            assert "in use" in command("run", "study.yaml", "--out", "out", status=1).err
        finally:
            process.kill()
    with RunFolder.claim(tmp_path / "out", record, or_next=False) as folder:
        assert folder.takes_fits
