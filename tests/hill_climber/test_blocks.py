"""Searches on blocks, in memory and on Dask, against the same rows in one piece."""

from dataclasses import replace

import dask
import dask.dataframe as dd
import numpy as np
import pytest
from sklearn.metrics import mutual_info_score

from bnlearn_clr import BNCClassifier, learn_network
from bnlearn_clr._core.running import running
from bnlearn_clr._core.shards import DaskShards
from bnlearn_clr._data import sharded
from bnlearn_clr._hill_climber import dependence
from tests.data.test_blocks import on_dask, rows
from tests.problems import random_problem

pytestmark = pytest.mark.usefixtures("small_blocks")


@pytest.fixture(autouse=True)
def rows_stay_on_the_workers(monkeypatch):
    def gathered(self):
        assert self.n_rows <= sharded.BLOCK_ROWS or not isinstance(self.blocks, DaskShards)
        return original(self)

    original = sharded.ShardedData.gathered
    monkeypatch.setattr(sharded.ShardedData, "gathered", gathered)
    with dask.config.set(scheduler="synchronous"):
        yield


def table(n_classes=3, blanks=0.0):
    X, y = random_problem(1, 200, 5, n_classes, most_states=4)
    return X.mask(np.random.default_rng(0).random(X.shape) < blanks).join(y)


def shuffled(frame, n_parts):
    return dd.from_pandas(frame.sample(frac=1, random_state=0).reset_index(drop=True), n_parts)


def fitted(frame, preset, **options):
    model = BNCClassifier.from_preset(preset, random_state=0, **options)
    return model.fit(frame.drop(columns="class"), frame["class"])


def test_a_pair_s_information_is_that_of_the_rows_that_show_it():
    data, pairs = rows(400), dependence.all_pairs(range(1, 6))
    data = data.take(np.flatnonzero(data.codes[0] >= 0))  # every row has a class
    data, expected = replace(data, weights=np.ones(data.n_rows)), []
    for first, second in data.codes[pairs]:
        shown = (first >= 0) & (second >= 0)
        groups = [shown & (data.codes[0] == k) for k in range(data.sizes[0])]
        expected.append(sum(g.sum() * mutual_info_score(first[g], second[g]) for g in groups))
    with running() as runner:
        found = dependence.pair_information(data, 0, pairs, runner)
    assert not data.complete
    np.testing.assert_allclose(found, expected, atol=1e-8)


@pytest.mark.parametrize("target", [None, 0])
@pytest.mark.parametrize("pass_cells", [100, 2**20])
def test_information_is_that_of_one_block(monkeypatch, target, pass_cells):
    monkeypatch.setattr(dependence, "_PASS_CELLS", pass_cells)
    whole, pairs = rows(400).with_blank_states(), dependence.all_pairs(range(1, 6))
    with running() as runner:
        expected = dependence.pair_information(whole, target, pairs, runner)
        found = dependence.pair_information(on_dask(whole, 3), target, pairs, runner)
    np.testing.assert_allclose(found, expected, rtol=1e-8)


@pytest.mark.parametrize(
    ("preset", "n_classes", "options"),
    [
        ("bnc-2p", 2, {}),
        ("bnc-3p", 6, {"shortlist": 4}),
        ("bnc-2p", 3, {"criterion": "loo-cll", "smoothing": 2.0}),
        ("bnc-mdl", 2, {"start": "nb"}),
        ("hgc", 3, {}),
        ("ml-2p", 3, {"screening": 2}),
    ],
)
def test_a_search_on_dask_takes_the_path_of_one_block(monkeypatch, preset, n_classes, options):
    frame = table(n_classes)
    here, there = (fitted(source, preset, **options) for source in (frame, shuffled(frame, 3)))
    assert len(here.trace_) > 1 and there.trace_.equals(here.trace_)
    monkeypatch.setattr(sharded, "BLOCK_ROWS", len(frame))
    whole, X = fitted(frame, preset, **options), frame.drop(columns="class")
    assert there.trace_.iloc[:, :3].equals(whole.trace_.iloc[:, :3])
    np.testing.assert_allclose(there.trace_["score"], whole.trace_["score"], rtol=1e-10)
    np.testing.assert_allclose(there.predict_proba(X), whole.predict_proba(X), atol=1e-12)


@pytest.mark.parametrize("columns", ["abcde", "ab"])  # the second has few distinct rows
def test_blanks_get_the_same_draws_however_the_rows_are_partitioned(columns):
    frame = table(blanks=0.02)[[*columns, "class"]]
    here, there = (
        fitted(source, "bnc-1p", missing="marginalize") for source in (frame, shuffled(frame, 2))
    )
    assert len(here.trace_) > 0 and there.trace_.equals(here.trace_)


@pytest.mark.parametrize("criterion", ["mdl", "bdeu"])
def test_a_network_learned_on_dask_is_that_of_one_block(monkeypatch, criterion):
    there = learn_network(shuffled(table(), 3), criterion=criterion)
    monkeypatch.setattr(sharded, "BLOCK_ROWS", len(table()))
    assert there.arcs and there.arcs == learn_network(table(), criterion=criterion).arcs


def test_a_step_takes_few_round_trips(monkeypatch):
    def counted(self, results):
        trips.append(None)
        return fetch(self, results)

    fetch, trips = DaskShards._fetch, []
    monkeypatch.setattr(DaskShards, "_fetch", counted)
    fitted(shuffled(table(), 2), "nb")
    n_without_search = len(trips)
    n_steps = len(fitted(shuffled(table(), 2), "bnc-2p").trace_)
    assert len(trips) - 2 * n_without_search <= 4 * (n_steps + 1)
