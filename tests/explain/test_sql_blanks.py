"""Summing out in SQL: any graph, a hidden node, wide nodes, and wherever a query may stand."""

import sqlite3
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp, softmax

from bnlearn_clr import BNCClassifier, CLRClassifier, load
from bnlearn_clr._cli.overwriting import check_export
from bnlearn_clr._core.messages import with_warnings
from bnlearn_clr._cpd_factory.cpd import uniform
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._explain.sql.dialects import DIALECTS
from bnlearn_clr._explain.sql.query import write_query
from bnlearn_clr._network.bayes_net import BayesNet
from tests.explain import cases
from tests.explain.database import TABLE, quoted
from tests.explain.test_sql import assert_scores
from tests.network.inference.reference import logistic_rows

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def noise(n_columns, n_states=3, n_rows=120):
    rng = np.random.default_rng(0)
    names = [f"c{j:03}" for j in range(n_columns)]
    X = pd.DataFrame(rng.choice(list("abcdefghijklmnop")[:n_states], (n_rows, n_columns)))
    return X.set_axis(names, axis=1), pd.Series(rng.integers(3, size=n_rows), name="y")


def blanked(X, n_rows, rate):
    return X[:n_rows].mask(np.random.default_rng(1).random((n_rows, X.shape[1])) < rate)


def with_hidden_node(database, monkeypatch, model, factors, n_states, rows):
    """The answers of the query whose joint is these factors."""
    monkeypatch.setattr("bnlearn_clr._explain.sql.blanks.log_factors", lambda *_: factors)
    nodes, states = model.network_._net.nodes, Variable("h", tuple(range(n_states)))
    hidden = replace(nodes[-1], variable=states, parents=(), cpd=uniform(n_states))
    network, dialect = BayesNet((*nodes, hidden)), DIALECTS[database.dialect]
    query = write_query(model._effects, network, range(3), [TABLE], dialect, [])
    database.load(rows)
    return np.array(database.connection.execute(query).fetchall(), float)


@pytest.mark.parametrize(("scale", "n_states"), [(1, 48), (150, 5), (1, 1)])
def test_unnormalised_factors_with_a_hidden_node_against_brute_force(
    database, monkeypatch, scale, n_states
):
    X, y = noise(6)
    model, rng = BNCClassifier.from_preset("nb").fit(X, y), np.random.default_rng(0)
    sizes = [*[3] * 7, n_states]
    scopes = [(6,), (7,), (1, 0, 6), (1, 2), (2, 3), (0, 3), (4, 3, 2), (7, 5)]
    scopes += [(v, other) for v in range(5) for other in (6, 7)]
    factors = [(nodes, scale * rng.normal(2, size=[sizes[v] for v in nodes])) for nodes in scopes]
    grid = np.indices(sizes)
    joint = sum(table[tuple(grid[list(nodes)])] for nodes, table in factors)
    rows = cases.with_blanks(X, 30)
    if n_states == 5:  # as for a column that has states for blanks and for new values
        rows["c002"] = X["c002"]
        monkeypatch.setattr(
            "bnlearn_clr._explain.sql.blanks.blank_columns", lambda _: {0, 1, 3, 4, 5}
        )
    rows = rows[rows.isna().any(axis=1)]
    expected = []
    for codes in model._codes(rows)[:6].T:
        shown = joint[tuple(slice(None) if code < 0 else code for code in codes)]
        expected.append(softmax(logsumexp(shown.reshape(-1, 3, n_states), axis=(0, 2))))
    found = with_hidden_node(database, monkeypatch, model, factors, n_states, rows)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9)


def test_a_hidden_node_over_more_columns_than_a_join_can_take(database, monkeypatch):
    X, y = noise(70)
    model, rng = BNCClassifier.from_preset("nb").fit(X, y), np.random.default_rng(0)
    by_class, by_state = rng.normal(size=(70, 3, 3)), 10 * rng.normal(size=(70, 3, 4))
    factors = [f for v in range(70) for f in [((v, 70), by_class[v]), ((v, 71), by_state[v])]]
    rows, cells = blanked(X, 4, 0.3), by_class[..., None] + by_state[:, :, None]
    cells = np.concatenate([cells, logsumexp(cells, 1, keepdims=True)], 1)
    scores = cells[np.arange(70), model._codes(rows)[:70].T].sum(axis=1)
    found = with_hidden_node(database, monkeypatch, model, factors, 4, rows)
    np.testing.assert_allclose(found, softmax(logsumexp(scores, 2), 1), rtol=0, atol=1e-9)


def test_a_long_chain(database):
    X, y = noise(250 if database.dialect == "sqlite" else 70, 5, 3_000)
    for before, name in pairwise(X):
        X[name] = X[name].where(np.arange(len(X)) % 500 == int(name[1:]), X[before])
    arcs = [*(("y", name) for name in X), *pairwise(X)]
    model = BNCClassifier(structure=arcs, tables="local").fit(X, y)
    rows = blanked(X, 4, 0.5)
    assert model.predict_proba(rows).min() > 1e-3
    assert_scores(database, model, rows)


