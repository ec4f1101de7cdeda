"""Raw rows on Dask against the same rows in memory, and short summaries against whole columns."""

import warnings
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from bnlearn_clr import BNCClassifier, DataWarning
from bnlearn_clr._data import sharded, summary, weighting_sample
from bnlearn_clr._data.sharded import ShardedData, in_blocks
from bnlearn_clr._estimators.learners.bins import fine_bins, mdl_bins
from bnlearn_clr._estimators.training import read_training

N_ROWS = 1200
DECLARED = {
    "missing_values": {"coded": [-999], "written": ["?"], "y": ["unsure"]},
    "special_values": {"coded": [-8], "written": ["refused"]},
    "missing": "auto",
}


@pytest.fixture(autouse=True, scope="module")
def short_summaries():
    with pytest.MonkeyPatch.context() as patch, dask.config.set(scheduler="synchronous"):
        patch.setattr(sharded, "BLOCK_ROWS", 400)
        patch.setattr(summary, "MOST_ENTRIES", 300)
        patch.setattr(summary, "MOST_CELLS", 128)
        patch.setattr(weighting_sample, "SAMPLE_ROWS", 200)
        yield


def messy(n_rows=N_ROWS):
    rng = np.random.default_rng(0)
    x, chance = rng.normal(size=n_rows), rng.random((6, n_rows))
    y = np.where(2 * x + rng.normal(size=n_rows) > 0, "yes", "no").astype(object)
    written = np.where(chance[0] < 0.1, "?", (x + rng.normal(size=n_rows)).astype(str))
    columns = {
        "x": x,
        "single": np.exp(x + rng.normal(size=n_rows)).astype(np.float32),
        "coded": np.select([chance[1] < 0.05, chance[1] < 0.2], [-999, -8], 40 * chance[2] - 9),
        "written": np.where(chance[0] > 0.9, "refused", written),
        "late": np.where(np.arange(n_rows) < n_rows / 3, np.nan, rng.integers(0, 4, n_rows)),
        "telling": np.where((y == "yes") & (chance[3] < 0.3), np.nan, chance[4].round(1)),
        "colour": pd.array(rng.choice(["red", "green", "", None], n_rows), "string[pyarrow]"),
        "grade": pd.Categorical(rng.choice(["lo", "hi"], n_rows), ["lo", "mid", "hi"], True),
        "flag": chance[5] < 0.5,
        "wait": pd.to_timedelta(np.abs(x) + chance[2], unit="D"),
        "id": [f"row {i}" for i in range(n_rows)],
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(n_rows), unit="h"),
    }
    y[7::50], y[9::70] = None, "unsure"
    return pd.DataFrame(columns).assign(y=y, w=rng.integers(0, 4, n_rows))


def on_dask(frame, cuts, change=lambda part: part):
    ends = [0, *sorted(cuts), len(frame)]
    parts = [change(frame.iloc[a:b].reset_index(drop=True)) for a, b in pairwise(ends)]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(
            lambda i: parts[i], range(len(parts)), meta=frame[:0], enforce_metadata=False
        )


def read(X, y, weights=None, rule=fine_bins, one_family=False, **arguments):
    """The encoded rows, and what was said of them."""
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        rows, knowledge = read_training(vars(BNCClassifier(**arguments)), X, y, weights)
        data = rows.encode(knowledge, rule, one_family=one_family)
    return in_blocks(data), [
        str(warning.message) for warning in said if warning.category is DataWarning
    ]


def read_messy(frame, **options):
    return read(frame.drop(columns=["y", "w"]), frame["y"], frame["w"], **DECLARED, **options)


def assert_same(found, expected):
    assert found[0].variables == expected[0].variables and found[1] == expected[1]
    assert np.array_equal(found[0].gathered().codes, expected[0].gathered().codes)
    assert found[0].gathered().weights == pytest.approx(expected[0].gathered().weights)


@pytest.fixture(scope="module")
def in_memory():
    return read_messy(messy())


@settings(max_examples=4, phases=[Phase.generate])
@given(st.lists(st.integers(0, N_ROWS), max_size=4))
def test_partitions_change_neither_variables_nor_codes_nor_warnings(in_memory, cuts):
    found = read_messy(on_dask(messy(), cuts))
    assert isinstance(found[0], ShardedData) and len(found[1]) == 4
    assert_same(found, in_memory)


