"""What a reader who stops after the first screen should know."""

from collections.abc import Iterator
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
    percent,
    shortened,
    signed,
    with_interval,
)
from bnlearn_clr._runs.consistency import EXPERT_ALONE, INDEPENDENT, ROWS_ALONE
from bnlearn_clr._runs.identifiers import repeated_ids
from bnlearn_clr._runs.results import Results
from bnlearn_clr._validation.leaks import NEARLY_PERFECT
from bnlearn_clr._validation.metrics import METRICS
from bnlearn_clr._validation.sampling import LUCK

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


def verdict(results: Results) -> list[Finding]:
    """Whatever needs checking comes first."""
    findings = [
        *_leaks(results),
        *_drift(results),
        *_scores(results),
        *_baselines(results),
        *_expert(results),
    ]
    if len(results.datasets) == 1 and "calibration" in results.tables:
        model = results.ranked(results.datasets[0].name)[0]
        for judge in (_ranking, _calibration, _usefulness, _subgroups):
            findings += judge(results, model)
    findings += [*_signs(results), _fits(results)]
    return sorted(findings, key=lambda finding: finding.status != "check")


def _some(names: list[str]) -> str:
    more = [f"{len(names) - _MOST_NAMED:,} more"] * (len(names) > _MOST_NAMED)
    *first, last = *map(shortened, names[:_MOST_NAMED]), *more
    return f"{', '.join(first)} and {last}" if first else last


def _margin(gap: pd.Series) -> str:
    """The size of a difference whose interval excludes 0."""
    lower, upper = sorted(gap[["difference_lower", "difference_upper"]].abs())
    return f"between {decimal(lower)} and {decimal(upper)}"


def _risk_of(results: Results, event: str) -> str:
    return f"{shortened(results.datasets[0].spec.target)} = {shortened(event)}"


def _leaks(results: Results) -> Iterator[Finding]:
    """Ways in which the scores may be better than any new row will see."""
    telling, people = [], []
    for dataset in (dataset for dataset in results.datasets if dataset.classes):
        spec, where = dataset.spec, f" in {dataset.name}" * (len(results.datasets) > 1)
        areas = dataset.lone_aucs.items()
        telling += [(area, name + where) for name, area in areas if area >= NEARLY_PERFECT]
        if not (spec.id or spec.group or spec.time or spec.test):
            others = dataset.frame[
                [name for name in dataset.frame if name in (*dataset.columns, *spec.ignore)]
            ]
            people += [name + where for name in repeated_ids(others, dataset.codes)[:1]]
    if telling:
        telling.sort(reverse=True)
        names = _some([name for _, name in telling])
        text = (
            f"A column alone predicts the class almost perfectly: {names}, with an AUC of up to "
            f"{decimal(telling[0][0])}. If it is not known before the outcome, or only says whose "
            "row it is, ignore it."
        )
        yield Finding("data", "check", text)
    if people:
        text = (
            f"Several rows seem to be about each {_some(people)}, and fall in different folds, so "
            "the scores may be far too good. Name that column as the data set's id."
        )
        yield Finding("data", "check", text)


def drift_subject(row: Any) -> str:
    return {
        "column": row["name"],
        "class": f"{row['name']} (the outcome)",
        "risk": f"P({row['name']}) by {row['model']}",
    }[row["kind"]]


def drift_change(row: Any) -> str:
    after, before = percent(row["test_share"]), percent(row["train_share"])
    return f"{after} of test rows {row['change']}, against {before} in training"


def _drift(results: Results) -> Iterator[Finding]:
    if (table := results.tables.get("drift")) is None:
        return
    moved = table[table["drifted"]].sort_values("psi", ascending=False)
    if moved.empty:
        yield Finding("drift", "ok", "The test rows show no clear drift from the training rows.")
        return
    # The risks come last, since they only follow the columns.
    moved = moved.sort_values("kind", key=lambda kind: kind == "risk", kind="stable")
    names = [
        drift_subject(row) + (f" in {row['dataset']}" if len(results.datasets) > 1 else "")
        for _, row in moved.drop_duplicates(["dataset", "kind", "name"]).iterrows()
    ]
    text = f"The test rows have drifted in {_some(names)}. For {shortened(names[0])}, "
    yield Finding("drift", "check", f"{text}{drift_change(moved.iloc[0])}.")


