"""The default's Bayesian fit: its stability, its signs, its intervals and its size."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit
from sklearn.metrics import log_loss

from benchmarks.intervals import coverage_and_width
from bnlearn_clr import BNCClassifier, check_monotone, load
from bnlearn_clr._core.running import Runner
from bnlearn_clr._core.solvers.report import Solution
from bnlearn_clr._cpd_factory.losses import Multinomial
from bnlearn_clr._data.sharded import in_blocks
from bnlearn_clr._estimators.learners import loglinear
from bnlearn_clr._terms.fitting import draws
from bnlearn_clr._terms.fitting.evidence import Residuals, axes_cache
from bnlearn_clr._terms.fitting.laplace import Laplace
from bnlearn_clr._terms.fitting.regression import Regression
from bnlearn_clr.datasets import load_dataset
from tests.problems import every_setting, mixed_problem, pgmpy_posteriors, worst_fall
from tests.terms.test_default import encoded


@pytest.mark.parametrize("missing", ["auto", "marginalize"])
def test_neither_the_seed_nor_the_order_of_the_rows_matters(missing):
    X, y = mixed_problem(150)
    order = np.random.default_rng(0).permutation(len(y))
    first = BNCClassifier(missing=missing).fit(X, y)
    second = BNCClassifier(missing=missing, random_state=7).fit(X.iloc[order], y.iloc[order])
    np.testing.assert_allclose(second.predict_proba(X), first.predict_proba(X), atol=1e-9)
    np.testing.assert_allclose(second.predict_interval(X), first.predict_interval(X), atol=1e-9)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_laplace_agrees_with_the_dense_hessian(n_classes):
    model = Regression.additive(encoded(n_classes), 4, Multinomial(4), range(4), {}).with_terms(
        [(0, 1)], [0.5]
    )
    model = model.fitted(1e-12)
    shape = model.point.shape
    hessian = approx_fprime(
        model.point.ravel(), lambda at: model.objective(at.reshape(shape))[1].ravel(), 1e-6
    )
    variances = np.linalg.inv(hessian).diagonal().reshape(shape)
    effective_df = (1 - variances / model.prior.variances).sum(axis=1)
    np.testing.assert_allclose(Laplace(model).effective_df(), effective_df, atol=0.15)
    spread = draws.draws(model, effective_df.sum()).std(axis=1)
    np.testing.assert_allclose(spread, np.sqrt(variances), rtol=0.2)


@pytest.mark.parametrize(
    ("n_rows", "n_classes", "route"),
    [(14, 2, "_by_rows"), (14, 4, "_by_rows"), (4000, 3, "_by_coefficients")],
)
def test_draws_from_few_rows_or_a_sample_have_the_dense_covariance(
    n_rows, n_classes, route, monkeypatch
):
    monkeypatch.setattr(draws, "_FEWEST_DRAWS", 4000)
    monkeypatch.setattr(draws, "_MOST_DRAWS", 4000)
    monkeypatch.delattr(draws, ({"_by_rows", "_by_coefficients"} - {route}).pop())
    model = Regression.additive(encoded(n_classes, n_rows, 6), 6, Multinomial(6), range(6), {})
    model = model.with_terms([(0, 1), (2, 3), (1, 4, 5)], [0.5, 1.0, 2.0]).fitted(1e-12)
    shape = model.point.shape
    hessian = approx_fprime(
        model.point.ravel(), lambda at: model.objective(at.reshape(shape))[1].ravel(), 1e-6
    )
    found = draws.draws(model, Laplace(model).effective_df().sum()).swapaxes(1, 2).reshape(-1, 4000)
    white = np.linalg.cholesky((hessian + hessian.T) / 2).T @ found
    np.testing.assert_allclose(white.std(axis=1), 1, atol=0.15)
    assert abs(white.std() - 1) < 0.03


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("n_classes", [2, 3])
def test_sums_over_blocks_give_the_posterior_of_one_block(n_classes):
    whole = encoded(n_classes, 900, 6)
    blocks = in_blocks(whole)
    assert len(blocks.blocks) > 1
    one, many = (
        Regression.additive(data, 6, Multinomial(6), range(6), {0: 1})
        .with_terms([(0, 1)], [0.5])
        .fitted(1e-13)
        for data in (whole, blocks)
    )
    np.testing.assert_allclose(many.tables, one.tables, atol=1e-4)
    np.testing.assert_allclose(many.information, one.information, rtol=1e-4)
    first, second = (
        Residuals(model, axes_cache(), Runner(1, None, None)).candidates([(2, 3), (0, 1, 4)])
        for model in (one, many)
    )
    for own, other in zip(first, second, strict=True):
        np.testing.assert_allclose(own.log_factors, other.log_factors, atol=1e-3)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_signed_columns_interact_and_keep_their_signs(n_classes):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(4, size=(3000, 4)), columns=list("abcd"))
    # Where c is even the truth breaks the sign of b, so the constraint has work to do.
    logit = 0.6 * X.a * X.d + X.b * np.where(X.c % 2, -1.2, 0.2) + rng.logistic(size=3000)
    y, signs = pd.qcut(logit, n_classes, labels=False), {"a": "+", "d": "+", "b": "-"}
    model = BNCClassifier(monotone=signs, categorical=["c"]).fit(X, y.rename("class"))
    joined = {frozenset(arc) for arc in model.trace_[["parent", "child"]].to_numpy()}
    assert {frozenset("ad"), frozenset("bc")} <= joined
    assert worst_fall(model, X, signs) < 1e-12
    assert check_monotone(model, signs).empty
    rows = every_setting(X)[::40]
    np.testing.assert_allclose(pgmpy_posteriors(model, rows), model.predict_proba(rows), atol=1e-9)


def test_true_signs_cost_nothing_on_a_threshold_rule():
    def loss(seed, signs):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.normal(size=(15_000, 2)), columns=["a", "b"])
        y = rng.random(len(X)) < np.where((X.a > 0) & (X.b > 0), 0.9, 0.1)
        model = BNCClassifier(monotone=signs).fit(X[:5000], y[:5000])
        return log_loss(y[5000:], model.predict_proba(X[5000:]))

    free, signed = (
        np.mean([loss(seed, own) for seed in range(4)]) for own in (None, {"a": "+", "b": "+"})
    )
    assert signed <= free < 0.345


def test_twenty_rows_of_noise_leave_it_unsure():
    losses = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(520, 30)), rng.integers(2, size=520)
        losses.append(log_loss(y[20:], BNCClassifier().fit(X[:20], y[:20]).predict_proba(X[20:])))
    assert np.mean(losses) <= 0.73


@pytest.mark.parametrize("seed", range(3))
def test_the_risk_rises_far_into_a_heavy_tail(seed):
    rng = np.random.default_rng(seed)
    x = rng.lognormal(0, 2, (2000, 1))
    model = BNCClassifier().fit(x, rng.random(2000) < expit(x[:, 0] / 100 - 3))
    risks = model.predict_proba([[200], [400], [800]])[:, 1]
    assert np.diff(risks).min() > 0.05 and risks[-1] > risks[0] + 0.25


def test_the_risk_rises_past_a_spike_at_zero():
    rng = np.random.default_rng(0)
    x = np.where(rng.random(4000) < 0.95, 0, rng.uniform(10, 250, 4000))
    y = rng.random(4000) < np.interp(x, [0, 20, 200], [0.1, 0.3, 0.9])
    low, high = BNCClassifier().fit(x[:, None], y).predict_proba([[20], [200]])[:, 1]
    assert low < 0.45 and high > 0.75


@pytest.mark.parametrize(
    ("truth", "n_rows"), [("straight", 200), ("curved", 200), ("interacting", 2000)]
)
def test_intervals_cover_the_true_risks(truth, n_rows):
    found = [coverage_and_width(BNCClassifier(), n_rows, truth, seed)[0] for seed in range(8)]
    assert 0.85 <= np.mean(found) <= 0.96


def test_intervals_cover_the_risk_given_what_a_row_shows():
    found = [coverage_and_width(BNCClassifier(), 500, "curved", s, True)[0] for s in range(6)]
    assert 0.85 <= np.mean(found) <= 0.97


def test_intervals_agree_with_mcmc_on_a_small_signed_model(monkeypatch):
    rng, fits, fit_terms = np.random.default_rng(0), [], loglinear.fit_terms
    monkeypatch.setattr(
        loglinear,
        "fit_terms",
        lambda *given, **named: fits.append(fit_terms(*given, **named)) or fits[0],
    )
    X = pd.DataFrame({"a": rng.integers(3, size=200), "b": rng.integers(2, size=200)})
    y = pd.Series(rng.random(200) < expit(0.7 * X.a + 0.6 * X.b - 1), name="z")
    classifier = BNCClassifier(monotone={"a": "+", "b": "+"}).fit(X, y)
    model, settings = fits[0].regression, np.array([*itertools.product(range(3), range(2), [0])]).T
    settings = replace(model.data, codes=settings.astype(np.int16), weights=np.ones(6))
    point, value, risks = model.point, model.objective(model.point)[0], []
    spread = 1.2 / np.sqrt(model.information + 1 / model.prior.variances)
    for step in range(6_000):
        trial = point + spread * rng.normal(size=point.shape)
        if np.log(rng.random()) < value - (reached := model.objective(trial)[0]):
            point, value = trial, reached
        if step % 5 == 0:
            logits = replace(model, solution=Solution(point, 0, 0)).logits(settings)
            risks.append(expit(logits[:, 0]))
    ends = np.array(classifier.predict_interval(every_setting(X)))[..., 1]
    np.testing.assert_allclose(ends, np.quantile(risks, [0.05, 0.95], axis=0), atol=0.03)


def test_intervals_with_blanks_three_classes_and_after_loading(tmp_path):
    X, y = load_dataset("iris")
    rows = X[::10].mask(np.random.default_rng(0).random((15, 4)) < 0.3)
    model = BNCClassifier().fit(X, y)
    model.save(tmp_path / "model")
    (lower, upper), shares = model.predict_interval(rows), model.predict_proba(rows)
    assert ((lower >= 0) & (lower < shares) & (shares < upper) & (upper <= 1)).all()
    np.testing.assert_array_equal(load(tmp_path / "model").predict_interval(rows), (lower, upper))
    np.testing.assert_allclose(model.predict_interval(rows[3:4]), (lower[3:4], upper[3:4]))
    assert (model.predict_interval(rows, 0.5)[1] < upper).all()


@pytest.mark.filterwarnings("error::bnlearn_clr.FitWarning")
def test_the_readme_s_model_converges_and_is_small():
    model = BNCClassifier(
        monotone={"glucose": "+", "mass": "+", "age": "+"},
        class_order=["neg", "pos"],
        missing_values={"glucose": [0], "mass": [0], "insulin": [0]},
    ).fit(*load_dataset("pima"))
    assert sum(cpd.values.size for cpd in model.to_pgmpy().get_cpds()) <= 40_000


@pytest.mark.parametrize("correlation", [0.0, 0.6])
def test_ten_thousand_rows_of_thirty_numbers_save_in_two_megabytes(correlation, tmp_path):
    rng = np.random.default_rng(0)
    X = np.sqrt(correlation) * rng.normal(size=(10_000, 1))
    X = X + np.sqrt(1 - correlation) * rng.normal(size=(10_000, 30))
    logit = X @ rng.normal(0, 0.3, 30) + X[:, 0] * X[:, 1] + X[:, 2] * (X[:, 3] > 0)
    BNCClassifier().fit(X, rng.random(10_000) < expit(logit)).save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size <= 2_000_000


def additive_rows(seed, n_rows, n_columns):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    return X, rng.random(n_rows) < expit(X[:, :4].sum(axis=1) / 2 - 1.5)


def test_an_additive_truth_seldom_gets_interactions():
    models = [BNCClassifier().fit(*additive_rows(seed, 500, 10)) for seed in range(8)]
    assert sum(not model.trace_.empty for model in models) <= 1


def test_the_mean_risk_is_the_share_of_the_class():
    gaps = []
    for seed in range(6):
        X, y = additive_rows(seed, 400, 25)
        new = additive_rows(100 + seed, 4000, 25)[0]
        gaps.append(BNCClassifier().fit(X, y).predict_proba(new)[:, 1].mean() - y.mean())
    assert abs(np.mean(gaps)) < 0.01


@pytest.mark.parametrize(("n_telling", "shift"), [(5, 1.5), (100, 0.5)])
def test_it_learns_from_more_columns_than_rows(n_telling, shift):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=460)
    X = rng.normal(size=(460, 200)) + shift * np.outer(y, np.arange(200) < n_telling)
    model = BNCClassifier().fit(X[:60], y[:60])
    assert log_loss(y[60:], model.predict_proba(X[60:])) < 0.3
