"""Whole fits and predictions on Dask frames, as a user makes them."""

import os
import signal
import weakref
from functools import partial
from multiprocessing import forkserver

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from tqdm import tqdm

from bnlearn_clr import BNCClassifier, CLRClassifier, CPDFactory, DataWarning
from bnlearn_clr._core.shards import DaskShards, n_workers
from bnlearn_clr._data import sharded, summary
from bnlearn_clr._data.data import Data, Dataset
from bnlearn_clr._data.frames import computed
from bnlearn_clr._data.table import Part
from tests.data.test_partitions import on_dask

pytestmark = pytest.mark.usefixtures("small_blocks")


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def rows(n_rows=600):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=list("abc"))
    frame["d"] = rng.choice(list("uvw"), n_rows)
    risk = 2 * frame["a"] + frame["b"] ** 2 - (frame["d"] == "u") + rng.normal(size=n_rows)
    return frame.assign(y=np.where(risk > 0.5, "bad", "good"))


def fitted(model, frame):
    return model.fit(frame.drop(columns="y"), frame["y"])


@pytest.fixture(scope="module")
def model():
    return fitted(BNCClassifier.from_preset("tan"), rows())


def test_a_small_frame_is_fitted_as_in_memory():
    frame = rows(100)
    here, there = (fitted(BNCClassifier(), source) for source in (frame, dd.from_pandas(frame, 3)))
    assert np.array_equal(
        *(model.predict_proba(frame.drop(columns="y")) for model in (here, there))
    )


def test_blanks_that_are_summed_out_are_counted_over_the_blocks():
    frame = rows()
    frame.loc[::7, "b"] = np.nan
    here, there = (
        fitted(BNCClassifier.from_preset("nb", missing="marginalize"), source)
        for source in (frame, dd.from_pandas(frame, 3))
    )
    pd.testing.assert_frame_equal(here.effects(), there.effects())
    assert there._effects.model.counts.count((1,)).sum() == frame["b"].count()


def awkward():
    """Blanks, text, a categorical, weights, and a class that only the last rows have."""
    frame, rng = rows(), np.random.default_rng(1)
    frame["e"] = pd.Categorical(np.where(frame["c"] > 0, "hi", "lo"), ["lo", "hi"], ordered=True)
    frame.loc[rng.random(600) < 0.05, "b"] = np.nan
    frame.loc[rng.random(600) < 0.05, "d"] = None
    frame.loc[550:, "y"] = "other"
    return frame.assign(w=rng.choice([0, 0.5, 1, 1.7], 600))


def classifier(make, **arguments):
    def fit(frame):
        X = frame.drop(columns=["y", "w"])
        model = make(**arguments).fit(X, frame["y"], frame["w"])
        return model.network_.arcs, model.predict_proba(computed(X)[:200])

    return fit


def network(frame):
    arcs = [("a", "y"), ("b", "y"), ("y", "d"), ("c", "e")]
    found = CPDFactory(monotone={("c", "e"): "+"}).fit_network(
        arcs, frame.drop(columns="w"), frame["w"]
    )
    return found.arcs, np.concatenate([node.cpd.table().ravel() for node in found._net.nodes])


FITS = {
    "default": classifier(BNCClassifier),
    "small": classifier(BNCClassifier, max_columns=3, max_bins=2),
    "clr": classifier(CLRClassifier),
    "factory": network,
    "nb": classifier(partial(BNCClassifier.from_preset, "nb")),
    "tan": classifier(partial(BNCClassifier.from_preset, "tan"), missing="marginalize"),
    "bnc-2p": classifier(partial(BNCClassifier.from_preset, "bnc-2p")),
    "bnc-mdl": classifier(partial(BNCClassifier.from_preset, "bnc-mdl")),
}


