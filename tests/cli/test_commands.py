"""The commands, as a user types them."""

import io
import re
import shlex
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bnlearn_clr import BNCClassifier, CLRClassifier, load
from bnlearn_clr._cli import predict
from bnlearn_clr._cli.parser import make_parser
from bnlearn_clr._io.tables import read_chunks
from tests.runs.support import ROOT, patients, write_study

FIT = ("fit", "data.csv", "--target", "ill", "--out", "m.bnc")
COLUMNS = ["age", "dose", "smoker"]


@pytest.fixture
def model(command):
    patients().to_csv("data.csv", index=False)
    command(*FIT, "--preset", "nb")
    return load("m.bnc")


def table(text):
    return pd.read_csv(io.StringIO(text), dtype={"key": str})


def test_fit_takes_every_declaration(command):
    frame = patients().assign(w=np.arange(90) % 3 + 1, key=range(90), ward=np.arange(90) % 7)
    frame.loc[:5, "age"] = -1
    frame.to_csv("data.csv", index=False, sep=";")
    options = """--preset bnc-2p --monotone age=+ --monotone dose=- --levels dose=high,mid,low
        --class-order no,yes --missing-values age=-1 --bins age=40,60.5 --categorical ward
        --ignore key --weight w --weighting relative --set cpd=m3 --delimiter ;"""
    printed = command(*FIT, *options.split())
    assert "  dose -> ill  (-)" in printed.out
    X = frame[[*COLUMNS, "ward"]]
    expected = BNCClassifier.from_preset(
        "bnc-2p",
        monotone={"age": "+", "dose": "-"},
        levels={"dose": ["high", "mid", "low"]},
        class_order=["no", "yes"],
        missing_values={"age": [-1]},
        bins={"age": [40, 60.5]},
        categorical=["ward"],
        cpd="m3",
        weighting="relative",
    ).fit(X, frame["ill"], frame["w"])
    np.testing.assert_allclose(load("m.bnc").predict_proba(X), expected.predict_proba(X))


def test_the_advice_in_an_error_can_be_pasted(command):
    patients().replace({"low": "a, b", "mid": "<=5"}).to_csv("data.csv", index=False)
    options = (*FIT, "--clr", "--monotone", "dose=+", "--class-order", "no,yes")
    advice = re.search(r"(--levels .*)\.$", command(*options, status=1).err)[1]
    command(*options, *shlex.split(advice))
    assert isinstance(load("m.bnc"), CLRClassifier)
    assert load("m.bnc").network_.states("dose") == ("<=5", "a, b", "high")
    Path("data.csv").write_text("x;ill\n" + "1,234;no\n2,345;yes\n" * 3)
    advice = re.search(r"or (--decimal ',')", command(*FIT, status=1).err)[1]
    command(*FIT, "--preset", "nb", *shlex.split(advice))
    assert load("m.bnc").network_.states("x") == (1.234, 2.345)


def test_advice_that_starts_with_a_minus_can_be_pasted_and_users_text_is_left_alone(command):
    rows = patients().rename(columns={"ill": "a header_row=2"}).replace({"no": "y", "yes": "-"})
    rows.to_csv("data.csv", index=False)
    line = ("fit", "data.csv", "--out", "m.bnc", "--clr", "--monotone", "age=-", "--target")
    refusal = command(*line, "a header_row=2", status=1).err
    advice = re.search(r"pass (--class-order=-.*), and", refusal)[1]
    assert "warning" not in command(*line, "a header_row=2", *shlex.split(advice)).err
    assert "mean 'a header_row=2'?" in command(*line, "a header_row=", status=1).err


def test_the_order_of_a_parquet_class_and_whole_labels_survive(command):
    frame = patients()
    frame["dose"] = pd.Categorical(frame["dose"], ["low", "mid", "high"], ordered=True)
    frame.assign(ill=np.where(frame.index == 0, np.nan, frame["ill"] == "yes")).to_parquet("d.pq")
    command("fit", "d.pq", "--target", "dose", "--out", "m.bnc", "--clr", "--monotone", "age=+")
    assert load("m.bnc").class_order_.tolist() == ["low", "mid", "high"]
    command("fit", "d.pq", "--target", "ill", "--out", "m.bnc", "--preset", "nb")
    assert command("predict", "m.bnc", "d.pq").out.startswith("prediction,P(0),P(1)\n")


def test_predict_streams_matches_by_name_and_warns_once(command, model, monkeypatch):
    monkeypatch.setattr(predict, "read_chunks", partial(read_chunks, rows=7))
    new = patients(30, seed=1).assign(key=[f"{k:03}" for k in range(30)], extra="1,234")
    new.loc[[0, 10, 20], "dose"] = ["huge", "huge", "tiny"]
    new.loc[3, "age"] = None
    new.iloc[:, ::-1].to_csv("new.csv", index=False)
    printed = command("predict", "m.bnc", "new.csv", "--id", "key")
    assert re.fullmatch(r"warning: Column 'dose' holds 'huge'.*\n", printed.err)
    found = table(printed.out)
    assert list(found) == ["key", "prediction", "P(no)", "P(yes)"]
    assert found["key"].tolist() == new["key"].tolist()
    with pytest.warns(UserWarning, match="not seen"):
        np.testing.assert_allclose(found.iloc[:, 2:], model.predict_proba(new[COLUMNS]))
        assert found["prediction"].tolist() == model.predict(new[COLUMNS]).tolist()
    command("predict", "m.bnc", "new.csv", "--id", "key", "--out", "p.csv")
    assert Path("p.csv").read_text() == printed.out


