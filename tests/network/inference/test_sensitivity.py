"""`sensitivity` against finite differences, and what `marginals` and `log_likelihood` add."""

import itertools

import numpy as np
import pandas as pd
import pytest

from bnlearn_clr import BNCClassifier, CLRClassifier, DataWarning, FitWarning
from tests.network.inference import reference
from tests.network.inference.examples import example
from tests.network.models import patients

STEP = 1e-8


def row_labels(table):
    if table.index.names == [None]:
        return [""]
    rows = table.index.to_frame().to_dict("records")
    return [", ".join(f"{name} = {state}" for name, state in row.items()) for row in rows]


def finite_difference(network, cell, ask):
    table = network.table(cell.node)
    row, column = row_labels(table).index(cell.given), table.columns.get_loc(cell.state)
    values = table.iloc[row].to_numpy(copy=True)
    assert values[column] == cell.probability
    if len(values) == 1:
        return 0.0
    step, rest = (STEP if cell.probability < 0.5 else -STEP), np.arange(len(values)) != column
    shares = values[rest] if values[rest].any() else np.ones(rest.sum())
    values[rest] -= step * shares / shares.sum()
    values[column] += step
    table.iloc[row] = values
    return (ask(network.with_table(cell.node, table)) - ask(network)) / step


def assert_right_derivatives(network, variable, state, every=1, most=None, **findings):
    cells = network.sensitivity(variable, state, **findings)
    assert list(cells) == ["node", "given", "state", "probability", "derivative"]
    assert cells["derivative"].abs().is_monotonic_decreasing
    for cell in cells[:most:every].itertuples():
        slope = finite_difference(network, cell, lambda n: n.query(variable, **findings)[state])
        assert cell.derivative == pytest.approx(slope, rel=1e-4, abs=1e-6), cell
    return cells


@pytest.mark.parametrize("seed", range(12))
def test_derivatives_are_finite_differences_also_at_zero_and_one(seed):
    rng = np.random.default_rng(seed)
    nodes = reference.random_network(rng, 6, sizes=(1, 2, 2, 3, 3))._net.nodes
    tables = [node.cpd.table() for node in nodes]
    tables = [t * ((t == t.max(-1, keepdims=True)) | (rng.random(t.shape) < 0.5)) for t in tables]
    tables = [t / t.sum(-1, keepdims=True) for t in tables]
    network = reference.network_of([node.parents for node in nodes], tables)
    row = network.sample(1, random_state=seed).iloc[0]
    asked, *others = sorted(
        rng.permutation(network.nodes).tolist(), key=lambda name: len(network.states(name)) == 1
    )
    seen, soft, forced, second = others[:4]
    findings = {"evidence": {seen: row[seen]}}
    if seed % 2:
        findings["likelihoods"] = {soft: {s: rng.random() for s in network.states(soft)}}
        findings["do"] = {forced: row[forced]}
    if seed % 3 == 0:
        findings["evidence"][asked] = [row[asked], 0]
    state = network.states(asked)[-1]
    question = ([asked, second], (state, 0)) if seed % 4 == 1 else (asked, state)
    cells = assert_right_derivatives(network, *question, **findings)
    assert len(cells) == sum(table.size for table in tables)
    assert {0.0, 1.0} <= {*cells["probability"]}


@pytest.mark.parametrize("state", ["yes", "no"])
def test_an_answer_of_zero_or_one_still_has_derivatives(state):
    cells = assert_right_derivatives(example("asia")[1], "either", state, evidence={"tub": "yes"})
    assert {*cells.query("derivative != 0")["node"]} == {"either"}


def test_a_large_network_with_many_zeros():
    network = example("andes")[1]
    row = network.sample(1, random_state=0).iloc[0]
    evidence = row.iloc[::3].to_dict()
    assert_right_derivatives(network, row.index[100], row.iloc[100], 3, 12, evidence=evidence)


