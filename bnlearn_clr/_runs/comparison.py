"""Models against each other: means, wins and losses, and tests."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

from bnlearn_clr._validation.metrics import METRICS

_TIE_DECIMALS = 9


def summarize(scores: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """Average each model's fits on each data set.

    A model with a failed fit has no mean, because the rest may be the easier folds.
    """
    keys = [scores[name] for name in ("dataset", "model", "size")]
    groups = scores.groupby(keys, sort=False)
    weights = scores.reindex(columns=["weight"])["weight"].fillna(1)  # only censoring gives any
    summary = groups["failed"].agg(fits="size", failed="sum")
    for metric in metrics:
        parts = (scores[metric] * weights, scores[metric].notna() * weights)
        total, weight = (part.groupby(keys, sort=False).sum() for part in parts)
        summary[metric] = (total / weight).where(summary["failed"] == 0)
        summary[f"{metric}_sd"] = groups[metric].std().where(summary["failed"] == 0)
    return summary.reset_index()


def by_dataset(summary: pd.DataFrame, metric: str, index: str = "dataset") -> pd.DataFrame:
    """One metric, with a row for each data set and a column for each model, in their order."""
    table = summary.pivot(index=index, columns="model", values=metric)
    return table.loc[summary[index].unique(), summary["model"].unique()]


def compare(summary: pd.DataFrame, metrics: Sequence[str], reference: str) -> pd.DataFrame:
    """Give each model's mean over the data sets, and its record against the reference."""
    rows = []
    for size, of_size in summary.groupby("size"):
        for metric in metrics:
            table = by_dataset(of_size, metric)
            for model, scores in table.items():
                row = {"size": size, "metric": metric, "model": model}
                row["mean"] = scores.mean(skipna=False)
                if model != reference:
                    sign = 1 if METRICS[metric].higher_is_better else -1
                    row |= _record(sign * (scores - table[reference]).dropna().to_numpy())
                rows.append(row)
    counts = ["wins", "ties", "losses"]
    table = pd.DataFrame(rows, columns=["size", "metric", "model", "mean", *counts, "p_value"])
    return table.astype(dict.fromkeys(counts, "Int64"))


def _record(leads: np.ndarray) -> dict[str, float]:
    """Data sets are the units of the test. Folds share their training rows, so they cannot be."""
    leads = leads.round(_TIE_DECIMALS)
    record = {"wins": (leads > 0).sum(), "ties": (leads == 0).sum(), "losses": (leads < 0).sum()}
    if len(leads) > 1:
        decided = leads[leads != 0]
        record["p_value"] = wilcoxon(decided).pvalue if len(decided) > 1 else 1.0
    return record
