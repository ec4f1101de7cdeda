"""`bnc-2p` beside other tools' BIC hill climbers, on the same discrete data and one core.

    python -m benchmarks.search [FILE.csv ...] [--tools ours pyagrum bnlearn pgmpy]

The files are binned first, and three generated tables are added. Each tool runs in a process of its
own, with at most two parents. Loading and compiling are timed apart from the search, which is the
least processor time of up to 25 runs. R needs `Rscript` on the path, with the package bnlearn.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import best_of, cpu_seconds, peak_resident_megabytes, timed

TOOLS = ("ours", "pyagrum", "bnlearn", "pgmpy")
_PGMPY_MOST_CELLS = 10**6  # beyond this it runs for many minutes
_HARD = {"60 columns": (3_000, 60), "10 classes": (10_000, 16, 10)}  # left out of the mean

_R = """
suppressMessages(library(bnlearn))
loading <- system.time(d <- read.csv(commandArgs(TRUE)[1], colClasses = "factor"))[["elapsed"]]
times <- c()
while (length(times) < 25 && sum(times) < 5)
  times <- c(times, sum(system.time(hc(d, score = "bic", maxp = 2))[1:2]))
peak <- as.numeric(gsub("[^0-9]", "", grep("VmHWM", readLines("/proc/self/status"), value = TRUE)))
cat(sprintf('{"load": %f, "search": %f, "peak MB": %f}', loading, min(times), peak / 1024))
"""


def measure(tool: str, path: str) -> dict[str, float]:
    """Run one Python tool in this process."""
    warnings.simplefilter("ignore")
    started, result = time.perf_counter(), {}
    if tool == "pyagrum":
        import pyagrum

        started, learner = time.perf_counter(), pyagrum.BNLearner(path)
        result["load"] = time.perf_counter() - started
        learner.setNumberOfThreads(1)
        learner.useGreedyHillClimbing()
        learner.useScoreBIC()
        learner.useNoPrior()
        learner.setMaxIndegree(2)
        return result | {
            "search": best_of(learner.learnDAG, 25, cpu_seconds),
            "peak MB": peak_resident_megabytes(),
        }
    frame = pd.read_csv(path, dtype="category")
    result["load"] = time.perf_counter() - started
    if tool == "pgmpy":
        from pgmpy.causal_discovery import HillClimbSearch

        climber = HillClimbSearch(
            scoring_method="bic-d", max_indegree=2, return_type="dag", show_progress=False
        )
        return result | {
            "search": best_of(lambda: climber.fit(frame), 5, cpu_seconds),
            "peak MB": peak_resident_megabytes(),
        }
    from bnlearn_clr import BNCClassifier

    y, model = frame.pop("class"), BNCClassifier.from_preset("bnc-2p")
    some = slice(None, None, len(y) // 200 + 1)
    result["kernels"] = timed(lambda: model.fit(frame[some], y[some]))
    return result | {
        "search": best_of(lambda: model.fit(frame, y), 25, cpu_seconds),
        "peak MB": peak_resident_megabytes(),
    }


def why_missing(tool: str) -> str | None:
    if tool != "bnlearn":
        return None if tool == "ours" or find_spec(tool) else f"pip install {tool}"
    probe = ["Rscript", "-e", "library(bnlearn)"]
    found = shutil.which("Rscript") and not subprocess.run(probe, capture_output=True).returncode
    return None if found else "it needs Rscript with the package bnlearn"


def run(tool: str, path: Path) -> dict[str, float]:
    command = [sys.executable, "-m", "benchmarks.search", "--inside", tool, str(path)]
    if tool == "bnlearn":
        command = ["Rscript", "-e", _R, str(path)]
    output = subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": "1"}, text=True)
    return json.loads(output.splitlines()[-1])


def discrete(X: pd.DataFrame, y: pd.Series) -> pd.DataFrame:
    """MDL bins, with plain names that every tool reads alike. Constant columns are dropped."""
    from bnlearn_clr import BNCClassifier

    states = BNCClassifier.from_preset("nb").fit(X, y).discretize(X).join(y)
    codes = states.loc[:, states.nunique() > 1].apply(lambda column: column.factorize()[0])
    names = [f"x{i}" for i in range(codes.shape[1] - 1)]
    return ("s" + codes.astype(str)).set_axis([*names, "class"], axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=TOOLS)
    parser.add_argument("--inside", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        print(json.dumps(measure(options.inside, str(options.files[0]))))
        return
    from benchmarks import protocol

    missing = {tool: reason for tool in options.tools if (reason := why_missing(tool))}
    for tool, reason in missing.items():
        print(f"MISSING PEER {tool}: {reason}.")
    workloads = {path.stem: protocol.read(path) for path in options.files}
    workloads["generated"] = protocol.generated(100_000, 50)
    workloads |= {name: protocol.generated(*shape) for name, shape in _HARD.items()}
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, table in workloads.items():
            frame, path = discrete(*table), Path(folder) / "data.csv"
            frame.to_csv(path, index=False)
            for tool in (tool for tool in options.tools if tool not in missing):
                if tool == "pgmpy" and frame.size > _PGMPY_MOST_CELLS:
                    print(f"pgmpy is not run on {name}, which is too large for it.")
                else:
                    results[name, tool] = run(tool, path)
    report(pd.DataFrame.from_dict(results, orient="index"))


def report(results: pd.DataFrame) -> None:
    print(results.round(3).to_string(), end="\n\n")
    seconds = results["search"].unstack()
    if "ours" in seconds:
        peers = seconds.drop(columns="ours")
        peers["faster C peer"] = peers.filter(["pyagrum", "bnlearn"]).min(axis=1)
        ratios = peers.rdiv(seconds["ours"], axis=0)
        ratios.loc["geometric mean"] = np.exp(np.log(ratios.drop([*_HARD])).mean())
        print("Our time over each peer's:", ratios.round(4).to_string(), sep="\n")


if __name__ == "__main__":
    main()