def test_states_that_look_like_blanks_stay_states_and_ignored_columns_are_optional(command):
    frame = patients().replace({"low": "NA", "mid": "01"}).assign(key=[f"k{k}" for k in range(90)])
    frame.to_csv("data.csv", index=False)
    command(*FIT, "--preset", "nb")
    new = frame[frame["dose"] != "high"]
    new[COLUMNS].to_csv("new.csv", index=False)
    expected = load("m.bnc").predict_proba(new.drop(columns="ill"))
    np.testing.assert_allclose(
        table(command("predict", "m.bnc", "new.csv").out).iloc[:, 1:], expected
    )


def test_predict_with_no_rows_and_with_a_model_of_arrays(command, model):
    Path("new.csv").write_text("age,dose,smoker\n")
    assert command("predict", "m.bnc", "new.csv").out == "prediction,P(no),P(yes)\n"
    BNCClassifier.from_preset("nb").fit([[0], [1]], [5, 7]).save("a.bnc")
    Path("new.csv").write_text("x0\n1\n")
    printed = command("predict", "a.bnc", "new.csv")
    assert (table(printed.out)["prediction"].tolist(), printed.err) == ([7], "")


def test_predict_adds_intervals(command):
    rows = patients(60)
    model = BNCClassifier.from_preset("tan").fit(rows[COLUMNS], rows["ill"])
    model.save("tan.bnc")
    rows[:5].to_csv("new.csv", index=False)
    for flags, level in ((["--interval"], 0.9), (["--interval", "0.5"], 0.5)):
        found = table(command("predict", "tan.bnc", "new.csv", *flags).out)
        assert list(found)[3:] == ["lower(no)", "upper(no)", "lower(yes)", "upper(yes)"]
        lower, upper = model.predict_interval(rows[COLUMNS][:5], level)
        np.testing.assert_allclose(found[["lower(no)", "lower(yes)"]], lower)
        np.testing.assert_allclose(found[["upper(no)", "upper(yes)"]], upper)
    refused = command("predict", "tan.bnc", "new.csv", "--interval", "95", status=1)
    assert "--interval must be a number between 0 and 1" in refused.err
    rows[:0].to_csv("new.csv", index=False)
    assert command("predict", "tan.bnc", "new.csv", "--interval").out.count("\n") == 1


def test_a_small_model_needs_only_its_own_columns(command):
    rows = patients(300)
    rows.to_csv("data.csv", index=False)
    command(*FIT, "--preset", "scorecard", "--max-columns", "2", "--max-bins", "2")
    model = load("m.bnc")
    assert model.scorecard()["term"].tolist() == ["intercept", "age", "age", "dose", "dose"]
    rows.drop(columns="smoker").to_csv("new.csv", index=False)
    found = table(command("predict", "m.bnc", "new.csv").out)
    np.testing.assert_allclose(found["P(yes)"], model.predict_proba(rows[COLUMNS])[:, 1])
    assert "max_bins" in command(*FIT, "--clr", "--max-bins", "2", status=1).err
    models = {"card": {"preset": "scorecard", "max_columns": 1, "max_bins": 2}}
    write_study(rows, {"monotone": {"age": "+"}}, models=models, exports={"models": ["card"]})
    command("run", "study.yaml")
    listed = pd.read_csv("runs/study/effects/d/card.csv")[1:]
    assert np.sign(listed["points"]).tolist() == [1, -1, 0, 0]


def test_predict_adds_reasons(command):
    rows = patients(60)
    model = BNCClassifier.from_preset("tan").fit(rows[COLUMNS], (rows["ill"] == "yes").astype(int))
    model.save("tan.bnc")
    rows.to_csv("new.csv", index=False)
    for flags, arguments in (([], ()), (["2", "--towards", "0"], (2, 0))):
        found = table(command("predict", "tan.bnc", "new.csv", "--reasons", *flags).out)
        expected = model.reasons(rows[COLUMNS], *arguments)
        assert list(found)[3:] == list(expected)
        assert found["reason_1"].fillna("").equals(expected["reason_1"].fillna(""))
        assert found["state_1"].fillna("").tolist() == expected["state_1"].fillna("").tolist()
        np.testing.assert_allclose(found["size_2"], expected["size_2"])
    for flags, message in (
        ("--towards 1", "Add --reasons"),
        ("--reasons --towards 7", "class '7'"),
    ):
        assert message in command("predict", "tan.bnc", "new.csv", *flags.split(), status=1).err
    rows[:0].to_csv("new.csv", index=False)
    assert command("predict", "tan.bnc", "new.csv", "--reasons").out.count("\n") == 1


