"""The templates, and the page about one fitted model."""

import re

import jinja2
import numpy as np
import pandas as pd
from markupsafe import Markup

from bnlearn_clr._core.version import __version__
from bnlearn_clr._core.wording import decimal, exact_percent, percent
from bnlearn_clr._validation.evidence import Evidence
from bnlearn_clr._validation.findings import Finding
from bnlearn_clr._validation.metrics import FLOOR, METRICS
from bnlearn_clr._validation.report.sections import ShownDrift, ShownForecast, ShownValidation
from bnlearn_clr._validation.subgroups import MOST_SUBGROUP_COLUMNS
from bnlearn_clr._validation.text_table import TextTable

_SHARES = {
    "train_blank": "blank in training",
    "blank": "blank",
    "unseen": "unseen",
    "outside": "beyond the training range",
}


def _headings(page: str) -> list[tuple[str, Markup]]:
    """The id and title of each section, so that none can lack its link."""
    return [
        (id, Markup(title))
        for id, title in re.findall(r'<h2 id="(.+?)">(.*?)</h2>', page, re.DOTALL)
    ]


def templates(*packages: str) -> jinja2.Environment:
    """Those of these packages, which may include the ones here."""
    loaders = [jinja2.PackageLoader(package) for package in (*packages, __package__)]
    found = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    found.filters |= {"exact_percent": exact_percent, "headings": _headings}
    found.globals["floor"] = np.format_float_positional(FLOOR)
    found.globals["most_subgroups"] = MOST_SUBGROUP_COLUMNS
    return found


def validation_page(
    evidence: Evidence,
    n_rows: float,
    findings: list[Finding],
    scores: TextTable | None,
    history: pd.DataFrame,
) -> str:
    drift = evidence.tables["drift"]
    compared = drift.dropna(subset="p_value")
    columns = [
        [row["name"], decimal(row["psi"], 2), *(percent(row[name]) for name in _SHARES)]
        for row in drift.to_dict("records")
    ]
    flagged = {*np.flatnonzero(drift["drifted"]).tolist()}
    return (
        templates()
        .get_template("validate.html")
        .render(
            title=f"Validation of a model of {evidence.target}",
            evidence=evidence,
            n_rows=n_rows,
            findings=findings,
            history=TextTable("", [*history.columns], history.to_numpy().tolist()),
            scores=scores,
            metrics=[METRICS[name] for name in evidence.metrics],
            drifts=[ShownDrift.of(compared, "the test rows")] if len(compared) else [],
            found=ShownValidation.of(evidence) if "calibration" in evidence.tables else None,
            forecast=ShownForecast.of(evidence) if "risks" in evidence.tables else None,
            columns=TextTable("", ["column", "PSI", *_SHARES.values()], columns, flagged=flagged),
            version=__version__,
        )
    )
