"""Small data and configs for the tests of runs and commands."""

import multiprocessing
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from matplotlib.backends.backend_svg import FigureCanvasSVG

from bnlearn_clr._runs import strict_yaml
from bnlearn_clr._runs.config import load_config
from bnlearn_clr._runs.run import plan_run, run
from bnlearn_clr.datasets import load_dataset

ROOT = Path(__file__).parents[2]
_SLOW_TO_IMPORT = ["dask.dataframe", "distributed", "networkx", "numba", "sklearn.model_selection"]


def patients(n_rows=90, seed=0):
    rng = np.random.default_rng(seed)
    age, dose = rng.integers(20, 80, n_rows), rng.integers(3, size=n_rows)
    risk = (age - 50) / 10 + dose - 1 + rng.logistic(size=n_rows)
    return pd.DataFrame(
        {
            "age": age,
            "dose": np.array(["low", "mid", "high"])[dose],
            "smoker": rng.choice(["no", "yes"], n_rows),
            "ill": np.where(risk > 0, "yes", "no"),
        }
    )


def visits(n_patients=150, each=5, seed=0):
    """A patient's rows are nearly alike, and share a class that is drawn at random."""
    rng, patient = np.random.default_rng(seed), np.arange(n_patients).repeat(each)
    numbers = rng.normal(size=(n_patients, 3))[patient] + rng.normal(0, 0.01, (len(patient), 3))
    frame = pd.DataFrame(numbers.round(3), columns=["a", "b", "c"])
    frame.insert(0, "patient", patient)
    return frame.assign(ill=rng.choice(["no", "yes"], n_patients)[patient])


def followed(n_rows=240):
    """`ill` says whether the event ended the follow-up, `years`."""
    X, y = load_dataset("cohort")
    return X[["age", "diabetes", "years"]].assign(ill=y).head(n_rows)


def write_study(frame=None, dataset=(), **sections):
    """Write data.csv and study.yaml in the working folder."""
    (patients() if frame is None else frame).to_csv("data.csv", index=False)
    config = {
        "version": 1,
        "datasets": {"d": {"path": "data.csv", "target": "ill", **dict(dataset)}},
        "models": {"nb": {"preset": "nb"}},
        "evaluation": {"folds": 3},
        "exports": {"models": []},
    }
    Path("study.yaml").write_text(strict_yaml.dump(config | sections), encoding="utf-8")


def check_study(*changes):
    config, source = load_config(Path("study.yaml"), changes)
    with source.explaining():
        return plan_run(config, source.path.parent)


def run_study(*changes, out="out"):
    return run(*load_config(Path("study.yaml"), changes), out and Path(out))


def without_report():
    """For tests of the tables alone: drawing takes longer than all the rest."""
    return patch("bnlearn_clr._runs.report.page.write_report")


def without_rendering():
    """The report's plots are made, but not laid out or written, which takes most of their time."""
    return patch.object(FigureCanvasSVG, "print_svg", lambda _, file, **__: file.write("<svg/>"))


def few_draws():
    """No test of a run or a command rests on how exact a credible interval is."""
    return patch("bnlearn_clr._network.draws.N_DRAWS", 20)


@contextmanager
def forked_workers():
    """New workers fork from one that has imported the libraries, and import only this package."""
    import dask
    from distributed.utils import get_mp_context

    method = "forkserver" if "forkserver" in multiprocessing.get_all_start_methods() else "spawn"
    with (
        dask.config.set({"distributed.worker.multiprocessing-method": method}),
        patch("joblib.externals.loky.backend.context._DEFAULT_START_METHOD", method),
    ):
        get_mp_context().set_forkserver_preload(_SLOW_TO_IMPORT)
        yield


def read(name):
    return pd.read_csv(f"out/{name}.csv")


def result_files(folder):
    """Every output that does not record a time or a place."""
    found = (path for pattern in ("*.csv", "*/*/*") for path in Path(folder).glob(pattern))
    paths = [path for path in found if path.name != "fits.csv" and path.suffix != ".npz"]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
