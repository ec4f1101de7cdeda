"""The default's joint distribution: its algebra, its size, and what it does for blanks."""

import itertools
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from bnlearn_clr import BNCClassifier, CPDFactory, check_monotone, load, read_network
from bnlearn_clr._core.graph import Graph
from bnlearn_clr._core.running import running
from bnlearn_clr._cpd_factory.cpd import normalized
from bnlearn_clr._estimators.learners.loglinear import LogLinearLearner
from bnlearn_clr._estimators.training import read_training
from bnlearn_clr._io.archive import read_archive, write_archive
from bnlearn_clr._network.factors import aligned, summed_to, tables_of
from bnlearn_clr._terms.joint.joint import JointFitter
from bnlearn_clr._terms.joint.junction_tree import JunctionTree
from bnlearn_clr._terms.joint.signs import SignGuard
from bnlearn_clr._terms.joint.whole import keeps_odds
from bnlearn_clr.datasets import load_dataset
from bnlearn_clr.plots._graph import picture_of
from tests.problems import cancelling, pgmpy_posteriors, random_problem, worst_fall_under_blanks

SEEDS = st.integers(0, 2**32 - 1)
GRAPH, ALL = Graph(((4,), (0, 4), (0, 1, 4), (1, 4), ())), (0, 1, 2, 3, 4)

pytestmark = pytest.mark.filterwarnings("ignore:The data clearly contradict")


def correlated(n_rows, correlation, seed):
    rng = np.random.default_rng(seed)
    X = np.sqrt(1 - correlation) * rng.normal(size=(n_rows, 30))
    X += np.sqrt(correlation) * rng.normal(size=(n_rows, 1))
    logit = X @ rng.normal(0, 0.4, 30)
    return pd.DataFrame(X).add_prefix("c"), rng.random(n_rows) < expit(logit)


def with_blanks(X, share):
    return X.mask(np.random.default_rng(0).random(X.shape) < share)


def over_a_refit(X, y, kept, **arguments):
    """The loss with the other columns summed out, over that of a model that never had them."""
    train = np.random.default_rng(0).random(len(X)) < 0.7
    summed = BNCClassifier(**arguments).fit(X[train], y[train])
    refit = BNCClassifier().fit(X.loc[train, kept], y[train])
    rows = X.loc[~train, kept]
    ours = log_loss(y[~train], summed.predict_proba(rows.reindex(columns=X.columns)))
    return ours / log_loss(y[~train], refit.predict_proba(rows))


def random_factors(rng, spread):
    sizes = rng.integers(2, 5, 5).tolist()
    scopes = [(4,), (0, 4), (2, 0, 1, 4), (1, 3, 4), (3, 1)]
    factors = {nodes: rng.normal(0, spread, [sizes[v] for v in nodes]) for nodes in scopes}
    return sizes, factors, softmax(sum(aligned(f, nodes, ALL) for nodes, f in factors.items()))


@given(SEEDS, st.sampled_from([1, 40]))
def test_the_tables_multiply_to_what_the_factors_do(seed, spread):
    sizes, factors, dense = random_factors(np.random.default_rng(seed), spread)
    tables = tables_of(factors, GRAPH.parents, sizes)
    operands = [(table, [*GRAPH.parents[v], v]) for v, table in enumerate(tables)]
    np.testing.assert_allclose(np.einsum(*itertools.chain(*operands), ALL), dense, rtol=1e-9)


@given(SEEDS)
def test_a_tour_of_the_junction_tree_sees_each_change_as_a_dense_table_does(seed):
    rng = np.random.default_rng(seed)
    sizes, factors, dense = random_factors(rng, 1)
    tree = JunctionTree(GRAPH, sizes, factors)
    for v in itertools.chain(tree.tour(), tree.tour()):
        nodes = (v, *GRAPH.parents[v][:1])
        np.testing.assert_allclose(tree.marginal(v, nodes), summed_to(dense, ALL, nodes))
        tree.scale(v, nodes, ratios := rng.random([sizes[u] for u in nodes]) + 0.1)
        dense = dense * aligned(ratios, nodes, ALL)


@pytest.fixture(scope="module")
def pima():
    X, y = load_dataset("pima")
    model = BNCClassifier(
        monotone=dict.fromkeys(["glucose", "mass", "age"], "+"),
        class_order=["neg", "pos"],
        missing_values={"glucose": [0], "mass": [0], "insulin": [0]},
    )
    return model.fit(X, y), X, y


