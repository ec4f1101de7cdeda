"""Cross-validated accuracy and fitting time on folders of data sets, on one core.

python -m benchmarks.accuracy FOLDER [FOLDER ...] [--models default lightgbm bnc-2p ...]
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks import protocol
from benchmarks.ablations import ABLATIONS
from benchmarks.peers import Boosting, Logistic
from bnlearn_clr import BNCClassifier, CLRClassifier


def make(name: str) -> Any:
    """A peer, the default, `clr` or a preset. A final "+em" sums blanks out in training, and after
    "+signs" `evaluate` gives the signs that are known for the file."""
    name = name.removesuffix("+signs")
    if name.endswith("+em"):
        return make(name[:-3]).set_params(missing="marginalize")
    if name == "default" or name in ABLATIONS:
        return BNCClassifier()
    others = {"lightgbm": Boosting, "logistic": Logistic, "clr": CLRClassifier}
    return others[name]() if name in others else BNCClassifier.from_preset(name)


def evaluate(name: str, path: Path) -> Iterator[dict[str, float]]:
    X, y = protocol.read(path)
    known = protocol.known_signs(path, y) if name.endswith("+signs") else {}
    for train, test in protocol.splits(len(y)):
        model = make(name).set_params(**known) if known else make(name)
        started = time.process_time()
        with ABLATIONS.get(name, nullcontext)():
            model.fit(X.iloc[train], y.iloc[train])
        result = {"seconds": time.process_time() - started}
        rows, truth = X.iloc[test], y.iloc[test]
        result |= protocol.metrics(model.predict_proba(rows), model.classes_, truth)
        if not X.isna().any(axis=None):
            blanked = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.2)
            scores = protocol.metrics(model.predict_proba(blanked), model.classes_, truth)
            result["20% blank"] = scores["log loss"]
        if name == "default" and len(y) >= 1000:
            result |= marginal_gaps(model, X.iloc[train], y.iloc[train])
        yield result


def marginal_gaps(model: BNCClassifier, X: pd.DataFrame, y: pd.Series) -> dict[str, float]:
    """How far the network's marginals are from the shares in the training rows."""
    gaps = {
        name: model.network_.query(name).sub(states.value_counts(True), fill_value=0).abs().max()
        for name, states in model.discretize(X).join(y).items()
    }
    return {"class gap": gaps.pop("class"), "column gap": max(gaps.values())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--models", nargs="+", default=["default", "lightgbm", "bnc-2p"])
    parser.add_argument("--csv", type=Path, help="where to write the results of every fold")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    X, y = protocol.generated(3000, 6)
    for name in options.models:  # compile the kernels before anything is timed
        make(name).fit(X, y).predict_proba(X.mask(np.eye(*X.shape, dtype=bool)))
    with threadpool_limits(1):
        folds = pd.DataFrame(
            {"folder": folder.name, "data": path.stem, "model": name, **result}
            for folder in options.folders
            for path in protocol.files_in(folder)
            for name in options.models
            for result in evaluate(name, path)
        )
    if options.csv:
        folds.to_csv(options.csv, index=False)
    rules = {
        c: "sum" if c == "seconds" else "max" if "gap" in c else "mean" for c in folds.columns[3:]
    }
    by_set = folds.groupby(["folder", "data", "model"], sort=False).agg(rules)
    summary = by_set.groupby(["folder", "model"], sort=False).agg(rules)
    summary["time ratio"] = summary["seconds"] / summary.groupby("folder")["seconds"].transform(
        "first"
    )
    print(by_set["log loss"].unstack().round(3).to_string(), end="\n\n")
    print(summary.round(4).to_string())


if __name__ == "__main__":
    main()