def test_bad_questions_are_refused():
    network = example("asia")[1]
    with pytest.raises(ValueError, match=r"impossible.*either = 'no' together with tub = 'yes'"):
        network.sensitivity("dysp", "yes", {"tub": "yes", "either": "no"})
    with pytest.raises(ValueError, match="Unknown state 'maybe'"):
        network.sensitivity("dysp", "maybe")
    with pytest.raises(ValueError, match="one state for each of 'dysp', 'tub'"):
        network.sensitivity(["dysp", "tub"], "yes")
    with pytest.raises(ValueError, match="is queried"):
        network.sensitivity("dysp", "yes", {"dysp": "no"})


def test_the_default_s_hidden_node_has_cells_but_no_marginal():
    X, y = patients()
    network, evidence = BNCClassifier().fit(X, y).network_, {"v0": 3, "v4": [0, 1]}
    cells = assert_right_derivatives(network, "ill", 1, 5, 30, evidence=evidence)
    assert "hidden" in {*cells["node"]}
    marginals = network.marginals(evidence)
    assert {*marginals} == {*X, "ill"} and marginals.pop("v0").tolist() == [0, 0, 0, 1]
    for name, marginal in marginals.items():
        pd.testing.assert_series_equal(marginal, network.query(name, evidence))


def test_a_wide_node_is_written_out_or_refused_or_has_no_bearing():
    X, y = reference.logistic_rows(300, 30)
    narrower = CLRClassifier().fit(X.iloc[:, :16], y).network_
    assert narrower._net.engine.wide
    cells = narrower.sensitivity("y", 1, {"c00": 1}).query("node == 'c01' and state == 1")
    slope = np.diff([narrower.query("y", {"c00": 1, "c01": k})[1] for k in (0, 1)])
    np.testing.assert_allclose(cells["derivative"], slope)
    network = CLRClassifier().fit(X, y).network_
    with pytest.raises(ValueError, match=r"that of 'y', with 30 parents. Read coefficients"):
        network.sensitivity("y", 1)
    assert network.sensitivity("c00", 1)["derivative"].tolist() == pytest.approx([-1, 1])
    pd.testing.assert_series_equal(
        network.marginals({"y": 1})["c03"], network.query("c03", {"y": 1})
    )


def test_sampled_marginals_warn_once():
    X, y = reference.logistic_rows(200, 19, 3)
    network = CLRClassifier(model="m1").fit(X, y).network_
    with pytest.warns(FitWarning, match="approximate") as caught:
        network.marginals()
    assert len(caught) == 1


def test_marginals_answer_wherever_queries_do(monkeypatch):
    monkeypatch.setattr("bnlearn_clr._network.inference.exact.MAX_INFERENCE_CELLS", 100)
    pairs = list(itertools.combinations(range(8), 2))
    gate = np.array([[[1.0, 0], [1, 0]], [[1, 0], [0, 1]]])
    network = reference.network_of([[]] * 8 + pairs, [np.full(2, 0.5)] * 8 + [gate] * len(pairs))
    marginals = network.marginals({"v000": 1})
    assert [marginals[name][1] for name in ("v000", "v008", "v030")] == pytest.approx(
        [1, 0.5, 0.25]
    )


def test_likelihoods_take_any_table_and_notice_a_misnamed_column():
    network = example("asia")[1]
    rows = network.sample(5, random_state=0)
    expected = network.log_likelihood(rows)
    np.testing.assert_array_equal(network.log_likelihood(rows.to_dict("records")), expected)
    assert network.log_likelihood(rows.iloc[0]).tolist() == [expected[0]]
    assert network.log_likelihood({"tub": "yes", "either": "no"}).tolist() == [-np.inf]
    assert network.log_likelihood(rows[:0]).shape == (0,)
    with pytest.warns(DataWarning, match="'Smoke' as 'smoke'"):
        renamed = network.log_likelihood(rows.rename(columns={"smoke": "Smoke"}))
    np.testing.assert_array_equal(renamed, expected)
    with pytest.warns(DataWarning, match="'smoke' has no column.*'smoker'"):
        network.log_likelihood(rows.rename(columns={"smoke": "smoker"}))
    with pytest.raises(ValueError, match="none of the nodes"):
        network.log_likelihood(rows.to_numpy())
