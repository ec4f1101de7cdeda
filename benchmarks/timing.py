"""Measuring time and memory."""

import time
from collections.abc import Callable
from pathlib import Path


def timed(function: Callable[[], object]) -> float:
    started = time.perf_counter()
    function()
    return time.perf_counter() - started


def cpu_seconds(function: Callable[[], object]) -> float:
    started = time.process_time()
    function()
    return time.process_time() - started


def best_of(
    function: Callable[[], object], most_runs: int = 5, clock: Callable[..., float] = timed
) -> float:
    """The shortest of several runs; no run starts after five seconds."""
    times: list[float] = []
    while len(times) < most_runs and sum(times) < 5:
        times.append(clock(function))
    return min(times)


def peak_resident_megabytes() -> float:
    """This process's peak, on Linux."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024