def test_each_partition_may_give_a_column_its_own_type():
    def as_a_file_would(part):
        late = part["late"].astype(int) if part["late"].notna().all() else [None] * len(part)
        return part.assign(late=late, shade=part["shade"].astype(str).astype("category"))

    frame = messy().assign(shade=pd.Categorical(np.repeat(["c", "a", "b"], N_ROWS // 3)))
    parts = on_dask(frame, [0, 400, 400, 900], as_a_file_would)
    assert_same(read_messy(parts, one_family=True), read_messy(frame, one_family=True))


def test_ordered_categories_must_agree():
    def own_order(part):
        return part.assign(grade=part["grade"].cat.remove_unused_categories())

    frame = messy().sort_values("grade")
    with pytest.raises(ValueError, match="'grade' different ordered categories"):
        read_messy(on_dask(frame, [300], own_order))


def test_only_fine_bins_depend_on_the_length_of_a_summary(monkeypatch):
    frame = messy()
    short = [read_messy(on_dask(frame, [500]), rule=rule) for rule in (mdl_bins, fine_bins)]
    monkeypatch.setattr(summary, "MOST_ENTRIES", N_ROWS)
    whole = [read_messy(frame, rule=rule) for rule in (mdl_bins, fine_bins)]
    assert short[0][1] == whole[0][1]
    assert np.array_equal(short[0][0].gathered().codes, whole[0][0].gathered().codes)
    for rough, exact in zip(short[0][0].variables, whole[0][0].variables, strict=True):
        assert (rough.edges, rough.states) == (exact.edges, exact.states)
        assert rough.duration == exact.duration
        assert rough.training_range == pytest.approx(exact.training_range)
    rough, exact = (data.count_table([data.numbers["x"]]) for data, _ in (short[1], whole[1]))
    assert len(rough) > 15 and rough.max() < 0.15 * rough.sum()
    assert rough.sum() == pytest.approx(exact.sum())


@pytest.mark.parametrize("n_values", [2, N_ROWS])
def test_a_summary_has_one_zero(n_values):
    numbers = pd.Series([0.0, -0.0, *np.resize(np.arange(1, n_values), N_ROWS)])
    ones = np.ones(len(numbers))
    whole = summary.ColumnSummary(numbers, np.zeros(len(numbers), np.int16), ones, ones)
    short = summary.Summarizer().short(whole)
    assert short.weights[short.column == 0].tolist() == [2]


def test_a_spike_is_not_cut_from_its_own_cell():
    rng = np.random.default_rng(1)
    x = np.where(rng.random(4000) < 0.4, 100.0, rng.normal(100, 10, 4000))
    data, _ = read(pd.DataFrame({"x": x}), x == 100, weighting="counts")
    counts = data.count_table([data.numbers["x"], data.numbers["class"]])
    assert counts[counts[:, 1].argmax(), 0] < 60


def test_text_with_very_many_values_is_pooled_as_if_it_were_whole(monkeypatch):
    rng = np.random.default_rng(2)
    town = np.append(rng.integers(0, 30, 1000), 100 + np.arange(5000)).astype(str)
    frame = pd.DataFrame({"town": "t" + pd.Series(rng.permutation(town)), "y": np.arange(6000) % 2})
    frame.loc[:50, "town"] = None
    monkeypatch.setattr("bnlearn_clr._data.summarizing._BUCKET_ROWS", 4000)
    parts = on_dask(frame, [1000, 2500])
    found = read(parts[["town"]], parts["y"], weighting="counts", missing="auto")
    monkeypatch.setattr(summary, "MOST_ENTRIES", len(frame))
    assert_same(found, read(frame[["town"]], frame["y"], weighting="counts", missing="auto"))
    assert found[0].variables[0].has_pool and found[0].variables[0].n_levels == 30


@pytest.mark.parametrize(
    "given_as",
    [
        lambda column: column,
        lambda column: column.tolist(),
        lambda column: da.from_array(column.to_numpy(), chunks=500),
        lambda column: dd.from_pandas(column, 3),
        lambda column: dd.from_pandas(column, 5),
        lambda column: dd.from_pandas(column, 5).to_dask_array(),
    ],
    ids=["pandas", "list", "array", "as many partitions", "other partitions", "unknown chunks"],
)
def test_labels_and_weights_are_matched_by_position(given_as):
    frame = messy().assign(y=lambda table: table["x"] > 0)
    X, y, weights = frame[["x", "late"]], frame["y"], frame["w"]
    found = read(on_dask(X, [0, 333]), given_as(y), given_as(weights), class_name="y")
    assert_same(found, read(X, y, weights))


def test_a_dask_array_is_a_table_too():
    frame = messy()
    X, y = frame[["x", "late"]].to_numpy(), (frame["x"] > 0).to_numpy()
    assert_same(read(da.from_array(X, (500, 1)), da.from_array(y, 700)), read(X, y))


@pytest.mark.parametrize("weighting", ["auto", "relative"])
@pytest.mark.parametrize(("n_copies", "weight"), [(3, 1.0), (1, 0.01), (1, 1.0)])
def test_copies_in_other_partitions_and_relative_weights_count_as_in_memory(
    weighting, n_copies, weight
):
    rows = messy(600)[["x", "single", "colour"]]
    frame = pd.concat([rows] * n_copies).assign(y=lambda table: table["x"] > 0, w=weight)
    frame["id"] = [f"row {i}" for i in range(len(frame))]
    found, expected = (
        read(table.drop(columns=["y", "w"]), table["y"], table["w"], weighting=weighting)
        for table in (on_dask(frame, [100, 550]), frame)
    )
    assert_same(found, expected)
    assert found[0].total == pytest.approx(600)
    is_reported = weighting == "auto" and (n_copies, weight) != (1, 1.0)
    assert any("count as 600 rows" in message for message in found[1]) == is_reported


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: (table["y"], 0 * table["w"]), "zero in every row"),
        (lambda table: (table["y"], table["w"] - 1), "finite and not negative"),
        (lambda table: (table["x"], None), "continuous"),
        (lambda table: (np.ones(5), None), "X has 1200 rows, y 5"),
        (lambda table: (table["y"][table["x"] > 0], None), r"X has 1200 rows, y \d+"),
    ],
)
def test_bad_labels_and_weights_are_refused(change, message):
    parts = on_dask(messy(), [500])
    with pytest.raises(ValueError, match=message):
        read(parts[["late"]], *change(parts))