@pytest.mark.parametrize("prior", [{}, {"prior": None}])
def test_a_given_graph_with_a_hidden_node_and_columns_beyond_the_blanket(database, prior):
    X, y = noise(8, n_rows=600)
    X["c003"], X["c004"] = pd.Categorical([None] * len(X), ["u", "v"]), X["c002"]
    pairs = [(0, "y"), ("y", 1), (2, 1), (3, 0), (3, 5), (2, 4), (6, 7)]
    arcs = [tuple(end if end == "y" else f"c00{end}" for end in pair) for pair in pairs]
    model = BNCClassifier(structure=arcs, tables="local", **prior).fit(X, y)
    assert_scores(database, model, blanked(X.astype(object), 60, 0.4).replace("c", "new"))
    assert "c006" not in model.to_sql(TABLE)


@pytest.mark.parametrize("wide", ["y", "c00"])
def test_a_wide_family_among_other_arcs_leaves_only_its_own_blanks_null(database, wide):
    X, y = logistic_rows(200, 21)
    family = [*X.columns[:18]]
    arcs = [(name, wide) for name in family if name != wide]
    arcs += [("y", "c18"), ("c19", "c18"), ("c20", "c19"), ("c01", "c19")]
    model = BNCClassifier(structure=arcs, cpd="m3", tables="local").fit(X, y)
    rows = X[:21].mask(np.eye(21, dtype=bool))
    rows.loc[3, "c19"] = np.nan
    expected = model.predict_proba(rows)
    expected[range(18) if wide == "y" else [3]] = np.nan
    assert_scores(database, model, rows, expected)
    assert f"wide logistic node {wide!r}" in str(with_warnings(model.to_sql, TABLE)[1])


def test_a_wide_node_that_cannot_bear_on_the_class_draws_no_warning():
    X, y = logistic_rows(200, 19)
    arcs = [("y", "c18"), *((name, "c00") for name in X.columns[1:18])]
    model = BNCClassifier(structure=arcs, cpd="m3", tables="local").fit(X, y)
    assert model.network_._net.engine.wide and not with_warnings(model.to_sql, TABLE)[1]


def test_a_wide_class_is_summed_over_as_many_configurations_as_the_warning_says(database):
    X, y = logistic_rows(200, 17)
    model, rows = CLRClassifier().fit(X, y), cases.with_blanks(X, 3)[:2]
    assert_scores(database, model, rows, [[np.nan] * 2, model.predict_proba(rows)[1]])


@pytest.mark.parametrize(
    "name", ["v1-bnc", "v1-clr", "v1-default", "v2-blanks", "v2-default", "v2-signed-elr"]
)
def test_old_saved_models(database, name):
    model = load(Path(__file__).parents[1] / "network" / "saved" / f"{name}.model")
    rows = model.network_.sample(40, random_state=0).drop(columns=model.class_name_)
    assert_scores(database, model, blanked(rows[list(model._columns)].astype(str), 40, 0.3))


def test_views_and_copies_keep_every_row_in_its_place(database):
    model, X = cases.fitted("default")
    rows = cases.with_blanks(X, 20).sample(300, replace=True, random_state=0)
    database.load(rows)
    run = database.connection.execute
    rows = rows.iloc[[i for (i,) in run(f"SELECT id FROM {quoted(TABLE)}").fetchall()]]
    run(f"CREATE TEMP VIEW step1 AS SELECT * FROM {quoted(TABLE)}")
    query = model.to_sql("step1", database.dialect, keep=[cases.TOWN])
    run(f"CREATE TEMP VIEW scored AS SELECT * FROM (SELECT * FROM ({query}) AS a) AS b")
    run(f"CREATE TEMP TABLE copied AS {query} LIMIT 50")
    for name, count in [("scored", len(rows)), ("copied", 50)]:
        found = np.array([row[1:] for row in run(f"SELECT * FROM {name}").fetchall()])
        np.testing.assert_allclose(found, model.predict_proba(rows[:count]), rtol=0, atol=1e-9)


def test_sqlite_in_utf_16_and_without_rowid():
    model, X = cases.fitted("default, pima")
    rows, connection = blanked(X, 10, 0.3), sqlite3.connect(":memory:")
    connection.execute("PRAGMA encoding = 'UTF-16'")
    columns = ", ".join(map(quoted, X))
    connection.execute(f"CREATE TABLE t (id PRIMARY KEY, {columns}) WITHOUT ROWID")
    rows.to_sql("t", connection, index_label="id", if_exists="append")
    found = connection.execute(model.to_sql("t")).fetchall()
    np.testing.assert_allclose(found, model.predict_proba(rows), rtol=0, atol=1e-9)


def test_the_command_replaces_a_query_that_starts_with_the_comment(tmp_path):
    cases.fitted("wide softmax")[0].export(path := tmp_path / "m.sql", keep=["id"])
    check_export(path)


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_postgres_does_not_plan_to_sum_out_every_row(database):
    """If it did, it would spend far longer compiling the query than running it."""
    model, X = cases.fitted("default")
    database.load(X)
    database.connection.execute(f"ANALYZE {quoted(TABLE)}")
    explain = f"EXPLAIN (FORMAT JSON) {model.to_sql(TABLE, 'postgres')}"
    plan = database.connection.execute(explain).fetchone()[0][0]["Plan"]
    assert plan["Total Cost"] < 3 * len(X)
