"""The default's log loss when whole columns are unknown, against a refit without them.

    python -m benchmarks.summing_out FILE [FILE ...] [--signs]

Up to 3,000 complete rows are split 70 to 30. Four seeded sets of columns are kept: 60% of them
twice, and 30% twice.
"""

import argparse
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks import protocol
from benchmarks.accuracy import marginal_gaps
from bnlearn_clr import BNCClassifier


def fitted(X: pd.DataFrame, y: pd.Series, known: dict[str, Any]) -> BNCClassifier:
    signs = {column: sign for column, sign in known.get("monotone", {}).items() if column in X}
    return BNCClassifier(**known | {"monotone": signs}).fit(X, y)


def loss(model: BNCClassifier, X: pd.DataFrame, y: pd.Series) -> float:
    return protocol.metrics(model.predict_proba(X), model.classes_, y)["log loss"]


def evaluate(path: Path, signs: bool) -> dict[str, float]:
    X, y = protocol.read(path)
    known = protocol.known_signs(path, y) if signs else {}
    rows = np.random.default_rng(0).permutation(np.flatnonzero(X.notna().all(axis=1)))[:3000]
    train, test = np.split(rows, [int(0.7 * len(rows))])
    X, y, new, truth = X.iloc[train], y.iloc[train], X.iloc[test], y.iloc[test]
    started = time.process_time()
    model = fitted(X, y, known)
    seconds, rng, summed, refitted = time.process_time() - started, np.random.default_rng(1), [], []
    for part in (0.6, 0.6, 0.3, 0.3):
        kept = X.columns[rng.permutation(X.shape[1])[: max(1, round(part * X.shape[1]))]]
        summed.append(loss(model, new[kept].reindex(columns=X.columns), truth))
        refitted.append(loss(fitted(X[kept], y, known), new[kept], truth))
    frequencies = truth.map(y.value_counts(normalize=True)).fillna(protocol.FLOOR).astype(float)
    return {
        "over a refit": np.mean(summed) / np.mean(refitted),
        "over the class shares": np.mean(summed) / -np.log(frequencies).mean(),
        "seconds": seconds,
        **(marginal_gaps(model, X, y) if len(y) >= 1000 else {}),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--signs", action="store_true", help="read them from ../datasets.json")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        evaluate(options.files[0], options.signs)  # so that no time includes loading or compiling
        table = pd.DataFrame({f.stem: evaluate(f, options.signs) for f in options.files}).T
    summary = {"geometric mean": np.exp(np.log(table).mean()), "largest": table.max()}
    print(pd.concat([table, pd.DataFrame(summary).T]).round(3).to_string())


if __name__ == "__main__":
    main()
