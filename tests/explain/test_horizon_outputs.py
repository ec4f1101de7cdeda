"""A model with a horizon names it in every output, and its exports give the risk by then."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pyagrum
import pytest
from matplotlib import pyplot
from matplotlib.text import Text
from pgmpy.inference import VariableElimination
from pgmpy.readwrite import NETReader, XDSLReader, XMLBIFReader

from benchmarks.cohorts import cohort
from bnlearn_clr import BNCClassifier, load, plots, read_network
from tests.io.support import BIFReader

X, EVENT, YEARS, _ = cohort(1500)
X.loc[X["smoker"] == "yes", "fitness"] *= -1  # an interaction
ROWS = X.head(12).mask(np.random.default_rng(0).random((12, 4)) < 0.3)
AWKWARD = '*/*/\n</script><b>${"é}$, node'


@cache
def fitted(column="years", horizon=5, **limits):
    times = pd.to_timedelta(365 * YEARS, "D") if isinstance(horizon, str) else YEARS
    model = BNCClassifier(horizon=horizon, monotone={"age": "+"}, **limits)
    return model.fit(X, EVENT, follow_up=times.rename(column))


@pytest.fixture(scope="module", params=["fitted", "moved", "loaded"])
def case(request, tmp_path_factory):
    """A model, and the words for its horizon."""
    if request.param == "fitted":
        return fitted(), "within 5 years"
    if request.param == "moved":
        return fitted().with_horizon(2), "within 2 years"
    path = tmp_path_factory.mktemp("saved") / "model.bnc"
    fitted(horizon="1000 days").with_horizon("1500 days").save(path)
    return load(path), "within 1,500 days"


def test_frames_name_it_when_printed_and_when_saved(case):
    model, words = case
    for frame in (model.effects(), model.reasons(ROWS), model.scorecard()):
        assert frame.columns.name.endswith(f" 1 {words}") and frame.attrs["horizon"] == words
        assert frame.columns[-1] == "horizon"
        assert set(frame["horizon"]) == {"1,500 days" if "days" in words else model.horizon}
    risk = model.predict_proba(ROWS)[:, 1]
    for by in ("term", "family"):
        parts = model.explain(ROWS, by)
        assert words in parts.to_string() and parts.attrs["horizon"] == words
        np.testing.assert_allclose(parts.sum(axis=1), np.log(risk / (1 - risk)), atol=1e-9)


def test_a_model_without_one_names_none():
    model = BNCClassifier().fit(X, EVENT)
    for frame in (model.effects(), model.reasons(ROWS), model.scorecard(), model.explain(ROWS)):
        assert "horizon" not in {*frame.columns, *frame.attrs}
    assert model.to_sql("rows").startswith("SELECT\n") and "horizon" not in model.to_pgmpy().graph


def test_answers_about_the_class_name_it(case):
    network, words = case[0].network_, case[1]
    answers = network.query("event"), network.query(["smoker", "event"], {"age": 50})
    for answer in (*answers, network.marginals()["event"]):
        assert answer.name == f"probability {words}"
    assert network.value_of_information("event").name == f"mutual information {words}"
    assert network.query("smoker").name == "probability"
    for shown in (repr(network), network._repr_html_(), case[0]._repr_html_()):
        assert f"event = 1 {words}" in shown


@pytest.mark.parametrize(
    "plot",
    [
        lambda model: plots.plot_effect(model, "age", label=0),
        lambda model: plots.plot_effect(model, "smoker"),
        lambda model: plots.plot_effect(model, "fitness * smoker"),
        lambda model: plots.plot_importances(model),
        lambda model: plots.plot_waterfall(model, ROWS.head(1)),
        lambda model: plots.plot_risk(model, X, "age"),
        lambda model: plots.plot_network(model),
        lambda model: plots.plot_network(model.network_),
    ],
)
def test_plots_name_it(plot):
    figure = plot(fitted(AWKWARD)).figure
    figure.draw_without_rendering()
    texts = [text.get_text().replace("\\$", "$") for text in figure.findobj(Text)]
    pyplot.close(figure)
    unwrapped = ["".join(text.split()) for text in texts]
    assert any("".join(f"by {AWKWARD} = 5".split()) in text for text in unwrapped)


def test_sql_gives_the_risk(case, database):
    model, words = case
    found = database.probabilities(model, ROWS)
    np.testing.assert_allclose(found, model.predict_proba(ROWS), rtol=0, atol=1e-9)
    query = model.to_sql("rows", database.dialect)
    assert query.startswith(f"SELECT /* P(1) is the risk of the event {words}. */")
    assert 'AS "P(1)"' in query


def test_the_calculator_gives_the_risk(case, calculator):
    model, words = case
    opened = calculator(model)
    risks = [answer["risk"] for answer in opened.answers(ROWS)]
    np.testing.assert_allclose(risks, model.predict_proba(ROWS)[:, 1], rtol=0, atol=1e-9)
    opened.answers(X.head(1).assign(age=np.nan))
    assert words in opened.page.title()
    for place in ("h1", "[for=label]", ".subject", "#reasons-note", "#next"):
        assert words in opened.page.text_content(place)


def test_pgmpy_gives_the_risk(case):
    model, words = case
    exported = model.to_pgmpy()
    assert exported.graph["horizon"] == {"event": words}
    engine = VariableElimination(exported)
    found = [
        engine.query(["event"], row.dropna().to_dict(), show_progress=False).values
        for _, row in model.discretize(ROWS).iterrows()
    ]
    np.testing.assert_allclose(found, model.predict_proba(ROWS), rtol=0, atol=1e-9)


def test_the_columns_name_stays_text_in_sql(database):
    model = fitted(AWKWARD)
    np.testing.assert_allclose(database.probabilities(model, ROWS), model.predict_proba(ROWS))


def test_the_columns_name_stays_text_in_pages(calculator):
    model = fitted(AWKWARD)
    assert AWKWARD in calculator(model).page.text_content(".subject")
    assert "</script>" not in model._repr_html_()


@pytest.mark.parametrize(
    ("ending", "reader"),
    [(".bif", BIFReader), (".bifxml", XMLBIFReader), (".net", NETReader), (".xdsl", XDSLReader)],
)
@pytest.mark.parametrize(
    ("arguments", "note"),
    [
        ((), "horizon = 5 in years"),
        ((None,), "horizon = 5"),
        ((AWKWARD,), "e_node"),
        (("years", "1000 days"), "horizon = 1000 days"),
    ],
)
def test_network_files_hold_it_and_still_load(tmp_path, ending, reader, arguments, note):
    network = fitted(*arguments, max_columns=2, max_bins=3).network_  # pgmpy reads slowly
    path = tmp_path / f"m{ending}"
    network.export(path, strict_names=True)
    assert note in path.read_text()
    assert reader(str(path)).get_model().check_model()
    assert pyagrum.loadBN(str(path)).size() == len(network.nodes)
    found, meant = (each.query("event", {"age": 70}) for each in (read_network(path), network))
    assert found.name == meant.name
    np.testing.assert_allclose(found, meant)


def test_dot_labels_the_class_with_it(tmp_path):
    fitted().export(path := tmp_path / "m.dot")
    assert r'"event" [label="event\nwithin 5 years"]' in path.read_text()


@pytest.mark.parametrize(("node", "horizon"), [("event", -1), ("event", [5]), ("site", 5)])
def test_a_damaged_horizon_beside_a_file_is_refused(tmp_path, node, horizon):
    fitted().export(tmp_path / "m.bif")
    record = json.loads((beside := tmp_path / "m.bif.json").read_text())
    [entry] = [entry for entry in record["nodes"] if entry["name"] == node]
    entry.update(horizon=horizon, follow_up=None)
    beside.write_text(json.dumps(record))
    with pytest.raises(ValueError, match="is damaged"):
        read_network(tmp_path / "m.bif")
