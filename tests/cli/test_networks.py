"""The commands for a network with no class give what Python gives."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bnlearn_clr import CPDFactory, learn_network, load, read_network
from tests.runs.test_networks import EXPERT, storms

pytestmark = pytest.mark.filterwarnings("ignore::bnlearn_clr.FitWarning")

FIT = ("fit", "data.csv", "--network", "--out", "m.bnc")


@pytest.fixture(autouse=True)
def _files(command):
    storms().to_csv("data.csv", index=False)
    Path("expert.net").write_text(EXPERT)


def assert_same(first, second):
    assert first.arcs == second.arcs
    for node in first.nodes:
        np.testing.assert_allclose(first.table(node), second.table(node), atol=1e-7)


def test_fit_from_an_expert_then_update_and_export(command):
    options = "--expert expert.net --confidence 9 --fixed rain --monotone river->flood=+"
    shown = command(*FIT, *options.split())
    assert "river -> flood  (+)" in shown.out and "rain: fixed" in shown.out
    assert "The rows disagree" in shown.out and "breaks a sign" in shown.out
    assert "warning" not in shown.err
    expert = read_network("expert.net")
    factory = CPDFactory(
        expert=expert, confidence=9, fixed=["rain"], monotone={"river -> flood": "+"}
    )
    assert_same(load("m.bnc"), factory.fit_network(expert.arcs, storms()))
    storms(30, 1).assign(n=2, note="x").to_csv("more.csv", index=False)
    command("update", "m.bnc", "more.csv", "--out", "new.bnc", "--weight", "n")
    whole = factory.fit_network(expert.arcs, pd.concat([storms(), *[storms(30, 1)] * 2]))
    assert_same(load("new.bnc"), whole)
    for source, out in [("new.bnc", "new.net"), ("new.net", "new.xdsl")]:
        command("export", source, out)
        assert_same(read_network(out), whole)


def test_a_column_is_matched_to_its_node_whatever_its_case(command):
    storms().rename(columns=str.title).to_csv("data.csv", index=False)
    command(*FIT, "--expert", "expert.net")
    command("update", "m.bnc", "data.csv", "--out", "new.bnc")
    expert = read_network("expert.net")
    fitted = CPDFactory(expert=expert).fit_network(expert.arcs, storms())
    assert_same(load("m.bnc"), fitted)
    assert_same(load("new.bnc"), fitted.update(storms()))


def test_fit_given_or_learned_arcs(command):
    command(*FIT, "--arcs", "rain -> flood", "river -> flood", "--bins", "rain=20")
    arcs = [("rain", "flood"), ("river", "flood")]
    assert_same(load("m.bnc"), CPDFactory(bins={"rain": [20]}).fit_network(arcs, storms()))
    command(*FIT, "--set", "criterion=bdeu", "--set", "prior=2")
    learned = learn_network(storms(), criterion="bdeu", factory=CPDFactory(prior=2))
    assert learned.arcs
    assert_same(load("m.bnc"), learned)


def test_query(command):
    def ask(*arguments):
        return pd.read_csv(io.StringIO(command("query", *arguments).out))

    command(*FIT, "--arcs", "rain -> river", "river -> flood", "--bins", "rain=10,30")
    network = load("m.bnc")
    soft = dict(zip(network.states("rain"), [0.2, 1, 3], strict=True))
    assert any("," in state for state in soft)
    typed = "rain=" + ", ".join(f"{state}:{weight}" for state, weight in soft.items())
    found = ask("m.bnc", "river", "flood", "--likelihoods", typed, "--interval", "0.8")
    assert list(found) == ["river", "flood", "probability", "lower", "upper"]
    asked, given = ["river", "flood"], {"likelihoods": {"rain": soft}}
    expected = [network.query(asked, **given), *network.query_interval(asked, level=0.8, **given)]
    np.testing.assert_allclose(found.iloc[:, 2:].T, expected)
    assert ask("expert.net", "rain", "--do", "river=high")["probability"][0] == pytest.approx(0.6)
    seen = ask("expert.net", "river", "--evidence", "rain=30")["probability"]
    np.testing.assert_allclose(seen, [0.3, 0.6, 0.1])
    values = ask("m.bnc", "flood", "--value-of-information").set_index("node")
    np.testing.assert_allclose(values["mutual_information"], network.value_of_information("flood"))
    command("fit", "data.csv", "--target", "flood", "--preset", "nb", "--out", "nb.bnc")
    found = ask("nb.bnc", "flood", "--evidence", "rain=7", "--evidence", "river=low")
    row = pd.DataFrame({"rain": [7], "river": ["low"]})
    np.testing.assert_allclose(found["probability"], load("nb.bnc").predict_proba(row)[0])
    assert "Fit it again" in command("update", "nb.bnc", "data.csv", "--out", "x", status=1).err


def test_a_declared_blank_is_no_evidence(command):
    command(*FIT, "--arcs", "rain -> flood", "--missing-values", "rain=0")
    shown = command("query", "m.bnc", "flood", "--evidence", "rain=0")
    assert shown.out == command("query", "m.bnc", "flood").out


def test_init_writes_a_config_whose_commented_keys_work_too(command):
    text = command("init", "data.csv", "--network", "--expert", "expert.net").out
    for key in ("fixed", "monotone", "queries", "  first", "  rain -> river"):
        assert f"# {key}" in text
        text = text.replace(f"# {key}", key)
    assert "levels" not in text and "levels" in command("init", "data.csv", "--network").out
    Path("study.yaml").write_text(text)
    assert "Fits: 27." in command("run", "study.yaml", "--check").out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit data.csv --target flood --expert expert.net --out x", "goes with --network"),
        ("init data.csv --target flood --expert expert.net", "goes with --network"),
        ("fit data.csv --network --clr --out x", "--clr goes with --target"),
        ("fit data.csv --network --expert no.net --out x", "no.net: No such file"),
        ("fit data.csv --network --expert expert.net --out expert.net", "would destroy"),
        ("fit data.csv --network --out x.xdsl", "bnlearn-clr export model.bnc x.xdsl"),
        ("fit data.csv --network --expert expert.net --confidence much --out x", "'much'"),
        ("fit data.csv --network --confidence 5 --out x", "there is no expert"),
        ("query expert.net flod", "Did you mean 'flood'"),
        ("query expert.net flood --evidence river=hihg", "Did you mean 'high'"),
        ("query expert.net flood --evidence river", "as in rain=heavy"),
        ("query expert.net flood --likelihoods rain=light:1,heavy", "a number for each state"),
        ("query expert.net flood --likelihoods rain=light:1,light:2", "twice"),
        ("query expert.net flood --interval", "nothing says how sure they are. Start from it with"),
        ("query expert.net flood rain --value-of-information", "one node"),
        ("update expert.net data.csv --out x", "data.csv --network --expert expert.net --out x"),
    ],
)
def test_mistakes(command, line, message):
    assert message in command(*line.split(), status=1).err and not Path("x").exists()