def test_the_readme_s_model_is_small_and_exact(pima):
    model, X, _ = pima
    assert sum(cpd.values.size for cpd in model.to_pgmpy().get_cpds()) <= 40_000
    rows = with_blanks(X[:10], 0.3)
    expected = model.predict_proba(rows)
    np.testing.assert_allclose(pgmpy_posteriors(model, rows), expected, atol=1e-9, rtol=0)
    for (_, row), risk in zip(rows.iterrows(), expected[:, 1], strict=True):
        assert model.network_.query("class", row)["pos"] == pytest.approx(risk, abs=1e-9)


def test_complete_rows_get_the_posterior_of_the_terms_in_every_hidden_state(pima):
    model, X, _ = pima
    rows = model.discretize(X).dropna()[:5]
    risks = expit(model.explain(X.loc[rows.index], by="term").sum(axis=1))
    for (_, row), risk in zip(rows.iterrows(), risks, strict=True):
        for state in (None, *model.network_.states("hidden")):
            found = model.network_.query("class", {**row, "hidden": state})
            assert found["pos"] == pytest.approx(risk, abs=1e-12)


@pytest.mark.filterwarnings("ignore:The signs on")
def test_the_hidden_node_is_in_the_network_and_never_passes_for_a_column(pima, tmp_path):
    model, X, y = pima
    network, rows = model.network_, with_blanks(X[:20], 0.3)
    assert network.to_networkx().nodes["hidden"] == {"hidden": True}
    assert {*network.nodes} == {*model.to_pgmpy().nodes} == {*X, "class", "hidden"}
    assert [*network.fit_report().index] == [*network.nodes] == sorted(network.nodes)
    model.export(tmp_path / "graph.dot")
    shown = [
        *(model.dag_, network.sample(2), network.value_of_information("class").index),
        *(model.discretize(rows), model.explain(rows), model.explain(rows, by="term")),
        *(model.effects()["term"].tolist(), model.reasons(rows).to_numpy().ravel().tolist()),
        *(picture_of(drawn, all_arcs=True).layout.boxes for drawn in (model, network)),
        (tmp_path / "graph.dot").read_text(),
        CPDFactory().fit_network(network, X.join(y)).nodes,
    ]
    assert ["hidden" in names for names in shown] == [False] * len(shown)
    assert len(model.feature_importances_) == X.shape[1]
    odds = np.diff(np.log(model.predict_proba(rows)))[:, 0]
    np.testing.assert_allclose(model.explain(rows).sum(axis=1), odds, atol=1e-9)


def test_a_column_may_be_called_hidden():
    X, y = cancelling(200)
    model = BNCClassifier().fit(X.rename(columns={"a": "hidden"}), y)
    assert {"hidden", "hidden_"} <= {*model.network_.nodes} and "hidden" in model.dag_


def test_every_copy_of_a_model_has_its_answers_under_blanks(pima, tmp_path):
    model, X, _ = pima
    rows = with_blanks(X[:20], 0.5)
    model.save(tmp_path / "model")
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict_proba(rows), model.predict_proba(rows))
        assert copy.to_sql("rows") == model.to_sql("rows")
    model.network_.save(tmp_path / "network")
    model.export(tmp_path / "network.bif")
    for network in (load(tmp_path / "network"), read_network(tmp_path / "network.bif")):
        expected = model.network_.query("class", {"glucose": 150})
        np.testing.assert_allclose(network.query("class", {"glucose": 150}), expected)
    assert not any("table" in node for node in read_archive(tmp_path / "model")["nodes"])
    assert json.loads((tmp_path / "network.bif.json").read_text())["version"] == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda record: record["factors"][1].update(nodes=[0, 99]),
        lambda record: record["factors"][1].update(logs=np.zeros((1, 2))),
        lambda record: record["factors"].append({"nodes": [0, 0], "logs": np.zeros((2, 2))}),
        lambda record: record["nodes"][0].update(hidden=True),
        lambda record: record["nodes"][-1].update(parents=[], signs=[]),
        lambda record: record.update(terms=None),
        lambda record: record.pop("factors"),
    ],
)
def test_damaged_factors_are_refused(pima, tmp_path, damage):
    pima[0].save(path := tmp_path / "model")
    damage(record := read_archive(path))
    write_archive(path, record)
    with pytest.raises(ValueError, match="damaged"):
        load(path)


@pytest.mark.parametrize("n_rows", [3, 12, 2000])
def test_marginals_from_rows_with_blanks(n_rows):
    X, y = random_problem(1, n_rows, 4, most_states=4)
    X = with_blanks(X, 0.4)
    model = BNCClassifier(missing="marginalize").fit(X, y)
    for name, states in model.discretize(X).assign(**{model.class_name_: y}).items():
        gaps = model.network_.query(name).sub(states.value_counts(True), fill_value=0)
        most = 0.015 if name == model.class_name_ else 0.01  # the fit leaves the class that much
        assert gaps.notna().all() and (n_rows < 1000 or gaps.abs().max() < most)


