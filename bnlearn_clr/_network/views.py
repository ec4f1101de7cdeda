"""A node's numbers as labelled data frames."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bnlearn_clr._core.limits import refuse_large_table
from bnlearn_clr._cpd_factory.cpd import configurations_of
from bnlearn_clr._cpd_factory.logistic_cpd import LogisticCPD
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._network.bayes_net import BayesNet


def states_index(variable: Variable) -> pd.Index:
    return pd.Index(variable.states, name=variable.name)


def by_configuration(
    values: np.ndarray, configurations: np.ndarray, parents: Sequence[Variable], child: Variable
) -> pd.DataFrame:
    """A row per configuration (parents, rows), and a column per state of the child."""
    index = None
    if parents:
        names = [parent.name for parent in parents]
        index = pd.MultiIndex(
            [states_index(parent) for parent in parents], configurations, names=names
        )
    return pd.DataFrame(values, index, states_index(child), copy=True)


def table(network: BayesNet, name: str) -> pd.DataFrame:
    node = network.node(name)
    refuse_large_table(name, node.cpd.shape)
    values = node.cpd.table().reshape(-1, node.variable.size)
    configurations = configurations_of(node.cpd.shape[:-1])
    return by_configuration(values, configurations, network.parents(node), node.variable)


def cell_labels(network: BayesNet, nodes: Sequence[int]) -> pd.DataFrame:
    """The `node`, `given` and `state` of each cell of these tables, in the order of `table`."""
    names, given, states = [], [], []
    for node in (network.nodes[v] for v in nodes):
        rows = given_labels(network.parents(node), configurations_of(node.cpd.shape[:-1]))
        names.append(np.array([node.variable.name], object).repeat(len(rows) * node.variable.size))
        given.append(rows.repeat(node.variable.size))
        states.append(np.tile(np.array(node.variable.states, object), len(rows)))
    columns = {"node": names, "given": given, "state": states}
    return pd.DataFrame({key: np.concatenate(parts) for key, parts in columns.items()})


def given_labels(parents: Sequence[Variable], configurations: np.ndarray) -> np.ndarray:
    """Such as "dam = open, rain = wet", for each configuration (parents, rows)."""
    labels, comma = np.full(configurations.shape[1], "", object), ""
    for parent, codes in zip(parents, configurations, strict=True):
        labels += np.array([f"{comma}{parent.name} = {s}" for s in parent.states], object)[codes]
        comma = ", "
    return labels


def logit_names(cpd: LogisticCPD, child: Variable) -> pd.Index:
    levels = child.states[: len(cpd.intercept)]
    return pd.Index(
        [f"> {level}" for level in levels] if cpd.cumulative else levels, name=child.name
    )


def coefficients(cpd: LogisticCPD, parents: Sequence[Variable], child: Variable) -> pd.DataFrame:
    """What each level of each parent adds to each logit. Interacting parents are listed jointly."""
    labels, blocks = [], [np.zeros((0, len(cpd.intercept)))]
    for term in cpd.terms:
        members = [parents[position] for position in term.parents]
        name = " * ".join(member.name for member in members)
        for cell in np.ndindex(term.values.shape[:-1]):
            states = [member.states[code] for member, code in zip(members, cell, strict=True)]
            labels.append((name, states[0] if len(states) == 1 else " * ".join(map(str, states))))
        blocks.append(term.values.reshape(-1, len(cpd.intercept)))
    index = pd.MultiIndex.from_tuples(labels, names=["parent", "level"])
    return pd.DataFrame(np.vstack(blocks), index, logit_names(cpd, child))
