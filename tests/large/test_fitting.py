"""Whole fits and predictions on Dask frames, as a user makes them."""

import os
import signal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from bnlearn_clr import BNCClassifier
from bnlearn_clr._base.shards import DaskShards
from bnlearn_clr._data import tally
from bnlearn_clr._data.data import Data
from bnlearn_clr._data.table import Part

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
    here, there = (fitted(BNCClassifier(), own) for own in (frame, dd.from_pandas(frame, 3)))
    assert np.array_equal(*(own.predict_proba(frame.drop(columns="y")) for own in (here, there)))


def test_blanks_that_are_summed_out_are_tallied_over_the_blocks():
    frame = rows()
    frame.loc[::7, "b"] = np.nan
    here, there = (
        fitted(BNCClassifier.from_preset("nb", missing="marginalize"), own)
        for own in (frame, dd.from_pandas(frame, 3))
    )
    pd.testing.assert_frame_equal(here.effects(), there.effects())
    assert there._explainer.tallies.count((1,)).sum() == frame["b"].count()


def test_no_rows_come_to_the_client(monkeypatch):
    def sizes(value):
        if isinstance(value, list | tuple):
            return [size for own in value for size in sizes(own)]
        if isinstance(value, Data):
            return [value.n_rows]
        value = getattr(value, "part", value)
        return [len(value)] if isinstance(value, tally.Tally | Part | np.ndarray) else []

    def watched(self, results):
        found = fetch(self, results)
        fetched.extend(sizes(found))
        return found

    fetch, fetched = DaskShards._fetch, []
    monkeypatch.setattr(DaskShards, "_fetch", watched)
    monkeypatch.setattr(tally, "MOST_ENTRIES", 100)
    monkeypatch.setattr(tally, "MOST_CELLS", 32)
    monkeypatch.setattr("bnlearn_clr._data.weighting_sample.SAMPLE_ROWS", 50)
    fitted(BNCClassifier.from_preset("nb"), dd.from_pandas(rows(3000), 4))
    assert 0 < max(fetched) <= 100


def test_tuned_tables_fetch_the_rows_and_say_so():
    frame, X = rows(300), rows(300).drop(columns="y")
    with pytest.warns(UserWarning, match="300 rows are fetched"):
        there = fitted(BNCClassifier.from_preset("nb-elr"), dd.from_pandas(frame, 3))
    here = fitted(BNCClassifier.from_preset("nb-elr"), frame)
    assert there.predict_proba(X) == pytest.approx(here.predict_proba(X))


def test_predictions_are_lazy_arrays_with_a_shape(model):
    whole = rows().drop(columns="y")
    X, parts = whole[whole["a"] > 2], dd.from_pandas(whole, 30)
    parts = parts[parts["a"] > 2]  # which leaves some partitions empty
    shares, classes = model.predict_proba(parts), model.predict(parts)
    assert isinstance(shares, da.Array) and shares.shape == (len(X), 2) and len(classes) == len(X)
    assert np.array_equal(shares[3:, 1], model.predict_proba(X)[3:, 1])
    assert np.array_equal(classes.compute(), model.predict(X))


def test_a_lazy_prediction_keeps_the_model_that_made_it():
    X = rows().drop(columns="y")
    model = fitted(BNCClassifier.from_preset("nb"), rows())
    before, lazy = model.predict_proba(X), model.predict_proba(dd.from_pandas(X, 2))
    fitted(model, rows(50))
    assert np.array_equal(lazy, before)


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
        if not killed and any(isinstance(own, np.ndarray | tuple) for own in found) and blocks:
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
    with (
        LocalCluster(n_workers=2, **options) as cluster,
        Client(cluster) as client,
        dask.config.set(scheduler=client),
    ):
        parts = dd.read_parquet(tmp_path)
        there = fitted(BNCClassifier.from_preset("tan"), parts)
        shares = there.predict_proba(parts.drop(columns="y")).compute()
    here = fitted(BNCClassifier.from_preset("tan"), frame)
    assert killed and there.network_.arcs == here.network_.arcs
    assert shares == pytest.approx(here.predict_proba(frame.drop(columns="y")), abs=1e-9)
