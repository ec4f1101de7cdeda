"""Networks that go on learning, and the intervals of their tables."""

import json
import pickle
import zipfile
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bnlearn_clr import (
    BNCClassifier,
    CLRClassifier,
    CPDFactory,
    DataWarning,
    load,
    read_network,
)
from tests.cpd_factory.experts import (
    ARCS,
    SIGNS,
    STATES,
    assert_same_tables,
    flood_frame,
    river,
    rows,
)
from tests.network.test_damaged_files import SAVED, write

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:.*See expert_report")


@pytest.mark.parametrize(
    "arguments",
    [
        {"prior": None},
        {"monotone": SIGNS, "margin": {"probability": 0.02}},
        {"model": {"flood": "m3"}, "monotone": SIGNS, "interactions": {"dam * rain": "+"}},
        {"expert": river(), "fixed": ["dam"], "monotone": SIGNS},
        {"expert": {"flood": flood_frame()[:3]}, "confidence": 9, "model": "m2", "prior": 2},
    ],
)
@pytest.mark.parametrize("first", [0, 20])
def test_updating_equals_refitting_also_after_load(arguments, first, tmp_path):
    data, weights = rows(60), np.random.default_rng(0).uniform(5, 15, 60)
    factory = CPDFactory(levels=STATES, weighting="counts", **arguments)
    start = factory.fit_network(ARCS, data[:first], weights[:first])
    start.update(data[first:40], weights[first:40]).save(tmp_path / "model")
    found = load(tmp_path / "model").update(data[40:].iloc[:, ::-1].assign(id=1), weights[40:])
    expected = factory.fit_network(ARCS, data, weights)
    assert_same_tables(found, expected, 1e-8)
    pd.testing.assert_frame_equal(found.expert_report(), expected.expert_report())
    np.testing.assert_allclose(found.row_counts("flood"), expected.row_counts("flood"))
    assert_same_tables(
        start.update(data[:0]), factory.fit_network(ARCS, data[:first], weights[:first])
    )


def test_a_sparse_node_outgrows_its_logistic_table_and_numbers_keep_their_bins():
    rng, arcs = np.random.default_rng(0), [(name, "d") for name in "abc"]
    data = pd.DataFrame(rng.normal(size=(100, 4)), columns=list("abcd"))
    first = CPDFactory().fit_network(arcs, data[:30])
    later = pickle.loads(pickle.dumps(first)).update(data[30:])
    assert [own.fit_report().model["d"] for own in (first, later)] == ["m2", "table"]
    assert_same_tables(later, CPDFactory(bins=first.bin_edges).fit_network(arcs, data))


def test_new_rows_with_blanks_are_summed_out():
    data, factory = rows(400), CPDFactory(levels=STATES)
    holes = data.assign(rain=data.rain.mask((data.index >= 100) & (data.flood == "no")))
    first = factory.fit_network(ARCS, holes[:100])
    assert_same_tables(first.update(holes[100:]), factory.fit_network(ARCS, holes), 1e-4)
    with pytest.raises(ValueError, match="no column for 'dam'"):
        first.update(data.drop(columns="dam"))


@pytest.mark.parametrize(
    ("sites", "new"),
    [(["north", "south"], "west"), ([1, 2], 3), ([1, 3], 2), ([False, True], "maybe")],
)
def test_a_new_site_is_refused_by_name(sites, new):
    data = rows(40).assign(site=sites * 20)
    network = CPDFactory().fit_network([("site", "flood")], data)
    with pytest.raises(ValueError, match=f"Column 'site' holds {new!r}, for which"):
        network.update(data.assign(site=[sites[0], new] * 20))
    unused = pd.Categorical(data.site, [*sites, new])
    assert_same_tables(network.update(data.assign(site=unused)), network.update(data))
    weightless = network.update(data.assign(site=[sites[0], new] * 20), [1, 0] * 20)
    assert_same_tables(weightless, network.update(data[::2]))


