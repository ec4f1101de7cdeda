"""What a reader who stops after the first screen should know."""

from collections.abc import Iterator

import pandas as pd

from bnlearn_clr._core.wording import counted, decimal, one_line, with_interval
from bnlearn_clr._runs.consistency import EXPERT_ALONE, INDEPENDENT, ROWS_ALONE
from bnlearn_clr._runs.identifiers import repeated_ids
from bnlearn_clr._runs.results import Results
from bnlearn_clr._validation.findings import (
    Finding,
    censored,
    drifted,
    judged,
    named,
    some,
    urgent_first,
)
from bnlearn_clr._validation.leaks import NEARLY_PERFECT
from bnlearn_clr._validation.metrics import METRICS
from bnlearn_clr._validation.sampling import LUCK


def verdict(results: Results) -> list[Finding]:
    findings = [
        *_leaks(results),
        *censoring_notes(results),
        *drifted(results.table("drift"), names_datasets=len(results.datasets) > 1),
        *_scores(results),
        *_baselines(results),
        *_expert(results),
    ]
    if len(results.datasets) == 1 and "calibration" in results.tables:
        findings += judged(results.evidence(results.datasets[0]))
    return urgent_first([*findings, *_signs(results), _fits(results)])


def censoring_notes(results: Results) -> Iterator[Finding]:
    """Under `holdout` and `time`, they count the test rows alone."""
    for dataset in results.datasets:
        if (censoring := dataset.censoring) and dataset.horizon:
            if results.config.can_drift:
                censoring = censoring.among(censoring.blocks > 0)  # block 0 is never tested
            where = f" in {dataset.name}" * (len(results.datasets) > 1)
            yield from censored(censoring, dataset.horizon, where)


def _margin(gap: pd.Series) -> str:
    """The size of a difference whose interval excludes 0."""
    lower, upper = sorted(gap[["difference_lower", "difference_upper"]].abs())
    return f"between {decimal(lower)} and {decimal(upper)}"


def _leaks(results: Results) -> Iterator[Finding]:
    """Ways in which the scores may be better than any new row will see."""
    telling, people = [], []
    for dataset in (dataset for dataset in results.datasets if dataset.classes):
        spec, where = dataset.spec, f" in {dataset.name}" * (len(results.datasets) > 1)
        areas = dataset.univariate_aucs.items()
        telling += [(area, name + where) for name, area in areas if area >= NEARLY_PERFECT]
        if not (spec.id or spec.group or spec.time or spec.test):
            others = dataset.frame[
                [name for name in dataset.frame if name in (*dataset.columns, *spec.ignore)]
            ]
            people += [name + where for name in repeated_ids(others, dataset.codes)[:1]]
    if telling:
        telling.sort(reverse=True)
        names = some([name for _, name in telling])
        text = (
            f"A column alone predicts the class almost perfectly: {names}, with an AUC of up to "
            f"{decimal(telling[0][0])}. If it is not known before the outcome, or only says whose "
            "row it is, ignore it."
        )
        yield Finding("data", "check", text)
    if people:
        text = (
            f"Several rows seem to be about each {some(people)}, and fall in different folds, so "
            "the scores may be far too good. Name that column as the data set's id."
        )
        yield Finding("data", "check", text)


def _scores(results: Results) -> Iterator[Finding]:
    name, size = results.metrics[0], results.tables["comparison"]["size"].min()
    ranked, where = results.leaders(size), results.scored_on(size)
    if ranked.empty:
        return
    leader, score = ranked["model"].iloc[0], decimal(ranked["mean"].iloc[0])
    if len(results.datasets) == 1:
        score = with_interval(
            results.tables["summary"].set_index(["model", "size"]).loc[leader, size], name
        )
    text = f"{METRICS[name].title} {where}: the {named(leader)} has {score}"
    if len(ranked) > 1:
        # Only differences from the reference are known, so a leader is set against that.
        known = results.config.reference in ranked["model"].iloc[1:].tolist()
        rival = results.config.reference if known else ranked["model"].iloc[1]
        theirs = ranked.set_index("model")["mean"][rival]
        text += f", the best of {len(ranked)} models. The one named {rival!r} has {decimal(theirs)}"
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
        text = f"The {named(row['model'])} gives no chance at all to "
        text += f"{counted(row['rows'], 'test row')} of {row['dataset']}. Its tables hold zeros."
        yield Finding("scores", "check", text)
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
        text = f"The {named(results.config.reference)} {'. It '.join(sentences)}."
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
            text = trouble.format(some(nodes), one_line(nodes[0]), detail)
            yield Finding("expert", "check", text)
    n_tested = report["node"][report["rows"] > 0].nunique()
    if n_tested and not report["disagreement"].any():
        text = f"The rows can test {counted(n_tested, 'table')}, and clearly contradict none."
        yield Finding("expert", "ok", text)


def _signs(results: Results) -> Iterator[Finding]:
    signs = [(final, sign) for final in results.finals for sign in final.outcome.signs]
    sentences = []
    for name in dict.fromkeys(final.model.name for final, _ in signs):
        verdicts = [sign["verdict"] for final, sign in signs if final.model.name == name]
        n_held, n_broken = verdicts.count("holds"), verdicts.count("broken")
        text = f"The {named(name)} is proved to obey {n_held} of {counted(len(verdicts), 'sign')}"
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
