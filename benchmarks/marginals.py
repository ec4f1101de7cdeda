"""`Network.marginals` beside pyAgrum's lazy propagation, on networks that come with pgmpy.

    python -m benchmarks.marginals [NAME ...]

Each case is a sampled row, of which some nodes are seen. Times are CPU milliseconds on one thread,
the best of three turns each. pyAgrum gets a new engine for each case; "first call" gives ours a
network that has never been asked, too. Reading the file is not timed.
"""

import argparse
import gzip
import pickle
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyagrum

from benchmarks.timing import cpu_seconds
from bnlearn_clr import Network, read_network

N_FINDINGS = (1, 1, 5, 5, 10, 10, 20, 20)


def pyagrum_marginals(model: Any, codes: dict[str, int]) -> dict[str, np.ndarray]:
    engine = pyagrum.LazyPropagation(model)
    engine.setNumberOfThreads(1)
    engine.setEvidence(codes)
    engine.makeInference()
    return {name: engine.posterior(name).toarray() for name in model.names()}


def case(network: Network, model: Any, seed: int) -> dict[str, float]:
    row = network.sample(1, random_state=seed).iloc[0]
    evidence = row.sample(min(N_FINDINGS[seed], len(row)), random_state=seed).to_dict()
    codes = {name: network.states(name).index(state) for name, state in evidence.items()}
    ours, theirs = network.marginals(evidence), pyagrum_marginals(model, codes)

    def turn() -> dict[str, float]:
        fresh = pickle.loads(pickle.dumps(network))
        return {
            "ours": cpu_seconds(lambda: network.marginals(evidence)),
            "first call": cpu_seconds(lambda: fresh.marginals(evidence)),
            "pyAgrum": cpu_seconds(lambda: pyagrum_marginals(model, codes)),
        }

    times = 1e3 * pd.DataFrame([turn() for _ in range(3)]).min()
    return {**times, "gap": max(np.abs(ours[name] - theirs[name]).max() for name in ours)}


def compare(name: str) -> dict[str, float]:
    packed = files("pgmpy.utils") / f"example_models/{name}.bif.gz"
    with TemporaryDirectory() as folder:
        (path := Path(folder, f"{name}.bif")).write_bytes(gzip.decompress(packed.read_bytes()))
        network, model = read_network(path), pyagrum.loadBN(str(path))
    cases = pd.DataFrame([case(network, model, seed) for seed in range(len(N_FINDINGS))])
    means = cases.drop(columns="gap").mean()
    return {
        **means,
        "ratio": means["ours"] / means["pyAgrum"],
        "worst case's": (cases["ours"] / cases["pyAgrum"]).max(),
        "first call's": means["first call"] / means["pyAgrum"],
        "largest gap": cases["gap"].max(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=["hepar2", "andes"])
    table = pd.DataFrame({name: compare(name) for name in parser.parse_args().names}).T
    print(table.to_string(float_format="{:.3g}".format))


if __name__ == "__main__":
    main()
