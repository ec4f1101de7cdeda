"""What blanks cost a `CLRClassifier` at prediction, and how far it is from enumeration.

    python -m benchmarks.blanks [--share 0.3] [FOLDER]

Times are CPU times, the least of three calls. FOLDER's CSV files replace the generated shapes.
"""

import argparse
import math
import re
import time
import warnings
from collections.abc import Iterator
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.protocol import files_in, read
from bnlearn_clr import CLRClassifier
from bnlearn_clr._cpd_factory.cpd import configurations_of

TRAINING_ROWS, CHECKED_ROWS, MOST_LISTED = 2_000, 12, 300_000

# Rows predicted, columns, classes, whether those are ordered, and the logit's standard deviation.
SHAPES = {
    "binary, 8 columns": (300, 8, 2, False, 2),
    "binary, 20 columns": (2_000, 20, 2, False, 2),
    "binary, 20 columns, many rows": (100_000, 20, 2, False, 2),
    "binary, 50 columns": (20_000, 50, 2, False, 2),
    "binary, strong effects": (20_000, 20, 2, False, 30),
    "binary, class prior": (20_000, 20, 2, False, 2),
    "binary, interactions": (20_000, 20, 2, False, 2),
    "5 ordered classes": (20_000, 12, 5, True, 2),
    "3 ordered classes, class prior": (5_000, 20, 3, True, 2),
    "3 unordered classes": (5_000, 20, 3, False, 2),
    "3 unordered classes, many rows": (50_000, 20, 3, False, 2),
    "4 unordered classes": (500, 20, 4, False, 2),
    "6 unordered classes": (500, 20, 6, False, 2),
}


def generated(name: str) -> tuple[CLRClassifier, pd.DataFrame]:
    """A fitted model and its rows. Every other column is a number, and the rest have 4 levels."""
    n_rows, n_columns, n_classes, ordered, spread = SHAPES[name]
    rng = np.random.default_rng(0)
    values = rng.normal(size=(max(n_rows, TRAINING_ROWS), n_columns))
    values[:, ::2] = np.digitize(values[:, ::2], [-0.7, 0, 0.7]) - 1.5
    X = pd.DataFrame(values).add_prefix("x")
    slopes = rng.normal(size=(n_columns, n_classes)) * spread / math.sqrt(n_columns)
    if ordered or n_classes == 2:
        score = values @ np.abs(slopes[:, 0]) + rng.logistic(size=len(X))
        y = np.digitize(score, np.quantile(score, np.arange(1, n_classes) / n_classes))
    else:
        y = (values @ slopes / math.sqrt(2) + rng.gumbel(size=(len(X), n_classes))).argmax(axis=1)
        y = np.array(list("abcdef"))[y]  # numbers would count as ordered
    model = CLRClassifier(class_order=list(range(n_classes)) if ordered else None)
    if "prior" in name:
        model.set_params(class_prior=list(np.arange(1, n_classes + 1) / sum(range(n_classes + 1))))
    if "interactions" in name:
        pairs = [("x0", "x1"), ("x1", "x2"), ("x4", "x5")]
        signs = {column: "+" for pair in pairs for column in pair}
        model.set_params(monotone=signs, interactions=dict.fromkeys(pairs, "+"))
    return model.fit(X[:TRAINING_ROWS], y[:TRAINING_ROWS]), X[:n_rows]


def cases(folder: Path | None) -> Iterator[tuple[str, CLRClassifier, pd.DataFrame]]:
    if folder is None:
        yield from ((name, *generated(name)) for name in SHAPES)
        return
    for path in files_in(folder):
        X, y = read(path)
        rows = X.dropna().sample(frac=1, random_state=0)[:TRAINING_ROWS]
        model = CLRClassifier().fit(rows, y[rows.index])
        yield f"{path.stem}, {len(model.classes_)} classes", model, rows


def seconds(model: CLRClassifier, X: pd.DataFrame) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        model.predict_proba(X)
        times.append(time.process_time() - start)
    return min(times)


def errors(model: CLRClassifier, X: pd.DataFrame) -> tuple[float, float]:
    """The largest absolute and relative error, on the hardest rows that can be listed."""
    network, codes = model.network_, model._encode(X)[0]
    target, nodes = network._net.numbers[model.class_name_], network._net.nodes
    codes[target], sizes = 0, np.array([node.variable.size for node in nodes])
    counts = np.exp(np.log(sizes) @ (codes < 0))
    if not (few := counts <= MOST_LISTED).any():
        return math.nan, math.nan
    codes = codes[:, few][:, np.argsort(-counts[few])[:CHECKED_ROWS]]
    listed = []
    for row in codes.T:
        blank = np.flatnonzero(row < 0)
        filled = np.repeat(row[:, None], math.prod(sizes[blank]), axis=1)
        filled[blank] = configurations_of(sizes[blank])
        chances = reduce(np.multiply.outer, [nodes[v].cpd.table() for v in blank], np.ones(1))
        probabilities = nodes[target].cpd.probabilities(filled[list(nodes[target].parents)])
        listed.append(chances.ravel() @ probabilities)
    gaps = np.abs(network._net.posterior(np.ascontiguousarray(codes), target) - listed)
    return gaps.max(), (gaps / listed).max()


def n_sampled(model: CLRClassifier, X: pd.DataFrame) -> int:
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.predict_proba(X)
    found = (re.match(r"([\d,]+) row\(s\) lack", str(warning.message)) for warning in caught or ())
    return sum(int(match[1].replace(",", "")) for match in found if match)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--share", type=float, default=0.3)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| shape | rows | complete, ms | blank, ms | ratio | error | relative | rows sampled |")
    print("|---|---|---|---|---|---|---|---|")
    for name, model, X in cases(options.folder):
        holes = X.mask(np.random.default_rng(1).random(X.shape) < options.share)
        sampled, complete, blank = n_sampled(model, holes), seconds(model, X), seconds(model, holes)
        cells = [name, f"{len(X):,}", f"{complete * 1e3:.1f}", f"{blank * 1e3:.1f}"]
        cells += [f"{blank / complete:.1f}", *(f"{error:.0e}" for error in errors(model, holes))]
        print(f"| {' | '.join(cells)} | {sampled:,} |", flush=True)


if __name__ == "__main__":
    main()
