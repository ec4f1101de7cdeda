"""Intervals of the presets and of `CLRClassifier`, against slow samplers and known risks."""

import pickle
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from scipy.stats import beta
from sklearn.base import clone

from benchmarks.costs import problem
from benchmarks.intervals import coverage_and_width, generated
from bnlearn_clr import BNCClassifier, CLRClassifier, load
from bnlearn_clr._cpd_factory.family import Family, NodeSpec
from bnlearn_clr._cpd_factory.models import prior, splitting
from bnlearn_clr._cpd_factory.models.design import Design
from bnlearn_clr._network import draws
from bnlearn_clr._terms.model import NoTerms
from bnlearn_clr._terms.table_draws import TableDraws
from tests.problems import every_setting, mixed_problem, random_problem

TAILS = [0.05, 0.95]


def with_blanks(X, share=0.3):
    return X.mask(np.random.default_rng(0).random(X.shape) < share)


def dirichlet_ends(model, rows, fixed=(), n_draws=10_000):
    """Draw every table, multiply out the whole joint, and sum over each row's blanks."""
    network, rng, operands = model.network_, np.random.default_rng(1), []
    for v, (name, node) in enumerate(zip(network.nodes, network._net.nodes, strict=True)):
        counts = network.row_counts(name).to_numpy()
        tables = np.stack([rng.dirichlet(own + 1, n_draws) for own in counts], axis=1)
        if name in fixed:
            tables[:] = network.table(name).to_numpy()
        operands += [tables.reshape(n_draws, *node.cpd.shape), [20, *node.parents, v]]
    columns = [network.nodes.index(name) for name in rows]
    joint, ends = np.einsum(*operands, [20, network.nodes.index("class"), *columns]), []
    for row in rows.to_numpy():
        at = [slice(None) if np.isnan(value) else int(value) for value in row]
        shares = joint[:, :, *at].reshape(*joint.shape[:2], -1).sum(axis=2)
        ends.append(np.quantile(shares / shares.sum(axis=1, keepdims=True), TAILS, axis=0))
    return np.moveaxis(ends, 1, 0)


def assert_close(found, expected, worst, mean):
    errors = np.abs(np.array(found) - expected)
    assert errors.max() < worst and errors.mean() < mean


@pytest.mark.parametrize(
    ("preset", "class_prior"), [("nb", None), ("tan", [0.1, 0.2, 0.7]), ("bnc-2p", None)]
)
def test_frequency_tables_agree_with_dirichlet_draws(preset, class_prior):
    X, y = random_problem(0, 120, 3, n_classes=3)
    given = class_prior and dict(enumerate(class_prior))
    model, rows = (
        BNCClassifier.from_preset(preset, class_prior=given).fit(X, y),
        with_blanks(X[:20]),
    )
    expected = dirichlet_ends(model, rows, fixed=["class"] if given else [])
    assert_close(model.predict_interval(rows), expected, worst=0.035, mean=0.008)


def test_with_no_prior_a_pure_cell_gets_jeffreys_interval():
    X, y = pd.DataFrame({"a": [0] * 3 + [1] * 4}), [0, 0, 0, 0, 1, 1, 1]
    lower, upper = CLRClassifier(model="table", prior=None).fit(X, y).predict_interval(X[:1])
    assert lower[0, 1] == 0
    assert upper[0, 1] == pytest.approx(beta.ppf(0.95, 0.5, 3.5), abs=0.04)


def test_many_weak_signed_columns_do_not_push_the_intervals_outwards():
    rng, held = np.random.default_rng(0), []
    for _ in range(6):
        shared = rng.normal(size=(260, 1))
        X = pd.DataFrame(np.digitize(shared + rng.normal(size=(260, 20)), [-0.6, 0.6]))
        X = X.add_prefix("x")
        risk = expit((X - 1).sum(axis=1) / 7).to_numpy()
        model = CLRClassifier(monotone=dict.fromkeys(X, "+"))
        lower, upper = model.fit(X[:60], rng.random(60) < risk[:60]).predict_interval(X[60:])
        held.append((lower[:, 1] <= risk[60:]) & (risk[60:] <= upper[:, 1]))
    assert np.mean(held) > 0.85


