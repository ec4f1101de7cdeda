"""A wide logistic node fitted over blocks, against the same node fitted to its gathered counts."""

import warnings
from functools import cache

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from bnlearn_clr import CLRClassifier, Network, load
from bnlearn_clr._core.graph import Graph
from bnlearn_clr._core.messages import FitWarning
from bnlearn_clr._core.running import running
from bnlearn_clr._core.solvers.report import OPTIMAL
from bnlearn_clr._cpd_factory import sampling
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._cpd_factory.family import Elicited, NodeSpec
from bnlearn_clr._data.data import Counts, Data
from bnlearn_clr._data.knowledge.interactions import Interaction
from bnlearn_clr._data.sharded import in_blocks
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._network.provenance_records import network_from_record, network_record
from bnlearn_clr._network.records import from_records
from bnlearn_clr._network.updating import fit_tables, fit_updatable
from tests.data.test_blocks import on_dask

N_PARENTS = 7
PARENTS = tuple(range(N_PARENTS))
SIGNS = {"x0": 1, "x1": -1, "x2": 1}


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr("bnlearn_clr._data.sharded.BLOCK_ROWS", 500)
    monkeypatch.setattr("bnlearn_clr._cpd_factory.counting._MOST_FETCHED_BLOCKS", 2)
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 400)


def rows(n_levels=3, ordered=True, n_rows=2000, weight=1.0, rare=3):
    """x2 has no effect, so its sign binds. Only the `rare` rows show the last state of x6."""
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 4, (N_PARENTS, n_rows))
    codes[6] = np.where(np.arange(n_rows) < rare, 3, codes[6] % 3)
    score = np.array([0.6, -0.4, 0, 0.3, 0.2, 0, 0.1]) @ codes + rng.logistic(size=n_rows)
    levels = np.searchsorted(np.quantile(score, np.arange(1, n_levels) / n_levels), score)
    variables = [Variable(f"x{i}", (0, 1, 2, 3), ordered=True) for i in PARENTS]
    variables.append(Variable("y", tuple(range(n_levels)), ordered=ordered))
    weights = weight * rng.integers(1, 3, n_rows)
    return Data(tuple(variables), np.vstack([codes, levels]).astype(np.int16), weights)


def fitted(data, spec):
    graph = Graph((*[()] * N_PARENTS, PARENTS))
    with running() as runner:
        factory = Factory(data, [NodeSpec()] * N_PARENTS + [spec])
        return Network(fit_updatable(factory, graph, runner, "counts"))


def probabilities(network):
    return network._net.nodes[-1].cpd.probabilities(rows().codes[:-1])


def margin(kind, size):
    return {kind: {"x2": np.full((3, 2), size)}}


@pytest.mark.filterwarnings("ignore:The data clearly contradict")
@pytest.mark.parametrize(
    ("data", "spec"),
    [
        (rows(2), NodeSpec("m2a", signs=SIGNS)),
        (rows(2, weight=1e4), NodeSpec("m2a", signs=SIGNS)),
        (rows(rare=300), NodeSpec("m2", None, SIGNS)),
        (rows(4), NodeSpec("m2b", signs=SIGNS, monotone_likelihood_ratio=True)),
        (rows(), NodeSpec("m3", 1.0, SIGNS, interactions=(Interaction(("x0", "x3"), None, 0),))),
        (rows(), NodeSpec("m2", 1.0, SIGNS, margin("logit", 0.1))),
        (rows(), NodeSpec("m2", 1.0, SIGNS, margin("probability", 0.002))),
        (rows(), NodeSpec("m1", signs=SIGNS)),
        (rows(ordered=False), NodeSpec("m2")),
    ],
)
def test_every_model_reaches_the_optimum_of_all_the_rows(data, spec):
    found, expected = fitted(in_blocks(data), spec), fitted(data, spec)
    assert found.fit_report()["status"].equals(expected.fit_report()["status"])
    assert probabilities(found) == pytest.approx(probabilities(expected), abs=2e-4)


