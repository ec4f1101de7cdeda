"""One complete row through the default's `predict_proba`, beside LightGBM's `Booster.predict`.

    python -m benchmarks.one_row FILE [FILE ...]

Ours is a frame with the file's own texts and numbers, and LightGBM's an array of doubles. Times are
CPU microseconds on one thread: the mean over 200 different rows, and the median of 40 turns each.
The best turn would favour the shorter call, which more often falls in a quiet moment.
"""

import argparse
import warnings
from pathlib import Path

import pandas as pd
from lightgbm import LGBMClassifier
from threadpoolctl import threadpool_limits

from benchmarks import protocol
from benchmarks.timing import cpu_seconds
from bnlearn_clr import BNCClassifier


def microseconds(path: Path) -> pd.Series:
    X, y = protocol.read(path)
    texts = X.select_dtypes(exclude="number")
    numbers = X.assign(**{name: pd.factorize(X[name])[0] for name in texts}).to_numpy(float)
    ours = BNCClassifier().fit(X, y)
    theirs = LGBMClassifier(verbose=-1).fit(numbers, y).booster_
    places = X.notna().all(axis=1).to_numpy().nonzero()[0][:200]
    frames, arrays = [X.iloc[[k]] for k in places], [numbers[[k]] for k in places]
    calls = {
        "ours": lambda: list(map(ours.predict_proba, frames)),
        "LightGBM": lambda: list(map(theirs.predict, arrays)),
    }
    turns = [{tool: cpu_seconds(call) for tool, call in calls.items()} for _ in range(40)]
    return pd.DataFrame(turns).median() * 1e6 / len(places)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        table = pd.DataFrame(
            {path.stem: microseconds(path) for path in parser.parse_args().files}
        ).T
    print(table.assign(ratio=table["ours"] / table["LightGBM"]).round(1).to_string())


if __name__ == "__main__":
    main()
