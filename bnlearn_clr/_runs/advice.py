"""Which of a run's models to use, and why."""

from collections.abc import Sequence
from dataclasses import dataclass

from bnlearn_clr._runs.results import Results
from bnlearn_clr._validation.findings import Finding, named
from bnlearn_clr._validation.metrics import METRICS
from bnlearn_clr._validation.sampling import LUCK


@dataclass(frozen=True)
class Advice:
    choice: str
    reason: str


def advice(results: Results, findings: Sequence[Finding]) -> Advice:
    """The best model, or else the one that the findings judge, if it may be as good.

    On a learning curve, the most training rows decide.
    """
    size = results.tables["comparison"]["size"].max()
    if not (names := results.leaders(size)["model"].tolist()):
        return Advice("Use none of these models yet.", "Each has a fit that failed, or no score.")
    best, is_judged = names[0], len(results.datasets) == 1 and not results.is_curve
    judged = results.ranked(results.datasets[0].name)[0] if is_judged else best
    chosen = judged if _may_be_luck(results, best, judged, size) else best
    lowest = results.table("discrimination", model=chosen).get("auc_lower")
    if lowest is not None and len(lowest) and not (lowest > 0.5).any():
        reason = f"These rows do not show that the {named(chosen)} ranks better than guessing."
        return Advice("Use none of these models yet.", reason)
    reasons = [_reason(results, chosen, names, size)]
    if chosen != judged:
        reasons.append(f"It was not saved, and the checks are of the one named {judged!r}.")
    has_checks = any(finding.status == "check" for finding in findings)
    proviso = ", once the checks below are settled" * has_checks
    return Advice(f"Use this model{proviso}: the one named {chosen!r}.", " ".join(reasons))


def _reason(results: Results, chosen: str, names: list[str], size: int) -> str:
    if len(names) == 1:
        return "It is the only one with a score, so nothing here shows that it is the best."
    score = f"{METRICS[results.metrics[0]].title} {results.scored_on(size)}"
    if chosen != names[0]:
        role = "the reference" if chosen == results.config.reference else "the best saved model"
        return f"It is {role}, and the lead of the one named {names[0]!r} may be luck ({score})."
    doubts = [name for name in names[1:] if _may_be_luck(results, chosen, name, size)]
    doubt = f", though its lead over the one named {doubts[0]!r} may be luck" if doubts else ""
    return f"It has the best score of the {len(names)} models ({score}){doubt}."


def _may_be_luck(results: Results, one: str, other: str, size: int) -> bool:
    """Only gaps from the reference are tested."""
    rivals = {one, other} - {results.config.reference}
    if one == other or len(rivals) > 1:
        return False
    name = "differences" if len(results.datasets) == 1 else "comparison"
    gap = results.table(name, model=rivals.pop(), metric=results.metrics[0], size=size)
    return not (gap["p_value"] < LUCK).any()
