"""The default against `LGBMClassifier()` on many rows of 30 numbers, on one thread and on two.

python -m benchmarks.default_speed [--rows 1000000]
"""

import argparse
from functools import partial

from lightgbm import LGBMClassifier
from sklearn.metrics import log_loss

from benchmarks import protocol
from benchmarks.timing import timed
from bnlearn_clr import BNCClassifier

_RUNS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    X, y = protocol.numbers(parser.parse_args().rows)
    rows, truth = protocol.numbers(200_000, seed=1)
    BNCClassifier().fit(X[:150_000], y[:150_000])  # compile the kernels before anything is timed
    models = {
        (name, n_jobs): make(n_jobs=n_jobs)
        for name, make in (
            ("default", BNCClassifier),
            ("LightGBM", partial(LGBMClassifier, verbose=-1)),
        )
        for n_jobs in (1, 2)
    }
    runs = [
        {key: timed(partial(own.fit, X, y)) for key, own in models.items()} for _ in range(_RUNS)
    ]
    seconds = {key: min(run[key] for run in runs) for key in models}
    for (name, n_jobs), model in models.items():
        own = seconds[name, n_jobs]
        print(
            f"{name:9} {n_jobs} thread(s): {own:5.1f} s, "
            f"{own / seconds['LightGBM', n_jobs]:.2f} of LightGBM's time, "
            f"{seconds[name, 1] / own:.2f} times as fast as on one, "
            f"log loss {log_loss(truth, model.predict_proba(rows)):.4f}"
        )


if __name__ == "__main__":
    main()