def test_with_no_finite_optimum_it_says_so_and_is_as_likely():
    data, likelihoods = rows(), []
    for own in (in_blocks(data), data):
        with pytest.warns(FitWarning, match="separable"):
            found = probabilities(fitted(own, NodeSpec("m2", None, SIGNS)))
        likelihoods.append(data.weights @ np.log(found[np.arange(data.n_rows), data.codes[-1]]))
    assert likelihoods[0] == pytest.approx(likelihoods[1], rel=OPTIMAL)


def test_the_sample_keeps_the_few_rows_that_tell_two_columns_apart():
    data, odd = rows(2, n_rows=8000), np.arange(8000) % 800 == 5
    data.codes[4] = np.where(odd, (data.codes[3] + 1) % 4, data.codes[3])
    factory = Factory(in_blocks(data), [NodeSpec("m2a")] * (N_PARENTS + 1))
    configurations = factory.counts([(N_PARENTS, PARENTS)])[0].configurations
    assert (
        np.count_nonzero(configurations[:, 3] != configurations[:, 4]) >= 4
    )  # by chance, half of one row


def test_a_softmax_too_large_for_newton_reaches_it_too(monkeypatch):
    monkeypatch.setattr("bnlearn_clr._cpd_factory.models.softmax._MOST_NEWTON_COEFFICIENTS", 0)
    data, spec = rows(ordered=False), NodeSpec("m2")
    assert probabilities(fitted(in_blocks(data), spec)) == pytest.approx(
        probabilities(fitted(data, spec)), abs=1e-5
    )


@pytest.mark.parametrize("model", ["m2", "m1"])
def test_a_state_outside_the_order_keeps_its_share(model):
    data, spec = rows(), NodeSpec(model, signs=SIGNS)
    data.codes[-1, ::9] = -1
    data = data.with_blank_states()
    assert probabilities(fitted(in_blocks(data), spec)) == pytest.approx(
        probabilities(fitted(data, spec)), abs=2e-4
    )


def test_blanks_are_summed_out_beside_the_blocks():
    data, spec = rows(2), NodeSpec("m2a", signs=SIGNS)
    data.codes[0, ::20] = -1
    found = fitted(on_dask(data, 3), spec)
    assert found._net.nodes[-1].cpd.report.status == "optimal"
    assert probabilities(found) == pytest.approx(probabilities(fitted(data, spec)), abs=2e-4)


@pytest.fixture
def here_and_there():
    return fitted_here_and_there()


@cache
def fitted_here_and_there():
    """A fixture of the whole module would be made before the blocks are made small."""
    spec = NodeSpec("m2", signs=SIGNS)
    return fitted(in_blocks(rows()), spec), fitted(on_dask(rows(), 3), spec)


def whole_fit():
    return fitted(rows(), NodeSpec("m2", signs=SIGNS))


def test_a_sample_has_the_margins_of_all_the_rows():
    factory = Factory(on_dask(rows(), 3), [NodeSpec("m2", signs=SIGNS)] * (N_PARENTS + 1))
    (sample,) = factory.counts([(N_PARENTS, PARENTS)])
    assert len(sample.configurations) < 450
    rare = sample.weights[sample.configurations[:, 6] == 3].sum(axis=0)
    assert rare == pytest.approx(rows().count_table([6, 7])[3], rel=1e-3)


def test_a_network_from_dask_is_that_from_memory_and_goes_on_learning(here_and_there):
    here, there = here_and_there
    assert np.array_equal(probabilities(here), probabilities(there))
    more = pd.DataFrame(rows(n_rows=300).codes.T, columns=here.nodes)
    found, expected = (probabilities(own.update(more)) for own in (there, whole_fit()))
    assert np.abs(found - expected).mean() < 0.2 * np.abs(probabilities(there) - expected).mean()


def test_a_saved_sample_gives_the_intervals_of_all_the_rows(here_and_there, tmp_path):
    here, there = whole_fit(), here_and_there[1]
    there.save(tmp_path / "wide.model")
    evidence = {f"x{i}": i % 3 for i in PARENTS}
    found = np.array(load(tmp_path / "wide.model").query_interval("y", evidence))
    expected = np.array(here.query_interval("y", evidence))
    assert (np.abs(found - expected) < 0.1 * (expected[1] - expected[0])).all()


