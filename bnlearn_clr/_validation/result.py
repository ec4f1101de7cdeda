"""What `validate` returns."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from bnlearn_clr._core.files import FilePath, write_text
from bnlearn_clr._core.wording import decimal, percent, signed, with_interval
from bnlearn_clr._validation.evidence import Evidence
from bnlearn_clr._validation.findings import Finding, drifted, judged, urgent_first
from bnlearn_clr._validation.metrics import METRICS
from bnlearn_clr._validation.subgroups import ERROR_RATES
from bnlearn_clr._validation.text_table import TextTable

_SCORES = {
    "predicted": "mean_risk",
    "observed": "observed",
    "intercept": "calibration_intercept",
    "slope": "calibration_slope",
    "auc": "auc",
}
_SHOWN: dict[str, tuple[str, Callable[[float], str]]] = {
    "mean_risk": ("Mean risk", percent),
    "observed": ("Observed", percent),
    "calibration_intercept": ("Calibration intercept", signed),
    "calibration_slope": ("Calibration slope", decimal),
}
_CURVE = ["event", "rows", "predicted", "observed", "observed_lower", "observed_upper"]
_SUBGROUPS = ["event", "column", "subgroup", "threshold", "flagged"]


class Validation:
    """How a fitted model did on some rows, none of which it holds. docs/validation.md has more.

    `scores` is a series. `calibration`, `thresholds`, `subgroups` and `drift` are frames.
    """

    def __init__(self, evidence: Evidence, notes: list[Finding], history: pd.DataFrame) -> None:
        self._evidence, self._notes, self._history = evidence, notes, history
        self.scores = self._scores()
        self.calibration = self._table("calibration-curve", _CURVE)
        self.thresholds = self._table("thresholds", ["event", "threshold", "flagged"])
        self.subgroups = self._subgroups()
        drift = self._table("drift", []).drop(columns=["dataset", "kind", "fold"])
        self.drift = drift.rename(columns={"name": "column"})

    def export(self, path: FilePath) -> None:
        """Write the report, as one page that needs no other file."""
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"A validation is exported as a .html page, which {path} is not.")
        from bnlearn_clr._validation.report.page import validation_page

        scores = self._score_table() if self._evidence.metrics else None
        n_rows = self.scores["rows"]
        write_text(
            path, validation_page(self._evidence, n_rows, self._findings(), scores, self._history)
        )

    def __repr__(self) -> str:
        faults = (f"Check the {f.topic}: {f.text}" for f in self._findings() if f.status == "check")
        return "\n".join([str(self._score_table()), *faults])

    def _findings(self) -> list[Finding]:
        evidence = self._evidence
        outcomes = judged(evidence) if "calibration" in evidence.tables else ()
        compared = evidence.table("drift").dropna(subset="p_value")
        return urgent_first([*self._notes, *drifted(compared), *outcomes])

    def _table(self, name: str, columns: list[str]) -> pd.DataFrame:
        """If there is no such table, it has these `columns` and no rows."""
        if name not in self._evidence.tables:
            return pd.DataFrame(columns=columns)
        return self._evidence.tables[name].drop(columns="model")

    def _scores(self) -> pd.Series:
        """Where there are several events, the name of each one's figure ends in `(event)`."""
        scores = self._table("scores", []).iloc[0].to_dict()
        for name in ("risks", "calibration", "discrimination"):
            table = self._table(name, ["event"]).set_index("event")
            for event, row in table.iterrows():
                ending = f"({event})" * (len(table) > 1)
                for column, score in _SCORES.items():
                    ends = (end for end in ("", "_lower", "_upper") if column + end in row)
                    scores |= {score + end + ending: row[column + end] for end in ends}
        return pd.Series(scores, dtype=float)

    def _subgroups(self) -> pd.DataFrame:
        if (flags := self._table("subgroup-thresholds", [])).empty:
            return pd.DataFrame(columns=[*_SUBGROUPS, *ERROR_RATES * bool(self._evidence.metrics)])
        return flags.merge(self._table("subgroups", []), how="left")

    def _score_table(self) -> TextTable:
        evidence, scores = self._evidence, self.scores
        shown = {name: (METRICS[name].title, decimal) for name in evidence.metrics} | _SHOWN
        rows = [
            [title, with_interval(scores, name, form)]
            for name, (title, form) in shown.items()
            if name in scores
        ]
        if not rows:
            risks = evidence.table("risks").itertuples()
            rows = [[f"Mean risk of {row.event}", percent(row.predicted)] for row in risks]
        what = (
            evidence.label(evidence.classes[1]) if len(evidence.classes) == 2 else evidence.target
        )
        title = f"Predicting {what} on {scores['rows']:,.0f} rows"
        return TextTable(
            title, ["score", "value" + " (95% interval)" * bool(evidence.metrics)], rows
        )
