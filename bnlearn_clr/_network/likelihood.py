"""The probability that a network gives to whole rows."""

from typing import Any

import numpy as np

from bnlearn_clr._core.messages import warn
from bnlearn_clr._data.frames import as_frame, as_rows
from bnlearn_clr._data.row_order import warn_of_loose_order
from bnlearn_clr._data.spelling import near_names
from bnlearn_clr._data.variable import UNKNOWN
from bnlearn_clr._network.absent import lookalikes, refuse_no_nodes
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.inference.engine import warn_of_draws


def log_likelihood(network: BayesNet, data: Any) -> np.ndarray:
    warn_of_loose_order(data)
    frame, names = as_frame(as_rows(data))[0], network.names[: network.hidden]
    frame = frame.rename(columns=near_names(names, frame.columns))
    refuse_no_nodes(names, frame.columns)
    absent = [name for name in names if name not in frame]
    for node, column in lookalikes(absent, [name for name in frame if name not in names]):
        warn(
            f"The node {node!r} has no column, and is summed out. If it is {column!r}, rename that."
        )
    codes = np.full((len(network.names), len(frame)), UNKNOWN, np.int16)
    for number, variable in enumerate(network.visible):
        if variable.name in frame:
            codes[number] = variable.encode(frame[variable.name])
    logs, sampled = network.engine.log_joint(codes)
    warn_of_draws(sampled)
    return logs[:, 0]