def _scores(results: Results) -> Iterator[Finding]:
    name, comparison = results.metrics[0], results.tables["comparison"]
    size, metric = comparison["size"].min(), METRICS[name]
    means = results.table("comparison", metric=name, size=size)
    ranked = means.dropna(subset="mean").sort_values("mean", ascending=not metric.higher_is_better)
    if ranked.empty:
        return
    where = f"from {counted(size, 'training row')}" if size else "on rows not seen in fitting"
    leader, score = ranked["model"].iloc[0], decimal(ranked["mean"].iloc[0])
    if len(results.datasets) > 1:
        where += f", averaged over {len(results.datasets)} data sets"
    else:
        score = with_interval(
            results.tables["summary"].set_index(["model", "size"]).loc[leader, size], name
        )
    text = f"{metric.title} {where}: {leader} has {score}"
    if len(ranked) > 1:
        # Only differences from the reference are known, so a leader is set against that.
        known = results.config.reference in ranked["model"].iloc[1:].tolist()
        rival = results.config.reference if known else ranked["model"].iloc[1]
        theirs = ranked.set_index("model")["mean"][rival]
        text += f", the best of {len(ranked)} models. {rival} has {decimal(theirs)}"
        text += _gap(results, [leader, rival], size)
    yield Finding("scores", "note", f"{text}.")


def _gap(results: Results, pair: list[str], size: int) -> str:
    if len(results.datasets) > 1 or results.config.reference not in pair:
        return ""
    gaps = results.tables["differences"]
    gap = gaps[gaps["model"].isin(pair) & (gaps["size"] == size)].iloc[0]
    if not gap["p_value"] < LUCK:
        return ", and the gap may be luck"
    return f", which is worse by {_margin(gap)}"


def _baselines(results: Results) -> Iterator[Finding]:
    """The reference network against each baseline, at the fewest rows, and any zeros."""
    for _, row in results.table("impossible-rows").iterrows():
        text = f"{row['model']} gives no chance at all to {counted(row['rows'], 'test row')}"
        yield Finding("scores", "check", f"{text} of {row['dataset']}. Its tables hold zeros.")
    if results.config.has_class or len(results.datasets) > 1:
        return
    gaps = results.table("differences", size=results.tables["summary"]["size"].min())
    sentences, is_beaten = [], False
    for _, row in gaps.iterrows():
        if row["model"] in (EXPERT_ALONE, ROWS_ALONE, INDEPENDENT):
            is_clear, is_worse = row["p_value"] < LUCK, row["difference"] > 0
            text = f"is not clearly better or worse than {row['model']}"
            if is_clear:
                text = f"{'loses to' if is_worse else 'beats'} {row['model']} by {_margin(row)}"
            sentences.append(text)
            is_beaten |= is_clear and is_worse
    if sentences:
        text = f"{results.config.reference} {'. It '.join(sentences)}."
        yield Finding("baselines", "check" if is_beaten else "note", text)


def _expert(results: Results) -> Iterator[Finding]:
    if (report := results.tables.get("expert")) is None:
        return
    for column, trouble in (
        ("disagreement", "The rows clearly disagree with the expert on {}. For {}, they show {}."),
        ("broken_signs", "The expert's numbers break a sign in {}. For {}, {}."),
    ):
        if len(faulty := report[report[column] != ""].drop_duplicates("node")):
            nodes, detail = faulty["node"].tolist(), faulty[column].iloc[0]
            text = trouble.format(_some(nodes), shortened(nodes[0]), detail)
            yield Finding("expert", "check", text)
    n_tested = report["node"][report["rows"] > 0].nunique()
    if n_tested and not report["disagreement"].any():
        text = f"The rows can test {counted(n_tested, 'table')}, and clearly contradict none."
        yield Finding("expert", "ok", text)


def _ranking(results: Results, model: str) -> Iterator[Finding]:
    table = results.table("discrimination", model=model)
    if not len(known := table.dropna(subset="auc")):
        yield Finding("ranking", "check", "The test rows are all of one class, so there is no AUC.")
        return
    worst = known.loc[known["auc"].idxmin()]
    text = f"The model {model} has an AUC of {with_interval(worst, 'auc')}"
    if len(table) > 1:
        text += f" for {_risk_of(results, worst['event'])}, the event that it ranks worst"
    if guessing := not worst["auc_lower"] > 0.5:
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


