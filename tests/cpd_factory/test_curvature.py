"""A logistic node that keeps its curvature, against the same node with its counts."""

import numpy as np
import pandas as pd
import pytest

from bnlearn_clr import CPDFactory, load
from bnlearn_clr._io.archive import read_archive, write_archive
from tests.network.models import patients

X, ILL = patients(900, 6)
GRADE = np.digitize(X.sum(axis=1) / 3 + np.random.default_rng(1).logistic(size=len(X)), [2.5, 4])
ARCS, SIGNS = [(name, "y") for name in X], {("v2", "y"): "+", ("v3", "y"): "+"}
EXPERT = pd.DataFrame([[0.01, 0.99]], pd.MultiIndex.from_tuples([(0,) * 6], names=X.columns))
CASES = {
    "binary": (ILL, {}),
    "no prior": (ILL, {"prior": None}),
    "binding sign": (ILL, {"monotone": {("v2", "y"): "-"}}),
    "interaction": (ILL, {"monotone": SIGNS, "interactions": {"v2 * v3": "+"}}),
    "ordinal": (GRADE, {"monotone": SIGNS}),
    "m1": (GRADE, {"monotone": SIGNS, "model": {"y": "m1-ordered"}}),
    "softmax": (np.array(list("abc"))[GRADE], {}),
    "blank child": (np.where(X.index % 9, GRADE, np.nan), {"monotone": SIGNS, "missing": "state"}),
    "blank parent": (ILL, {"missing_values": {"v0": [3]}}),
    "expert": (ILL, {"expert": {"y": EXPERT}, "confidence": 5, "model": {"y": "m2"}}),
}

pytestmark = pytest.mark.filterwarnings("ignore:The data clearly", "ignore:.*See expert_report")


def risks(network):
    return network._net.node("y").cpd.table()


def assert_follows_its_counts(y, arguments, monkeypatch, folder, share=0.2):
    data, factory = X.assign(y=y), CPDFactory(**{"model": {"y": "m2"}} | arguments)
    factory.fit_network(ARCS, data[:500]).save(folder / "model")
    found = load(folder / "model")
    monkeypatch.setattr("bnlearn_clr._network.forgetting.MOST_COUNTED_CONFIGURATIONS", np.inf)
    exact = factory.fit_network(ARCS, data[:500])
    assert exact.row_counts("y").sum().sum() == pytest.approx(500)
    assert risks(found.update(data[:0])) == pytest.approx(risks(exact), abs=1e-4)
    later = risks(exact.update(data[500:]))
    error = np.abs(risks(found.update(data[500:700]).update(data[700:])) - later).mean()
    assert error < share * np.abs(risks(exact) - later).mean()
    widths = [np.diff(own.query_interval("y", X.iloc[1]), axis=0) for own in (found, exact)]
    assert widths[0] == pytest.approx(widths[1], rel=0.1, abs=1e-3)


@pytest.mark.parametrize("name", CASES)
def test_it_gives_the_fit_and_nearly_the_intervals_and_the_update(name, monkeypatch, tmp_path):
    assert_follows_its_counts(*CASES[name], monkeypatch, tmp_path)


def test_a_very_large_softmax_keeps_a_block_for_each_state(monkeypatch, tmp_path):
    monkeypatch.setattr("bnlearn_clr._cpd_factory.models.softmax._MOST_NEWTON_COEFFICIENTS", 0)
    for module in ("models.softmax", "withheld"):
        monkeypatch.setattr(f"bnlearn_clr._cpd_factory.{module}.MAX_COEFFICIENTS", 0)
    assert_follows_its_counts(*CASES["softmax"], monkeypatch, tmp_path, 0.3)  # crude with 3 states


def test_an_experts_report_remembers_a_disagreement_but_not_its_rows(tmp_path):
    CPDFactory(**CASES["expert"][1]).fit_network(ARCS, X.assign(y=ILL)).save(tmp_path / "model")
    report = load(tmp_path / "model").expert_report().loc["y"]
    assert (report["rows"], report["disagreement"]) == (
        900,
        "in rows that the network no longer holds",
    )


@pytest.mark.parametrize("field", ["mode", "gradient", "margins", "departures", "units", None])
def test_a_damaged_curvature_is_refused(field, tmp_path):
    CPDFactory().fit_network(ARCS, X.assign(y=ILL)).save(tmp_path / "model")
    record = read_archive(tmp_path / "model")
    counts = record["nodes"][-1]["counts"]
    own = counts["curvature"]
    counts["curvature"] = field and own | {field: own[field][..., 1:]}
    write_archive(tmp_path / "model", record)
    with pytest.raises(ValueError, match="the curvature of 'y'"):
        load(tmp_path / "model")
