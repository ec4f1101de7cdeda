"""The order in which to eliminate a graph's nodes, for inference and for triangulation."""

import heapq
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence


def elimination_order(
    scopes: Iterable[Collection[int]], sizes: Sequence[int] | Mapping[int, int], keep: int = -1
) -> Iterator[tuple[int, set[int], int]]:
    """Yield each node of the `scopes` but `keep`, its neighbours then, and their table's cells.

    Nodes that share a scope are neighbours, and so become those of a node that is eliminated.
    First goes a node whose neighbours are already joined, and else the one whose table is smallest.
    A chordal graph always has the former, so it gains no edge.
    """
    cliques: dict[int, set[int]] = {}  # each node with its neighbours
    for scope in scopes:
        for node in scope:
            cliques.setdefault(node, set()).update(scope)

    def price(node: int) -> tuple[bool, int, int]:
        clique, adds_edges, n_cells = cliques[node], False, 1
        for member in clique:
            adds_edges = adds_edges or not clique <= cliques[member]
            n_cells *= sizes[member]
        return adds_edges, n_cells, -node

    prices = {node: price(node) for node in cliques if node != keep}
    queue = sorted(prices.values())
    while prices:
        queued = heapq.heappop(queue)
        if prices.get(node := -queued[2]) != queued:
            continue
        del prices[node]
        neighbours = cliques.pop(node) - {node}
        yield node, neighbours, queued[1]
        for other in neighbours:
            cliques[other] |= neighbours
            cliques[other].remove(node)
        for other in neighbours - {keep}:
            prices[other] = price(other)
            heapq.heappush(queue, prices[other])
