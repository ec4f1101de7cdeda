"""The query, run in each engine, against `predict_proba`."""

import copy
import os
import sqlite3
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnlearn_clr import BNCClassifier, CLRClassifier, Network, load
from bnlearn_clr._core.messages import with_warnings
from bnlearn_clr._explain.sql.dialects import DIALECTS
from tests.explain import cases
from tests.explain.cases import DEBT, DOSE, FLAG, GRADE, TOWN
from tests.explain.database import TABLE, quoted
from tests.network.inference.reference import logistic_rows

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
MOST_WAYS = 512


@cache
def hard_rows(name):
    """The rows of a wide node that have too many ways to be filled in are to get NULL."""
    model, X = cases.fitted(name)
    parts = [X[:60], cases.at_edges(model, X), cases.with_blanks(X, 30)]
    rows = pd.concat(parts, ignore_index=True)
    expected = model.predict_proba(rows)
    if name.startswith("wide"):
        ways = np.where(model.discretize(rows).isna(), X.nunique(), 1).prod(axis=1)
        expected[ways > MOST_WAYS] = np.nan
    return model, rows, expected


def assert_scores(database, model, rows, expected=None, **options):
    expected = model.predict_proba(rows) if expected is None else expected
    found = database.probabilities(model, rows, **options)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", cases.MODELS)
def test_it_gives_predict_proba_at_edges_and_with_blanks(database, name, monkeypatch):
    if name.startswith("wide"):
        monkeypatch.setattr("bnlearn_clr._explain.sql.blanks.MAX_EXACT_CONFIGURATIONS", MOST_WAYS)
    assert_scores(database, *hard_rows(name))


@pytest.mark.parametrize("name", cases.MODELS)
def test_only_a_wide_node_draws_the_warning_and_the_comment(name):
    query, said = with_warnings(cases.fitted(name)[0].to_sql, TABLE)
    assert len(said) == query.startswith("SELECT /* A row gets NULL") == name.startswith("wide")
    assert all("65,536 configurations" in str(one) and "node 'y'" in str(one) for one in said)


def test_the_cases_hold_what_their_names_say():
    for name in ("default", "ordinal, interaction, class prior", "wide ordinal, interaction"):
        assert cases.fitted(name)[0]._terms().interactions
    assert cases.fitted("default")[0].network_.states(DEBT)[-3:] == (-9, -8, "missing")
    assert cases.fitted("wide ordinal, interaction")[0]._terms().model.link.is_ordinal


def test_columns_of_text_are_read_as_python_reads_them(database):
    model, X = cases.fitted("default")
    spellings = {
        DOSE: ["5", " 5.5 ", "+.5E1", "99.90", "?", "5 mg", "1_0", "0x10", "-Inf", "true", "nan"],
        DEBT: ["-9", "-9.0", "", "  ", "missing", "n/a", "1e-3", "NaN"],
        TOWN: [" o'hara ", "Åre", "Oslo", "", "BACK\\"],
        FLAG: ["True", "FALSE", "1", "0.0", "t"],
        GRADE: ["2", "2.0", "2.5", "7", "inf"],
    }
    bins = model.network_.states(DOSE)[:-1]
    spellings[DOSE] += ["\t5\n", "\xa05.5", "—", *bins, *(b.replace(",", ".0,") for b in bins)]
    spellings[DEBT] += ["\t", "MİSSİNG", "Mißing"]
    spellings[TOWN] += ["ÅRE", "åre\r\n", "X');  DROP\u2003TABLE \t t; --", "A RE"]
    base = X.dropna()[:1].astype(str)
    rows = [base.assign(**{name: own}) for name, values in spellings.items() for own in values]
    assert_scores(database, model, pd.concat(rows))


@pytest.mark.parametrize("kind", [float, str])
def test_undeclared_codes_are_read_as_python_reads_them(database, kind):
    model, rows = cases.with_undeclared_codes()
    assert_scores(database, model, rows.astype(kind))


def test_nan_is_a_blank_and_narrow_types_keep_their_decimals(database):
    model, X = cases.fitted("default")
    rows = X[:80].assign(**{DOSE: np.resize([*model.bin_edges_[DOSE].round(2), 99.9], 80)})
    assert rows[DEBT].isna().any()
    assert_scores(
        database, model, rows, types={DOSE: "REAL", GRADE: "DECIMAL(4, 1)"}, keep_nan=True
    )


