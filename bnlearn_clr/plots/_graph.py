"""The picture of a network: what drives its class, or all its arcs."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from typing import Any

import networkx as nx
import pandas as pd
from matplotlib.axes import Axes

from bnlearn_clr._core.messages import unknown
from bnlearn_clr._core.wording import counted, one_line
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.knowledge.signs import read_signs
from bnlearn_clr.plots._layout import arrange, rank, shelve
from bnlearn_clr.plots._picture import LinkStyle, Picture, box_size
from bnlearn_clr.plots._style import ROWS, new_figure, percent_label
from bnlearn_clr.plots._terms import columns_of, ranked_importances, ranked_terms

_MOST_RANKED = 30
_PAGE_ASPECT = 1.1  # pages scroll down more easily than across
_THINNEST, _THICKEST = 0.6, 4.0
_DRIVES, _INTERACTS = "#4a5a68", "#8f5aa8"
_FADED = LinkStyle(ROWS)

Ends = tuple[str, str]
ColumnSigns = dict[Ends, int]  # by (column, class)
Ties = dict[frozenset, LinkStyle]  # how to draw what joins two nodes, whichever way it runs


def plot_network(
    model: Any, *, target: str | None = None, all_arcs: bool = False, ax: Axes | None = None
) -> Axes:
    """Draw a fitted classifier or a `Network`, with its signs.

    A classifier's class is joined to the columns that drive it, strongest first, and arcs that
    serve only the joint distribution are left out. With `all_arcs`, with another node as `target`,
    and for a `Network`, every arc is drawn, and those that cannot move `target` are faded.
    """
    aspect = _PAGE_ASPECT if ax is None else ax.bbox.width / ax.bbox.height
    picture = picture_of(model, target, checks.flag(all_arcs, "all_arcs"), aspect)
    ax = new_figure(picture.inches).add_subplot() if ax is None else ax
    picture.draw(ax)
    return ax


def picture_of(
    model: Any, target: str | None = None, all_arcs: bool = False, aspect: float = _PAGE_ASPECT
) -> Picture:
    network = getattr(model, "network_", model)
    if not hasattr(network, "_visible_graph"):
        raise TypeError(f"model must be a fitted classifier or a Network, not {model!r}.")
    picture = _picture(model, network, target, all_arcs, aspect)
    events = [f"The event is {one_line(event)}." for event in network._events()]
    return replace(picture, notes=[*events, *picture.notes])


def _picture(
    model: Any, network: Any, target: str | None, all_arcs: bool, aspect: float
) -> Picture:
    graph, class_name = network._visible_graph(), getattr(model, "class_name_", None)
    target = class_name if target is None else target
    if target is not None and target not in graph:
        raise unknown("node", target, graph)
    signs = {} if class_name is None else _column_signs(model)
    importances = pd.Series()
    if class_name is not None and target == class_name:
        with suppress(ValueError):  # tables that hold zeros have no finite effects
            importances = ranked_importances(model)
    if target is None or not importances.any():
        return _layered(graph, target, _family_ties(graph, target), signs, aspect)
    ties = _effect_ties(model, importances)
    if all_arcs:
        return _layered(graph, target, ties, signs, aspect)
    return _ranked(graph, target, ties, signs, importances)


def _ranked(
    graph: nx.DiGraph, target: str, ties: Ties, signs: ColumnSigns, importances: pd.Series
) -> Picture:
    """What the user signed stays in the picture even where it has no effect."""
    moving = set().union(*ties)
    ties = {frozenset((u, v)): _FADED for u, v, sign in graph.edges(data="sign") if sign} | ties
    tied = set().union(*ties)
    listed = [column for column in importances.index if column in tied][:_MOST_RANKED]
    links = {}
    for pair, link in reversed(ties.items()):
        if pair <= {target, *listed}:
            u, v = sorted(pair, key=[target, *listed].index)
            u, v = (v, u) if graph.has_edge(v, u) else (u, v)
            arc = graph.get_edge_data(u, v)
            links[u, v] = replace(link, sign=arc["sign"]) if arc else replace(link, is_arc=False)

    sizes = {target: box_size(target)} | {v: box_size(v, with_bar=True) for v in listed}
    layout, rest = rank(target, sizes, links), importances.drop(listed)
    weak, idle = [v for v in rest.index if v in moving], [v for v in rest.index if v not in moving]
    for heading, columns in (
        (f"Weaker columns, {percent_label(rest.sum())} in all, whose links are left out:", weak),
        (f"No effect on {one_line(target)} when every value is known:", idle),
    ):
        layout = shelve(layout, heading, {v: box_size(v) for v in columns})
    n_idle = sum(frozenset(arc) not in ties for arc in graph.edges)
    notes = {
        f"Bars: each column's share of all the effects on {one_line(target)}.": bool(listed),
        "Arrows are the network's arcs. They do not show what causes what.": bool(listed),
        **_key(links, target, signs),
        f"Left out: {counted(n_idle, 'arc')}, needed only when a value is unknown.": n_idle > 0,
    }
    marked = _not_on_links(signs, links)
    return Picture(
        layout, links, target, importances[listed].to_dict(), marked, {*idle}, _kept(notes)
    )


def _layered(
    graph: nx.DiGraph, target: str | None, ties: Ties, signs: ColumnSigns, aspect: float
) -> Picture:
    links = {
        (u, v): replace(ties.get(frozenset((u, v)), _FADED), sign=sign)
        for u, v, sign in graph.edges(data="sign")
    }
    links = dict(sorted(links.items(), key=lambda item: item[1].colour != _FADED.colour))
    sizes = {v: box_size(v) for v in nx.lexicographical_topological_sort(graph)}
    notes = _kept(_key(links, target, signs))
    try:
        layout = arrange(graph, sizes, aspect, target)
    except ImportError:
        layout = rank(max(sizes, key=graph.degree) if target is None else target, sizes, links)
        notes.append("To draw this in layers, install the extra graphviz of bnlearn-clr.")
    muted = set() if target is None else set(graph).difference([target], *ties)
    return Picture(layout, links, target, {}, _not_on_links(signs, links), muted, notes)


def _key(links: dict[Ends, LinkStyle], target: str | None, signs: ColumnSigns) -> dict[str, bool]:
    """Each line of the key, and whether it applies."""
    colours, name = {link.colour for link in links.values()}, one_line(target)
    return {
        "Purple: two columns that interact. Bolder is stronger.": _INTERACTS in colours,
        "Dashed: an effect with no arc of its own.": not all(k.is_arc for k in links.values()),
        f"Faded: no effect on {name} when every value is known.": _FADED.colour in colours,
        "+ or \N{MINUS SIGN}: a declared sign. As one end rises, the other rises (+) or falls.": (
            bool(signs) or any(link.sign for link in links.values())
        ),
    }


def _kept(notes: dict[str, bool]) -> list[str]:
    return [note for note, applies in notes.items() if applies]


def _effect_ties(model: Any, importances: pd.Series) -> Ties:
    """Join the class to each column that moves it, and join columns that share a term."""
    terms = ranked_terms(model)
    total, pairs = sum(term.total_size for term in terms), defaultdict[frozenset, float](float)
    for term in terms:
        for pair in combinations(columns_of(term), 2):
            pairs[frozenset(pair)] += term.total_size / total

    def width(size: float) -> float:
        return _THINNEST + (_THICKEST - _THINNEST) * min(size / importances.max(), 1)

    # Weak interactions are paler too, or a tangle of them would hide the strong.
    most = max(pairs.values(), default=0) or 1.0
    ties = {
        pair: LinkStyle(_INTERACTS, width(size), 0.3 + 0.7 * size / most)
        for pair, size in pairs.items()
    }
    for column in (column for term in terms for column in columns_of(term)):
        ties[frozenset((column, model.class_name_))] = LinkStyle(
            _DRIVES, width(importances[column])
        )
    return ties


def _family_ties(graph: nx.DiGraph, target: str | None) -> Ties:
    """Given all the other nodes, only the tables that hold `target` can move it."""
    children = graph if target is None else [target, *graph.succ[target]]
    return {frozenset(arc): LinkStyle(_DRIVES) for arc in graph.in_edges(children)}


def _column_signs(model: Any) -> ColumnSigns:
    signs = read_signs(model._arguments["monotone"], model._names).columns
    return {(column, model.class_name_): sign for column, sign in signs.items()}


def _not_on_links(signs: ColumnSigns, links: dict[Ends, LinkStyle]) -> dict[str, int]:
    carried = {(frozenset(ends), link.sign) for ends, link in links.items()}
    return {ends[0]: sign for ends, sign in signs.items() if (frozenset(ends), sign) not in carried}
