"""A small river network, as an expert might give it."""

import numpy as np
import pandas as pd
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork

from bnlearn_clr import read_network

STATES = {"rain": ["dry", "wet", "storm"], "dam": ["open", "shut"], "flood": ["no", "some", "bad"]}
ARCS = [("dam", "flood"), ("rain", "flood")]
SIGNS = {("rain", "flood"): "+", ("dam", "flood"): "-"}
FLOOD = [  # by rain, then by dam
    [0.8, 0.15, 0.05],
    [0.95, 0.05, 0],
    [0.4, 0.4, 0.2],
    [0.8, 0.15, 0.05],
    [0, 0.3, 0.7],
    [0.7, 0.2, 0.1],
]


def river(flood=FLOOD):
    """The parents are not in the order of their names."""
    model = DiscreteBayesianNetwork(ARCS)
    model.add_cpds(
        TabularCPD("rain", 3, [[0.5], [0.3], [0.2]], state_names={"rain": STATES["rain"]}),
        TabularCPD("dam", 2, [[0.6], [0.4]], state_names={"dam": STATES["dam"]}),
        TabularCPD("flood", 3, np.transpose(flood), ["rain", "dam"], [3, 2], state_names=STATES),
    )
    return model


def rows(n_rows, seed=0, flood=FLOOD):
    return read_network(river(flood)).sample(n_rows, random_state=seed).astype(object)


def flood_frame():
    index = pd.MultiIndex.from_product([STATES["rain"], STATES["dam"]], names=["rain", "dam"])
    return pd.DataFrame(FLOOD, index, STATES["flood"])


def assert_same_tables(found, expected, atol=1e-9):
    assert found.nodes == expected.nodes
    for name in expected.nodes:
        assert found.states(name) == expected.states(name)
        np.testing.assert_allclose(found.table(name), expected.table(name), atol=atol, rtol=0)