def test_a_classifier_fitted_on_dask_keeps_its_risks_and_intervals_when_saved(tmp_path):
    X, y = pd.DataFrame(rows().codes[:-1].T).add_prefix("x"), pd.Series(rows(2).codes[-1])
    options = {"levels": {name: [0, 1, 2, 3] for name in X}, "monotone": {"x0": "+"}}
    here = CLRClassifier(**options).fit(X, y)
    with dask.config.set(scheduler="synchronous"):
        there = CLRClassifier(**options).fit(dd.from_pandas(X, 3), dd.from_pandas(y, 3))
    there.save(tmp_path / "wide.model")
    saved, X = load(tmp_path / "wide.model"), X[10:30]
    assert saved.effects().query("term == 'x1'")["rows"].tolist() == [*np.bincount(rows().codes[1])]
    assert saved.predict_proba(X) == pytest.approx(here.predict_proba(X), abs=1e-9)
    found, expected = (np.array(own.predict_interval(X)) for own in (saved, here))
    assert np.array_equal(found, there.predict_interval(X))
    assert (np.abs(found - expected) < 0.15 * (expected[1] - expected[0])).all()


def old_record():
    """In format 2, a sample was kept with its remainder's gradient."""
    factory = Factory(on_dask(rows(), 3), [NodeSpec()] * N_PARENTS + [NodeSpec("m2", signs=SIGNS)])
    with running() as runner:
        network = fit_tables(factory, Graph((*[()] * N_PARENTS, PARENTS)), runner)
    record, node = network_record(network), network.nodes[-1]
    first, *others = (term.values for term in node.cpd.terms)
    values = np.vstack([first + node.cpd.intercept, *others]).T
    record["nodes"][-1]["remainder"] = node.counts.remainder(values, True)[1]
    return record


def test_an_old_sample_gives_intervals_and_goes_on_learning(here_and_there):
    old, new = Network(network_from_record(old_record())), here_and_there[1]
    evidence = {f"x{i}": i % 3 for i in PARENTS}
    found, expected = (np.array(own.query_interval("y", evidence)) for own in (old, new))
    assert (np.abs(found - expected) < 0.1 * (expected[1] - expected[0])).all()
    more = evidence | {"y": 0}
    assert probabilities(old.update(more)) == pytest.approx(
        probabilities(new.update(more)), abs=1e-6
    )
    with pytest.raises(ValueError, match="no counts for 'y'"):
        old.row_counts("y")


@pytest.mark.parametrize(("node", "damage"), [(-1, np.transpose), (-1, str), (0, np.copy)])
def test_a_damaged_remainder_is_refused(node, damage):
    records = old_record()["nodes"]
    records[node]["remainder"] = damage(records[-1]["remainder"])
    with pytest.raises(ValueError, match="the counts of"):
        from_records(records)


def test_only_a_sign_that_the_rows_contradict_draws_a_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        fitted(on_dask(rows(2, weight=100.0), 2), NodeSpec("m2a", signs=SIGNS))
    with pytest.warns(FitWarning, match="contradict the sign of 'x0'"):
        fitted(on_dask(rows(2), 2), NodeSpec("m2a", signs={"x0": -1}))


def test_an_expert_is_judged_by_the_whole_counts(monkeypatch):
    monkeypatch.setattr("bnlearn_clr._cpd_factory.counting._BATCH_CELLS", 100)
    elicited = Counts(rows().codes[:-1, :2].T.copy(), np.array([[0.3, 0.7], [0.6, 0.4]]))
    spec = NodeSpec("m2a", expert=Elicited(elicited, 5.0))
    with pytest.warns(UserWarning, match="counts of 'y' are fetched"):
        found = fitted(on_dask(rows(2), 2), spec)
    assert found.expert_report()["rows"].item() == rows(2).total
    assert probabilities(found) == pytest.approx(probabilities(fitted(rows(2), spec)), abs=1e-9)
