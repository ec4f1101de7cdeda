"""A saved classifier's effects and points as the report shows them."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd
from markupsafe import Markup

from bnlearn_clr._core.wording import decimal, signed, with_interval
from bnlearn_clr._validation.report.figures import Figure
from bnlearn_clr._validation.text_table import TextTable
from bnlearn_clr.plots._svg import effect_svgs, importances_svg
from bnlearn_clr.plots._terms import ranked_terms

_MOST_TERMS, _MOST_CELLS = 60, 250


@dataclass(frozen=True)
class ShownEffects:
    """Of `n_terms` that do anything, `terms` has the table and the span of each short one, and
    `unlisted` the name and the span of every other."""

    importances: Markup | None = None
    figures: list[Figure] = field(default_factory=list)
    terms: list[tuple[TextTable, str]] = field(default_factory=list)
    n_terms: int = 0
    unlisted: list[tuple[str, str]] = field(default_factory=list)

    @classmethod
    def of(cls, classifier: Any, listing: pd.DataFrame | None) -> "ShownEffects":
        if listing is None:
            return cls()
        terms = dict(iter(listing.groupby("term", sort=False)))
        intercept = next(iter(terms.values()))
        used = [term.name for term in ranked_terms(classifier)]
        short = [name for name in used if terms[name]["state"].nunique() <= _MOST_CELLS]
        short = short[:_MOST_TERMS]
        tables = [(_term_table(term), _span(term)) for term in (intercept, *map(terms.get, short))]
        unlisted = [(name, _span(terms[name])) for name in used if name not in short]
        if not used:
            return cls(terms=tables)
        figures = [Figure(name, Markup(svg)) for name, svg in effect_svgs(classifier).items()]
        return cls(Markup(importances_svg(classifier)), figures, tables, len(used), unlisted)


def _span(term: pd.DataFrame) -> str:
    if "points" not in term:
        return ""
    ends = (decimal(end, 0) for end in (term["points"].min(), term["points"].max()))
    return f"{' to '.join(dict.fromkeys(ends))} points"


def _term_table(term: pd.DataFrame) -> TextTable:
    labels = term["class"].unique() if "class" in term else []
    header = [f"effect on {label}" for label in labels] or ["effect"]
    cells, rows = term.to_dict("records"), []
    for start in range(0, len(cells), len(header)):
        first, *_ = by_class = cells[start : start + len(header)]
        effects = [with_interval(cell, "effect", partial(signed, places=2)) for cell in by_class]
        points = [decimal(first["points"], 1)] if "points" in term else []
        rows.append(
            [str(first["state"]) or "every row", *points, *effects, f"{first['rows']:,.0f}"]
        )
    header = ["value", *["points"] * ("points" in term), *header, "training rows"]
    return TextTable(cells[0]["term"], header, rows)
