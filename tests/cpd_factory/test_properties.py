"""What every fitted table obeys, whatever the rows."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bnlearn_clr._cpd_factory.factory import fit_cpd
from bnlearn_clr._cpd_factory.family import Family, NodeSpec
from bnlearn_clr._cpd_factory.models import resolve
from bnlearn_clr._data.data import Counts
from bnlearn_clr._data.variable import Variable
from tests.cpd_factory import reference
from tests.cpd_factory.problems import (
    CUMULATIVE,
    random_counts,
    random_family,
    rising_family,
    with_margin,
)


@st.composite
def problems(draw):
    model = draw(st.sampled_from([*CUMULATIVE, "m2a", "m1", "m1-ordered", "monotone-table"]))
    options = {"prior": draw(st.sampled_from([1.0, None, 20.0]))}
    if model == "monotone-table":
        options["margins"] = draw(st.sampled_from([[], ["probability"]]))
    elif not model.startswith("m1"):
        kinds = st.sampled_from(["probability", "difference", "ratio"])
        options["margins"] = draw(st.lists(kinds, unique=True))
        options["interacts"], options["monotone_likelihood_ratio"] = (
            draw(st.booleans()),
            draw(st.booleans()),
        )
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    family = random_family(rng, model, **options)
    strength = draw(st.sampled_from([0.3, 1, 50]))  # the last makes the rows separable
    counts = random_counts(rng, family, draw(st.integers(0, 200)), strength=strength)
    return family, Counts(
        counts.configurations, counts.weights * draw(st.sampled_from([1, 1e-6, 1e3]))
    )


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(problems())
def test_tables_sum_to_one_and_obey_their_signs_and_margins(problem):
    family, counts = problem
    cpd = fit_cpd(family, counts)
    assert reference.worst_violation(family, cpd) < 1e-9
    if family.spec.prior is None:
        assert cpd.report.status in ("optimal", "separable")
    else:
        assert cpd.report.status == "optimal"
        assert cpd.table().min() > 1e-100  # far above the floor that hides a zero


def bound_of(family, counts):
    with pytest.raises(ValueError, match="probability margin of 'y' is infeasible") as error:
        fit_cpd(with_margin(family, "probability", 1.0), counts)
    return float(re.search(r"must be below (\S+)\.$", str(error.value))[1])


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("seed", range(12))
def test_the_stated_bound_is_the_true_one_and_can_be_approached(seed):
    rng = np.random.default_rng(seed)
    family = random_family(
        rng,
        CUMULATIVE[seed % 3],
        prior=[None, 1.0][seed % 2],
        monotone_likelihood_ratio=seed % 4 == 1,
    )
    counts = random_counts(rng, family, 50)
    bound = bound_of(family, counts)
    largest = reference.largest_margin_scale(with_margin(family, "probability", 1.0))
    assert bound == pytest.approx(largest, rel=1e-3)
    tight = with_margin(family, "probability", 0.99 * bound)
    cpd = fit_cpd(tight, counts)
    assert cpd.report.status != "not converged"
    assert reference.worst_violation(tight, cpd) < 1e-9


@pytest.mark.parametrize(
    ("model", "sizes", "n_levels", "expected"),
    [
        ("m2", [2] * 3, 2, 0.227),
        ("monotone-table", [2] * 3, 2, 1 / 3),
        ("m3", [4], 4, 1 / 3),
        ("m2", [2] * 30, 2, 0.0154),
        ("m3", [2] * 30, 4, 0.0154),
    ],
)
def test_known_bounds_hold_at_the_corners_and_between(model, sizes, n_levels, expected):
    rng = np.random.default_rng(0)
    family = rising_family(model, sizes, n_levels)
    counts = random_counts(rng, family, 300, strength=0.3)
    bound = bound_of(family, counts)
    assert bound == pytest.approx(expected, rel=5e-3)
    cpd = fit_cpd(with_margin(family, "probability", 0.99 * bound), counts)
    assert cpd.report.status == "optimal"
    others = (rng.random((len(sizes), 50)) < np.linspace(0, 1, 50)).astype(int)
    for position in range(len(sizes)):
        low, high = others.copy(), others.copy()
        low[position], high[position] = 0, 1
        rise = reference.tails_of(cpd.probabilities(high) - cpd.probabilities(low))
        assert rise.min() > 0.99 * bound - 1e-9


def test_a_family_may_have_more_cells_than_a_float_can_count():
    child, *parents = (Variable(f"x{i}", (0, 1)) for i in range(1_100))
    model, _ = resolve(Family(child, tuple(parents), NodeSpec("auto")), np.float64(1_000))
    assert model.name == "m2a"
