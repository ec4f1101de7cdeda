"""Posteriors, expected counts and samples against the full joint distribution and pgmpy."""

import itertools

import numpy as np
import pandas as pd
import pytest
from pgmpy.inference import VariableElimination

from bnlearn_clr import BNCClassifier, CLRClassifier
from bnlearn_clr._estimators.presets import PRESETS
from bnlearn_clr.datasets import load_dataset
from tests.network.inference import reference
from tests.network.inference.examples import example


@pytest.mark.parametrize("seed", range(25))
def test_posteriors_and_expected_counts_match_the_joint(seed):
    rng = np.random.default_rng(seed)
    network = reference.random_network(rng, rng.integers(1, 9))
    codes = reference.random_codes(rng, network, 12, rng.choice([0, 0.3, 0.7, 1]))
    joint, weights, tables = reference.joint(network), rng.random(12), network._net.engine.packed
    for target in range(len(codes)):
        rows = np.where(np.arange(len(codes)) == target, -1, codes.T)
        found = np.array(
            [reference.marginal(reference.restricted(joint, r), [target]) for r in rows]
        )
        expected = found / found.sum(axis=1, keepdims=True)
        np.testing.assert_allclose(
            network._net.posterior(codes, target), expected, rtol=0, atol=1e-12
        )
    parts = [reference.restricted(joint, row) for row in codes.T]
    counts, logs = tables.expected_counts(codes, weights)
    np.testing.assert_allclose(logs, np.log([part.sum() for part in parts]), atol=1e-12)
    total = sum(weight * part / part.sum() for weight, part in zip(weights, parts, strict=True))
    for own, family in zip(counts, tables.families, strict=True):
        np.testing.assert_allclose(own, reference.marginal(total, family), atol=1e-12)
    for node, found in enumerate(network._net.engine.marginals(codes)):
        expected = [reference.marginal(part, [node]) / part.sum() for part in parts]
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)


def assert_matches_pgmpy(model, rows):
    oracle, shares = VariableElimination(model.to_pgmpy()), model.predict_proba(rows)
    for own, (_, row) in zip(shares, model.discretize(rows).iterrows(), strict=True):
        found = oracle.query([model.class_name_], row.dropna().to_dict(), show_progress=False)
        order = [found.state_names[model.class_name_].index(c) for c in model.classes_]
        np.testing.assert_allclose(own, found.values[order], rtol=0, atol=1e-9)


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_sums_out_blanks_like_pgmpy(preset):
    X, y = load_dataset("glass")
    model = BNCClassifier.from_preset(preset).fit(X.iloc[:, :6], y)
    assert_matches_pgmpy(model, reference.blanked(X.iloc[::20, :6], 0.4))


@pytest.mark.parametrize("missing", ["state", "marginalize"])
@pytest.mark.parametrize("name", ["m1", "m3", "monotone-table"])
def test_constrained_nodes_sum_out_blanks_like_pgmpy(name, missing):
    X, y = reference.logistic_rows(100, 4, 3)
    model = CLRClassifier(model=name, monotone={"c00": "+", "c01": "+"}, missing=missing)
    model.fit(X.assign(c01=reference.blanked(X["c01"], 0.2)), y)
    assert_matches_pgmpy(model, reference.blanked(X[:10], 0.4))


def test_queries_on_alarm_match_pgmpy():
    (alarm, network), rng = example("alarm"), np.random.default_rng(0)
    oracle = VariableElimination(alarm)
    for _, row in network.sample(30, random_state=0).iterrows():
        variable, *others = rng.permutation(network.nodes).tolist()
        evidence = row[others[: rng.integers(25)]].to_dict()
        expected = oracle.query([variable], evidence, show_progress=False)
        found = network.query(variable, evidence)
        assert list(found.index) == expected.state_names[variable]
        np.testing.assert_allclose(found, expected.values, rtol=0, atol=1e-9)


def test_a_query_takes_raw_numbers_and_blanks():
    X, y = load_dataset("pima")
    model = BNCClassifier.from_preset("tan").fit(X.assign(ward=["n", "s"] * 384), y)
    network, row = model.network_, X.iloc[0].to_dict()
    expected = model.predict_proba(X[:1].assign(ward=None))[0]
    np.testing.assert_allclose(network.query("class", row | {"ward": None}), expected)
    with pytest.raises(ValueError, match="Unknown state 'e' in the evidence on 'ward'"):
        network.query("class", row | {"ward": "e"})
    with pytest.raises(ValueError, match="Did you mean 'glucose'"):
        network.query("class", {"glucos": 100})
    with pytest.raises(ValueError, match="cannot be in the evidence"):
        network.query("ward", {"ward": "n"})


def test_a_long_chain_does_not_underflow():
    tables = [np.array([0.5, 0.5])] + [np.array([[0.99, 0.01], [0.01, 0.99]])] * 899
    network = reference.network_of([[], *([v] for v in range(899))], tables)
    evidence = {name: number // 2 % 2 for number, name in enumerate(network.nodes) if number % 2}
    np.testing.assert_allclose(network.query("v000", evidence), [0.99, 0.01])


def test_the_inference_limit_is_an_error_and_more_evidence_lifts_it():
    pairs = list(itertools.combinations(range(28), 2))
    tables = [np.full(2, 0.5)] * 28 + [np.full((2, 2, 2), 0.5)] * len(pairs)
    network = reference.network_of([[]] * 28 + pairs, tables)
    children = dict.fromkeys(network.nodes[28:], 0)
    with pytest.raises(ValueError, match="more than the limit of 16,777,216 cells"):
        network.query("v000", children)
    known = children | dict.fromkeys(network.nodes[1:20], 0)
    np.testing.assert_allclose(network.query("v000", known), [0.5, 0.5])


def test_samples_follow_the_joint_and_the_seed():
    network = reference.random_network(np.random.default_rng(1), 4, sizes=(2, 3))
    rows, joint = network.sample(40_000, random_state=0), reference.joint(network)
    counts = np.zeros(joint.shape)
    np.add.at(counts, tuple(column.cat.codes for _, column in rows.items()), 1)
    assert np.abs(counts / len(rows) - joint).max() < 0.008
    pd.testing.assert_frame_equal(rows, network.sample(40_000, random_state=0))
    assert network.sample(0).shape == (0, 4)
    with pytest.raises(ValueError, match="whole number"):
        network.sample(-1)
