"""Maximum likelihood against solvers that are handed every lattice constraint."""

import numpy as np
import pytest

from bnlearn_clr._cpd_factory.factory import fit_cpd
from bnlearn_clr._data.data import Counts
from tests.cpd_factory import reference
from tests.cpd_factory.problems import (
    CUMULATIVE,
    full_counts,
    random_counts,
    random_family,
    rising_family,
    with_spec,
)

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")

VARIANTS = {
    "plain": {},
    "probability": {"margins": ["probability"]},
    "difference": {"margins": ["difference"]},
    "ratio": {"margins": ["ratio"]},
    "interactions": {"interacts": True},
    "shared": {"monotone_likelihood_ratio": True},
    "everything": {"margins": ["probability", "difference", "ratio"], "interacts": True},
}


def assert_matches(family, counts, oracle):
    cpd = fit_cpd(family, counts)
    assert cpd.report.status == "optimal"
    assert reference.worst_violation(family, cpd) < 1e-9
    expected = pytest.approx(oracle(family, counts), rel=1e-6, abs=1e-6)
    assert reference.log_likelihood(cpd, counts) == expected


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("model", ["m2a", *CUMULATIVE])
def test_cumulative_models_match_cvxpy(model, variant, seed):
    rng = np.random.default_rng([seed, *(model + variant).encode()])
    family = random_family(rng, model, **VARIANTS[variant])
    assert_matches(family, full_counts(rng, family, 200), reference.cumulative_optimum)


@pytest.mark.parametrize("seed", range(8))
def test_monotone_table_matches_cvxpy(seed):
    rng = np.random.default_rng(seed)
    family = random_family(rng, "monotone-table", margins=["probability"][: seed % 2])
    assert_matches(family, random_counts(rng, family, 100), reference.table_optimum)


@pytest.mark.parametrize("seed", range(6))
def test_softmax_matches_cvxpy(seed):
    rng = np.random.default_rng(seed)
    family = random_family(rng, "softmax", interacts=seed % 2)
    assert_matches(family, full_counts(rng, family, 100), reference.softmax_optimum)


def test_a_large_softmax_reaches_newtons_optimum(monkeypatch):
    rng = np.random.default_rng(0)
    family = random_family(rng, "softmax", prior=1.0, interacts=True)
    counts = random_counts(rng, family, 200)
    by_newton = fit_cpd(family, counts)
    monkeypatch.setattr("bnlearn_clr._cpd_factory.models.softmax._MOST_NEWTON_COEFFICIENTS", 0)
    large = fit_cpd(family, counts)
    assert large.report.status == "optimal"
    np.testing.assert_allclose(large.table(), by_newton.table(), atol=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_m1_is_no_worse_than_slsqp_or_ordered_slopes(seed):
    rng = np.random.default_rng(seed)
    family = random_family(rng, "m1")
    counts = full_counts(rng, family, 100)
    cpd, ordered = fit_cpd(family, counts), fit_cpd(with_spec(family, model="m1-ordered"), counts)
    assert (cpd.report.model, cpd.report.status) == ("m1", "optimal")
    assert reference.worst_violation(family, cpd) < 1e-9
    for rival in (reference.m1_optimum(family, counts), reference.log_likelihood(ordered, counts)):
        assert np.isfinite(rival)
        assert reference.log_likelihood(cpd, counts) >= rival - 1e-6 * abs(rival)


def test_m1_reports_ordered_slopes_on_a_large_lattice():
    family = rising_family("m1", [3] * 12, 3)
    cpd = fit_cpd(family, random_counts(np.random.default_rng(0), family, 100))
    assert (cpd.report.model, cpd.report.status) == ("m1-ordered", "optimal")


@pytest.mark.parametrize("seed", range(12))
def test_the_models_nest(seed):
    rng = np.random.default_rng(seed)
    family = random_family(rng, "m2")
    counts = full_counts(rng, family, 100)
    families = [with_spec(family, model=m) for m in ("m2b", "m3", "m2", "monotone-table")]
    families.insert(0, with_spec(family, monotone_likelihood_ratio=True))
    gains = np.diff([reference.log_likelihood(fit_cpd(own, counts), counts) for own in families])
    assert gains.min() > -1e-6
    assert family.child.size > 2 or gains[:3].max() < 1e-6


@pytest.mark.parametrize("scale", [1e-12, 1e12])
@pytest.mark.parametrize("prior", [None, 1.0])
@pytest.mark.parametrize("model", ["m1", "m3", "monotone-table", "softmax"])
def test_scaling_the_weights_and_the_prior_alike_changes_nothing(model, prior, scale):
    rng = np.random.default_rng(3)
    family = random_family(rng, model, prior=prior)
    counts = full_counts(rng, family, 100)
    scaled = fit_cpd(
        with_spec(family, prior=prior and prior * scale),
        Counts(counts.configurations, counts.weights * scale),
    )
    assert scaled.report.status == "optimal"
    np.testing.assert_allclose(scaled.table(), fit_cpd(family, counts).table(), atol=1e-4)


@pytest.mark.parametrize("model", [*CUMULATIVE, "softmax"])
def test_the_separable_status_agrees_with_a_linear_program(model):
    found, expected = [], []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        margins = [[], ["difference"], ["probability"]][seed % 3 * (model != "softmax")]
        family = random_family(rng, model, margins=margins)
        counts = random_counts(rng, family, rng.choice([3, 30, 200]), strength=rng.choice([1, 4]))
        found.append(fit_cpd(family, counts).report.status)
        expected.append("separable" if reference.is_separable(family, counts) else "optimal")
    assert found == expected
    assert len(set(found)) == 2
