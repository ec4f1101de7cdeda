"""What a revision may not do: break a sign, or make ordinal curves cross."""

import math

import numpy as np

from bnlearn_clr._core.limits import MAX_TABLE_CELLS
from bnlearn_clr._core.messages import SignError
from bnlearn_clr._cpd_factory.cpd import CPD, ROUNDING, TableCPD
from bnlearn_clr._network.factors import rises, slack
from bnlearn_clr._network.revision import Revision
from bnlearn_clr._terms.model import TermModel
from bnlearn_clr._terms.revising.applying import Revisable, revised_terms
from bnlearn_clr._terms.revising.recalibration import least_gaps

_CROSSING = 1e-7  # less than a saved model may have


def refuse_unsound_effect(old: Revisable, revision: Revision) -> None:
    """A step that the terms never vouched for, as in an old file, may only get steeper."""
    new, v = revised_terms(old.model, revision), revision.column
    assert v is not None
    variable = old.model.variables[v]
    if least_gaps(Revisable(new, old.network)).min(initial=0) < -_CROSSING:
        raise ValueError(
            f"With these effects of {variable.name!r}, two classes' curves would cross, and a "
            "probability would be negative. Move all of a state's effects by the same amount."
        )
    if (rising := old.rising.get(v)) is None:
        return
    short = np.minimum(_least_rises(old.model, v, rising), 0) - _least_rises(new, v, rising)
    if (worst := short.max(axis=1)).max() > ROUNDING / 2:
        step = int(worst.argmax())
        codes = rising[step : step + 2]
        low, high = (variable.states[code] for code in sorted(codes))
        interacts = any(v in term.nodes and term.nodes[1:] for term in new.terms)
        raise SignError(
            f"These effects break the sign of {variable.name!r}: from {low!r} to {high!r}, the "
            f"log-odds would {'fall' if codes[0] < codes[1] else 'rise'} by {worst[step]:.3g}"
            + " in some rows, counting its interactions" * interacts
            + ".",
            "values",
        )


def refuse_broken_signs(old: Revisable, new: Revisable) -> None:
    """Among three classes or more, new odds keep only a monotone likelihood ratio for certain."""
    if old.is_smooth:
        return
    before, after = (own.network.nodes[old.model.target] for own in (old, new))
    for v, rising in old.rising.items():
        place = before.parents.index(v)
        if not _rises(after.cpd, place, rising) and _rises(before.cpd, place, rising):
            raise SignError(
                f"This revision would break the sign of {old.model.variables[v].name!r}, because "
                f"the model {before.cpd.report.model!r} only just keeps it. Fit another model, "
                "such as 'm2', or fit again on the new rows."
            )


def _least_rises(model: TermModel, v: int, rising: list[int]) -> np.ndarray:
    """As (steps, curves or pairs of classes), whatever the other columns hold."""
    if not model.link.is_ordinal:
        return slack(rises(model.factors(), model.target, v, rising))
    tables = [np.moveaxis(t, n.index(v), 0)[rising] for n, t in model.tables().items() if v in n]
    steps = (np.diff(table.reshape(len(rising), -1, table.shape[-1]), axis=0) for table in tables)
    return np.sum([own.min(axis=1) for own in steps], axis=0)


def _rises(cpd: CPD, place: int, rising: list[int]) -> bool:
    question = place, rising, [*range(cpd.shape[-1])], False
    if cpd.proves_rise(*question):
        return True
    return math.prod(cpd.shape) <= MAX_TABLE_CELLS and TableCPD(cpd.table()).proves_rise(*question)
