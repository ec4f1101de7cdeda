"""How long the command line takes to score one row, as a ratio to `python -c "import pandas"`.

python benchmarks/startup.py [--repeats N]

Each time is a new process's, and the median of the repeats, which take turns. A cold run has an
empty numba cache, as after installing. Python's own bytecode is kept, since pip writes that.
"""

import argparse
import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import bnlearn_clr
from bnlearn_clr import BNCClassifier, CLRClassifier
from bnlearn_clr.datasets import load_dataset

PANDAS = "import pandas"


def commands(folder):
    """By name, the arguments of Python and the exit status to expect."""
    X, y = load_dataset("pima")
    X.dropna().head(1).to_csv(row := folder / "row.csv", index=False)
    found = {PANDAS: (["-c", PANDAS], 0)}
    for name, model in {
        "default": BNCClassifier(progress=False),
        "bnc-2p": BNCClassifier.from_preset("bnc-2p", progress=False),
        "clr": CLRClassifier(),
    }.items():
        model.fit(X, y).save(folder / name)
        found[name] = (["-m", "bnlearn_clr", "predict", folder / name, row], 0)
    found["wrong path"] = (["-m", "bnlearn_clr", "predict", folder / "absent", row], 1)
    return found


def seconds(arguments, status, cold):
    """The time on the clock, and on the processor."""
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | ({"NUMBA_CACHE_DIR": empty} if cold else {})
        before, start = os.times(), time.perf_counter()
        done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True)
        wall, after = time.perf_counter() - start, os.times()
    if done.returncode != status:
        raise RuntimeError(done.stderr.decode())
    return wall, sum(after[2:4]) - sum(before[2:4])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=7)
    repeats = parser.parse_args().repeats
    compileall.compile_dir(bnlearn_clr.__path__[0], quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        cases = commands(Path(folder))
        times = {(name, cold): [] for name in cases for cold in (False, True)}
        for _ in range(repeats):
            for (name, cold), own in times.items():
                own.append(seconds(*cases[name], cold))
    base = medians(times[PANDAS, False] + times[PANDAS, True])
    print(f"{PANDAS}: {base[0]:.2f} s\n")
    print("| predict | cache | seconds | ratio | ratio of CPU times |\n|---|---|---|---|---|")
    for (name, cold), own in times.items():
        if name != PANDAS:
            (wall, cpu), cache = medians(own), "cold" if cold else "warm"
            print(f"| {name} | {cache} | {wall:.2f} | {wall / base[0]:.2f} | {cpu / base[1]:.2f} |")


def medians(pairs):
    return [statistics.median(own) for own in zip(*pairs, strict=True)]


if __name__ == "__main__":
    main()
