"""Random networks, and inference by writing out the whole joint distribution."""

import numpy as np
import pandas as pd

from bnlearn_clr import Network
from bnlearn_clr._cpd_factory.cpd import TableCPD
from bnlearn_clr._data.data import Counts
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.node import Node


def network_of(parents, tables):
    nodes = []
    for number, (own, table) in enumerate(zip(parents, tables, strict=True)):
        variable = Variable(f"v{number:03}", tuple(range(table.shape[-1])), ordered=True)
        no_rows = Counts.from_table(np.zeros(table.shape))
        nodes.append(Node(variable, tuple(own), (0,) * len(own), TableCPD(table), no_rows))
    return Network(BayesNet(tuple(nodes)))


def random_network(rng, n_nodes, *, sizes=(1, 2, 2, 3, 4)):
    order, sizes = rng.permutation(n_nodes), rng.choice(sizes, n_nodes)
    parents = [[] for _ in order]
    for place, node in enumerate(order):
        parents[node] = sorted(rng.permutation(order[:place])[: rng.integers(4)].tolist())
    tables = [rng.dirichlet(np.ones(sizes[v]), tuple(sizes[own])) for v, own in enumerate(parents)]
    return network_of(parents, tables)


def joint(network):
    """The joint distribution, with an axis per node."""
    operands = []
    for number, node in enumerate(network._net.nodes):
        operands += [node.cpd.table(), [*node.parents, number]]
    return np.einsum(*operands, range(len(network.nodes)))


def restricted(table, row):
    """Zero the cells that disagree with the row's known codes."""
    agrees = [
        (axis == code) | (code < 0) for axis, code in zip(np.indices(table.shape), row, strict=True)
    ]
    return table * np.all(agrees, axis=0)


def marginal(table, nodes):
    return np.einsum(table, range(table.ndim), list(nodes))


def random_codes(rng, network, n_rows, blank_share):
    codes = network._net.engine.sample(n_rows, rng)
    codes[rng.random(codes.shape) < blank_share] = -1
    return codes


def blanked(frame, share, seed=0):
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < share)


def logistic_rows(n_rows, n_columns, n_classes=2, seed=0):
    """Independent binary columns that each raise an ordered class."""
    rng = np.random.default_rng(seed)
    values = rng.random((n_rows, n_columns)) < np.linspace(0.3, 0.7, n_columns)
    score = (values - 0.5) @ rng.uniform(0, 1.2, n_columns) + rng.logistic(size=n_rows)
    X = pd.DataFrame(values.astype(int), columns=[f"c{i:02}" for i in range(n_columns)])
    return X, pd.Series(np.digitize(score, np.linspace(-2, 2, n_classes + 1)[1:-1]), name="y")
