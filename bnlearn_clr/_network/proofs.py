"""Sufficient conditions for a sign, read from the parameters when the settings are too many.

`rising` and `levels` are the codes of the parent and of the child, from lowest to highest.
"""

from collections.abc import Sequence

import numpy as np

from bnlearn_clr._cpd.tables import LogisticCPD, TableCPD
from bnlearn_clr._network.node import Node

_ROUNDING = 1e-10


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
    """If each family that holds both raises every higher class's odds, so does their product."""
    holders = {v: node for v, node in enumerate(nodes) if child in (v, *node.parents)}
    if list(holders) == [child]:
        return arc_holds(nodes, parent, child, rising, levels)
    for v, node in holders.items():
        family = (*node.parents, v)
        if parent not in family:
            continue
        if isinstance(node.cpd, LogisticCPD):
            if v != child or not _logistic_holds(node, parent, rising, levels, ratios=True):
                return False
            continue
        with np.errstate(divide="ignore", invalid="ignore"):
            odds = _steps(np.log(node.cpd.values), family.index(child), levels)
            if not _steps(odds, family.index(parent), rising).min(initial=0) >= -_ROUNDING:
                return False
    return True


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