def _calibration(results: Results, model: str) -> Iterator[Finding]:
    table = results.table("calibration", model=model)
    if not (rows := [row for _, row in table.dropna(subset="intercept_lower").iterrows()]):
        return
    faulty = [row for row in rows if calibration_faults(row, len(table))]
    row, text = (faulty or rows)[0], f"The risks from the model {model}"
    status: Status = "check" if faulty else "ok"
    if faulty:
        text += f" are {' and '.join(calibration_faults(row, len(table)))}"
        text += f" for {_risk_of(results, row['event'])}" if len(table) > 1 else ""
    elif any(one["slope_upper"] - one["slope_lower"] < _WIDEST_SLOPE for one in rows):
        text += " show no notable fault"
    else:
        status, text = "note", f"{text} cannot be judged from these rows"
    if faulty or len(table) == 1:
        slope = with_interval(row, "slope", partial(decimal, places=2))
        intercept = with_interval(row, "intercept", partial(signed, places=2))
        text += f": slope {slope} and intercept {intercept}, where 1 and 0 are ideal"
    if len(faulty) > 1:
        text += f". Also off: {_some([other['event'] for other in faulty[1:]])}"
    yield Finding("calibration", status, f"{text}.")


def _usefulness(results: Results, model: str) -> Iterator[Finding]:
    curve = results.table("decision-curve", model=model)
    if curve["event"].nunique() > 1:
        return
    better = curve["net_benefit"] > curve["net_benefit_all"].clip(lower=0) + 1e-9
    if not better.any():
        text = f"At no threshold does acting on the model {model} beat flagging all rows or none."
        yield Finding("thresholds", "check", text)
        return
    stretches = (~better).cumsum()[better]
    longest = curve["threshold"][better][stretches == stretches.mode().iloc[0]]
    ends = " to ".join(map(exact_percent, dict.fromkeys([longest.min(), longest.max()])))
    text = f"Acting on the model {model} beats flagging all rows or none at risk thresholds of "
    others = ", and at some others" if stretches.nunique() > 1 else ""
    yield Finding("thresholds", "note", f"{text}{ends}{others}.")


def misjudged(subgroups: pd.DataFrame) -> pd.Series:
    """Which of one model's subgroups have events that its risks do not account for."""
    if "p_value" not in subgroups:
        return pd.Series(False, subgroups.index)
    gap = (logit(subgroups["observed"]) - logit(subgroups["predicted"])).abs()
    return (subgroups["p_value"] * len(subgroups) < LUCK) & (gap > _ROOM)


def _subgroups(results: Results, model: str) -> Iterator[Finding]:
    if "p_value" not in (table := results.table("subgroups", model=model)):
        return
    total = counted(len(table), "subgroup")
    if not len(off := table[misjudged(table)]):
        yield Finding("subgroups", "ok", f"In none of {total} is the predicted risk clearly off.")
        return
    worst = off.loc[off["p_value"].idxmin()]
    where = " is ".join(map(shortened, worst[["column", "subgroup"]]))
    text = (
        f"The model {model} misjudges the risk in {len(off):,} of {total}. "
        f"Where {where}, it predicts {percent(worst['predicted'])}, and "
        f"{percent(worst['observed'])} was observed."
    )
    yield Finding("subgroups", "check", text)


def _signs(results: Results) -> Iterator[Finding]:
    signs = [(final, sign) for final in results.finals for sign in final.outcome.signs]
    sentences = []
    for name in dict.fromkeys(final.model.name for final, _ in signs):
        verdicts = [sign["verdict"] for final, sign in signs if final.model.name == name]
        n_held, n_broken = verdicts.count("holds"), verdicts.count("broken")
        text = f"{name} is proved to obey {n_held} of {counted(len(verdicts), 'sign')}"
        sentences.append(f"{text}, and breaks {n_broken}." if n_broken else f"{text}.")
    if signs:
        all_hold = all(sign["verdict"] == "holds" for _, sign in signs)
        yield Finding("signs", "ok" if all_hold else "check", " ".join(sentences))


def _fits(results: Results) -> Finding:
    n_failed, n_fits = len(results.failures), len(results.tables["fits"])
    text = f"{n_failed:,} of {n_fits:,} fits failed." if n_failed else "Every fit finished."
    if n_warnings := results.tables["warnings"]["warning"].nunique():
        text += f" The data or the fits drew {counted(n_warnings, 'warning')}."
    return Finding("fits", "check" if n_failed else "note" if n_warnings else "ok", text)
