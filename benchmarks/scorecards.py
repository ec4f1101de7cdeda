"""Small scorecards on the two-class sets of 1,000 rows or more in a folder.

python -m benchmarks.scorecards FOLDER [--models scorecard optbinning default]
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks import protocol
from benchmarks.peers import WeightsOfEvidence
from bnlearn_clr import BNCClassifier

MODELS = {
    "scorecard": partial(BNCClassifier.from_preset, "scorecard"),
    "optbinning": WeightsOfEvidence,
    "no-interactions": partial(BNCClassifier, interactions={}),
    "default": BNCClassifier,
}


def evaluate(name: str, X: pd.DataFrame, y: pd.Series) -> Iterator[dict[str, float]]:
    for train, test in protocol.splits(len(y)):
        started = time.process_time()
        model = MODELS[name]().fit(X.iloc[train], y.iloc[train])
        result = {"seconds": time.process_time() - started}
        result |= protocol.metrics(model.predict_proba(X.iloc[test]), model.classes_, y.iloc[test])
        yield result | ({"rows": len(model.scorecard())} if hasattr(model, "scorecard") else {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    sets = {path.stem: protocol.read(path) for path in protocol.files_in(options.folder)}
    sets = {data: (X, y) for data, (X, y) in sets.items() if y.nunique() == 2 and len(y) >= 1000}
    for name in options.models:  # import and compile before anything is timed
        MODELS[name]().fit(*next(iter(sets.values())))
    with threadpool_limits(1):
        folds = pd.DataFrame(
            {"data": data, "model": name, **result}
            for data, rows in sets.items()
            for name in options.models
            for result in evaluate(name, *rows)
        )
    by_set = folds.groupby(["model", "data"], sort=False).mean()
    for figure in by_set.columns.intersection(["log loss", "rows", "seconds"]):
        table = by_set[figure].unstack()
        print(figure, table.assign(mean=table.mean(axis=1)).round(4).to_string(), "", sep="\n")


if __name__ == "__main__":
    main()
