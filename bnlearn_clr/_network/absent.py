"""Nodes that have no column."""

from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches

from bnlearn_clr._core.messages import InputError, listing, warn


def report_absent(nodes: Sequence[str], spare: Collection[str]) -> None:
    """They are hidden, unless one of the `spare` columns looks meant for one of them."""
    for node, column in lookalikes(nodes, spare):
        raise InputError(
            f"The rows have no column for the node {node!r}, but they have {column!r}. Rename "
            "that column, or if the node is hidden, give it a blank one.",
            column=column,
        )
    if nodes:
        warn(f"The rows have no column for {listing(nodes)}. Such a node is hidden.")


def lookalikes(nodes: Sequence[str], spare: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each node for which a spare column looks meant, with that column."""
    by_spelling = {name.casefold(): name for name in spare}
    for node in nodes:
        same_start = [name for name in by_spelling if name[:1] == node.casefold()[:1]]
        for close in get_close_matches(node.casefold(), same_start, n=1):
            yield node, by_spelling[close]


def refuse_no_nodes(nodes: Sequence[str], columns: Collection[str]) -> None:
    if not any(name in columns for name in nodes):
        raise ValueError(f"The rows have none of the nodes, which are {listing(nodes)}.")
