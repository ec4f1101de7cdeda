"""pgmpy's example networks. Its parser takes seconds for each, so ours reads them."""

import gzip
from functools import cache
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from bnlearn_clr import read_network


@cache
def example(name):
    """As a pgmpy model, and as a `Network`."""
    packed = files("pgmpy.utils") / f"example_models/{name}.bif.gz"
    with TemporaryDirectory() as folder:
        (path := Path(folder, f"{name}.bif")).write_bytes(gzip.decompress(packed.read_bytes()))
        network = read_network(path)
    return network.to_pgmpy(), network