def test_export(command, model):
    command("export", "m.bnc", "m.bif")
    model.export("same.bif")
    assert Path("m.bif").read_text() == Path("same.bif").read_text()


def test_a_table_too_large_to_export_names_the_option_that_would(command):
    X = pd.DataFrame(np.random.default_rng(0).integers(2, size=(40, 30))).add_prefix("x")
    CLRClassifier().fit(X, X.index % 2).save("wide.bnc")
    assert "with --compact," in command("export", "wide.bnc", "m.bif", status=1).err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit data.csv --target Ill --out x", "Did you mean 'ill'"),
        ("fit no.csv --target ill --out x", "no such file"),
        ("fit data.csv --target ill --out data.csv", "would destroy an input"),
        ("fit data.csv --target ill --out no/x", "folder no does not exist"),
        ("fit data.csv --target ill --out x.bif", "bnlearn-clr export"),
        ("fit data.csv --target ill --out x --preset tann", "Did you mean 'tan'"),
        ("fit data.csv --target ill --out x --monotone age", "as in age=+"),
        ("fit data.csv --target ill --out x --monotone aeg=+", "Did you mean 'age'"),
        ("fit data.csv --target ill --out x --levels dose", "as in dose=low,mid,high"),
        ("fit data.csv --target ill --out x --set priro=1", "Did you mean 'prior'"),
        ("fit data.csv --target ill --out x --header-row 0", "--header-row counts from 1"),
        ("predict data.csv m.bnc", "data.csv"),
        ("predict no.bnc data.csv", "no.bnc: No such file"),
        ("predict network.bnc data.csv", "cannot predict"),
        ("predict m.bnc data.csv --id key", "Unknown column 'key'"),
        ("predict m.bnc age.csv", "lacks the model's column(s) 'age'. Did you mean 'ages'"),
        ("predict m.bnc dose.csv", "lacks the model's column(s) 'dose'. Did you mean 'doses'"),
        ("predict m.bnc few.csv", "column(s) 'dose', 'smoker'. A column that was not measured"),
        ("export m.bnc m.png", "Use .bif"),
        ("init data.csv --target outcome", "Unknown column 'outcome'"),
        ("run no.yaml", "no.yaml: No such file"),
        ("run m.bnc", "cannot be a config"),
        ("run data.csv", "A config has the keys"),
        ("run .", "error: .: "),
    ],
)
def test_a_mistake_is_one_line(command, model, line, message):
    model.network_.save("network.bnc")
    for name in ("age", "dose"):
        patients().rename(columns={name: f"{name}s"}).to_csv(f"{name}.csv", index=False)
    patients()[["age", "ill"]].to_csv("few.csv", index=False)
    printed = command(*line.split(), status=1)
    assert printed.out == "" and not Path("x").exists()
    assert re.fullmatch("error: .*\n", printed.err) and message in printed.err


def test_init_runs_as_written_from_anywhere_and_with_its_hints(command):
    frame = patients(60).rename(columns={"dose": "a: #b", "age": "1e3"}).replace({"low": "null"})
    frame = frame.assign(key=[f"k{k}" for k in range(60)], day="2024-01-31", row=range(60))
    Path("my data.csv").write_text("A title\n\n" + frame.to_csv(index=False, sep=";"))
    text = command("init", "my data.csv", "--target", "ill", "--header-row", "3").out
    assert re.findall(r"- (\w+)  #", text) == ["key", "day", "row"]
    Path("elsewhere").mkdir()
    Path("elsewhere/study.yaml").write_text(text, encoding="utf-8")
    assert "Report: " in command("run", "elsewhere/study.yaml").out
    Path("hints.yaml").write_text(re.sub(r"(?m)^    # (?=[a-z ])", "    ", text), encoding="utf-8")
    assert '\n      "1e3": "+"' in Path("hints.yaml").read_text(encoding="utf-8")
    assert "is valid" in command("run", "hints.yaml", "--check").out


def test_failed_fits_have_a_status_of_their_own(command):
    rows = [("a", "a", "no"), ("b", "b", "yes")] * 10 + [("a", "b", "no")]
    write_study(pd.DataFrame(rows, columns=["u", "v", "ill"]))
    printed = command("run", "study.yaml", "--set", "models.nb.prior=null", status=3)
    assert "error: nb on d: " in printed.err and "Report: " in printed.out


def test_the_manual_has_every_option_and_its_examples_parse():
    parser, page = make_parser(), (ROOT / "docs/command-line.md").read_text(encoding="utf-8")
    for own in parser._subparsers._group_actions[0].choices.values():
        for flag in re.findall(r"--[a-z-]+", own.format_usage()):
            assert f"`{flag}" in page
    lines = re.findall(r"(?m)^bnlearn-clr (.*?)(?: > .*)?$", page.replace("\\\n", ""))
    shown = {parser.parse_args(shlex.split(line)).command for line in lines}
    assert shown == {*parser._subparsers._group_actions[0].choices}
