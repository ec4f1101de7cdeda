"""Round trips, and files from earlier releases."""

import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from bnlearn_clr import BNCClassifier, CLRClassifier, load
from bnlearn_clr._network.provenance_records import network_record
from tests.network.models import answers, fitted_models, mixed_rows, patients

SAVED = Path(__file__).parent / "saved"
KINDS = ["network", "clr", "bnc"]


@pytest.fixture(scope="module")
def models():
    return fitted_models()


def views(network):
    """Everything that a network hands out as a frame."""
    found = [network.fit_report(), network.sample(20, random_state=0)]
    for name, model in network.fit_report()["model"].items():
        found += [network.table(name), network.query(name)]
        if name != "outcome" or model != "m3":  # the CLRClassifier's class has no counts
            found.append(network.row_counts(name))
        if "table" not in model:
            found += [network.coefficients(name), network.intercepts(name)]
    return found


def assert_same_frames(found, expected):
    for one, other in zip(found, expected, strict=True):
        pd.testing.assert_frame_equal(pd.DataFrame(one), pd.DataFrame(other), check_exact=True)


@pytest.mark.parametrize("kind", KINDS)
def test_a_round_trip_keeps_everything(kind, models, tmp_path):
    model, rows = models[kind], mixed_rows()[0][:20]
    model.save(tmp_path / "first")
    loaded = load(tmp_path / "first")
    assert type(loaded) is type(model)
    np.testing.assert_array_equal(answers(loaded, rows), answers(model, rows))
    before, after = (getattr(own, "network_", own) for own in (model, loaded))
    assert_same_frames(views(after), views(before))
    for one, other in zip(before._net.nodes, after._net.nodes, strict=True):
        assert repr(one.variable) == repr(other.variable)  # unlike ==, this tells 1 from True
        assert (one.parents, one.signs) == (other.parents, other.signs)
    loaded.save(tmp_path / "second")
    assert (tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()


@pytest.mark.parametrize("kind", ["clr", "bnc"])
def test_a_loaded_classifier_has_its_arguments_and_results(kind, models, tmp_path):
    model, X = models[kind], mixed_rows()[0]
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    assert vars(loaded).keys() == vars(model).keys()
    for name in ("classes_", "class_order_", "feature_names_in_"):
        np.testing.assert_array_equal(getattr(loaded, name), getattr(model, name), strict=True)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    if kind == "bnc":
        pd.testing.assert_frame_equal(loaded.trace_, model.trace_)
    else:
        assert (loaded.log_likelihood_, loaded.residual_) == (
            model.log_likelihood_,
            model.residual_,
        )


@pytest.mark.parametrize("kind", [BNCClassifier, CLRClassifier])
def test_a_file_states_the_fits_arguments_and_decides_as_the_model_does(kind, tmp_path):
    (X, y), signs = patients(80, 2), {"v0": "+"}
    model = kind(monotone=signs).fit(X, y)
    signs["v1"] = "-"
    model.set_params(class_prior=[0.99, 0.01], costs=[[0, 1], [9, 0]]).save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert (loaded.class_prior, loaded.monotone) == (None, {"v0": "+"})
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    np.testing.assert_array_equal(clone(loaded).fit(X, y).predict_proba(X), model.predict_proba(X))
    loaded.set_params(prior=7).save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "model").read_bytes()


@pytest.mark.parametrize("labels", [[False, True], [10, 2], ["1", "02"], [-1.0, 3.0]])
def test_labels_positions_and_array_arguments_survive(labels, tmp_path):
    X, y = np.arange(40.0).reshape(20, 2), np.repeat(labels, 10)
    costs, bins = np.array([[0, 1], [5, 0]]), {np.int64(0): np.array([9.5, 20])}
    model = CLRClassifier(bins=bins, costs=costs, missing_values={1: [np.inf]}).fit(X, y)
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    np.testing.assert_array_equal(clone(loaded).fit(X, y).predict_proba(X), model.predict_proba(X))


def test_a_model_fitted_by_em_or_tuned_loads(tmp_path):
    X, y = mixed_rows()
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.1)
    for model in (
        CLRClassifier(missing="marginalize"),
        BNCClassifier.from_preset("tan-elr", missing="marginalize"),
    ):
        model.fit(X, y).save(tmp_path / "model")
        np.testing.assert_array_equal(answers(load(tmp_path / "model"), X), answers(model, X))