def test_a_pool_takes_a_rare_new_site_but_not_a_common_one():
    data = rows(126).assign(site=[*(f"s{k}" for k in range(25))] * 5 + ["rare"])
    network = CPDFactory().fit_network([("site", "flood")], data)
    assert network.update(data[:4].assign(site="new")).row_counts("site")["other"].item() == 5
    with pytest.raises(ValueError, match="Column 'site' holds 'new', for which"):
        network.update(data[:5].assign(site="new"))


def test_a_new_amount_takes_its_bin_or_the_nearest_signed_state():
    data = pd.DataFrame({"late": [0, 1, 2, 3] * 10, "age": np.arange(40) // 2, "bad": [0, 1] * 20})
    network = CPDFactory(monotone={("late", "bad"): "+"}).fit_network([("late", "bad")], data)
    found = network.update({"late": 4, "age": 21, "bad": 1})
    assert_same_tables(found, network.update({"late": 3, "age": 19, "bad": 1}))
    with pytest.raises(ValueError, match="Column 'age' holds 'old'"):
        network.update({"late": 3, "age": "old", "bad": 1})


def test_a_hidden_node_needs_no_column_and_its_intervals_do_not_count_guesses():
    data, factory = rows(600).drop(columns="flood"), CPDFactory(expert=river(), confidence=30)
    with pytest.warns(DataWarning, match="no column for 'flood'"):
        network = factory.fit_network(ARCS, data[:10]).update(data[10:])
    before = factory.fit_network(ARCS, rows(0))
    assert network.row_counts("flood").to_numpy().sum() == pytest.approx(600)
    np.testing.assert_allclose(
        network.table_interval("flood"), before.table_interval("flood"), atol=0.01
    )


def test_a_network_from_a_file_learns_as_an_expert_does_but_has_no_intervals_before():
    expert, data = read_network(river()), rows(30)
    assert_same_tables(expert.update(data), CPDFactory(expert=expert).fit_network(ARCS, data))
    with pytest.raises(ValueError, match="nothing says how sure"):
        expert.table_interval("dam")


def test_a_classifiers_network_is_updated_only_if_its_counts_give_its_tables():
    data = rows(80).astype({name: pd.CategoricalDtype(own, True) for name, own in STATES.items()})
    X, y = data.drop(columns="dam"), data.dam
    first, whole = (BNCClassifier.from_preset("nb").fit(X[:n], y[:n]).network_ for n in (40, 80))
    assert_same_tables(first.update(data[40:]), whole)
    with pytest.raises(ValueError, match="Refit it with CPDFactory"):
        BNCClassifier.from_preset("nb", class_prior=[0.1, 0.9]).fit(X, y).network_.update(data)
    for model in (BNCClassifier(), BNCClassifier.from_preset("nb-elr")):
        with pytest.raises(ValueError, match="does not follow from its own counts"):
            model.fit(X, y).network_.update(data)


@pytest.mark.parametrize(
    ("model", "tolerance"),
    [
        (CLRClassifier(), 0.01),  # from its curvature
        (
            BNCClassifier(
                structure=[("dam", "flood"), ("rain", "flood")], tables="local", smoothing=5
            ),
            1e-9,
        ),
    ],
)
def test_a_classifiers_network_is_updated_as_it_was_fitted(model, tolerance):
    data = rows(80).astype(
        {name: pd.CategoricalDtype(states, True) for name, states in STATES.items()}
    )
    X, y = data.drop(columns="dam"), data.dam
    first, whole = (model.fit(X[:n], y[:n]).network_ for n in (40, 80))
    assert_same_tables(first.update(data[40:]), whole, tolerance)


@pytest.mark.filterwarnings("ignore:The weights")
@pytest.mark.parametrize(
    ("model", "n_rows"),
    [
        (CLRClassifier(), 80),
        (BNCClassifier.from_preset("nb"), 80),
        (BNCClassifier.from_preset("nb", weighting="counts"), 0.08),
    ],
)
def test_a_classifiers_network_reads_new_weights_as_it_read_the_first(model, n_rows):
    data, weights = rows(80), np.full(40, 0.001)
    model.set_params(levels=STATES).fit(data[:40].drop(columns="dam"), data.dam[:40], weights)
    later = model.network_.update(data[40:], weights)
    assert later.row_counts(
        "dam" if isinstance(model, BNCClassifier) else "rain"
    ).sum().sum() == pytest.approx(n_rows)


def test_an_old_network_is_refitted_only_when_asked_and_opens_even_if_that_fails(
    monkeypatch, tmp_path
):
    refits = Mock(side_effect=ValueError("too many coefficients"))
    monkeypatch.setattr("bnlearn_clr._cpd_factory.factory.fit_cpd", refits)
    network = pickle.loads(pickle.dumps(load(SAVED / "v1-network.model")))
    assert network.query("dose").sum() == pytest.approx(1) and not refits.called
    network.save(tmp_path / "again")
    with pytest.raises(ValueError, match="Refit it with CPDFactory"):
        load(tmp_path / "again").table_interval("dose")


@pytest.mark.parametrize("version", [1, 2])
def test_an_old_file_that_does_not_say_how_it_was_fitted_is_updated_too(version, tmp_path):
    data = rows(80).astype(
        {name: pd.CategoricalDtype(states, True) for name, states in STATES.items()}
    )
    factory = CPDFactory(monotone=SIGNS, prior=0.5)
    factory.fit_network(ARCS, data[:40]).save(tmp_path / "new")
    with zipfile.ZipFile(tmp_path / "new") as archive:
        document, arrays = json.loads(archive.read("model.json")), archive.read("arrays.bin")
    del document["provenance"]
    old = load(write(tmp_path / "old", document | {"version": version}, arrays))
    assert_same_tables(old.update(data[40:]), factory.fit_network(ARCS, data))


def test_a_frequency_tables_interval_is_the_beta_posteriors(monkeypatch):
    monkeypatch.setattr("bnlearn_clr._network.draws.N_DRAWS", 4_000)
    network = CPDFactory(expert=river(), confidence=12).fit_network(ARCS, rows(40))
    cells = (network.row_counts("flood") + 2 * network.expert_table("flood")).to_numpy()
    exact = stats.beta(cells, cells.sum(axis=1, keepdims=True) - cells).interval(0.8)
    lower, upper = network.table_interval("flood", 0.8)
    np.testing.assert_allclose([lower, upper], np.nan_to_num(exact), atol=0.03)
    assert lower.index.equals(network.table("flood").index)
    with pytest.raises(ValueError, match="level must be"):
        network.table_interval("flood", 90)


@pytest.mark.parametrize("expert", [None, river()])
@pytest.mark.parametrize("model", ["auto", "m3", "monotone-table"])
def test_intervals_hold_the_table_narrow_with_rows_and_survive_saving(
    model, expert, tmp_path, monkeypatch
):
    monkeypatch.setattr("bnlearn_clr._network.draws.N_DRAWS", 100)
    factory = CPDFactory(
        model={"flood": model}, monotone=SIGNS, levels=STATES, expert=expert, confidence=10
    )
    network = factory.fit_network(ARCS, rows(30).mask(np.eye(30, 3, dtype=bool)))
    network.save(tmp_path / "model")
    lower, upper = ends = np.array(network.table_interval("flood"))
    np.testing.assert_array_equal(load(tmp_path / "model").table_interval("flood"), ends)
    assert ((lower <= network.table("flood")) & (network.table("flood") <= upper)).all(axis=None)
    narrower = np.diff(network.update(rows(600, 1)).table_interval("flood"), axis=0)
    assert 0 < narrower.mean() < (upper - lower).mean() / 2


@pytest.mark.parametrize("form", [dict, pd.Series])
def test_one_row_may_be_a_dict_or_a_series(form):
    data = rows(21)
    start, last = CPDFactory(levels=STATES).fit_network(ARCS, data[:20]), data.iloc[20].to_dict()
    assert_same_tables(start.update(form(last), 3), start.update(data[20:], [3]))
    blank = start.update(form(last | {"flood": None}))
    assert_same_tables(blank, start.update(data[20:].assign(flood=None)))
