"""What is written, what is refused, and the command."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

from bnlearn_clr import BNCClassifier, FitWarning
from bnlearn_clr._cli import main
from bnlearn_clr._explain.calculator.writer import Wording, write_calculator
from tests.network.inference.reference import logistic_rows


def naive_bayes(columns, **options):
    X = pd.DataFrame({name: [0, 0, 1, 1, 1] for name in columns})
    return BNCClassifier.from_preset("nb", **options).fit(X, [0, 0, 1, 1, 1])


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (["Age", "age"], {}, "sqlite cannot tell the columns 'Age', 'age' apart.*another dialect"),
        (["x" * 63 + "a", "x" * 63 + "b"], {"dialect": "postgres"}, "reads 63 bytes. Rename"),
        (["a\0b"], {}, "NUL.*calculator"),
        ([f"x{i}" for i in range(840)], {"dialect": "postgres"}, "1,664. Use dialect='duckdb'"),
        (["a"], {"dialect": "postgresql"}, "'postgres'"),
        (["a"], {"table": ""}, "table takes names"),
        (["a"], {"table": ()}, "table must name"),
        (["a"], {"keep": [1]}, "keep takes names"),
    ],
)
def test_a_query_that_cannot_be_written_leaves_the_old_file(tmp_path, columns, options, message):
    (path := tmp_path / "model.sql").write_text("old")
    with pytest.raises(ValueError, match=message):
        naive_bayes(columns).export(path, **options)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_other_refusals_say_what_would_work_and_leave_no_file(tmp_path, monkeypatch):
    model = naive_bayes(["a", "b"])
    monkeypatch.setattr("bnlearn_clr._explain.sql.query.MAX_NUMBERS", 3)
    monkeypatch.setattr("bnlearn_clr._explain.calculator.payload.MAX_CELLS", 9)
    for refused, name, options, message in [
        (model, "m.sql", {}, "4 numbers.*smaller max_parents"),
        (model, "m.html", {}, "10 numbers.*fewer parents"),
        (model, "m.html", {"dialect": "duckdb"}, "for a .sql file"),
        (model, "m.bif", {"title": "Risk"}, "for a .html file"),
        (model, "m.html", {"labels": {"c": "Dose"}}, "'c'"),
        (model, "m.sql", {"strict_names": True}, "for a network file"),
        (model, "m.xlsx", {}, r"Use \.bif.*\.html for a calculator"),
        (naive_bayes(["a"], prior=None), "m.sql", {}, "zeros.*Fit with a prior"),
    ]:
        with pytest.raises(ValueError, match=message):
            refused.export(tmp_path / name, **options)
    for options in ({"title": 3}, {"labels": ["a"]}, {"labels": {"a": " "}}):
        with pytest.raises(TypeError, match="must be"):
            model.export(tmp_path / "m.html", **options)
    with pytest.raises(NotFittedError):
        BNCClassifier().export(tmp_path / "m.html")
    assert not list(tmp_path.iterdir())


def test_a_wide_child_of_the_class_is_refused_at_once(tmp_path):
    X, y = logistic_rows(40, 26)
    arcs = [(parent, "c00") for parent in ["y", *X.columns[1:]]]
    model = BNCClassifier(structure=arcs, cpd="m3").fit(X, y)
    for name, message in [("m.sql", "too large for SQL. Refit"), ("m.html", "fewer parents")]:
        with pytest.raises(ValueError, match=message):
            model.export(tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_draws_too_large_for_a_page_are_left_out_with_a_warning(tmp_path, monkeypatch):
    monkeypatch.setattr("bnlearn_clr._explain.calculator.payload._MOST_DRAWN_NUMBERS", 500)
    with pytest.warns(FitWarning, match="no intervals: their draws are too large"):
        naive_bayes(["a", "b"]).export(tmp_path / "m.html")
    assert "holds no intervals" in (tmp_path / "m.html").read_text("utf-8")


def test_neither_page_nor_query_holds_the_rows_that_effects_are_centred_on():
    X, y = logistic_rows(60, 4)
    X = X.mask(np.eye(*X.shape, dtype=bool))
    model = BNCClassifier.from_preset("tan", missing="marginalize").fit(X, y)
    effects, network = model._effects, model.network_._net
    assert effects.model.counts.rows
    wording = Wording("tan", None, {})
    written = write_calculator(effects, network, wording), model.to_sql("rows")

    model._effects = replace(effects, model=replace(effects.model, counts=None))
    vars(model._effects)["all"] = tuple(replace(effect, rows=None) for effect in effects.all)
    assert (write_calculator(model._effects, network, wording), model.to_sql("rows")) == written


def test_the_command_writes_what_the_method_does(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model = naive_bayes(["a", "b"])
    model.save("m.bnc")
    model.network_.save("network.bnc")
    model.export("same.html", title="Risk", labels={"a": "Dose (1=low, µg)"})
    flags = ["--table", "rows", "--dialect", "duckdb", "--keep", "id", "--keep", "b"]
    assert main(["export", "m.bnc", "m.SQL", *flags]) == 0
    assert main(["export", "m.bnc", "m.html", "--title=Risk", "--labels=a=Dose (1=low, µg)"]) == 0
    assert (tmp_path / "m.SQL").read_text() == model.to_sql("rows", "duckdb", ["id", "b"]) + "\n"
    assert (tmp_path / "m.html").read_bytes() == (tmp_path / "same.html").read_bytes()
    assert capsys.readouterr().err == "Wrote m.SQL.\nWrote m.html.\n"
    assert main(["export", "network.bnc", "n.html"]) != 0
    assert "need a classifier" in capsys.readouterr().err and not (tmp_path / "n.html").exists()