def test_columns_that_are_never_shown_together():
    X, y = random_problem(1, 1000, 3)
    X = X.assign(a=X["a"].mask(X.index < 500), b=X["b"].mask(X.index >= 500))
    network = BNCClassifier(missing="marginalize").fit(X, y).network_
    assert network.query(["a", "b"]).min() > 0


def test_neither_the_order_of_the_rows_nor_their_being_weights_matters():
    X, y = cancelling(300)
    X, weights = with_blanks(X.round(), 0.1), np.random.default_rng(0).integers(1, 4, 300)
    order = np.random.default_rng(0).permutation(X.index.repeat(weights))
    repeated = BNCClassifier(weighting="counts").fit(X.loc[order], y[order])
    weighted = BNCClassifier(weighting="counts").fit(X, y, weights)
    rows = with_blanks(X, 0.5)
    np.testing.assert_allclose(repeated.predict_proba(rows), weighted.predict_proba(rows))


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_summing_out_most_cells_beats_filling_in_means(seed):
    X, y = correlated(4000, 0.5, seed)
    train, truth, held = X[:2000], y[:2000], with_blanks(X[2000:], 0.7)
    model = BNCClassifier().fit(train, truth)
    theirs = LogisticRegression().fit(train, truth).predict_proba(held.fillna(train.mean()))
    assert log_loss(y[2000:], model.predict_proba(held)) <= log_loss(y[2000:], theirs)
    assert sum(factor.nbytes for factor in model.network_._net.factors.values()) < 600_000


def test_half_of_a_difference_tells_little():
    assert over_a_refit(*cancelling(2000), ["a", "c"]) < 1.05


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("cuts", [[3.5], [2.5, 4.5]])
def test_an_exact_rule_is_not_overconfident_on_part_of_its_columns(cuts, signed):
    X = pd.DataFrame(itertools.product([0, 1], repeat=10)).add_prefix("x")
    y = pd.Series(np.digitize(X.iloc[:, :7].sum(axis=1), cuts))
    monotone = dict.fromkeys(X.columns[:7], "+") if signed else None
    assert over_a_refit(X, y, ["x0", "x1", "x2", "x9"], monotone=monotone) < 1.05
    shares = BNCClassifier(monotone=monotone).fit(X, y).network_.query("class")
    np.testing.assert_allclose(shares, np.bincount(y) / len(y), atol=0.02)


@pytest.mark.parametrize("cuts", [[4.5], [3.5, 5.5]])
def test_a_signed_rule_among_too_many_columns_for_one_table(cuts):
    X = pd.DataFrame(np.random.default_rng(0).integers(2, size=(1500, 20))).add_prefix("x")
    y = pd.Series(np.digitize(X.iloc[:, :9].sum(axis=1), cuts))
    signs = dict.fromkeys(X.columns[:10], "+")
    assert over_a_refit(X, y, ["x0", "x1", "x2", "x15"], monotone=signs) < 1.05
    model = BNCClassifier(monotone=signs, class_prior=normalized(np.arange(len(cuts) + 1) + 1.0))
    assert worst_fall_under_blanks(model.fit(X, y), X, signs) < 1e-9


def test_a_table_whose_odds_can_fall_under_blanks_is_found_out():
    guard, rank = SignGuard(2, {0: [0, 1]}), np.arange(3.0)
    terms = {(0, 2): np.outer([0, 1], rank), (1, 2): np.outer([-5, 5], rank - 1)}
    assert keeps_odds(terms, (0, 1), guard)
    assert not keeps_odds(terms | {(0, 1): np.array([[0.0, 3], [0, -3]])}, (0, 1), guard)


def test_a_wide_family_does_not_list_the_combinations_that_one_row_showed():
    X = pd.DataFrame(itertools.product([0, 1], repeat=10)).add_prefix("x")
    seen = np.random.default_rng(0).random(len(X)) < 0.5
    model = BNCClassifier().fit(X[seen], X[seen].sum(axis=1) > 4)
    assert max(degree for _, degree in model.dag_.in_degree) > 6
    logs = model.network_.log_likelihood(X)
    assert (logs[seen, None] > logs[~seen]).mean() < 0.8  # counts would give 1, and chance 0.5


