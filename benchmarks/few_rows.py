"""Log loss from 1 to 100 training rows, on a folder of data sets with known signs.

    python -m benchmarks.few_rows FOLDER [--plot FILE.svg]

`FOLDER/../datasets.json` gives each file's `signs`, `levels` and `class_order`. Every figure is a
mean over 20 random training sets, each tested on up to 500 other rows.
"""

import argparse
import math
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import protocol
from benchmarks.peers import Logistic
from bnlearn_clr import BNCClassifier, CLRClassifier

SIZES = (1, 5, 10, 20, 50, 100)
_MOST_TABLE_CELLS = 2_000


def flipped(signs: dict[str, str], n_wrong: int, rng: np.random.Generator) -> dict[str, str]:
    wrong = set(rng.permutation(list(signs))[:n_wrong])
    return {name: {"+": "-", "-": "+"}[s] if name in wrong else s for name, s in signs.items()}


def models(signs: dict[str, str], rng: np.random.Generator, small: bool) -> dict[str, Any]:
    found = {
        "CLRClassifier": CLRClassifier(monotone=signs),
        "BNCClassifier": BNCClassifier(monotone=signs),
        "one sign wrong": CLRClassifier(monotone=flipped(signs, 1, rng)),
        "all signs wrong": CLRClassifier(monotone=flipped(signs, len(signs), rng)),
        "no signs": CLRClassifier(),
        "logistic regression": Logistic(),
        "naive Bayes": BNCClassifier.from_preset("nb"),
    }
    if small:
        found["monotone-table"] = CLRClassifier(model="monotone-table", monotone=signs)
    return found


def evaluate(path: Path) -> Iterator[dict[str, Any]]:
    X, y, signs = protocol.read_signed(path)
    small = math.prod(X.nunique()) * y.nunique() <= _MOST_TABLE_CELLS
    for seed in range(20):
        rng = np.random.default_rng(seed)
        order = rng.permutation(len(y))
        for size in SIZES:
            train, test = order[:size], order[size:][:500]
            for name, model in models(signs, rng, small).items():
                shares = model.fit(X.iloc[train], y.iloc[train]).predict_proba(X.iloc[test])
                loss = protocol.metrics(shares, model.classes_, y.iloc[test])["log loss"]
                yield {"data": path.stem, "small": small, "model": name, "rows": size, "loss": loss}


def plot(panels: dict[str, pd.DataFrame], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((11, 4.2), layout="constrained")
    names = list(dict.fromkeys(name for curves in panels.values() for name in curves.index))
    for ax, (title, curves) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        for name, curve in curves.iterrows():
            style = "--" if "wrong" in name else "-"
            ax.plot(
                curve, style, marker="o", markersize=3, color=f"C{names.index(name)}", label=name
            )
        ax.set(xscale="log", xlabel="training rows", ylabel="log loss (nats)", title=title)
        ax.set_xticks(SIZES, map(str, SIZES))
        ax.grid(alpha=0.3)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = pd.DataFrame(row for path in protocol.files_in(options.folder) for row in evaluate(path))
    parts = {
        "All {} sets": rows[rows["model"] != "monotone-table"],
        "The {} sets small enough for a full table": rows[rows["small"]],
    }
    panels = {
        title.format(part["data"].nunique()): part.pivot_table("loss", "model", "rows", sort=False)
        for title, part in parts.items()
    }
    for title, curves in panels.items():
        print(title, curves.round(3).to_string(), sep="\n", end="\n\n")
    if options.plot:
        plot(panels, options.plot)


if __name__ == "__main__":
    main()
