"""A joint distribution as a product of factors, and the tables of a perfect graph that hold it."""

from collections.abc import Iterable, Sequence

import numpy as np

from bnlearn_clr._core.graph import Nodes, Parents, topological_order

Factors = dict[Nodes, np.ndarray]
"""Logarithms, with an axis for each of their nodes. Their sum is the joint's, plus a constant."""


def conditionals(
    factors: Factors, families: Sequence[Nodes], parents: Sequence[Parents], sizes: Sequence[int]
) -> list[np.ndarray]:
    """Each P(node | parents), with the axes of its entry in `families`.

    In a perfect graph a node's parents all lie in the family of the last of them. So, children
    first, each family's product is normalised, and its normaliser becomes a factor of that family.
    """
    order = topological_order(parents)
    place, tables = np.argsort(order).tolist().__getitem__, dict[int, np.ndarray]()
    held: list[list[tuple[Nodes, np.ndarray]]] = [[] for _ in parents]
    for nodes, factor in factors.items():
        held[max(nodes, key=place)].append((nodes, factor))
    for v in reversed(order):
        family, axis = families[v], families[v].index(v)
        logs = np.zeros([sizes[u] for u in family])
        for nodes, factor in held[v]:
            logs += aligned(factor, nodes, family)
        logs -= (top := logs.max(axis, keepdims=True))
        table = tables[v] = np.exp(logs, out=logs)
        table /= (total := table.sum(axis, keepdims=True))
        if parents[v]:
            normaliser = (top + np.log(total)).squeeze(axis)
            held[max(parents[v], key=place)].append((without(family, v), normaliser))
    return [tables[v] for v in range(len(parents))]


def tables_of(
    factors: Factors, parents: Sequence[Parents], sizes: Sequence[int]
) -> list[np.ndarray]:
    """With an axis for each parent, and then one for the node."""
    families = [(*above, v) for v, above in enumerate(parents)]
    return conditionals(factors, families, parents, sizes)


def aligned(table: np.ndarray, nodes: Nodes, scope: Nodes) -> np.ndarray:
    """The same table, ready to broadcast against one over the wider `scope`."""
    lengths = dict(zip(nodes, table.shape, strict=True))
    moved = table.transpose(sorted(range(len(nodes)), key=lambda axis: scope.index(nodes[axis])))
    return moved.reshape([lengths.get(v, 1) for v in scope])


def summed_to(table: np.ndarray, scope: Nodes, nodes: Nodes) -> np.ndarray:
    """Sum a table over all of its `scope` but these `nodes`, which are then its axes."""
    return np.einsum(table, [*range(len(scope))], [*map(scope.index, nodes)])


def without(nodes: Iterable[int], *dropped: int) -> Nodes:
    return tuple(v for v in nodes if v not in dropped)


def rises(factors: Factors, target: int, column: int, rising: Sequence[int]) -> Factors:
    """How the log of the joint rises at each step up a column, as a sum of parts.

    There is a part for each class-free factor of the column. It takes in the factors of the class
    that lie within it, and is (steps, classes, configurations of its other nodes).
    """
    own = {nodes: factor for nodes, factor in factors.items() if column in nodes}
    free, parts = [nodes for nodes in own if target not in nodes], Factors()
    for nodes, factor in own.items():
        homes = (other for other in free if {*nodes} <= {*other, target})
        home = next(homes, without(nodes, target)) if target in nodes else nodes
        scope = column, target, *without(home, column)
        parts[home] = parts.get(home, 0) + aligned(factor, nodes, scope)
    n_classes = len(factors[target,])
    for nodes, part in parts.items():
        steps = np.diff(part.reshape(*part.shape[:2], -1)[rising], axis=0)
        parts[nodes] = np.broadcast_to(steps, (len(steps), n_classes, steps.shape[2]))
    return parts


def slack(parts: Factors) -> np.ndarray:
    """By step and class, how far its least rise exceeds the greatest rise of the class below.

    Where that is not negative, the odds of the two rise whichever other nodes are summed out.
    """
    gaps = (part[:, 1:].min(axis=2) - part[:, :-1].max(axis=2) for part in parts.values())
    return np.sum([*gaps], axis=0)
