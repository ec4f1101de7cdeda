"""One of our exports, read back with the JSON beside it."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest

from bnlearn_clr import BNCClassifier, CPDFactory, load, read_network

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(scope="module")
def fitted():
    rng, n = np.random.default_rng(0), 600
    X = pd.DataFrame(
        {
            "glucose": rng.normal(140, 30, n),
            "noise": rng.normal(size=n),
            "visits": rng.choice([0, 0.5, 1], n),
            "band": rng.choice(["<0", "0-200", "A b", "a b"], n),
            "stay": pd.to_timedelta(rng.integers(1, 30, n), "D"),
            "town": [f"t{i}" if i < 40 else f"big{i % 3}" for i in range(n)],
        }
    )
    y = X["glucose"] / 30 + X["visits"] + X["stay"].dt.days / 10 + rng.logistic(size=n) > 6.7
    X["glucose"] = X["glucose"].mask(X.index < 60, -9).mask(X.index >= 560).mask(X.index == 99, 0)
    model = BNCClassifier.from_preset(
        "nb", special_values={"glucose": [-9]}, missing_values={"glucose": [0]}
    )
    with warnings.catch_warnings(action="ignore"):
        return model.fit(X, y), X.assign(**{"class": y})


def assert_takes_raw_values(network, model, X):
    rows = X.drop(columns=["class", "town"]).iloc[[0, 99, *range(100, 115), 599]]
    for evidence in [*rows.to_dict("records"), {"glucose": 180}, {"glucose": "180"}]:
        expected = model.network_.query("class", evidence)
        np.testing.assert_allclose(network.query("class", evidence), expected, atol=1e-12)
    blank = model.network_.query("class", {"glucose": 0})
    np.testing.assert_allclose(network.query("class", {"glucose": -999}), blank)


@pytest.mark.parametrize("ending", [".bif", ".xmlbif", ".net", ".xdsl"])
@pytest.mark.parametrize("strict", [False, True])
def test_an_export_takes_raw_values_only_with_its_json(fitted, tmp_path, ending, strict):
    (model, X), path = fitted, tmp_path / f"m{ending}"
    model.export(path, strict_names=strict)
    network = read_network(path)
    assert_takes_raw_values(network, model, X)
    (tmp_path / f"m{ending}.json").unlink()
    bare = read_network(path)
    assert all(bare.states(name) == network.states(name) for name in network.nodes)
    with pytest.raises(ValueError, match="Unknown state 180 in the evidence on 'glucose'"):
        bare.query("class", {"glucose": 180})
    named = {"glucose": bare.states("glucose")[1]}
    assert bare.query("class", named).equals(network.query("class", named))


def test_it_keeps_them_when_saved_or_exported_again_and_can_be_an_expert(fitted, tmp_path):
    model, X = fitted
    model.export(tmp_path / "m.xdsl")
    network = read_network(tmp_path / "m.xdsl")
    network.save(tmp_path / "saved")
    network.export(tmp_path / "again.bif")
    assert_takes_raw_values(load(tmp_path / "saved"), model, X)
    assert_takes_raw_values(read_network(tmp_path / "again.bif"), model, X)
    for learned in (network.update(X), CPDFactory(expert=network).fit_network(network.arcs, X)):
        for name in ("glucose", "visits", "band", "town", "stay"):
            np.testing.assert_array_equal(learned.row_counts(name), model.network_.row_counts(name))


def test_the_json_serves_an_edited_file_but_not_another_network(fitted, tmp_path):
    model, X = fitted
    model.export(path := tmp_path / "m.bif")
    path.write_text(f"// checked\n{path.read_text()}", newline="\r\n")
    assert_takes_raw_values(read_network(path), model, X)
    CPDFactory(bins={"glucose": [100]}).fit_network([], X[["glucose"]][100:]).export(
        tmp_path / "o.bif"
    )
    for other in ((tmp_path / "o.bif.json").read_text(), "[1, 2]"):
        (tmp_path / "m.bif.json").write_text(other)
        with pytest.raises(ValueError, match="Unknown state 180"):
            read_network(path).query("class", {"glucose": 180})


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("bin_edges", [1] * 9),
        ("bin_edges", "ab"),
        ("states", [[1]]),
        ("missing_values", [{}]),
        ("special_values", [0] * 20),
        ("exported_states", None),
    ],
)
def test_a_damaged_json_is_refused(fitted, tmp_path, key, value):
    fitted[0].export(tmp_path / "m.bif")
    record = json.loads((beside := tmp_path / "m.bif.json").read_text())
    record["nodes"][2][key] = value
    beside.write_text(json.dumps(record))
    with pytest.raises(ValueError, match=r"m\.bif\.json is damaged"):
        read_network(tmp_path / "m.bif")
