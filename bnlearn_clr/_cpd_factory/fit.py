"""From a family's counts to its table, by whichever model its recipe names."""

import math
from dataclasses import replace

import numpy as np

from bnlearn_clr._base.limits import (
    MAX_COEFFICIENTS,
    MAX_LATTICE_CELLS,
    refuse_large_table,
)
from bnlearn_clr._cpd_factory.cumulative import fit_cumulative
from bnlearn_clr._cpd_factory.design import count_columns
from bnlearn_clr._cpd_factory.family import Family, Interaction
from bnlearn_clr._cpd_factory.m1 import fit_m1
from bnlearn_clr._cpd_factory.monotone_table import fit_monotone_table
from bnlearn_clr._cpd_factory.softmax import fit_softmax
from bnlearn_clr._cpd_factory.tables import CPD, LogisticCPD, TableCPD, normalized
from bnlearn_clr._data.data import Counts

# "auto" frees every interaction once a small table has this many rows to a cell.
_SATURATED_ROWS_PER_CELL = 25
_MOST_SATURATED_CELLS = 128
_MOST_WEIGHT = 1e6


def fit_cpd(family: Family, counts: Counts) -> CPD:
    family, model = settle(family, counts.weights.sum())
    _refuse_unfit(family, model)
    if model == "table":
        return TableCPD(normalized(counts.table(family.shape) + (family.recipe.prior or 0)))
    scaled, weights = _rescaled(family, counts.weights)
    if model == "softmax":
        return fit_softmax(scaled, counts.settings, weights)
    n_levels = family.n_levels
    weights = np.ascontiguousarray(weights[:, :n_levels])
    cpd: CPD
    if model == "monotone-table":
        cpd = fit_monotone_table(scaled, counts.settings, weights)
    else:
        fit = fit_m1 if model.startswith("m1") else fit_cumulative
        cpd = fit(scaled, model, counts.settings, weights)
    return cpd if n_levels == family.child.size else _with_blank(cpd, family, counts)


def settle(family: Family, n_rows: float) -> tuple[Family, str]:
    """Return the model that will really be fitted, and the family with what "auto" adds to it."""
    child, recipe, signed = family.child, family.recipe, any(family.signs)
    model = recipe.model
    if family.n_levels < 2:
        return family, "table"
    if not signed:
        if model in ("table", "monotone-table"):
            return family, "table"
        unordered = child.size > 2 and (not child.ordered or child.has_blank)
        if unordered or model.startswith("m1"):
            return family, "softmax"
    if model != "auto":
        return family, model
    plain = not (recipe.interactions or recipe.margins) and recipe.prior is not None
    if plain and family.n_cells <= min(_MOST_SATURATED_CELLS, n_rows / _SATURATED_ROWS_PER_CELL):
        family = replace(family, recipe=replace(recipe, interactions=(Interaction((), None, 0),)))
    if family.n_levels == 2:
        return family, "m2a"
    # The prior holds the curves together while rows are few. Without it, constraints must.
    few = recipe.prior is None and n_rows < 5 * (child.size - 1) * count_columns(family)
    return family, "m2b" if few else "m2"


def count_parameters(family: Family, n_rows: float) -> int:
    """Free parameters: cells for a table, coefficients for a logistic node."""
    family, model = settle(family, n_rows)
    n_logits = family.child.size - 1
    if model in ("table", "monotone-table"):
        return n_logits * math.prod(family.shape[:-1])
    blank = int(any(family.signs) and family.child.has_blank)
    n_columns = count_columns(family)
    n_steps = [
        max(parent.n_levels - 1, 0)
        for parent, sign in zip(family.parents, family.signs, strict=True)
        if sign
    ]
    if model.startswith("m1"):
        n_columns -= sum(max(steps - 1, 0) for steps in n_steps)
    elif family.recipe.keeps_ratios:
        return (n_logits - blank) * (n_columns - sum(n_steps)) + sum(n_steps) + blank
    return (n_logits - blank) * n_columns + blank


def _refuse_unfit(family: Family, model: str) -> None:
    name, recipe = family.child.name, family.recipe
    n_levels = family.n_levels
    if model == "table":
        refuse_large_table(name, family.shape)
    elif model == "monotone-table":
        refuse_large_table(name, family.shape, MAX_LATTICE_CELLS)
    elif model == "m2a" and n_levels != 2:
        raise ValueError(f"'m2a' is for two levels, but {name!r} has {n_levels}. Use 'm2' or 'm3'.")
    elif model == "softmax" and any(term.sign for term in recipe.interactions):
        raise ValueError(f"A synergy needs an ordered child, and {name!r} has no order.")
    else:
        size = count_columns(family) * (1 if model == "softmax" else n_levels - 1)
        if size > MAX_COEFFICIENTS:
            raise ValueError(
                f"The logistic table of {name!r} would have {size:,} coefficients, and the limit "
                f"is {MAX_COEFFICIENTS:,}. Give it fewer parents, or them fewer states."
            )


def _rescaled(family: Family, weights: np.ndarray) -> tuple[Family, np.ndarray]:
    """Scale the rows and the prior alike, into the range that the ridge and tolerances suit.

    That leaves the optimum where it is.
    """
    strength = family.recipe.prior or 0
    largest, total = max(weights.max(initial=0), strength), weights.sum() + strength
    scale = max(min(largest, 1.0), total / _MOST_WEIGHT)
    if scale in (0, 1):
        return family, weights
    recipe = replace(family.recipe, prior=float(strength / scale) or None)
    return replace(family, recipe=recipe), weights / scale


def _with_blank(cpd: CPD, family: Family, counts: Counts) -> CPD:
    """A signed child is blank at the same rate under every setting, so its order is undisturbed."""
    totals = counts.weights.sum(axis=0) + (family.recipe.prior or 0)
    share = float(totals[-1] / totals.sum())
    if isinstance(cpd, LogisticCPD):
        return replace(cpd, shape=family.shape, blank_share=share)
    blank = np.full((*family.shape[:-1], 1), share)
    return replace(cpd, values=np.concatenate([cpd.values * (1 - share), blank], axis=-1))