@pytest.mark.parametrize("name", FITS)
def test_uneven_and_empty_partitions_give_the_model_of_memory(monkeypatch, name):
    monkeypatch.setattr(sharded, "BLOCK_ROWS", 150)
    monkeypatch.setattr(summary, "MOST_ENTRIES", 200)
    monkeypatch.setattr(summary, "MOST_CELLS", 64)
    expected, found = map(FITS[name], (awkward(), on_dask(awkward(), [0, 3, 410, 410])))
    assert found[0] == expected[0] and found[1] == pytest.approx(expected[1], abs=1e-6)


@pytest.mark.parametrize("name", ["default", "clr", "factory", "bnc-2p"])
def test_the_client_never_gets_more_than_a_sample_of_the_rows(monkeypatch, name):
    def n_rows(value):
        if isinstance(value, Data | Part | summary.ColumnSummary):
            return len(value.weights)
        if isinstance(value, pd.Series | pd.DataFrame):
            return len(value)
        if isinstance(value, list | tuple):
            return max(map(n_rows, value), default=0)
        return n_rows(getattr(value, "part", ()))

    def watched(self, results):
        found = fetch(self, results)
        fetched.append(sum(map(n_rows, found)))
        return found

    def few(self, size, strata=None):
        return sample(self, min(size, 200), strata)

    fetch, sample, fetched = DaskShards._fetch, Dataset.sample, []
    monkeypatch.setattr(DaskShards, "_fetch", watched)
    monkeypatch.setattr(Dataset, "sample", few)
    monkeypatch.setattr(sharded, "BLOCK_ROWS", 340)
    monkeypatch.setattr(sharded, "_MOST_BLOCKS", 4)
    monkeypatch.setattr(summary, "MOST_ENTRIES", 100)
    monkeypatch.setattr(summary, "MOST_CELLS", 32)
    monkeypatch.setattr("bnlearn_clr._data.weighting_sample.SAMPLE_ROWS", 50)
    monkeypatch.setattr("bnlearn_clr._cpd_factory.sampling.SAMPLE_ROWS", 200)
    noise = np.random.default_rng(1).integers(0, 4, (5, 2800))  # so that the rows are distinct
    frame = rows(2800).assign(w=1, **dict(zip("efghi", noise, strict=True)))
    FITS[name](dd.from_pandas(frame, 4))
    assert 0 < max(fetched) <= len(frame) / 3


@pytest.mark.parametrize("model", [CLRClassifier(), BNCClassifier.from_preset("nb")])
def test_a_terminal_shows_the_steps(monkeypatch, capsys, model):
    monkeypatch.setattr("bnlearn_clr._core.running._BAR_DELAY", 1e-9)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr("tqdm.tqdm", partial(tqdm, mininterval=0))
    fitted(model, dd.from_pandas(rows(200)[["d", "y"]], 2))
    assert "3 steps" in capsys.readouterr().err


def test_tuned_tables_fetch_the_rows_and_say_so():
    frame, X = rows(300), rows(300).drop(columns="y")
    with pytest.warns(UserWarning, match="300 rows are fetched"):
        there = fitted(BNCClassifier.from_preset("nb-elr"), dd.from_pandas(frame, 3))
    here = fitted(BNCClassifier.from_preset("nb-elr"), frame)
    assert there.predict_proba(X) == pytest.approx(here.predict_proba(X))


def test_predictions_are_the_arrays_of_a_frame_in_memory(model):
    whole = rows().drop(columns="y")
    X, parts = whole[whole["a"] > 2], dd.from_pandas(whole, 30)
    parts = parts[parts["a"] > 2]  # which leaves some partitions empty
    for predict in (model.predict_proba, model.predict):
        found, expected = predict(parts), predict(X)
        assert found.dtype == expected.dtype and found.tolist() == expected.tolist()


def test_the_workers_warnings_reach_the_caller_once(model):
    parts = dd.from_pandas(rows().drop(columns="y").assign(d="new"), 4)
    with pytest.warns(DataWarning, match="'new', which the model has not seen") as said:
        model.predict(parts)
    assert [warning.filename for warning in said] == [__file__]


