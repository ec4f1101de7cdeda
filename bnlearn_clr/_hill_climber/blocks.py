"""How a search shares its work over blocks of rows."""

import numpy as np

from bnlearn_clr._base.running import Runner
from bnlearn_clr._data.data import Data, Dataset


def within_block(data: Dataset, runner: Runner) -> Runner:
    """Threads share the work in a single block. Of several blocks, each takes whole ones."""
    return runner if isinstance(data, Data) else Runner(1, None, np.random.default_rng(0))
