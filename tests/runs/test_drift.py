"""Drift is flagged where it is, and nowhere else."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy, fisher_exact

from bnlearn_clr._validation.drift import Comparison, flag_drift
from tests.runs.support import patients, read, run_study, write_study

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: rng.lognormal(7, 0.8, n),
    "counts": lambda rng, n: rng.poisson(2, n),
    "yes or no": lambda rng, n: rng.integers(2, size=n),
    "mostly zero": lambda rng, n: rng.lognormal(8, 0.5, n) * (rng.random(n) < 0.08),
}


def compare(before, after):
    numbers = np.r_[before, after].astype(float)
    rows = np.arange(len(numbers))
    return Comparison(rows, rows >= len(before), np.ones(len(numbers))).of_numbers(numbers, str)


def flagged():
    return read("drift").query("drifted")[["kind", "name"]].to_numpy().tolist()


def hold_out(test, train=None, **dataset):
    test.to_csv("test.csv", index=False)
    train = patients(300) if train is None else train
    write_study(train, {"test": "test.csv", **dataset}, evaluation={"method": "holdout"})
    run_study()


def test_the_index_and_the_test_equal_scipys():
    rng = np.random.default_rng(0)
    before, after = rng.normal(size=500), rng.normal(0.4, size=300).clip(-2, 2)
    found, deciles = compare(before, after), np.sort(before)[49:-1:50]
    p, q = (np.bincount(deciles.searchsorted(own)) for own in (before, after))
    assert found["psi"] == pytest.approx(entropy(p, q) + entropy(q, p))
    tables = [[[sum(own > cut), sum(own <= cut)] for own in (before, after)] for cut in deciles]
    tails = [fisher_exact(table, "less").pvalue for table in tables]
    assert found["p_value"] == pytest.approx(2 * min(tails) * 9)
    assert found["change"] == f"are above {deciles[np.argmin(tails)]}"
    assert found["test_share"] == pytest.approx(np.mean(after > deciles[np.argmin(tails)]))


@pytest.mark.parametrize("n_test", [5, 30, 400])
def test_luck_is_seldom_flagged(n_test):
    rng = np.random.default_rng(n_test)
    rows = [
        {"dataset": trial, **compare(draw(rng, 200), draw(rng, n_test))}
        for trial in range(60)
        for draw in SHAPES.values()
    ]
    assert flag_drift(pd.DataFrame(rows))["drifted"].sum() <= 2


@pytest.mark.parametrize("shape", SHAPES)
def test_five_times_a_column_is_flagged_whatever_its_shape(shape):
    rng, draw = np.random.default_rng(0), SHAPES[shape]
    found = compare(draw(rng, 700), 5 * draw(rng, 300 if shape == "mostly zero" else 30))
    assert flag_drift(pd.DataFrame([{"dataset": "d", **found}] * 20))["drifted"].all()


@pytest.mark.usefixtures("no_report")
def test_blanks_and_new_states_are_drift_but_ids_and_dates_are_not():
    train = patients(300).assign(key=[f"a{k}" for k in range(300)], day="2024-01-31")
    test = patients(80, 1).assign(key=[f"b{k}" for k in range(80)], day="2025-01-31")
    test.loc[::3, "dose"], test.loc[::4, "age"] = "huge", -1
    hold_out(test, train, missing_values={"age": [-1]})
    changes = read("drift").query("drifted and kind == 'column'").set_index("name")["change"]
    assert changes.to_dict() == {"age": "are (blank)", "dose": "are 'huge'"}


@pytest.mark.usefixtures("no_report")
def test_heavy_relative_weights_do_not_make_luck_into_drift():
    weighted = [patients(n, seed).assign(w=1000.5) for n, seed in ((30, 1), (300, 0))]
    hold_out(*weighted, weight="w", weighting="relative")
    assert not flagged() and read("drift")["psi"].max() > 0.1


@pytest.mark.usefixtures("no_report")
def test_the_span_of_time_in_which_a_column_moved_is_named():
    frame = patients(400).assign(day=np.arange(400))
    frame.loc[300:, "age"] += 60
    write_study(frame, {"time": "day"}, evaluation={"method": "time", "folds": 3})
    run_study()
    assert flagged() == [["column", "age"], ["risk", "yes"]]
    assert {*read("drift").query("drifted")["fold"]} == {3}
