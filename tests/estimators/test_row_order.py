"""Lazy tables whose rows may come in another order each time, against the same rows in pandas."""

import warnings

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Client, LocalCluster

from bnlearn_clr import BNCClassifier, CPDFactory, DataWarning, FitWarning
from bnlearn_clr._data import sharded

COLUMNS = ["a", "b"]
LOCAL = {"processes": False, "host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
ON_BOTH = pytest.mark.parametrize("scheduler", ["threads", "cluster"], indirect=True)
STEPS = {
    "merge": lambda table: table.merge(dd.from_pandas(ROWS[["id"]], 3), on="id", broadcast=False),
    "broadcast": lambda table: table.merge(
        dd.from_pandas(ROWS[["id"]], 2), "inner", broadcast=True
    ),
    "shuffle": lambda table: table.shuffle("id"),
    "tasks": lambda table: table.shuffle("id", shuffle_method="tasks"),
    "set_index": lambda table: table.set_index("key"),
    "sort": lambda table: table.sort_values("key"),
    "drop_duplicates": lambda table: table.drop_duplicates("id"),
    "groupby": lambda table: table.groupby("id").max(split_out=3),
    "one group partition": lambda table: table.groupby("id").max(),
    "sample": lambda table: table.sample(frac=1),
}


def rows(n_rows=400):
    rng = np.random.default_rng(0)
    a, b, key = rng.integers(0, 4, (3, n_rows))
    y = (a + rng.normal(0, 0.5, n_rows) > 1.5).astype(int)
    weights, times = rng.integers(1, 4, n_rows), rng.exponential(10 / (1 + a))
    columns = {"a": a, "b": b, "key": key, "y": y, "w": weights, "t": times, "g": a % 2}
    return pd.DataFrame(columns).assign(id=rng.permutation(n_rows))


ROWS = rows()


def naive(table, **given):
    model = BNCClassifier.from_preset("nb", weighting="counts")
    return model.fit(table[COLUMNS], **{"y": table["y"], "sample_weight": table["w"], **given})


@pytest.fixture(scope="module")
def model():
    model = BNCClassifier(horizon=3, weighting="counts", interactions={})
    return model.fit(ROWS[COLUMNS], ROWS["y"], follow_up=ROWS["t"])


@pytest.fixture
def scheduler(request):
    if getattr(request, "param", "threads") == "threads":
        with dask.config.set(scheduler="threads", num_workers=4):
            yield
        return
    with LocalCluster(n_workers=2, threads_per_worker=2, **LOCAL) as cluster, Client(cluster):
        yield


@pytest.fixture
def shuffled(scheduler):
    return STEPS["shuffle"](dd.from_pandas(ROWS, 5))


def assert_same(found, expected):
    assert found.predict_proba(ROWS[COLUMNS]) == pytest.approx(
        expected.predict_proba(ROWS[COLUMNS]), abs=1e-6
    )


@pytest.mark.parametrize(
    ("scheduler", "step"),
    [*(("threads", step) for step in STEPS), ("cluster", "merge"), ("cluster", "set_index")],
    indirect=["scheduler"],
)
def test_columns_of_one_table_stay_paired_and_others_are_refused(scheduler, step):
    table, expected = STEPS[step](dd.from_pandas(ROWS, 5)), naive(ROWS)
    assert_same(naive(table), expected)
    score = expected.score(ROWS[COLUMNS], ROWS["y"], ROWS["w"])
    assert expected.score(table[COLUMNS], table["y"], table["w"]) == pytest.approx(score)
    with pytest.raises(ValueError, match=r"X and y cannot be paired.*persist\(\)"):
        naive(table, y=table["y"].compute())
    with pytest.raises(ValueError, match="X and y cannot be paired"):
        expected.score(table[COLUMNS].compute(), table["y"])


@ON_BOTH
def test_a_table_of_several_blocks_stays_paired(shuffled, monkeypatch):
    expected = naive(ROWS)
    monkeypatch.setattr(sharded, "BLOCK_ROWS", 20)
    assert_same(naive(shuffled), expected)
    assert_same(naive(shuffled, y=shuffled["y"].repartition(npartitions=2)), expected)


ENTRIES = {
    "fit": lambda model, X, **given: (
        BNCClassifier(**model.get_params()).fit(X, **given).predict_proba(ROWS[COLUMNS])
    ),
    "score": lambda model, X, **given: model.score(X, **given),
    "validate": lambda model, X, **given: model.validate(X, **given).scores.to_numpy(),
    "recalibrate": lambda model, X, **given: model.recalibrate(X, **given).predict_proba(
        ROWS[COLUMNS]
    ),
}


def outcome(table):
    return {"y": table["y"], "sample_weight": table["w"], "follow_up": table["t"]}


@pytest.mark.parametrize("entry", ENTRIES)
def test_each_entry_gives_the_result_of_pandas_or_refuses(model, shuffled, entry):
    call, X = ENTRIES[entry], shuffled[COLUMNS]
    expected = call(model, ROWS[COLUMNS], **outcome(ROWS))
    assert call(model, X, **outcome(shuffled)) == pytest.approx(expected, abs=1e-5)
    for name, column in outcome(ROWS).items():
        for apart in (column, column.to_numpy(), dd.from_pandas(column, 5)):
            with pytest.raises(ValueError, match=f"X and {name} cannot be paired"):
                call(model, X, **outcome(shuffled) | {name: apart})


def test_arc_stability_and_a_factory_pair_rows_too(shuffled):
    model = BNCClassifier.from_preset("bnc-mdl", random_state=0)
    found = model.arc_stability(shuffled[COLUMNS], shuffled["y"], n_resamples=2)
    assert found.query("parent in ['a', 'y'] and child in ['a', 'y']")["frequency"].sum() == 1
    with pytest.raises(ValueError, match="cannot be paired"):
        model.arc_stability(shuffled[COLUMNS], ROWS["y"])
    with pytest.raises(ValueError, match="cannot be paired"):
        CPDFactory().fit_network([("a", "y")], shuffled[["a", "y"]], ROWS["w"])


@pytest.mark.parametrize("form", [lambda g: g, lambda g: {"g": g}, lambda g: g.to_frame()])
def test_subgroups_stay_paired(shuffled, form):
    def subgroups(table, asked):
        return naive(ROWS).validate(table[[*COLUMNS, "g"]], table["y"], subgroups=asked).subgroups

    expected = subgroups(ROWS, ["g"])
    for asked in (["g"], form(shuffled["g"])):
        pd.testing.assert_frame_equal(subgroups(shuffled, asked), expected)
    for asked in (form(ROWS["g"]), ROWS["g"].tolist()):
        with pytest.raises(ValueError, match=r"X and subgroups.* cannot be paired"):
            subgroups(shuffled, asked)


@ON_BOTH
def test_arrays_and_delayed_parts_do_not_hide_a_shuffle(shuffled):
    model = BNCClassifier.from_preset("nb").fit(ROWS[COLUMNS].to_numpy(), ROWS["y"])
    whole = shuffled[[*COLUMNS, "y"]].to_dask_array(lengths=True)
    expected = model.score(ROWS[COLUMNS].to_numpy(), ROWS["y"])
    assert model.score(whole[:, :2], whole[:, 2]) == pytest.approx(expected)
    with pytest.raises(ValueError, match="cannot be paired"):
        model.score(shuffled[COLUMNS].to_dask_array(), shuffled["y"].to_dask_array())
    with pytest.raises(ValueError, match="cannot be paired"):
        naive(dd.from_delayed(shuffled.to_delayed(), shuffled._meta), y=ROWS["y"])


@pytest.mark.parametrize("method", ["predict", "predict_proba", "predict_interval", "explain"])
def test_answers_by_row_warn_that_they_may_not_line_up(model, shuffled, method):
    with pytest.warns(DataWarning, match="may not line up") as said:
        getattr(model, method)(shuffled[COLUMNS])
    assert len(said) == 1


@pytest.mark.filterwarnings("error::bnlearn_clr.DataWarning")
@pytest.mark.parametrize(
    "step",
    [
        lambda table: STEPS["merge"](table).persist(),
        lambda table: STEPS["shuffle"](table).persist(),
        lambda table: table.merge(ROWS[["id"]], on="id"),
        lambda table: table.merge(table.groupby("key").agg({"t": "max"}), on="key"),
        lambda table: table.assign(b=table["b"] + 0 * table["key"].nunique()),
    ],
    ids=["persisted merge", "persisted shuffle", "look-up", "look-up of groups", "count"],
)
def test_a_table_whose_order_is_fixed_takes_columns_from_memory(scheduler, step):
    table, expected = step(dd.from_pandas(ROWS, 5)), naive(ROWS)
    assert_same(naive(table, y=table["y"].compute()), expected)
    assert (expected.predict(table[COLUMNS]) == expected.predict(table.compute()[COLUMNS])).all()


def test_a_polars_query_is_treated_alike():
    query = pl.LazyFrame({name: column.to_numpy() for name, column in ROWS.items()})
    model = naive(ROWS)
    assert model.score(query.select(COLUMNS), ROWS["y"]) == model.score(ROWS[COLUMNS], ROWS["y"])
    joined = query.join(query.select("id"), on="id")
    for loose in (joined, query.unique("id"), query.group_by("id").max()):
        with pytest.raises(ValueError, match=r"cannot be paired.*collect\(\)"):
            model.score(loose.select(COLUMNS), loose.collect()["y"])


@pytest.mark.parametrize("method", ["fit", "score", "validate", "predict", "explain"])
def test_a_cluster_without_workers_says_so_once_and_waits_for_them(method):
    def start_a_worker(message, *_):
        said.append(str(message))
        cluster.scale(1)

    said, table = [], dd.from_pandas(ROWS, 2)
    given = [table[COLUMNS], table["y"]][: 1 if method in ("predict", "explain") else 2]
    with LocalCluster(n_workers=0, **LOCAL) as cluster, Client(cluster), warnings.catch_warnings():
        warnings.simplefilter("always", FitWarning)
        warnings.showwarning = start_a_worker
        getattr(naive(ROWS), method)(*given)
        assert len(said) == 1 and f"{cluster.scheduler_address} has no workers" in said[0]
