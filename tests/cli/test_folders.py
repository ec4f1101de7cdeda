"""`fit` and `predict` on a folder of parts."""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

from bnlearn_clr import load
from bnlearn_clr._runs import cluster, workers
from bnlearn_clr._runs.parts import load_parts
from bnlearn_clr._runs.schema import DatasetSpec
from bnlearn_clr.datasets import load_dataset
from tests.runs.support import forked_workers, patients

HTTP = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
IN_PROCESS = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1"}


def new_cluster(n_workers):
    return LocalCluster(
        n_workers=n_workers, threads_per_worker=1, scheduler_kwargs=HTTP, **IN_PROCESS
    )


@pytest.fixture(scope="module")
def scheduler():
    with new_cluster(1) as own:
        yield ["--dask", own.scheduler_address]


def save(rows, kind):
    """Write the rows as one file, and as uneven parts. Return the file."""
    Path("parts").mkdir()
    Path("parts/_SUCCESS").touch()
    files = {f"parts/{k}": rows[a:b] for k, (a, b) in enumerate([(0, 40), (40, 40), (40, None)])}
    for name, own in (files | {"one": rows}).items():
        getattr(own, f"to_{kind}")(f"{name}.{kind}", index=False)
    return f"one.{kind}"


def assert_same_models(X):
    one, parts = load("one.bnc"), load("parts.bnc")
    assert parts.network_.arcs == one.network_.arcs
    assert repr(parts.class_order_) == repr(one.class_order_)
    assert np.allclose(parts.predict_proba(X), one.predict_proba(X), rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("kind", "flags"),
    [
        ("csv", "--class-order 0,1 --monotone age=+"),
        ("csv", "--preset bnc-2p --missing-values ill=0 --class-order 1,2"),
        ("parquet", "--preset tan"),
        ("parquet", "--clr --levels dose=low,mid,high --monotone dose=+"),
    ],
)
def test_parts_give_the_model_of_one_file(command, scheduler, request, kind, flags):
    if "--preset" in flags:  # the others take too many steps for a quick test
        request.getfixturevalue("small_blocks")
    rows = patients(300).assign(n=np.arange(300) % 4, key=[f"k{k}" for k in range(300)])
    rows["ill"] = (rows["ill"] == "yes").astype("Int64").mask(rows.index % 50 == 49)
    rows.loc[:39, "smoker"] = None
    line = ["--target", "ill", "--weight", "n", "--ignore", "key", *flags.split()]
    one = command("fit", save(rows, kind), *line, "--out", "one.bnc")
    parts = command("fit", "parts", *line, "--out", "parts.bnc", *scheduler)
    assert parts.out == one.out and "have no class" in parts.err
    assert parts.err.splitlines()[-1] == one.err.splitlines()[-1].replace("one", "parts")
    assert_same_models(rows[["age", "dose", "smoker"]])


@pytest.mark.parametrize(("kind", "horizon"), [("csv", "5"), ("parquet", "5 days")])
def test_parts_with_a_follow_up(command, scheduler, kind, horizon):
    X, y = load_dataset("cohort")
    rows = X[["age", "years"]].assign(ill=y.mask(y.index == 7)).head(200)
    if kind == "parquet":
        rows["years"] = pd.to_timedelta(rows["years"], "D")
    line = ["--target", "ill", "--follow-up", "years", "--horizon", horizon]
    one = command("fit", save(rows, kind), *line, "--out", "one.bnc")
    parts = command("fit", "parts", *line, "--out", "parts.bnc", *scheduler)
    assert parts.err.splitlines()[-1] == one.err.splitlines()[-1].replace("one", "parts")
    assert "If they were censored" in parts.err
    assert_same_models(rows[["age"]])


def test_a_pass_over_one_column_reads_no_other(command):
    save(patients(), "parquet")
    parts, asked = load_parts(DatasetSpec(path="", target="ill"), Path("parts"), map), []

    def noting(piece):
        return replace(piece, read=lambda names: asked.append(names) or piece.read(names))

    X, _, _ = replace(parts, pieces=list(map(noting, parts.pieces))).training()
    assert X["age"].compute(scheduler="sync").tolist() == patients()["age"].tolist()
    assert asked == [["age", "ill"]] * 2


