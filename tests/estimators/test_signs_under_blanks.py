"""Which models with local tables keep a column's sign when other cells are blank."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnlearn_clr import BNCClassifier, CLRClassifier, FitWarning
from tests.problems import random_problem, worst_fall, worst_fall_under_blanks

preset = BNCClassifier.from_preset
pytestmark = pytest.mark.filterwarnings("ignore::bnlearn_clr.FitWarning")

SIGNS = {"a": "+", "b": "-"}
LOGISTIC = ["auto", "m1", "m1-ordered", "m2", "m2b", "m3"]
ON_CLL = ["bnc-1p", "bnc-2p", "bnc-3p", "bnc-mdl"]
ON_THE_JOINT = ["hgc", "ml-mdl", "ml-2p"]
OTHER_ARCS = [arc for arc in permutations("abcde", 2) if SIGNS.keys() & arc]


@st.composite
def problems(draw, n_classes=(2, 3, 4), class_priors=True):
    """Rows, a class that may contradict the signs, and the options that every classifier takes."""
    seed, n_classes = draw(st.integers(0, 10**6)), draw(st.sampled_from(n_classes))
    X, y = random_problem(seed, draw(st.integers(60, 400)), 5, n_classes)
    rng = np.random.default_rng(seed)
    options = {"monotone": SIGNS, "class_order": rng.permutation(n_classes).tolist()}
    if class_priors and draw(st.booleans()):
        options["class_prior"] = rng.dirichlet(np.ones(n_classes))
    if draw(st.booleans()):
        X = X.mask(rng.random(X.shape) < [0.1, 0, 0.1, 0, 0])
        options["missing"] = draw(st.sampled_from(["state", "marginalize"]))
    return X, y, options


def fall(model, X, y):
    return worst_fall_under_blanks(model.fit(X, y), X, SIGNS)


@given(problems(), st.sampled_from(LOGISTIC))
def test_a_clr_classifier_keeps_its_signs(problem, model):
    X, y, options = problem
    assert fall(CLRClassifier(model=model, **options), X, y) < 1e-9


@given(problems(), st.sampled_from(["+", "-", 0]), st.sampled_from(["ab", "ac", "cd"]))
def test_interactions_do_not_undo_them(problem, sign, pair):
    X, y, options = problem
    sign = sign if pair == "ab" else 0
    assert fall(CLRClassifier(interactions={tuple(pair): sign}, **options), X, y) < 1e-9


@given(problems(class_priors=False))
def test_nor_does_a_free_table(problem):
    X, y, options = problem
    assert fall(CLRClassifier(model="monotone-table", **options), X[[*"abc"]], y) < 1e-9


@pytest.mark.parametrize(
    "options", [{"class_prior": [0.7, 0.2, 0.1]}, {"interactions": {("a", "b"): "+"}}, {}]
)
def test_nor_does_a_node_that_is_too_wide_to_list(options):
    X, y = random_problem(0, 300, 12, 3, most_states=5)
    X = X.join(X.sample(frac=1, random_state=0, ignore_index=True).add_suffix("2"))
    model = CLRClassifier(monotone=SIGNS, **options).fit(X, y)
    assert worst_fall_under_blanks(model, X, SIGNS, n_rows=12) < 1e-9
    if "class_prior" in options:
        with pytest.warns(FitWarning, match="seeded draws"):
            model.predict_proba(X[:1].where(np.zeros((1, 24), bool)))


@given(problems([2]), st.sampled_from(ON_CLL), st.sampled_from(["auto", "m1", "m3"]))
def test_a_search_on_cll_keeps_the_signs_of_two_classes(problem, name, cpd):
    X, y, options = problem
    assert fall(preset(name, cpd={"class": cpd}, **options), X, y) < 1e-9


@given(problems([2]))
def test_so_does_the_search_for_local_tables(problem):
    X, y, options = problem
    assert fall(BNCClassifier(tables="local", **options), X, y) < 1e-9


@given(problems([2]), st.sampled_from(ON_THE_JOINT))
def test_so_does_any_search_that_may_give_signed_columns_no_other_arc(problem, name):
    X, y, options = problem
    assert fall(preset(name, forbidden_arcs=OTHER_ARCS, **options), X, y) < 1e-9


@given(problems([2]))
def test_so_does_a_given_graph_with_no_other_arc_at_them(problem):
    X, y, options = problem
    arcs = ["a -> class", "b -> class", "c -> class", "class -> d", "c -> d", "d -> e"]
    assert fall(BNCClassifier(structure=arcs, **options), X, y) < 1e-9


@given(problems([3, 4, 5]), st.sampled_from(ON_CLL))
def test_more_classes_keep_them_if_the_class_has_no_children(problem, name):
    X, y, options = problem
    childless = [("class", column) for column in X]
    assert fall(preset(name, forbidden_arcs=childless, **options), X, y) < 1e-9


@given(problems([3, 4, 5]), st.sampled_from(ON_CLL))
def test_or_in_rows_that_show_all_its_parents(problem, name):
    X, y, options = problem
    model = preset(name, **options).fit(X, y)
    parents = list(model.dag_.pred["class"])
    assert worst_fall_under_blanks(model, X.dropna(), SIGNS, shown=parents) < 1e-9


def test_a_search_on_the_joint_can_break_a_sign():
    """A high `a` tells of a high `b`, which lowers the risk by more than `a` raises it."""
    rng = np.random.default_rng(0)
    a = rng.integers(2, size=1000)
    X = pd.DataFrame({"a": a, "b": a ^ (rng.random(1000) < 0.2)})
    model = preset("hgc", monotone=SIGNS)
    assert fall(model, X, X["a"] - 3 * X["b"] + rng.logistic(size=1000) > -1) > 0.1
    assert worst_fall(model, X, SIGNS) < 1e-9


def test_with_more_classes_a_blank_parent_and_a_known_child_can_break_one():
    """`c` rules out class 2, to which a high `a` sends rows of class 1."""
    rng = np.random.default_rng(0)
    a, b = rng.integers(2, size=(2, 2000))
    y = np.digitize(3 * a - 9 * b + rng.logistic(size=2000), [-2, 1.5])
    X = pd.DataFrame({"a": a, "b": b, "c": (y == 2) ^ (rng.random(2000) < 0.05)})
    model = preset("bnc-2p", monotone=SIGNS)
    assert fall(model, X, y) > 0.05
    assert worst_fall(model, X, SIGNS) < 1e-9
