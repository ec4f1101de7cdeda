"""Sufficient conditions for a sign, read from the parameters when the settings are too many.

`rising` and `levels` are the codes of the parent and of the child, from lowest to highest.
"""

import math
from collections.abc import Sequence

import numpy as np

from bnlearn_clr._base.limits import MAX_INFERENCE_CELLS
from bnlearn_clr._cpd_factory.tables import LogisticCPD, TableCPD
from bnlearn_clr._network.node import Node

_ROUNDING = 1e-10

Factor = tuple[list[int], np.ndarray]
"""Sorted nodes, and a table with an axis for each."""


def arc_holds(
    nodes: Sequence[Node], parent: int, child: int, rising: list[int], levels: list[int]
) -> bool:
    node = nodes[child]
    if isinstance(node.cpd, TableCPD):
        tails = np.cumsum(node.cpd.values[..., levels[:0:-1]], axis=-1)
        return _steps(tails, node.parents.index(parent), rising).min(initial=0) >= -_ROUNDING
    return _logistic_holds(node, parent, rising, levels, ratios=node.cpd.tilt is not None)


def column_holds(
    nodes: Sequence[Node], parent: int, child: int, rising: list[int], levels: list[int]
) -> bool:
    """It is enough that the families that hold both raise every higher class's odds together."""
    holders = {v: node for v, node in enumerate(nodes) if child in (v, *node.parents)}
    if list(holders) == [child]:
        return arc_holds(nodes, parent, child, rising, levels)
    rises: list[Factor] = []
    for v, node in holders.items():
        family = [*node.parents, v]
        if parent not in family:
            continue
        if isinstance(node.cpd, LogisticCPD):
            if v != child or not _logistic_holds(node, parent, rising, levels, ratios=True):
                return False
        elif node.cpd.values.min() <= 0:
            return False
        else:
            odds = _steps(np.log(node.cpd.values), family.index(child), levels)
            rise = _steps(odds, family.index(parent), rising)
            rises.append((sorted(family), rise.transpose(np.argsort(family))))
    return _least_sum(rises) >= -_ROUNDING


def _least_sum(factors: list[Factor]) -> float:
    """The least value of a sum of tables, by variable elimination; -inf if that is too wide."""
    sizes = {
        v: size for scope, table in factors for v, size in zip(scope, table.shape, strict=True)
    }

    def around(node: int) -> list[int]:
        return sorted({v for scope, _ in factors if node in scope for v in scope})

    while sizes:
        node = min(sizes, key=lambda node: math.prod(sizes[v] for v in around(node)))
        joint = around(node)
        if math.prod(sizes[v] for v in joint) > MAX_INFERENCE_CELLS:
            return -np.inf
        total = sum(
            table.reshape([sizes[v] if v in scope else 1 for v in joint])
            for scope, table in factors
            if node in scope
        )
        least = np.min(total, axis=joint.index(node), initial=np.inf)
        factors = [factor for factor in factors if node not in factor[0]]
        factors.append(([v for v in joint if v != node], least))
        del sizes[node]
    return float(sum(table for _, table in factors))


def _logistic_holds(
    node: Node, parent: int, rising: list[int], levels: list[int], *, ratios: bool
) -> bool:
    cpd, position = node.cpd, node.parents.index(parent)
    if not isinstance(cpd, LogisticCPD) or levels != list(range(node.variable.n_levels)):
        return False
    for term in (term for term in cpd.terms if position in term.parents):
        steps = _steps(term.values, term.parents.index(position), rising)
        if not cpd.cumulative:
            steps = np.diff(steps, axis=-1)
        elif ratios and np.ptp(steps, axis=-1).max(initial=0) > _ROUNDING:
            return False
        if steps.min(initial=0) < -_ROUNDING:
            return False
    return True


def _steps(values: np.ndarray, axis: int, order: list[int]) -> np.ndarray:
    return np.diff(values.take(order, axis=axis), axis=axis)