@pytest.mark.parametrize("kind", KINDS)
def test_files_of_version_1_give_their_recorded_answers(kind):
    """These files stand for those that users keep. Add new ones, but never write them again."""
    recorded = json.loads((SAVED / "v1-expected.json").read_text(encoding="utf-8"))
    found = answers(load(SAVED / f"v1-{kind}.model"), pd.DataFrame(recorded["rows"]))
    np.testing.assert_allclose(found, recorded[kind], rtol=0, atol=1e-12)


def test_a_file_of_version_2_gives_its_recorded_answers():
    recorded = json.loads((SAVED / "v2-expected.json").read_text(encoding="utf-8"))
    model, rows = load(SAVED / "v2-clr.model"), pd.DataFrame(recorded["rows"])
    np.testing.assert_allclose(model.predict_proba(rows), recorded["clr"], rtol=0, atol=1e-12)
    # NumPy may change its random streams, which moves the ends within the draws' noise.
    np.testing.assert_allclose(model.predict_interval(rows), recorded["interval"], atol=0.03)


def test_a_default_model_of_version_2_gives_its_recorded_answers():
    recorded = json.loads((SAVED / "v2-default.json").read_text(encoding="utf-8"))
    model, rows = load(SAVED / "v2-default.model"), pd.DataFrame(recorded["rows"])
    np.testing.assert_allclose(model.predict_proba(rows), recorded["risks"], rtol=0, atol=1e-12)
    np.testing.assert_allclose(model.predict_interval(rows), recorded["interval"], atol=1e-9)
    terms = model.explain(rows, by="term")
    assert list(terms) == list(recorded["terms"]) and "a * b" in terms
    np.testing.assert_allclose(terms, pd.DataFrame(recorded["terms"]), atol=1e-6)


@pytest.mark.parametrize("kind", ["clr", "bnc"])
def test_intervals_survive_saving_and_follow_from_a_file_of_version_1(kind, models, tmp_path):
    rows = mixed_rows()[0][:8]
    models[kind].save(tmp_path / "model")
    expected = models[kind].predict_interval(rows)
    np.testing.assert_array_equal(load(tmp_path / "model").predict_interval(rows), expected)
    old = load(SAVED / f"v1-{kind}.model")
    records = (network_record(model.network_._net)["provenance"] for model in (old, models[kind]))
    np.testing.assert_equal(*records)
    lower, upper = old.predict_interval(rows)
    assert (upper - lower).mean() > 0.1
    old.save(tmp_path / "model")
    again = load(tmp_path / "model").predict_interval(rows)  # from a curvature, for the "clr"
    np.testing.assert_allclose(again, (lower, upper), rtol=0, atol=0.03 * (kind == "clr"))


def test_a_default_model_of_version_1_predicts_and_asks_for_a_refit(tmp_path):
    model, rows = load(SAVED / "v1-default.model"), mixed_rows()[0][["grade", "smoker"]]
    model.save(tmp_path / "model")
    for own in (model, load(tmp_path / "model")):
        assert own.predict_proba(rows).shape == (150, 3)
        with pytest.raises(ValueError, match="Refit"):
            own.predict_interval(rows)


def scribble(array):
    """Write through any read-only flag that pandas has set, as a determined caller might."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    if array.flags.owndata and array.dtype.kind in "fi":
        array.flags.writeable = True
        array[...] = 0


@pytest.mark.parametrize("kind", KINDS)
def test_a_network_cannot_be_changed_through_what_it_returns(kind, models, tmp_path):
    network = copy.deepcopy(getattr(models[kind], "network_", models[kind]))
    network.save(tmp_path / "before")
    expected = views(pickle.loads(pickle.dumps(network)))
    for view in views(network):
        scribble(view.to_numpy())
    for edges in network.bin_edges.values():
        scribble(edges)
    for cpd in network.to_pgmpy().get_cpds():
        scribble(cpd.values)
        cpd.state_names[cpd.variable].reverse()
    network.to_networkx().clear()
    with pytest.raises(AttributeError, match="immutable"):
        network.nodes = ()
    with pytest.raises(AttributeError, match="immutable"):
        del network._net
    network.save(tmp_path / "after")
    assert (tmp_path / "after").read_bytes() == (tmp_path / "before").read_bytes()
    assert_same_frames(views(network), expected)
