"""What the validation tables come to, in a sentence each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import logit, ndtri

from bnlearn_clr._core.wording import (
    counted,
    decimal,
    exact_percent,
    one_line,
    percent,
    signed,
    with_interval,
)
from bnlearn_clr._data.horizon import Horizon
from bnlearn_clr._validation.censoring import Censoring
from bnlearn_clr._validation.evidence import Evidence
from bnlearn_clr._validation.sampling import LUCK
from bnlearn_clr._validation.thresholds import cheapest_threshold

_ROOM = 0.1  # on many rows, a smaller fault is sure but does not matter
_WIDEST_SLOPE = 1.0  # a wider interval could hide risks twice too extreme
_FEWEST_EVENTS = 100  # the usual least for validating a risk model
_MOST_NAMED = 3

Status = Literal["ok", "check", "note"]


@dataclass(frozen=True)
class Finding:
    """`topic` is also the id of the section that has the evidence."""

    topic: str
    status: Status
    text: str


def judged(evidence: Evidence) -> Iterator[Finding]:
    """What the outcomes say of the first model."""
    model = evidence.models[0]
    yield from _ranking(evidence, model)
    yield from _calibration(evidence, model)
    if evidence.table("discrimination", model=model)["auc"].notna().any():  # more than one class
        yield from _usefulness(evidence, model)
        yield from _savings(evidence, model)
    yield from _subgroups(evidence, model)


def urgent_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.status != "check")


def some(names: list[str]) -> str:
    more = [f"{len(names) - _MOST_NAMED:,} more"] * (len(names) > _MOST_NAMED)
    *first, last = *map(one_line, names[:_MOST_NAMED]), *more
    return f"{', '.join(first)} and {last}" if first else last


def _risk_of(evidence: Evidence, event: str) -> str:
    return f"{one_line(evidence.target)} = {one_line(event)}"


def named(model: str) -> str:
    """In words that nobody takes for a loan's default, whatever the model is called."""
    return f"model named {model!r}" if model else "model"


def censored(censoring: Censoring, horizon: Horizon, where: str = "") -> Iterator[Finding]:
    """How many rows have no known outcome, and what was done about it."""
    counts = censoring.counts * (censoring.given > 0)
    n_lost, n_rows = counts @ censoring.lost, counts.sum()
    text = f"The outcome{where} is the event {horizon}. "
    if not n_lost:
        yield Finding("data", "note", f"{text}No row was censored before then.")
        return
    text += (
        f"Of {n_rows:,.0f} test rows, {n_lost:,.0f} ({percent(n_lost / n_rows)}) were censored "
        "before then. They hand their weight to the rows that were followed for longer"
    )
    if censoring.columns:
        text += f" and are alike in {some([*censoring.columns])}, on which censoring depends."
    else:
        text += ", as in Kaplan-Meier's estimate, since no column clearly foretells censoring."
    yield Finding("data", "note", text)
    if (share := censoring.share_unfollowed()) > _ROOM:
        text = (
            f"Going by {some([*censoring.columns])}, {percent(share)} of the rows{where} are of a "
            "kind that is hardly ever followed to the horizon. Other rows stand in for them, which "
            "misleads if their risks differ. An earlier horizon is safer."
        )
        yield Finding("data", "check", text)


def drift_subject(row: Any) -> str:
    return {
        "column": row["name"],
        "class": f"{row['name']} (the outcome)",
        "risk": f"P({row['name']}) by model {row['model']!r}",
    }[row["kind"]]


def drift_change(row: Any) -> str:
    after, before = percent(row["test_share"]), percent(row["train_share"])
    return f"{after} of test rows {row['change']}, against {before} in training"


def drifted(table: pd.DataFrame, *, names_datasets: bool = False) -> Iterator[Finding]:
    if table.empty:
        return
    moved = table[table["drifted"]].sort_values("psi", ascending=False)
    if moved.empty:
        yield Finding("drift", "ok", "The test rows show no clear drift from the training rows.")
        return
    # The risks come last, since they only follow the columns.
    moved = moved.sort_values("kind", key=lambda kind: kind == "risk", kind="stable")
    names = [
        drift_subject(row) + (f" in {row['dataset']}" if names_datasets else "")
        for _, row in moved.drop_duplicates(["dataset", "kind", "name"]).iterrows()
    ]
    text = f"The test rows have drifted in {some(names)}. For {one_line(names[0])}, "
    yield Finding("drift", "check", f"{text}{drift_change(moved.iloc[0])}.")


def _ranking(evidence: Evidence, model: str) -> Iterator[Finding]:
    table = evidence.table("discrimination", model=model)
    if not len(known := table.dropna(subset="auc")):
        yield Finding("ranking", "check", "The test rows are all of one class, so there is no AUC.")
        return
    worst = known.loc[known["auc"].idxmin()]
    text = f"The {named(model)} has an AUC of {with_interval(worst, 'auc')}"
    if len(table) > 1:
        text += f" for {_risk_of(evidence, worst['event'])}, the event that it ranks worst"
    guessing = not worst["auc_lower"] > 0.5
    if worst["auc_upper"] < 0.5:
        text += ", which is worse than guessing. The classes may be coded the wrong way round"
    elif guessing:
        text += ", which may be no better than guessing"
    rarer = np.minimum(known["events"], known["rows"] - known["events"]).min()
    if few := rarer < _FEWEST_EVENTS:
        text += f". A class has only {counted(round(rarer), 'test row')}, so the figures are rough"
    yield Finding("ranking", "check" if few or guessing else "note", f"{text}.")


