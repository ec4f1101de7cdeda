"""The risk by a horizon, beside Cox's model. It needs scikit-survival.

python -m benchmarks.censored FOLDER   # sets with a column `time`, and horizons in ../datasets.json
python -m benchmarks.censored          # generated rows, whose censoring depends on a column
"""

import argparse
import json
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer
from threadpoolctl import threadpool_limits

from benchmarks import protocol
from benchmarks.cohorts import Cohort, cohort
from bnlearn_clr import BNCClassifier


def default(X: pd.DataFrame, event: pd.Series, times: pd.Series, horizon: float, new: pd.DataFrame):
    return BNCClassifier(horizon=horizon).fit(X, event, follow_up=times).predict_proba(new)[:, 1]


def cox(X: pd.DataFrame, event: pd.Series, times: pd.Series, horizon: float, new: pd.DataFrame):
    """With splines of three knots, median imputation and a ridge."""
    from sksurv.linear_model import CoxPHSurvivalAnalysis
    from sksurv.util import Surv

    numbers = [name for name in X.select_dtypes("number") if X[name].nunique() > 5]
    splines = SplineTransformer(n_knots=3, knots="quantile", include_bias=False)
    design = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), splines), numbers),
        remainder=OneHotEncoder(drop="if_binary", handle_unknown="ignore", sparse_output=False),
    )
    model = make_pipeline(design, CoxPHSurvivalAnalysis(alpha=1.0))
    curves = model.fit(X, Surv.from_arrays(event, times))[-1].predict_survival_function
    return np.array([1 - curve(horizon) for curve in curves(design.transform(new))])


def censoring_weights(times: pd.Series, event: pd.Series, horizon: float) -> np.ndarray:
    """1 / Kaplan-Meier's chance of being followed so long, or 0 if the outcome is unknown."""
    from sksurv.nonparametric import kaplan_meier_estimator

    ends, followed = kaplan_meier_estimator(event == 1, times, reverse=True)
    chances = np.append(1, followed)[ends.searchsorted(np.minimum(times, horizon))]
    return ((event == 1) | (times >= horizon)).to_numpy() / chances


def on_set(path: Path) -> Iterator[dict[str, object]]:
    catalogue = json.loads((path.parent.parent / "datasets.json").read_text())
    horizon, (X, event) = (
        catalogue[f"{path.parent.name}/{path.name}"]["horizon"],
        protocol.read(path),
    )
    times, risks = X.pop("time"), np.empty(len(X))
    happened, weights = (event == 1) & (times <= horizon), censoring_weights(times, event, horizon)
    for model in (default, cox):
        started = time.process_time()
        for train, test in KFold(5, shuffle=True, random_state=0).split(X):
            risks[test] = model(X.iloc[train], event[train], times[train], horizon, X.iloc[test])
        losses = -np.log(np.where(happened, risks, 1 - risks).clip(protocol.FLOOR))
        yield {
            "data": path.stem,
            "model": model.__name__,
            "log loss": np.average(losses, weights=weights),
            "mean risk": risks.mean(),
            "Kaplan-Meier": np.average(happened, weights=weights),
            "seconds": time.process_time() - started,
        }


def on_generated(n_rows: int, n_sets: int, odds: bool = True) -> pd.DataFrame:
    """For the fit's horizon and two others: the bias in all rows and in smokers, and coverage."""
    new, found = cohort(500, seed=10**6, odds=odds), []
    for seed in range(n_sets):
        X, event, years, *_ = cohort(n_rows, seed, odds=odds)
        model = BNCClassifier(horizon=5).fit(X, event, follow_up=years)
        found += [_judged(own, new) for own in (model, *map(model.with_horizon, (2, 8)))]
    return pd.DataFrame(found).groupby("horizon", sort=False).mean()


def _judged(model: BNCClassifier, new: Cohort) -> dict[str, float]:
    truth, (lower, upper) = new.risk(model.horizon), model.predict_interval(new.X)
    errors = model.predict_proba(new.X)[:, 1] - truth
    return {
        "horizon": model.horizon,
        "bias": errors.mean(),
        "in smokers": errors[new.X["smoker"] == "yes"].mean(),
        "coverage": np.mean((lower[:, 1] <= truth) & (truth <= upper[:, 1])),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    folder = parser.parse_args().folder
    warnings.simplefilter("ignore")
    if folder is None:
        for odds in (True, False):
            by_rows = {n_rows: on_generated(n_rows, 40, odds) for n_rows in (300, 3000)}
            print(f"proportional {'odds' if odds else 'hazards'}", pd.concat(by_rows).round(3))
        return
    default(*(rows := cohort(200))[:3], 5, rows.X)  # compile before anything is timed
    with threadpool_limits(1):
        found = pd.DataFrame(row for path in protocol.files_in(folder) for row in on_set(path))
    table = found.set_index(["data", "model"]).unstack()
    print(pd.concat([table, table.mean().to_frame("mean").T]).round(3).to_string())


if __name__ == "__main__":
    main()
