"""Which learner the arguments choose, what it says of itself, and how its fit ended."""

import re
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from bnlearn_clr import (
    BNCClassifier,
    CLRClassifier,
    CPDFactory,
    FitWarning,
    check_monotone,
    load,
)
from bnlearn_clr._core.solvers import lbfgs
from bnlearn_clr._cpd_factory.models.base import SolvedModel
from bnlearn_clr._estimators.learners import local
from bnlearn_clr._estimators.presets import PRESETS
from bnlearn_clr.datasets import load_dataset
from tests.problems import random_problem

preset = BNCClassifier.from_preset
X, y = random_problem(0, 200)
HOLES = X.mask(np.random.default_rng(0).random(X.shape) < 0.3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("model", "method", "reason"),
    [
        (BNCClassifier(), "smooth", "default. The interactions decide the graph.*fine bins"),
        (BNCClassifier(required_arcs=["a -> b"]), "smooth", "climber.*'loo-cll'"),
        (BNCClassifier(cpd="m3"), "local", "cannot honour cpd"),
        (BNCClassifier(prior=None), "local", "cannot honour prior=None"),
        (BNCClassifier(structure=["a -> class", "b -> class"]), "local", "not perfect"),
        (BNCClassifier(monotone={"a -> b": "+"}), "local", "a sign on an arc"),
        (preset("bnc-2p"), "local", "asked for.*'cll'.*MDL bins"),
        (preset("tan-elr"), "tuned", "graph is 'tan'"),
        (preset("nb-elr", monotone={"d": "+"}), "smooth", "hold signs.*MDL bins"),
        (CLRClassifier(), "logistic", "parent of the class"),
    ],
)
def test_a_model_says_which_method_it_used_and_why(model, method, reason, tmp_path):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The data clearly contradict")
        model.fit(X, y).save(tmp_path / "model")
    for own in (model, load(tmp_path / "model")):
        assert own.method_ == method
        np.testing.assert_array_equal(own.predict_proba(X), model.predict_proba(X))
        assert re.search(reason, own.method_reason_)


@pytest.mark.parametrize(("kind", "method"), [("clr", "logistic"), ("bnc", "local")])
def test_a_file_that_names_no_method_still_tells_it(kind, method):
    assert load(Path(__file__).parents[1] / f"network/saved/v1-{kind}.model").method_ == method


CHANGES = {
    "start": "tan",
    "criterion": "mdl",
    "max_parents": 1,
    "prior": 30.0,
    "smoothing": 30.0,
    "equivalent_sample_size": 300.0,
    "tuning_rows": 20,
    "tuning_iterations": 0,
    "tuning_candidates": 1,
    "screening": 1,
    "shortlist": 2,
}


@pytest.mark.parametrize(
    ("options", "unused"),
    [
        ({}, "prior smoothing equivalent_sample_size"),
        (PRESETS["bnc-2p"], "equivalent_sample_size"),
        (PRESETS["hgc"], ""),
        (PRESETS["nb"], "start criterion smoothing equivalent_sample_size screening shortlist"),
        (PRESETS["tan-elr"], "start criterion equivalent_sample_size screening shortlist"),
        ({"criterion": "bdeu", "tables": "smooth"}, "prior smoothing"),
        ({"structure": ["class -> a"]}, " ".join(CHANGES)),
    ],
)
def test_an_argument_draws_a_warning_just_where_it_has_no_effect(options, unused):
    unused = {*unused.split(), "tuning_rows", "tuning_iterations", "tuning_candidates"}
    plain = BNCClassifier(**options).fit(X, y).predict_proba(X)
    for name, value in CHANGES.items():
        with warnings.catch_warnings(record=True, action="always") as caught:
            model = BNCClassifier(**options | {name: value}).fit(X, y)
        assert any(f"{name!r} has no effect" in str(w.message) for w in caught) == (name in unused)
        if name in unused:
            np.testing.assert_array_equal(model.predict_proba(X), plain)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_uses_all_its_arguments(name):
    assert preset(name, n_jobs=2, random_state=1).fit(X, y).method_ == PRESETS[name]["tables"]


@pytest.mark.filterwarnings("error")
def test_a_criterion_chooses_only_the_graph():
    assert BNCClassifier(criterion="cll").fit(X[:40], y[:40]).method_ == "smooth"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{}, {"tables": "smooth"}, {"margin": {"difference": 0.1}}])