def test_a_dask_array_is_fitted_and_predicted_by_position():
    X, y = rows()[["a", "b"]].to_numpy(), (rows()["y"] == "bad").to_numpy()
    here, there = (
        BNCClassifier.from_preset("nb", bins={0: [0]}).fit(*given)
        for given in ((X, y), (da.from_array(X, 250), da.from_array(y, 250)))
    )
    assert np.array_equal(there.predict_proba(da.from_array(X, (99, 1))), here.predict_proba(X))


def test_wrong_columns_are_refused_at_once(model):
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(dd.from_pandas(rows(), 2))


def test_other_methods_take_a_dask_frame(model):
    frame = rows(60)
    X, parts = frame.drop(columns="y"), dd.from_pandas(frame, 3)
    lazy = parts.drop(columns="y")
    assert model.score(lazy, parts["y"]) == model.score(X, frame["y"])
    assert np.array_equal(model.predict_interval(lazy), model.predict_interval(X))
    pd.testing.assert_frame_equal(model.discretize(lazy), model.discretize(X))
    pd.testing.assert_frame_equal(model.explain(lazy), model.explain(X))


def test_a_worker_that_is_killed_in_mid_fit_changes_nothing(monkeypatch, tmp_path):
    def killing(self, results):
        found = fetch(self, results)
        held = {worker: keys for worker, keys in client.has_what().items() if keys}
        if (
            not killed
            and any(isinstance(result, np.ndarray | tuple) for result in found)
            and blocks
        ):
            victim = max(held, key=lambda worker: len(held[worker]))
            killed.append(client.run(os.getpid, workers=[victim])[victim])
            os.kill(killed[0], signal.SIGKILL)
        return found

    def regrouping(self, *arguments):
        blocks.append(None)
        return regroup(self, *arguments)

    frame, fetch, regroup, killed, blocks = rows(), DaskShards._fetch, DaskShards.regroup, [], []
    dd.from_pandas(frame, 4).to_parquet(tmp_path)
    monkeypatch.setattr(DaskShards, "_fetch", killing)
    monkeypatch.setattr(DaskShards, "regroup", regrouping)
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    # The two workers, and the one that replaces the victim, share one import of the libraries.
    forkserver.set_forkserver_preload(["distributed", "dask.dataframe", BNCClassifier.__module__])
    forkserver.ensure_running()
    with (
        dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}),
        LocalCluster(n_workers=2, **options) as cluster,
        Client(cluster) as client,
        dask.config.set(scheduler=client),
    ):
        assert n_workers() == 2
        parts = dd.read_parquet(tmp_path)
        there = fitted(BNCClassifier.from_preset("tan"), parts)
        probabilities = there.predict_proba(parts.drop(columns="y"))
    here = fitted(BNCClassifier.from_preset("tan"), frame)
    assert killed and there.network_.arcs == here.network_.arcs
    assert probabilities == pytest.approx(here.predict_proba(frame.drop(columns="y")), abs=1e-9)


def test_a_lazy_frame_is_never_in_memory_whole(monkeypatch):
    """Each column has too many values for a summary, so each is also read alone."""

    def part(seed):
        held.append(sum(cells() is not None for cells in made))
        cells = np.random.default_rng(seed).normal(size=(3, 100))
        made.append(weakref.ref(cells))
        return pd.DataFrame(cells.T, columns=list("aby"), copy=False)

    monkeypatch.setattr(sharded, "BLOCK_ROWS", 600)
    monkeypatch.setattr(summary, "MOST_ENTRIES", 50)
    made, held, part.__dask_tokenize__ = [], [], lambda: "part"
    frame = dd.from_map(part, range(12), meta=part(0)[:0].copy())
    BNCClassifier.from_preset("nb").fit(frame[["a", "b"]], frame["y"] > 0)
    assert max(held) <= 4
