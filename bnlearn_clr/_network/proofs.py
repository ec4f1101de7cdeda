"""Sufficient conditions for a sign, read from the parameters when the configurations are too many.

`rising` and `levels` are the codes of the parent and of the child, from lowest to highest.
"""

from collections.abc import Sequence

import numpy as np

from bnlearn_clr._core.elimination_order import elimination_order
from bnlearn_clr._core.limits import MAX_INFERENCE_CELLS
from bnlearn_clr._cpd_factory.cpd import ROUNDING, steps
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.factors import rises, slack
from bnlearn_clr._network.node import Node

Factor = tuple[list[int], np.ndarray]
"""Sorted nodes, and a table with an axis for each."""


def arc_holds(
    nodes: Sequence[Node], parent: int, child: int, rising: list[int], levels: list[int]
) -> bool:
    node = nodes[child]
    return node.cpd.proves_rise(node.parents.index(parent), rising, levels, mlr=False)


def column_holds(
    nodes: Sequence[Node], parent: int, child: int, rising: list[int], levels: list[int]
) -> bool:
    """It is enough that the families that hold both raise every higher class's odds together."""
    holders = {v: node for v, node in enumerate(nodes) if child in (v, *node.parents)}
    if list(holders) == [child]:
        return arc_holds(nodes, parent, child, rising, levels)
    gains: list[Factor] = []
    for v, node in holders.items():
        family = [*node.parents, v]
        if parent not in family:
            continue
        if not node.cpd.is_tabular:
            if v != child or not node.cpd.proves_rise(family.index(parent), rising, levels, True):
                return False
        elif node.cpd.table().min() <= 0:
            return False
        else:
            odds = steps(np.log(node.cpd.table()), family.index(child), levels)
            rise = steps(odds, family.index(parent), rising)
            gains.append((sorted(family), rise.transpose(np.argsort(family))))
    return _least_sum(gains) >= -ROUNDING


def holds_under_blanks(
    network: BayesNet, parent: int, child: int, rising: list[int], levels: list[int]
) -> bool:
    """If no other node has parents, blanks mix the child's table by weights that never change.

    A default classifier's factors may instead leave every step some slack.
    """
    nodes, factors = network.nodes, network.factors
    if factors and (parent, child) in factors and (child,) in factors and levels == sorted(levels):
        return slack(rises(factors, child, parent, rising)).min(initial=0) >= -ROUNDING
    if any(node.parents for v, node in enumerate(nodes) if v != child):
        return False
    return parent not in nodes[child].parents or arc_holds(nodes, parent, child, rising, levels)


def _least_sum(factors: list[Factor]) -> float:
    """The least value of a sum of tables, by variable elimination; -inf if that is too wide."""
    sizes = {
        v: size for scope, table in factors for v, size in zip(scope, table.shape, strict=True)
    }
    for node, others, n_cells in elimination_order([scope for scope, _ in factors], sizes):
        if n_cells > MAX_INFERENCE_CELLS:
            return -np.inf
        joint = sorted([node, *others])
        total = sum(
            table.reshape([sizes[v] if v in scope else 1 for v in joint])
            for scope, table in factors
            if node in scope
        )
        least = np.min(total, axis=joint.index(node), initial=np.inf)
        factors = [factor for factor in factors if node not in factor[0]]
        factors.append((sorted(others), least))
    return float(sum(table for _, table in factors))