def test_a_sign_on_an_arc_into_the_class_is_the_column_s(options):
    by_arc, by_column = (
        BNCClassifier(monotone={key: "+"}, **options).fit(X[:40], y[:40])
        for key in (("a", "class"), "a")
    )
    np.testing.assert_array_equal(by_arc.predict_proba(X), by_column.predict_proba(X))
    assert check_monotone(by_arc, by_arc.monotone).empty


@pytest.mark.parametrize("options", [{"tables": "local"}, {"cpd": {"class": "m3"}}])
def test_local_tables_keep_a_signed_arc(options):
    model = BNCClassifier(monotone={"a -> class": "+"}, **options).fit(X[:40], y[:40])
    assert model.method_ == "local" and model.dag_.has_edge("a", "class")


@pytest.mark.parametrize(
    "make", [BNCClassifier, CLRClassifier, partial(BNCClassifier, structure="tan")]
)
def test_empty_interactions_are_none(make):
    pairs = np.random.default_rng(0).integers(2, size=(400, 2))
    either = pairs.sum(axis=1) % 2
    assert make().fit(pairs, either).score(pairs, either) == 1
    effects = make(interactions={}).fit(pairs, either).effects()
    assert set(effects["term"]) == {"intercept", "x0", "x1"}


def test_the_default_s_class_prior_does_not_depend_on_prior():
    options = {"class_prior": [0.9, 0.1]}
    with pytest.warns(FitWarning, match="'prior' has no effect"):
        found = BNCClassifier(prior=500, **options).fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(found, BNCClassifier(**options).fit(X, y).predict_proba(X))


def test_levels_of_the_class_that_class_order_overrides():
    with pytest.warns(FitWarning, match="class_order overrides"):
        CLRClassifier(levels={"class": [0, 1]}, class_order=[1, 0]).fit(X, y)


@pytest.mark.parametrize("model", [BNCClassifier(), preset("tan-elr")])
def test_a_fit_cut_to_one_step_does_not_claim_the_optimum(model, monkeypatch):
    minimize = lbfgs.minimize
    monkeypatch.setattr(
        lbfgs, "minimize", lambda f, x, s, tolerance, *_: minimize(f, x, s, tolerance, 1)
    )
    with warnings.catch_warnings(action="ignore"):
        report = model.fit(*load_dataset("vote")).network_.fit_report().loc["class"]
    assert report["status"] in ("approximate", "not converged")
    assert report["iterations"] == 1 and report["residual"] > 1e-5


@pytest.mark.parametrize("tolerance", [1e-3, 1e-5, 1e-7])
def test_the_residual_of_lbfgs_is_near_the_true_gap(tolerance):
    rng = np.random.default_rng(0)
    root = rng.normal(size=(80, 60)) * np.geomspace(1, 10, 60)
    hessian, centre = root.T @ root, rng.normal(size=60)

    def function(point):
        pull = hessian @ (point - centre)
        return 100 + pull @ (point - centre) / 2, pull

    found = lbfgs.minimize(
        function, np.zeros(60), np.ones(60) / hessian.diagonal().mean(), tolerance, 5000
    )
    assert 1 / 20 < found.residual / (1 - 100 / function(found.point)[0]) < 20


def test_tuned_tables_report_separable_rows():
    with pytest.warns(FitWarning, match="separable"):
        model = preset("nb-elr", prior=None).fit(X, X["a"].rename("class") > 0)
    assert set(model.network_.fit_report()["status"]) == {"separable"}


def test_em_reports_how_it_ended(monkeypatch):
    arcs, rows = [("a", "b"), ("b", "c")], HOLES.join(y)
    assert CPDFactory().fit_network(arcs, rows).fit_report()["residual"].max() < 1e-6
    monkeypatch.setattr("bnlearn_clr._network.inference.em._EM_ROUNDS", 1)
    with pytest.warns(FitWarning, match="did not converge"):
        report = CPDFactory().fit_network(arcs, rows).fit_report()
    assert report.loc[["b", "class"], "status"].tolist() == ["not converged", "optimal"]


def test_a_table_that_the_search_fitted_is_not_fitted_again(monkeypatch):
    fitted, fit = [], SolvedModel.fit

    def noting(self, family, counts):
        fitted.append((family.child.name, *(parent.name for parent in family.parents)))
        return fit(self, family, counts)

    monkeypatch.setattr(SolvedModel, "fit", noting)
    preset("bnc-2p", cpd={"class": "m3"}).fit(X, y)
    assert len(fitted) == len(set(fitted)) > 1


def test_a_fixed_graph_draws_no_blanks(monkeypatch):
    monkeypatch.setattr(local, "completed", None)
    assert preset("nb", missing="marginalize").fit(HOLES, y).score(X, y) > 0.6