def signed_problem(seed, n_classes, n_columns):
    """Correlated columns, of which the first three have signs and strong interactions."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n_columns, 250)) + rng.normal(size=(n_columns, 1)) * rng.normal(size=250)
    x[1:] = np.clip(x[1:].round(), -2, 2)
    score = 2 * (x[0] > 0) * (x[1] < 0) + x[2] * (1 + (x[3] > 0)) + x[3] * rng.normal(0, 2) + x[0]
    y = pd.qcut(score + rng.normal(0, rng.choice([0.1, 1]), 250), n_classes, labels=False)
    X = pd.DataFrame(x.T).add_prefix("x")
    return X.mask(rng.random(X.shape) < rng.choice([0, 0.1])), y, {"x0": "+", "x1": "-", "x2": "+"}


@pytest.mark.parametrize(
    ("n_columns", "arguments"),
    [
        (4, {}),  # one whole table
        (4, {"missing": "state"}),
        (8, {}),  # a hidden node
        (4, {"max_parents": 3}),
        (4, {"structure": "tan"}),
        (4, {"structure": "tan", "tables": "tuned"}),
    ],
)
@settings(max_examples=6)
@given(seed=SEEDS, n_classes=st.integers(2, 5), has_prior=st.booleans())
def test_a_sign_holds_whichever_other_cells_are_blank(
    n_columns, arguments, seed, n_classes, has_prior
):
    X, y, signs = signed_problem(seed, n_classes, n_columns)
    prior = softmax(np.arange(n_classes) * 1.5).tolist() if has_prior else None
    model = BNCClassifier(monotone=signs, class_prior=prior, **arguments).fit(X, y)
    assert worst_fall_under_blanks(model, X, signs, seed) < 1e-9


def test_a_blank_state_is_no_top_level_of_a_signed_column():
    rng = np.random.default_rng(0)
    a = rng.integers(4, size=3000)
    b = np.clip(a + rng.integers(-1, 2, 3000), 0, 3)
    gone = rng.random(3000) < a / 3.3
    y = np.digitize(0.1 * a + np.where(gone, -6, 2 * b) + rng.logistic(size=3000), [-1, 3])
    X, signs = pd.DataFrame({"a": a, "b": np.where(gone, np.nan, b)}), {"a": "+", "b": "+"}
    rows = read_training(vars(BNCClassifier(missing="state", monotone=signs)), X, y, None)
    problem = LogLinearLearner().prepare(*rows)
    data, model = (
        problem.data,
        BNCClassifier(missing="state", monotone=signs).fit(X, y)._effects.model,
    )
    with running() as runner:
        fitter = JointFitter(data, model, {0: 1, 1: 1}, runner)
    factors = model.factors() | {(0, 1): fitter._table((0, 1), model.factors(), np.ones(3))}
    joint = softmax(sum(aligned(table, nodes, (0, 1, 2)) for nodes, table in factors.items()))
    above = normalized(joint.sum(axis=1))[:, ::-1].cumsum(axis=1)
    assert np.diff(above, axis=0).min() > -1e-12


@pytest.mark.parametrize("n_columns", [3, 10])
def test_signs_leave_a_rare_event_its_base_rate(n_columns):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(20_000, n_columns)) + rng.normal(size=(20_000, 1)))
    X = X.round().clip(-3, 3).add_prefix("c")
    y = rng.random(20_000) < expit(2 * X.c0 + 2 * X.c1 - 2 * X.c2 - 10)
    model = BNCClassifier(monotone={"c0": "+", "c2": "-"}).fit(X, y)
    assert model.network_.query("class")[True] == pytest.approx(y.mean(), rel=0.12)


def test_a_sign_with_one_class_or_with_a_level_that_a_billion_rows_lack():
    X = pd.DataFrame(np.random.default_rng(0).integers(3, size=(200, 3)), columns=[*"abc"])
    signs = {"a": "+", "b": "+"}
    assert (BNCClassifier(monotone=signs).fit(X, np.zeros(200, int)).predict_proba(X) == 1).all()
    model = BNCClassifier(monotone=signs, levels={"a": [*range(9)]}, weighting="counts")
    model.fit(X, (X.a + X.b).clip(0, 2), np.full(200, 5e6))
    assert np.isfinite(model.predict_proba(with_blanks(X, 0.5))).all()


def test_the_factors_prove_a_sign_under_blanks_and_refute_its_opposite(pima, recwarn):
    model, X, _ = pima
    assert check_monotone(model, {"age": "+"}, given=X.columns[:6]).empty and not recwarn
    assert len(check_monotone(model, {"age": "-"}, given=[]))


@pytest.mark.parametrize("n_columns", [4, 8])
def test_a_class_prior_becomes_the_marginal_of_the_class(n_columns):
    X, y, signs = signed_problem(0, 2, n_columns)
    model = BNCClassifier(monotone=signs, class_prior=[0.9, 0.1]).fit(X, y)
    assert model.network_.query("class")[1] == pytest.approx(0.1, abs=0.04)