def calibration_faults(row: Any, n_events: int) -> list[str]:
    """Of many events some would be off by luck, so the intervals are widened as by Bonferroni."""
    widening, faults = ndtri(LUCK / 2 / n_events) / ndtri(LUCK / 2), []
    for name, ideal, below, above in (
        ("intercept", 0, "too high", "too low"),
        ("slope", 1, "too extreme", "too timid"),
    ):
        gap, half_width = row[name] - ideal, row[f"{name}_upper"] - row[name]
        if abs(gap) > widening * half_width and abs(gap) > _ROOM:
            faults.append(below if gap < 0 else above)
    return faults


def _calibration(evidence: Evidence, model: str) -> Iterator[Finding]:
    table = evidence.table("calibration", model=model)
    if not (rows := [row for _, row in table.dropna(subset="intercept_lower").iterrows()]):
        return
    faulty = [row for row in rows if calibration_faults(row, len(table))]
    row, text = (faulty or rows)[0], f"The risks from the {named(model)}"
    status: Status = "check" if faulty else "ok"
    if faulty:
        text += f" are {' and '.join(calibration_faults(row, len(table)))}"
        text += f" for {_risk_of(evidence, row['event'])}" if len(table) > 1 else ""
    elif any(one["slope_upper"] - one["slope_lower"] < _WIDEST_SLOPE for one in rows):
        text += " show no notable fault"
    else:
        status, text = "note", f"{text} cannot be judged from these rows"
    if faulty or len(table) == 1:
        slope = with_interval(row, "slope", partial(decimal, places=2))
        intercept = with_interval(row, "intercept", partial(signed, places=2))
        text += f": slope {slope} and intercept {intercept}, where 1 and 0 are ideal"
    if len(faulty) > 1:
        text += f". Also off: {some([other['event'] for other in faulty[1:]])}"
    yield Finding("calibration", status, f"{text}.")


def _usefulness(evidence: Evidence, model: str) -> Iterator[Finding]:
    curve = evidence.table("decision-curve", model=model)
    if curve["event"].nunique() > 1:
        return
    better = curve["net_benefit"] > curve["net_benefit_all"].clip(lower=0) + 1e-9
    if not better.any():
        text = f"At no threshold does acting on the {named(model)} beat flagging all rows or none."
        yield Finding("thresholds", "check", text)
        return
    stretches = (~better).cumsum()[better]
    longest = curve["threshold"][better][stretches == stretches.mode().iloc[0]]
    ends = " to ".join(map(exact_percent, dict.fromkeys([longest.min(), longest.max()])))
    text = f"Acting on the {named(model)} beats flagging all rows or none at risk thresholds of "
    others = ", and at some others" if stretches.nunique() > 1 else ""
    yield Finding("thresholds", "note", f"{text}{ends}{others}.")


def _savings(evidence: Evidence, model: str) -> Iterator[Finding]:
    """Declared costs single out one threshold, at which a model may be of no use."""
    threshold = cheapest_threshold(evidence.costs)
    table = evidence.table("thresholds", model=model, threshold=threshold)
    if evidence.costs is None or table.empty:
        return
    row, risk = table.iloc[0], evidence.table("calibration", model=model)["observed"].iloc[0]
    blind = np.array([1 - risk, risk]) @ evidence.costs
    text = (
        f"Under the declared costs, flag from a risk of {exact_percent(row['threshold'])}. "
        f"That costs {with_interval(row, 'cost')} per row, against {decimal(blind.min())} for "
        f"flagging {('none', 'all')[blind.argmin()]} with no model."
    )
    yield Finding("thresholds", "note" if row["cost"] < blind.min() - 1e-9 else "check", text)


def misjudged(subgroups: pd.DataFrame) -> pd.Series:
    """Which of one model's subgroups have events that its risks do not account for."""
    if "p_value" not in subgroups:
        return pd.Series(False, subgroups.index)
    gap = (logit(subgroups["observed"]) - logit(subgroups["predicted"])).abs()
    return (subgroups["p_value"] * len(subgroups) < LUCK) & (gap > _ROOM)


def _subgroups(evidence: Evidence, model: str) -> Iterator[Finding]:
    if "p_value" not in (table := evidence.table("subgroups", model=model)):
        return
    total = counted(table["observed"].count(), "subgroup")
    if not len(off := table[misjudged(table)]):
        yield Finding("subgroups", "ok", f"In none of {total} is the predicted risk clearly off.")
        return
    worst = off.loc[off["p_value"].idxmin()]
    where = " is ".join(map(one_line, worst[["column", "subgroup"]]))
    text = (
        f"The {named(model)} misjudges the risk in {len(off):,} of {total}. "
        f"Where {where}, it predicts {percent(worst['predicted'])}, and "
        f"{percent(worst['observed'])} was observed."
    )
    yield Finding("subgroups", "check", text)
