"""The peak memory of a fit to a lazy Dask frame with no cluster, over the size of its rows.

    python -m benchmarks.lazy_memory [--preset nb] [--part-rows 50000]

The frame is 1,500,000 generated rows of 30 numbers. Each partition is made whenever it is read, on
one of two threads. Resident memory, which needs Linux, also counts what the allocator keeps.
"""

import argparse
import tracemalloc
from pathlib import Path

import dask
import dask.dataframe as dd
import pandas as pd

from benchmarks import protocol
from benchmarks.timing import peak_resident_megabytes
from bnlearn_clr import BNCClassifier

_ROWS = 1_500_000


def part(seed: int, n_rows: int) -> pd.DataFrame:
    return pd.DataFrame.join(*protocol.numbers(n_rows, seed))


def fit(preset: str, n_parts: int, part_rows: int) -> None:
    frame = dd.from_map(part, range(n_parts), args=[part_rows], meta=part(0, 0))
    BNCClassifier.from_preset(preset).fit(frame.drop(columns="class"), frame["class"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--preset", default="nb")
    parser.add_argument("--part-rows", type=int, default=50_000)
    options = parser.parse_args()
    n_parts = _ROWS // options.part_rows
    n_bytes = n_parts * part(0, options.part_rows).memory_usage().sum()
    with dask.config.set(scheduler="threads", num_workers=2):
        fit(options.preset, 3, 50_000)  # this loads the kernels
        Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
        before = peak_resident_megabytes()
        tracemalloc.start()
        fit(options.preset, n_parts, options.part_rows)
    print(f"allocated: {tracemalloc.get_traced_memory()[1] / n_bytes:.2f}")
    print(f"rise in resident memory: {(peak_resident_megabytes() - before) * 2**20 / n_bytes:.2f}")


if __name__ == "__main__":
    main()