def test_states_that_differ_in_case_stay_apart(database):
    X = pd.DataFrame({"x": ["a", "A", "b"] * 20})
    model = BNCClassifier.from_preset("nb").fit(X, ["y", "Y", "y"] * 20)
    loose = {"sqlite": "TEXT COLLATE NOCASE", "duckdb": "TEXT COLLATE NOCASE", "postgres": "TEXT"}
    assert_scores(database, model, X[:3], types={"x": loose[database.dialect]})
    result = database.connection.execute(model.to_sql(TABLE, database.dialect))
    second = "P(y)" if database.dialect == "postgres" else "2 P(y)"
    assert [column[0] for column in result.description] == ["P(Y)", second]


def test_a_new_value_joins_the_pool_only_if_python_would_agree(database):
    common = ["New York", "Zürich", "Straße"]
    X = pd.DataFrame({"x": common * 40 + [f"rare {i}" for i in range(1_000)]})
    model = BNCClassifier.from_preset("nb").fit(X, [0, 1, 1] * 40 + [0, 0, 0, 1] * 250)
    new = ["NEW YORK", "rare 3", "Malmö", "Тверь", "New  York", "new\tyork", "ZÜRICH", "STRASSE"]
    rows = pd.DataFrame({"x": [*common, *new, "2020-01-01T10:00"]})
    assert len(np.unique(model.predict_proba(rows), axis=0)) >= 3
    assert_scores(database, model, rows)


def test_a_spelling_that_only_python_can_read_gets_null_and_is_not_summed_out(database):
    days = pd.to_datetime(["2020-01-01 00:00", "2020-01-02 10:30"] * 20)
    X = pd.DataFrame({"day": days.astype(str), "n": [1, 2, 3, 3] * 10})
    model = BNCClassifier.from_preset("nb", categorical=["day"]).fit(X, [0, 1, 1, 1] * 10)
    read = ["2020-01-01", "2020-01-01 00:00:00", "2020-01-02 10:30:00", "2021-01-01", "soon"]
    rows = [(day, "1") for day in read] + [("2020-01-02T10:30", "1"), ("2020-01-02 10:30", "1")]
    rows = pd.DataFrame([*rows, ("soon", "٣"), ("soon", "3 days 00:00:00")], columns=X.columns)
    expected = model.predict_proba(rows)
    expected[len(read) :] = np.nan
    assert_scores(database, model, rows, expected)


def test_durations_are_days_or_intervals(database):
    days = np.arange(200) / 4
    X = pd.DataFrame({"wait": pd.to_timedelta(days, unit="D")})
    model = CLRClassifier().fit(X, days + 40 * (np.arange(200) % 2) > 45)
    rows = pd.DataFrame({"wait": days}) if database.dialect == "sqlite" else X
    found = database.probabilities(model, rows)
    np.testing.assert_allclose(found, model.predict_proba(X), rtol=0, atol=1e-9)


def test_long_integers_stay_apart(database):
    X = pd.DataFrame({"x": [2**60, 2**60 + 1] * 10})
    model = BNCClassifier.from_preset("nb", categorical=["x"]).fit(X, [0, 1] * 10)
    assert_scores(database, model, pd.DataFrame({"x": 2**60 + np.arange(3)}))


@pytest.mark.parametrize("name", ["wide softmax", "wide ordinal, interaction"])
def test_huge_logits_neither_overflow_nor_underflow(database, name, tmp_path):
    model, X = cases.fitted(name)
    nodes = list(model.network_._net.nodes)
    cpd = nodes[-1].cpd
    terms = tuple(replace(term, values=2_000 * term.values) for term in cpd.terms)
    nodes[-1] = replace(nodes[-1], cpd=replace(cpd, intercept=2_000 * cpd.intercept, terms=terms))
    sharp = copy.copy(model)
    sharp.network_ = Network(replace(model.network_._net, nodes=tuple(nodes)))
    sharp.save(tmp_path / "sharp.bnc")
    sharp = load(tmp_path / "sharp.bnc")
    assert sharp.predict_proba(X[:50]).min() < 1e-290
    assert_scores(database, sharp, X[:50].mask(np.eye(50, X.shape[1], dtype=bool)))


