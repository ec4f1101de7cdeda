"""Fits to Parquet parts on two worker processes: time, memory, traffic, and 100 workers' time.

python -m benchmarks.large [--rows 2000000 20000000] [--models default nb] [--folder parts]

The parts are written once, and a smaller size reads the first of them. Memory needs Linux.
"""

import argparse
import logging
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cloudpickle
import dask.dataframe as dd
import numpy as np
from distributed import Client, LocalCluster
from sklearn.metrics import log_loss

from benchmarks import protocol
from benchmarks.timing import peak_resident_megabytes
from bnlearn_clr import BNCClassifier, CLRClassifier, CPDFactory
from bnlearn_clr._core.files import replacing
from bnlearn_clr._core.shards import DaskShards

_PART_ROWS = 250_000
_MANY_WORKERS, _BYTES_PER_SECOND = 100, 1.25e9  # 10 Gbit/s
_ARCS = [("class", f"x{i}") for i in range(30)] + [(f"x{i}", f"x{i + 1}") for i in range(29)]


@dataclass
class Traffic:
    """A step is a round trip to the workers. `sent` goes to each, and `returned` comes back."""

    sent: list[int] = field(default_factory=list)
    returned: list[int] = field(default_factory=list)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[2_000_000, 20_000_000])
    parser.add_argument("--models", nargs="+", default=["default"], help="or clr, factory, presets")
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "large-parts"))
    options = parser.parse_args()
    if any(n_rows <= 0 or n_rows % _PART_ROWS for n_rows in options.rows):
        parser.error(f"--rows takes multiples of {_PART_ROWS:,}")
    parts = written(options.folder, max(options.rows) // _PART_ROWS)
    for name in options.models:
        with cluster() as client:
            fit(name, parts[:1])  # every process loads its kernels before anything is timed
            per_row = [
                measure(client, name, parts[: n_rows // _PART_ROWS]) / n_rows
                for n_rows in sorted(options.rows)
            ]
        if len(per_row) > 1:
            print(f"{name}: a row of the largest takes {per_row[-1] / per_row[0]:.2f} as long\n")


def written(folder: Path, n_parts: int) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    parts = [folder / f"part-{number:05}.parquet" for number in range(n_parts)]
    for number, part in enumerate(parts):
        if not part.exists():
            X, y = protocol.numbers(_PART_ROWS, seed=2 + number)
            with replacing(part) as draft:
                X.join(y).to_parquet(draft, use_dictionary=False)
    return parts


@contextmanager
def cluster() -> Iterator[Client]:
    """With no limit on their memory, the workers cannot hide any on disk."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.ERROR}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=0, **options) as workers,
        Client(workers) as client,
    ):
        yield client


def fit(name: str, parts: list[Path]) -> Any:
    frame = dd.read_parquet(parts)
    if name == "factory":
        return CPDFactory().fit_network(_ARCS, frame)
    kinds: dict[str, Any] = {"default": BNCClassifier, "clr": CLRClassifier}
    model = kinds[name]() if name in kinds else BNCClassifier.from_preset(name)
    return model.fit(frame.drop(columns="class"), frame["class"])


def measure(client: Client, name: str, parts: list[Path]) -> float:
    """Print one fit's figures, and return its seconds."""

    def everywhere(function: Callable[[], Any]) -> np.ndarray:
        """In this process, which holds the scheduler too, and then in each worker."""
        return np.array([function(), *client.run(function).values()])

    def moved() -> int:
        return sum(
            client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values()
        )

    everywhere(lambda: Path("/proc/self/clear_refs").write_text("5"))  # forget the earlier peaks
    started, busy, between = time.perf_counter(), everywhere(time.process_time), moved()
    with counted() as traffic:
        model = fit(name, parts)
    seconds, busy = time.perf_counter() - started, everywhere(time.process_time) - busy
    peaks, between = everywhere(peak_resident_megabytes) * 2**20 / 1e9, moved() - between
    # Only the workers' time is shared out. All bytes are taken to pass through one link, and two
    # workers keep half of what they exchange to themselves, where many would keep none.
    n_bytes = _MANY_WORKERS * sum(traffic.sent) + 2 * between
    n_busy = min(_MANY_WORKERS, len(parts))
    estimate = busy[0] + busy[1:].sum() / n_busy + n_bytes / _BYTES_PER_SECOND
    print(f"{name}, {len(parts) * _PART_ROWS:,} rows: {seconds:.0f} s{_quality(model)}")
    print(f"  peak GB: client {peaks[0]:.2f}, workers {peaks[1]:.2f} and {peaks[2]:.2f}")
    print(f"  processor seconds: client and scheduler {busy[0]:.0f}, workers {busy[1:].sum():.0f}")
    print(f"  {len(traffic.sent)} steps; between workers, {between / 1e6:,.0f} MB in all")
    for what, sizes in (("to each worker", traffic.sent), ("to the client", traffic.returned)):
        median, most = np.quantile(sizes, [0.5, 1]) / 1e3
        print(f"  kB a step {what}: median {median:,.1f}, most {most:,.0f}")
    print(f"  {_MANY_WORKERS} workers would take about {estimate:.0f} s", flush=True)
    return seconds


@contextmanager
def counted() -> Iterator[Traffic]:
    """Pickle once more whatever goes to the workers or comes back, to weigh it."""
    traffic, waiting, apply, fetch = Traffic(), list[int](), DaskShards._apply, DaskShards._fetch

    def applying(shards: Any, function: Any, calls: Any) -> list[Any]:
        waiting.append(len(cloudpickle.dumps(function)))
        return apply(shards, function, calls)

    def fetching(shards: Any, results: list[Any]) -> list[Any]:
        found = fetch(shards, results)
        traffic.sent.append(sum(waiting))
        traffic.returned.append(len(cloudpickle.dumps(found)))
        waiting.clear()
        return found

    with patch.multiple(DaskShards, _apply=applying, _fetch=fetching):
        yield traffic


def _quality(model: Any) -> str:
    if not hasattr(model, "predict_proba"):
        return ""
    X, y = protocol.numbers(100_000, seed=1)
    return f", log loss {log_loss(y, model.predict_proba(X)):.4f}"


if __name__ == "__main__":
    main()
