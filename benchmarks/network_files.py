"""Whether other programs' network files load, and give the marginals recorded for them.

    python -m benchmarks.network_files FOLDER [--pgmpy]

The folder's `files.json` lists objects with a file's `name`, its `node_count`, its `features` (one
of which may say "refused"), and perhaps a `marginal`: a `node`, its `states` and `probabilities`.
`--pgmpy` also compares the tables of pgmpy's bundled networks, which takes it some minutes to read.
"""

import argparse
import gzip
import json
import sys
import tempfile
import time
import warnings
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from bnlearn_clr import Network, load, read_network

TOLERANCE = 1e-6


def largest_difference(one: Network, other: Network) -> float:
    if one.arcs != other.arcs or any(one.states(n) != other.states(n) for n in one.nodes):
        return np.inf
    return max(np.abs(one.table(n).values - other.table(n).values).max() for n in one.nodes)


def check_file(path: Path, entry: dict[str, Any], scratch: Path) -> tuple[bool, str]:
    must_refuse = any("refused" in feature for feature in entry["features"])
    try:
        network = read_network(path)
    except ValueError as error:
        return must_refuse, f"refused: {str(error).removeprefix(f'Cannot read {path}. ')}"
    network.save(scratch / "saved.model")
    sound = largest_difference(network, load(scratch / "saved.model")) == 0
    sound &= len(network.sample(10).columns) == entry["node_count"] and not must_refuse
    for ending in (".bif", ".xmlbif", ".net", ".xdsl"):
        network.export(scratch / f"exported{ending}")
    if (marginal := entry.get("marginal")) is None:
        return sound, "no marginal is recorded"
    found = network.query(marginal["node"])[marginal["states"]]
    error = np.abs(found - marginal["probabilities"]).max()
    return sound and error <= TOLERANCE, f"marginal off by {error:.1e}"


def check_bundled(packed: Any, scratch: Path) -> tuple[bool, str]:
    from pgmpy.readwrite import BIFReader

    path = scratch / "bundled.bif"
    path.write_bytes(gzip.decompress(packed.read_bytes()))
    started = time.perf_counter()
    ours = read_network(path)
    seconds = time.perf_counter() - started
    error = largest_difference(ours, read_network(BIFReader(str(path)).get_model()))
    return error <= TOLERANCE, f"read in {seconds:.2f} s; tables off pgmpy's by {error:.1e}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pgmpy", action="store_true")
    options, passed = parser.parse_args(), []

    def report(name: str, sound: bool, remark: str) -> None:
        print(f"{'ok  ' if sound else 'FAIL'} {name:32} {remark}", flush=True)
        passed.append(sound)

    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        for entry in json.loads((options.folder / "files.json").read_text()):
            report(entry["name"], *check_file(options.folder / entry["name"], entry, Path(scratch)))
        bundled = files("pgmpy.utils").joinpath("example_models").iterdir() if options.pgmpy else ()
        for packed in sorted((file for file in bundled if file.name.endswith(".bif.gz")), key=str):
            report(packed.name, *check_bundled(packed, Path(scratch)))
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