def test_a_local_cluster_is_the_default(command):
    rows = patients(100)
    rows["ill"] = pd.Categorical(rows["ill"], ["yes", "no"], ordered=True)
    line = ["--target", "ill", "--preset", "nb", "--out"]
    command("fit", save(rows, "parquet"), *line, "one.bnc")
    with forked_workers():
        command("fit", "parts", *line, "parts.bnc")
    assert_same_models(rows.drop(columns="ill"))


def test_a_network_is_fitted_in_this_process(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    command("fit", save(patients(), "csv"), "--network", "--out", "one.bnc")
    command("fit", "parts", "--network", "--out", "parts.bnc")
    assert Path("parts.bnc").read_bytes() == Path("one.bnc").read_bytes()
    assert "[dask]" in command("fit", "parts", "--target", "ill", "--out", "x", status=1).err


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_predict_writes_a_folder_with_the_rows_of_one_file(command, scheduler, kind):
    patients().to_csv("train.csv", index=False)
    command("fit", "train.csv", "--target", "ill", "--preset", "nb", "--out", "m.bnc")
    rows = patients(60, seed=1).assign(key=[f"{k:03}" for k in range(60)])
    rows.loc[50, "dose"] = "huge"
    flags = ["--id", "key", "--reasons", "2"]
    one = command("predict", "m.bnc", save(rows, kind), *flags)
    parts = command("predict", "m.bnc", "parts", "--out", "scores", *flags, *scheduler)
    files = [own.read_text().splitlines() for own in sorted(Path("scores").iterdir())]
    assert [*files[0], *files[1][1:]] == one.out.splitlines() and len(files) == 2
    assert "'huge'" in parts.err and "Wrote 60 rows" in parts.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit parts --target Ill --out x DASK", "Did you mean 'ill'"),
        ("fit parts --target ill --ignore agee --out x DASK", "Did you mean 'age'"),
        ("fit parts --target ill --monotone agee=+ --out x DASK", "Did you mean 'age'"),
        ("fit parts --target ill --weight dose --out x DASK", "must be a number from 0 up"),
        ("fit parts --target ill --out x --jobs 2 DASK", "--jobs sizes a local cluster"),
        ("fit parts --target ill --out x --jobs 0", "--jobs is from 1"),
        ("fit parts --target ill --out x --dask nonsense", "a scheduler's address such as"),
        ("fit parts --target ill --out parts/0.csv", "would destroy an input"),
        ("fit parts --network --out x --jobs 2", "--jobs goes with --target"),
        ("fit empty --target ill --out x", "no Parquet, CSV or TSV part"),
        ("predict m.bnc parts", "Name it with --out"),
        ("predict m.bnc parts --out one.csv", "one.csv exists"),
        ("predict m.bnc parts --out parts/x", "would pass for parts"),
        ("predict m.bnc one.csv --jobs 2", "are for a folder of parts"),
        ("predict m.bnc few --out x DASK", "few lacks the model's column(s) 'age'"),
        ("init parts --target ill", "it is a folder"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_nothing(command, scheduler, line, message):
    command("fit", save(patients(), "csv"), "--target", "ill", "--preset", "nb", "--out", "m.bnc")
    for name in ("empty", "few"):
        Path(name).mkdir()
    patients().drop(columns="age").to_csv("few/0.csv", index=False)
    before = set(Path().rglob("*"))
    printed = command(*line.replace("DASK", " ".join(scheduler)).split(), status=1)
    assert message in printed.err and printed.err.count("\n") == 1
    assert set(Path().rglob("*")) == before


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(workers, "_QUIET_SECONDS", 0.01)
    monkeypatch.setattr(cluster, "_PATIENCE_MINUTES", 0.005)


def test_a_scheduler_without_workers_is_given_up(command, impatient):
    save(patients(), "csv")
    with new_cluster(0) as own:
        line = f"fit parts --target ill --out x --dask {own.scheduler_address}"
        warning, error = command(*line.split(), status=1).err.splitlines()
    assert "is waiting" in warning and "has had no workers for 0.005 minutes" in error


def test_so_is_one_whose_workers_all_leave(impatient):
    with (
        new_cluster(1) as own,
        pytest.warns(match="is waiting"),
        pytest.raises(ValueError, match="has had no workers"),
        workers.watched_client(own.scheduler_address, 1) as client,
    ):
        own.scale(0)
        while client.nthreads():
            time.sleep(0.01)
        client.submit(int).result()