def test_hundreds_of_columns_and_classes_stay_within_the_engines_limits(database):
    X, y = logistic_rows(40, 130)
    for model in (BNCClassifier.from_preset("nb"), CLRClassifier()):
        rows = X[:5].mask(np.eye(5, 130, 1, dtype=bool))
        assert_scores(database, model.fit(X, y), rows)
        database.connection.execute(f"DROP TABLE {quoted(TABLE)}")
    X = pd.DataFrame({"x": np.arange(302) % 3})
    model = BNCClassifier.from_preset("nb").fit(X, np.arange(302) // 2)
    assert_scores(database, model, X[:5] + 1.0)


@pytest.mark.parametrize("y", [[0, 1, 1, 1], [7, 7, 7, 7]])
def test_a_model_that_uses_no_column_still_answers_each_row(database, y):
    X = pd.DataFrame({"x": [1, 1, 1, 1]})
    assert_scores(database, BNCClassifier.from_preset("nb").fit(X, y), X)


def test_kept_columns_come_first_under_their_own_names(database):
    model, X = cases.fitted("default, three classes")
    database.load(X[:1].assign(total=3))
    schema = "pg_temp" if database.dialect == "postgres" else "temp"
    query = model.to_sql((schema, TABLE), database.dialect, keep=[TOWN, "total"])
    result = database.connection.execute(f"SELECT * FROM ({query}) AS scores")
    names = [column[0] for column in result.description]
    assert names == [TOWN, "total", *(f"P({label})" for label in model.classes_)]
    assert query.startswith("SELECT") and result.fetchone()[:2] == (X[TOWN][0], 3)


def test_a_column_that_the_table_lacks_is_an_error(database):
    model, X = cases.fitted("default")
    with pytest.raises(Exception, match="grade"):
        database.probabilities(model, X[:2].drop(columns=GRADE))


@given(st.lists(st.floats(allow_nan=False), min_size=20, max_size=20))
def test_sqlite_reads_every_threshold_exactly(values):
    query = "SELECT " + ", ".join(map(DIALECTS["sqlite"].threshold, values))
    assert list(sqlite3.connect(":memory:").execute(query).fetchone()) == values


def test_numerals_beyond_a_double_are_rounded_as_python_rounds_them(database):
    model, X = cases.fitted("default")
    texts = ["1e999", "-1E+999", "1e-999", "-.1e-400", "0e999", "1e99999999999", "1e-99999999999"]
    texts += ["9" * 400, f"0.{'0' * 400}1", f"0.{'0' * 400}6e401", f"6{'0' * 400}e-400", "6e0000"]
    texts += ["1.7e308", "1.8e308", "-1.8e308", "2e-324", "3e-324", "1e-310", "1e100", ".5"]
    assert_scores(database, model, X[: len(texts)].assign(**{DOSE: texts}))


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
@pytest.mark.parametrize("encoding", ["WIN1252", "LATIN1"])
def test_a_database_need_not_be_in_unicode(database, encoding):
    import psycopg

    rng, name = np.random.default_rng(0), f"bnlearn_clr_{encoding.lower()}_{os.getpid()}"
    X = pd.DataFrame({"town": rng.choice(["Åre", "St Ives", "Straße"], 300), "x": rng.random(300)})
    model = BNCClassifier.from_preset("nb").fit(X, (X["town"] == "Åre") ^ (X["x"] > 0.8))
    towns = ["Åre", "ÅRE", "åre\t", "st\xa0ives", "ST  IVES", "STRASSE", "Oslo", "Ærø", None]
    rows = pd.DataFrame({"town": towns, "x": ["0.9", "\xa00.1", "½"] * 3})
    server = database.connection
    server.execute(f"CREATE DATABASE {name} ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0")
    try:
        with psycopg.connect(server.info.dsn, dbname=name, client_encoding="UTF8") as other:
            assert_scores(replace(database, connection=other), model, rows)
    finally:
        server.execute(f"DROP DATABASE {name}")


def test_a_view_of_the_query_can_be_filtered(database):
    model, rows, expected = hard_rows("default")
    database.load(rows)
    query = model.to_sql(TABLE, database.dialect, keep=["id"])
    database.connection.execute(f"CREATE TEMP VIEW scored AS {query}")
    risk = quoted(f"P({model.classes_[0]})")
    found = database.connection.execute(f"SELECT id FROM scored WHERE {risk} > 0.5").fetchall()
    assert sorted(row for (row,) in found) == np.flatnonzero(expected[:, 0] > 0.5).tolist()
