"""What a run found, as tables."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from bnlearn_clr._core.wording import counted
from bnlearn_clr._runs.data import RunData
from bnlearn_clr._runs.fits import Outcome
from bnlearn_clr._runs.models.base import RunModel
from bnlearn_clr._runs.schema import Config
from bnlearn_clr._validation.evidence import Evidence, rows_of
from bnlearn_clr._validation.findings import named
from bnlearn_clr._validation.metrics import METRICS
from bnlearn_clr._validation.sampling import LUCK


@dataclass(frozen=True)
class Final:
    """A model fitted on all training rows, with its saved `files`, and its `listing` and file."""

    dataset: RunData
    model: RunModel
    outcome: Outcome
    files: list[Path]
    listing: pd.DataFrame | None
    listing_file: Path

    @property
    def title(self) -> str:
        return f"The {named(self.model.name)}, on {self.dataset.name}"


@dataclass(frozen=True)
class Results:
    """`tables` has those that apply to the run, by the names of their files.

    Their column `size` is the point on a learning curve, and 0 under other methods.
    """

    config: Config
    folder: Path
    datasets: list[RunData]
    models: list[RunModel]
    finals: list[Final]
    tables: dict[str, pd.DataFrame]

    @property
    def metrics(self) -> list[str]:
        return self.config.evaluation.distinct_metrics

    @property
    def is_curve(self) -> bool:
        return self.config.evaluation.is_curve

    @property
    def failures(self) -> pd.DataFrame:
        return self.tables["fits"].query("error != ''")

    def table(self, name: str, **keys: Any) -> pd.DataFrame:
        """The rows that have these values. A table that does not apply to the run has none."""
        return rows_of(self.tables, name, **keys)

    def evidence(self, dataset: RunData) -> Evidence:
        names = (name for name, table in self.tables.items() if "dataset" in table)
        return Evidence(
            str(dataset.spec.target),
            dataset.classes,
            dataset.ordered,
            dataset.costs,
            self.metrics,
            self.ranked(dataset.name),
            {name: self.table(name, dataset=dataset.name) for name in names},
            has_chosen_subgroups=dataset.spec.subgroups is not None,
            horizon=dataset.horizon,
        )

    def leaders(self, size: int) -> pd.DataFrame:
        """The rows of `comparison` that have a mean of the first metric, best first."""
        means = self.table("comparison", metric=self.metrics[0], size=size).dropna(subset="mean")
        ascending = not METRICS[self.metrics[0]].higher_is_better
        return means.sort_values("mean", ascending=ascending, kind="stable")

    def scored_on(self, size: int) -> str:
        """Words to follow the name of a metric in `leaders`."""
        where = f"from {counted(size, 'training row')}" if size else "on rows not seen in fitting"
        return where + f", averaged over {len(self.datasets)} data sets" * (len(self.datasets) > 1)

    def ranked(self, dataset: str) -> list[str]:
        """The models that have scores on a data set: the saved ones first, and then the best.

        A saved reference keeps the lead unless another is better beyond luck.
        """
        metric, reference = self.metrics[0], self.config.reference
        scored = self.table("summary", dataset=dataset, failed=0).sort_values(
            metric, ascending=not METRICS[metric].higher_is_better, kind="stable"
        )
        names = sorted(scored["model"].unique(), key=lambda name: name not in self.config.exported)
        if reference in names[1:] and reference in self.config.exported:
            gap = self.table("differences", dataset=dataset, model=names[0], metric=metric)
            if not (gap["p_value"] < LUCK).any():
                names.sort(key=lambda name: name != reference)
        return names
