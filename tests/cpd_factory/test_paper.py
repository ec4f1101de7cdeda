"""The worked figures of Restificar and Dietterich, and the counts that the manual gives."""

import numpy as np
import pytest
from scipy.special import expit

from bnlearn_clr import CLRClassifier
from bnlearn_clr._cpd_factory.factory import fit_cpd
from bnlearn_clr._cpd_factory.models import resolve
from tests.cpd_factory.problems import random_counts, rising_family, with_margin


def fitted(table, **arguments):
    level, label = np.indices(np.shape(table)).reshape(2, -1)
    model = CLRClassifier(monotone={0: "+"}, prior=None, **arguments)
    return model.fit(level[:, None], label, np.ravel(table))


@pytest.mark.parametrize("model", ["m1", "m2", "m2a", "m2b", "m3", "monotone-table"])
def test_monotone_counts_give_their_frequencies(model):
    shares = fitted([[100, 10], [15, 105]], model=model).predict_proba([[0], [1]])
    np.testing.assert_allclose(shares, [[100 / 110, 10 / 110], [0.125, 0.875]], atol=1e-6)


@pytest.mark.parametrize(
    ("intercept", "coefficients", "steps"),
    [(0.2, [0.4, 0.6], [0.0958, 0.0443]), (1.0, [0.1, 2.1, 4.1], [0.0192, 0.2066, 0.0370])],
)
def test_coefficients_give_the_papers_steps(intercept, coefficients, steps):
    high = expit(intercept + np.array([0, *coefficients]))
    model = fitted(1000 * np.column_stack([1 - high, high]), model="m3")
    np.testing.assert_allclose(model.intercept_, [intercept], atol=1e-4)
    np.testing.assert_allclose(model.coef_.loc["x0", "> 0"], [0, *coefficients], atol=1e-4)
    found = np.diff(model.predict_proba(np.arange(len(high))[:, None])[:, 1])
    np.testing.assert_allclose(found, steps, atol=6e-5)


@pytest.mark.parametrize(("sizes", "n_levels"), [([2, 3, 4], 4), ([3, 3], 3), ([5, 2], 3)])
def test_parameter_and_constraint_counts(sizes, n_levels):
    parents, curves, steps = len(sizes), n_levels - 1, sum(sizes) - len(sizes)
    cells = int(np.prod(sizes))
    edges = sum(cells // size * (size - 1) for size in sizes)
    coefficients, ordered = curves * (1 + steps), curves * steps + (curves - 1) * (steps + 1)
    expected = {
        "m1": (curves * (1 + parents), curves * edges),
        "m1-ordered": (curves * (1 + parents), curves * parents),
        "m2": (coefficients, ordered + (curves - 1) * parents),
        "m2b": (coefficients, ordered),
        "m3": (coefficients, ordered),
        "monotone-table": (curves * cells, curves * edges + n_levels * cells),
    }
    for model, (n_parameters, n_constraints) in expected.items():
        family = rising_family(model, sizes, n_levels)
        counts = random_counts(np.random.default_rng(0), family, 50)
        resolved, seen = resolve(family, 50)
        assert resolved.n_parameters(seen) == n_parameters
        assert fit_cpd(family, counts).report.n_constraints == n_constraints
    with_ends = with_margin(rising_family("m3", sizes, n_levels), "probability", 0.01)
    assert fit_cpd(with_ends, counts).report.n_constraints == ordered + 2 * curves * steps
