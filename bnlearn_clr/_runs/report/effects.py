"""A saved classifier's effects and points as the report shows them."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from markupsafe import Markup

from bnlearn_clr._core.wording import decimal
from bnlearn_clr._validation.report.figures import Figure
from bnlearn_clr._validation.text_table import TextTable
from bnlearn_clr.plots._svg import effect_svgs, importances_svg
from bnlearn_clr.plots._terms import ranked_terms

_MOST_TERMS, _MOST_CELLS = 60, 70


@dataclass(frozen=True)
class ShownEffects:
    """Of `n_terms` that do anything, `terms` has the points and the span of each short one, and
    `unlisted` the name and the span of every other. With over two classes there are no points."""

    importances: Markup | None = None
    figures: list[Figure] = field(default_factory=list)
    terms: list[tuple[TextTable, str]] = field(default_factory=list)
    n_terms: int = 0
    unlisted: list[tuple[str, str]] = field(default_factory=list)

    @classmethod
    def of(cls, classifier: Any, listing: pd.DataFrame | None) -> "ShownEffects":
        if listing is None:
            return cls()
        used = [term.name for term in ranked_terms(classifier)]
        tables, unlisted = _points(listing, used) if "points" in listing else ([], [])
        if not used:
            return cls(terms=tables)
        figures = [Figure(name, Markup(svg)) for name, svg in effect_svgs(classifier).items()]
        return cls(Markup(importances_svg(classifier)), figures, tables, len(used), unlisted)


def _points(
    listing: pd.DataFrame, used: list[str]
) -> tuple[list[tuple[TextTable, str]], list[tuple[str, str]]]:
    terms = dict(iter(listing.groupby("term", sort=False)))
    intercept = next(iter(terms))
    short = [name for name in used if len(terms[name]) <= _MOST_CELLS][:_MOST_TERMS]
    return (
        [(_term_table(terms[name]), _span(terms[name])) for name in (intercept, *short)],
        [(name, _span(terms[name])) for name in used if name not in short],
    )


def _span(term: pd.DataFrame) -> str:
    ends = (decimal(end, 0) for end in (term["points"].min(), term["points"].max()))
    return f"{' to '.join(dict.fromkeys(ends))} points"


def _term_table(term: pd.DataFrame) -> TextTable:
    """The effects, with their intervals, are in the pictures and the file."""
    rows = [
        [str(cell.state) or "every row", decimal(cell.points, 1), f"{cell.rows:,.0f}"]
        for cell in term.itertuples()
    ]
    return TextTable(term["term"].iloc[0], ["value", "points", "training rows"], rows)
