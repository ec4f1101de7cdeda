"""The splits, metrics and generated data that every benchmark uses.

A data folder holds CSV files whose class is the column `class`.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.model_selection import KFold

FLOOR = 1e-6


def files_in(folder: Path) -> list[Path]:
    if not (files := sorted(folder.glob("*.csv"))):
        raise SystemExit(f"{folder} holds no CSV file.")
    return files


def read(path: Path) -> tuple[pd.DataFrame, pd.Series]:
    X = pd.read_csv(path, keep_default_na=False, na_values=[""])
    return X, X.pop("class")


def splits(n_rows: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Five shuffled folds, or only the first of them from 4,000 rows up."""
    folds = KFold(n_splits=5, shuffle=True, random_state=0).split(range(n_rows))
    return list(folds)[: 5 if n_rows < 4000 else 1]


def metrics(shares: np.ndarray, classes: np.ndarray, y: pd.Series) -> dict[str, float]:
    """Log loss in nats, error rate, and calibration error of the top class over ten equal bins."""
    place = pd.Index(list(classes), dtype=object).get_indexer(y.astype(object))
    given = np.where(place >= 0, shares[np.arange(len(y)), place], 0)
    right, confidence = shares.argmax(axis=1) == place, shares.max(axis=1)
    gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), right - confidence)
    return {
        "log loss": -np.log(given.clip(FLOOR)).mean(),
        "error": 1 - right.mean(),
        "calibration": np.abs(gaps).sum() / len(y),
    }


def read_signed(path: Path) -> tuple[pd.DataFrame, pd.Series, dict[str, str]]:
    """Return complete rows as categoricals, with the signs and orders from `../datasets.json`."""
    catalogue = json.loads((path.parent.parent / "datasets.json").read_text())
    entry = catalogue[f"{path.parent.name}/{path.name}"]
    text = pd.read_csv(path, dtype=str).dropna(ignore_index=True)
    y = pd.Series(pd.Categorical(text.pop("class"), entry["class_order"], ordered=True))
    columns = {name: _categorical(text[name], entry["levels"].get(name)) for name in text}
    return pd.DataFrame(columns), y, entry["signs"]


def _categorical(text: pd.Series, levels: list[str] | None) -> pd.Categorical:
    if levels:
        return pd.Categorical(text, levels, ordered=True)
    try:
        values = pd.to_numeric(text)
    except ValueError:
        return pd.Categorical(text)
    if values.nunique() > 5:
        values = np.digitize(values, np.unique(np.percentile(values, [25, 50, 75])), right=True)
    return pd.Categorical(values, ordered=True)


def numbers(n_rows: int, seed: int = 0, n_columns: int = 30) -> tuple[pd.DataFrame, pd.Series]:
    """Correlated measurements, and two classes whose logit has lines, curves and interactions."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n_columns, n_rows))
    x[1::3] = 0.8 * x[1::3] + 0.6 * x[::3][: len(x[1::3])]
    logit = np.random.default_rng(0).normal(0, 0.25, n_columns) @ x - 1
    logit += np.sin(2 * x[0]) + 0.4 * x[1] ** 2 + 0.7 * x[2] * x[3] + (x[4] > 0) * np.abs(x[5])
    logit += 0.3 * x[6] * x[8] * x[9] + 0.1 * x[10] * x[12] + 0.04 * x[11] * x[14]
    x[2::5] = np.exp(x[2::5])
    y = pd.Series(rng.logistic(size=n_rows) < logit, name="class").astype(int)
    return pd.DataFrame(x.T).add_prefix("x"), y


def generated(n_rows: int, n_columns: int, n_classes: int = 3) -> tuple[pd.DataFrame, pd.Series]:
    """Rows of a random tree-augmented network with four states a column."""
    rng = np.random.default_rng(0)
    y, columns = rng.integers(0, n_classes, n_rows), []
    for number in range(n_columns):
        parent = columns[rng.integers(0, number)] if columns else 0
        common, by_class = rng.normal(size=(4, 4)), rng.normal(size=(n_classes, 4, 4))
        below = softmax(common + 1.5 * by_class / n_columns**0.5, axis=-1).cumsum(axis=-1)
        passed = below[y, parent, :3] < rng.random((n_rows, 1))
        columns.append(passed.sum(axis=1).astype(np.int8))
    states = ["a", "b", "c", "d"]
    frame = {f"x{i}": pd.Categorical.from_codes(codes, states) for i, codes in enumerate(columns)}
    return pd.DataFrame(frame), pd.Series(y, name="class")


def known_signs(path: Path, y: pd.Series) -> dict[str, Any]:
    """A set's `monotone` and `class_order`, if `../datasets.json` gives it an order."""
    catalogue = json.loads((path.parent.parent / "datasets.json").read_text())
    entry, labels = catalogue[f"{path.parent.name}/{path.name}"], {str(c): c for c in y.tolist()}
    if "class_order" not in entry:
        return {}
    return {"monotone": entry["signs"], "class_order": [labels[c] for c in entry["class_order"]]}