def test_signed_steps_are_counted_over_all_the_parts_of_a_wide_node():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((300, 510)) < 0.3).astype(int).rename(columns="x{:03}".format)
    y = X.iloc[:, :3].sum(axis=1) + rng.logistic(size=300) > 0.9
    signed = [name for first in (0, 200, 400) for name in X.columns[first : first + 6]]
    model = CLRClassifier(monotone=dict.fromkeys(signed, "+")).fit(X, y)
    row = X[:1].assign(**dict.fromkeys(signed, 1))
    middle = logit(model.predict_interval(row))[:, 0, 1].mean()
    assert middle == pytest.approx(logit(model.predict_proba(row)[0, 1]), abs=0.3)


@pytest.mark.parametrize("n_rows", [30, 300])
def test_a_signed_node_agrees_with_mcmc(n_rows):
    """`b` has no effect, so its sign binds, and the posterior is cut off at its mode."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.integers(3, size=n_rows), "b": rng.integers(3, size=n_rows)})
    y = (rng.random(n_rows) < expit(X["a"] - 1)).astype(int).to_numpy()
    model, rows = CLRClassifier(monotone={"a": "+", "b": "+"}).fit(X, y), every_setting(X)
    a, b, child = (model.network_._net.node(name).variable for name in ("a", "b", "class"))
    gaussian = prior.coefficient_prior(
        Design(Family(child, (a, b), NodeSpec(signs={"a": 1, "b": 1})))
    )
    design = np.column_stack([np.ones(9), *(rows[c] == k for c in "ab" for k in (1, 2))])
    design = np.vstack([design, design.mean(axis=0)])  # the pseudo-rows' setting
    ill, well = (np.append(np.bincount((3 * X.a + X.b)[y == k], minlength=9), 1) for k in (1, 0))

    precision = gaussian.precision(1)

    def log_density(points):
        logits, offset = points @ design.T, points[:, 1:] - gaussian.mean
        value = logits @ ill - np.logaddexp(0, logits) @ (ill + well)
        value -= (offset @ precision * offset).sum(axis=1) / 2
        rises = (points[:, 1:] > points[:, :4] * [0, 1, 0, 1]).all(axis=1)
        return np.where(rises, value, -np.inf)

    points, kept = np.tile([-1, 1, 2, 0.1, 0.2], (400, 1)), []
    values = log_density(points)
    for _ in range(800):  # Metropolis, in 400 chains at once
        moved = points + rng.normal(size=points.shape) * 2 / np.sqrt(n_rows)
        taken = np.log(rng.random(len(points))) < (reached := log_density(moved)) - values
        points, values = np.where(taken[:, None], moved, points), np.where(taken, reached, values)
        kept.append(points)
    expected = np.quantile(expit(np.vstack(kept[400::10]) @ design[:-1].T), TAILS, axis=0)
    found = np.array(model.predict_interval(rows))[..., 1]
    # At 30 rows the posterior is skewed, which no normal follows, and the intervals are 0.4 wide.
    assert_close(found, expected, *((0.05, 0.025) if n_rows == 30 else (0.015, 0.006)))


@pytest.mark.parametrize("name", ["clr", "clr, signed", "nb-elr"])
def test_intervals_cover_known_risks(name, monkeypatch):
    monkeypatch.setattr(draws, "N_DRAWS", 200)
    signs, covered = dict.fromkeys("abc", "+") if "signed" in name else None, []
    model = CLRClassifier(monotone=signs) if "clr" in name else BNCClassifier.from_preset(name)
    for rng in map(np.random.default_rng, range(12)):
        X = pd.DataFrame(rng.integers(3, size=(300, 3)), columns=list("abc"))
        risk = expit((X - 1) @ [0.8, 0.5, 0.3]).to_numpy()
        lower, upper = model.fit(X, rng.random(300) < risk).predict_interval(X[:60])
        covered += list((lower[:, 1] <= risk[:60]) & (risk[:60] <= upper[:, 1]))
    assert 0.83 < np.mean(covered) < 0.98


@pytest.mark.parametrize("truth", ["straight", "curved"])
@pytest.mark.parametrize(
    ("preset", "signs"), [("bnc-2p", None), ("tan", None), ("nb-elr", {"a": "+"})]
)
def test_intervals_on_coarse_bins_cover_each_row_s_own_risk(preset, signs, truth, monkeypatch):
    monkeypatch.setattr(draws, "N_DRAWS", 200)
    model = BNCClassifier.from_preset(preset, monotone=signs)
    covered, width = np.mean([coverage_and_width(model, 2_000, truth, s) for s in range(4)], 0)
    assert 0.8 < covered < 0.97 and width < 0.36


def test_declared_bins_that_hide_nothing_add_little():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=4_000), "b": rng.normal(size=4_000)})
    y = rng.random(4_000) < np.where(X["a"] > 0, 0.7, 0.2)
    model = BNCClassifier.from_preset("nb", bins={"a": [0]}).fit(X, y)
    assert np.ptp(model.predict_interval(X[:50]), axis=0).mean() < 0.07


def test_what_bins_hide_is_saved_and_is_no_part_of_a_blank_s_interval(tmp_path):
    X, y, _ = generated(600, "curved", 0)
    model = BNCClassifier.from_preset("tan").fit(X, y)
    model.save(tmp_path / "model")
    ends = model.predict_interval(X[:5])
    np.testing.assert_array_equal(load(tmp_path / "model").predict_interval(X[:5]), ends)
    blank = model.predict_interval(X[:1].mask(X[:1].notna()))
    expected = beta(y.sum() + 1, 601 - y.sum()).interval(0.9)
    np.testing.assert_allclose(np.array(blank)[:, 0, 1], expected, atol=0.005)


def test_what_bins_hide_is_the_same_for_weights_copies_and_any_order(monkeypatch):
    monkeypatch.setattr("bnlearn_clr._data.weighting_sample.SAMPLE_ROWS", 500)
    X, y, _ = generated(900, "curved", 0)
    weights = 1 + np.arange(900) % 2
    model = BNCClassifier.from_preset("nb", weighting="counts")
    ends, copies = model.fit(X, y, weights).predict_interval(X[:5]), X.index.repeat(weights)[::-1]
    np.testing.assert_allclose(model.fit(X.loc[copies], y[copies]).predict_interval(X[:5]), ends)


def test_signs_on_fine_bins_leave_the_answer_well_inside_its_interval(monkeypatch):
    monkeypatch.setattr(draws, "N_DRAWS", 200)
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(400, 3)), columns=list("abc"))
    risk = expit(X @ [1.5, 1, 0.5]).to_numpy()
    model = CLRClassifier(monotone=dict.fromkeys("abc", "+")).fit(X, rng.random(400) < risk)
    shares, (lower, upper) = model.predict_proba(X), model.predict_interval(X)
    assert ((lower < shares) & (shares < upper)).all()
    assert np.mean((lower[:, 1] <= risk) & (risk <= upper[:, 1])) > 0.8


SIGNS = {"monotone": {"a": "+", "b": "-"}}
MODELS = [
    CLRClassifier(**SIGNS),
    CLRClassifier(),
    CLRClassifier(prior=None, **SIGNS),
    CLRClassifier(model="m1", **SIGNS),
    CLRClassifier(model="m3", margin={"probability": 0.01}, **SIGNS),
    CLRClassifier(model="monotone-table", **SIGNS),
    CLRClassifier(interactions={("a", "b"): "+"}, missing="marginalize", **SIGNS),
    BNCClassifier.from_preset("bnc-2p", class_prior={0: 0.5, 1: 0.3, 2: 0.2}, **SIGNS),
    BNCClassifier.from_preset("tan", smoothing=5.0, prior=1e-3),
    BNCClassifier.from_preset("tan-elr"),
]


@pytest.mark.filterwarnings("ignore::bnlearn_clr.FitWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("model", MODELS, ids=range(len(MODELS)))
def test_intervals_nest_hold_the_answer_and_shrink_with_weight(model, monkeypatch):
    monkeypatch.setattr(draws, "N_DRAWS", 60)
    X, y = random_problem(1, 150, n_classes=3)
    rows = with_blanks(X[:12])
    shares, (lower, upper) = model.fit(X, y).predict_proba(rows), model.predict_interval(rows)
    inner = model.predict_interval(rows, 0.5)
    chain = np.array([0 * shares, lower, inner[0], shares, inner[1], upper, 0 * shares + 1])
    assert np.diff(chain, axis=0).min() >= 0 and (upper - lower).mean() > 0.05
    model.set_params(weighting="counts").fit(X, y, np.full(len(y), 1e8))
    heavy = model.predict_interval(X[:12])
    assert np.median(heavy[1] - heavy[0]) < 0.01


@pytest.mark.filterwarnings("ignore::bnlearn_clr.FitWarning")
@pytest.mark.parametrize("class_prior", [{0: 0.8, 1: 0.2}, {0: 0.5, 1: 0.3, 2: 0.2}])
@pytest.mark.parametrize("model", [MODELS[number] for number in (0, 3, 6, 7, 9)])
def test_summing_the_terms_gives_what_inference_gives(model, class_prior, monkeypatch):
    monkeypatch.setattr(draws, "N_DRAWS", 30)
    monkeypatch.setattr(draws, "_WIDEST_TABLE", 1)
    monkeypatch.setattr("bnlearn_clr._terms.table_draws._CACHED_NUMBERS", 500)
    X, y = random_problem(1, 150, n_classes=len(class_prior))
    model, rows = clone(model).set_params(class_prior=class_prior), with_blanks(X[:20], 0.15)
    found = model.fit(X, y).predict_interval(rows)
    monkeypatch.setattr(TableDraws, "_from_terms", Mock(side_effect=NoTerms))
    np.testing.assert_allclose(found, model.predict_interval(rows), atol=1e-6)


def test_one_set_of_draws_serves_every_call_and_is_not_pickled(monkeypatch):
    X, y = random_problem(1, 150)
    model = BNCClassifier.from_preset("tan").fit(X, y)
    size, first = len(pickle.dumps(model)), model.predict_interval(X[:3])
    assert len(pickle.dumps(model)) < size + 8 * draws.N_DRAWS
    monkeypatch.delattr(draws, "table_draws")
    np.testing.assert_array_equal(model.predict_interval(X[:3]), first)
    assert model.effects()["lower"].notna().all()


@pytest.mark.parametrize("model", [CLRClassifier(), BNCClassifier.from_preset("tan")])
def test_a_row_gets_the_same_interval_in_any_batch(model, monkeypatch):
    monkeypatch.setattr(draws, "N_DRAWS", 50)
    monkeypatch.setattr(draws, "_WIDEST_TABLE", 1)
    X, y = mixed_problem()
    rows = X[:9].assign(smoker=[True, None, False] * 3)
    together = np.array(
        model.set_params(class_order=["well", "ill"]).fit(X, y).predict_interval(rows)
    )
    np.testing.assert_allclose(together[0, :, 0], 1 - together[1, :, 1])
    monkeypatch.setattr("bnlearn_clr._terms.table_draws._BATCH_CELLS", 1)
    monkeypatch.setattr(draws, "_BATCH_NUMBERS", 2000)  # and the draws come in several batches
    monkeypatch.setattr("bnlearn_clr._terms.table_draws._KEPT_NUMBERS", 500)
    model = pickle.loads(pickle.dumps(model))
    np.testing.assert_allclose(model.predict_interval(rows[::-1]), together[:, ::-1], atol=1e-12)


def test_completing_a_wide_node_s_blanks_is_close_to_summing_them_out(monkeypatch):
    X, y = random_problem(2, 300, 5)
    model, rows = CLRClassifier().fit(X, y), with_blanks(X[:30], 0.2)
    exact = np.array(model.predict_interval(rows))
    monkeypatch.setattr(draws, "_WIDEST_TABLE", 1)
    assert_close(model.predict_interval(rows), exact, worst=0.03, mean=0.005)


def test_a_large_softmax_takes_its_states_apart(monkeypatch):
    X, y = random_problem(3, 600, n_classes=8)
    model = CLRClassifier().fit(X, y)
    whole = np.array(model.predict_interval(X[:20]))
    monkeypatch.setattr("bnlearn_clr._cpd_factory.models.softmax.MAX_COEFFICIENTS", 1)
    assert_close(model.predict_interval(X[:20]), whole, worst=0.04, mean=0.006)


@pytest.mark.parametrize(("n_classes", "signed"), [(2, False), (3, False), (3, True)])
def test_very_many_parents_are_drawn_in_parts(n_classes, signed, monkeypatch):
    X, y = problem(300, 24, "levels", n_classes, ordered=signed)
    whole = CLRClassifier(monotone=dict.fromkeys(X, "+") if signed else None).fit(X, y)
    split = pickle.loads(pickle.dumps(whole))

    def widths(model):
        effects = model.effects()
        return effects["upper"] - effects["lower"], np.ptp(model.predict_interval(X), axis=0)

    expected = widths(whole)
    monkeypatch.setattr(splitting, "_MOST_PARENTS", 10)
    monkeypatch.setattr(splitting, "_PART_PARENTS", 7)
    for found, exact in zip(widths(split), expected, strict=True):
        assert 0.85 < np.mean(found / exact) < 1.15 and np.abs(np.log(found / exact)).max() < 0.5


@pytest.mark.parametrize("level", [0, 1, 90, "0.9", None, float("nan")])
def test_a_level_is_a_share(level):
    X, y = random_problem(0)
    with pytest.raises(ValueError, match="level must be a number between 0 and 1"):
        BNCClassifier.from_preset("nb").fit(X, y).predict_interval(X, level)
