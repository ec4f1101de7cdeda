"""The same table gives the same probabilities, whichever types hold it."""

import datetime
import uuid
import warnings
from decimal import Decimal
from functools import partial

import dask.dataframe
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bnlearn_clr import BNCClassifier, CLRClassifier, CPDFactory, DataWarning, load
from bnlearn_clr._data import rounding

pytestmark = pytest.mark.filterwarnings("error::bnlearn_clr.DataWarning", "error::RuntimeWarning")

nb = partial(BNCClassifier.from_preset, "nb")
MODELS = [nb, partial(BNCClassifier.from_preset, "tan"), CLRClassifier, BNCClassifier]


def pandas_types(*dtypes):
    return [partial(pd.Series, dtype=dtype) for dtype in dtypes]


def arrow_types(*types):
    as_pandas = pandas_types(*map(pd.ArrowDtype, types))
    return [*as_pandas, *(partial(pa.array, type=kind) for kind in types)]


def polars_types(*dtypes):
    return [partial(pl.Series, dtype=dtype) for dtype in dtypes]


def each(convert, hold):
    return lambda cells: hold([None if cell is None else convert(cell) for cell in cells])


def decimal(cell):
    return Decimal(str(cell))


objects = partial(pd.Series, dtype=object)
DECIMALS = [
    *pandas_types("float64", "float32", "Float64", "Float32", object, "longdouble"),
    *arrow_types(pa.float64(), pa.float32()),
    *polars_types(pl.Float64, pl.Float32),
    lambda cells: pd.Series(cells, dtype="float32").astype("float64"),
    lambda cells: pd.Series(cells, dtype=float).astype(pd.SparseDtype("float32")),
    lambda cells: pd.Series(cells, dtype=float) * 0.7 / 0.7,
    each(np.float32, objects),
    each(decimal, objects),
    *(each(decimal, hold) for hold in arrow_types(pa.decimal128(9, 2))),
    each(decimal, partial(pl.Series, dtype=pl.Decimal(9, 2))),
]
INTEGERS = [
    *pandas_types("float64", "float32", "float16", "Int8", "UInt16", "Int64", object),
    *arrow_types(pa.int8(), pa.uint64(), pa.int64()),
    *polars_types(pl.Int8, pl.UInt32, pl.Int64),
]
BOOLEANS = [
    *pandas_types("boolean", object, "float64", "Int8"),
    *arrow_types(pa.bool_()),
    *polars_types(pl.Boolean),
]
TEXTS = [
    *pandas_types(object, "string[python]", "string[pyarrow]", "category"),
    *arrow_types(pa.string(), pa.large_string(), pa.dictionary(pa.int8(), pa.string())),
    *polars_types(pl.String, pl.Categorical),
    each(str.encode, objects),
]
DURATIONS = [
    *pandas_types(*(f"timedelta64[{unit}]" for unit in ("s", "ms", "us", "ns")), object),
    *arrow_types(pa.duration("s"), pa.duration("ns")),
    *polars_types(pl.Duration("ms"), pl.Duration("ns")),
    each(np.timedelta64, objects),
    each(lambda cell: str(pd.Timedelta(cell)), objects),
    each(lambda cell: str(pd.Timedelta(cell)), partial(pl.Series, dtype=pl.String)),
]
DATES = [
    *pandas_types("datetime64[s]", "datetime64[ns]", object),
    *arrow_types(pa.date32()),
    *polars_types(pl.Date),
    each(str, objects),
]
KINDS = {
    "measure": (DECIMALS, lambda k: round(5.1 + k / 10, 1)),
    "few": (DECIMALS, lambda k: (0.1, 0.3, 6.4)[k % 3]),
    "count": (INTEGERS, int),
    "grade": (INTEGERS, lambda k: k % 3),
    "flag": (BOOLEANS, lambda k: k > 10),
    "text": (TEXTS, lambda k: "bca"[k % 3]),
    "stay": (DURATIONS, lambda k: datetime.timedelta(days=100 * k - 300, hours=k, seconds=1)),
    "day": (DATES, lambda k: datetime.date(2024, 1, 1 + k % 3)),
}


def table(column):
    if isinstance(column, pl.Series):
        return pl.DataFrame({"x": column})
    return (pd.DataFrame if isinstance(column, pd.Series) else pa.table)({"x": column})


def sample(kind, seed, blanks):
    """Training cells and their classes; and new cells, some of which lie on the learned cuts."""
    rng, value = np.random.default_rng(seed), KINDS[kind][1]
    steps = 2 * rng.integers(12, size=90)
    cells = [None if blanks and rng.random() < 0.15 else value(int(k)) for k in steps]
    y = rng.random(90) < 0.1 + 0.5 * (steps > 10) + 0.3 * (steps % 3 == 0)
    return cells, y, [*map(value, range(23)), None]


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=2)
@given(seed=st.integers(0, 10**6), blanks=st.booleans())
def test_every_type_fits_and_predicts_alike(kind, seed, blanks):
    (cells, y, new), (usual, *others) = sample(kind, seed, blanks), KINDS[kind][0]
    arguments = {"categorical": ["x"]} if kind == "day" else {}
    make = partial(MODELS[(seed + len(kind)) % len(MODELS)], **arguments)
    model = make().fit(table(usual(cells)), y)
    expected = model.predict_proba(table(usual(new)))
    assert np.ptp(expected[:, 1]) > 0
    for hold in others:
        assert (model.predict_proba(table(hold(new))) == expected).all()
        refitted = make().fit(table(hold(cells)), y)
        for asked in (usual(new), hold(new)):
            np.testing.assert_allclose(refitted.predict_proba(table(asked)), expected, atol=1e-6)


ORDINARY = st.one_of(
    *(
        st.lists(st.none() | cell, min_size=4, max_size=30)
        for cell in (
            st.floats(),
            st.floats(width=32),
            st.sampled_from([0, 1, np.inf, -np.inf]),
            st.integers(-(2**63), 2**63 - 1),
            st.booleans(),
            st.text(max_size=3),
            st.sampled_from(["1", "1.0", "inf", "nan", "other", "missing", " ", "2024-02-31"]),
            st.timedeltas(datetime.timedelta(-(10**5)), datetime.timedelta(10**5)),
            st.dates(),
            st.decimals(-1000, 1000, places=2),
            st.integers(0, 3) | st.sampled_from(["low", 0.5, True]),
        )
    )
)


@settings(max_examples=60)
@given(ORDINARY, st.sampled_from([None, object, "category"]), st.sampled_from(MODELS[::2]))
def test_no_ordinary_column_is_refused(tmp_path_factory, cells, dtype, make):
    X, path = pd.DataFrame({"x": pd.Series(cells, dtype=dtype)}), tmp_path_factory.getbasetemp()
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        model = make().fit(X[1:], np.arange(len(X) - 1) % 2)
        model.save(path / "ordinary")
        probabilities = model.predict_proba(X)
        assert (load(path / "ordinary").predict_proba(X) == probabilities).all()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


@settings(max_examples=200)
@given(st.integers(-999_999, 999_999), st.integers(-9, -1))
def test_a_short_decimal_is_itself_after_any_rounding_and_apart_from_its_neighbours(digits, power):
    number, above = float(f"{digits}e{power}"), float(f"{digits * 10 + 2}e{power - 1}")
    twins = np.array([number, np.float32(number), np.nextafter(number or -1, 1e9) * bool(number)])
    (low,), (high,) = rounding.spans([number])
    assert (rounding.canonical(twins) == number).all()
    assert low <= twins.min() <= twins.max() <= high == rounding.thresholds([number])[0] < above
    assert rounding.widened(np.float32([number])) == number


@pytest.mark.parametrize("cut", [6.4, 0.3, -1.1, 37.7, 12345.67, 3e10])
def test_a_number_on_a_declared_cut_is_below_it_in_any_precision(cut, tmp_path):
    cells = cut + abs(cut) * np.array([-0.1, 0, 0.1] * 10)
    nb(bins={"x": [cut]}).fit(table(pd.Series(cells)), cells > cut).save(tmp_path / "model")
    model, narrow = load(tmp_path / "model"), pd.Series(cells, dtype="float32")
    assert (model.predict(table(narrow)) == (cells > cut)).all()
    assert (model.predict(narrow.astype("category").to_frame("x")) == (cells > cut)).all()
    refitted = nb(bins={"x": [np.float32(cut)]}).fit(table(narrow), cells > cut)
    assert (refitted.predict_proba(table(narrow)) == model.predict_proba(table(narrow))).all()
    assert model.predict(table(pd.Series([cut + abs(cut) * 1e-6]))).all()


def test_large_integers_and_fine_measurements_stay_apart():
    for start, step in [(1_700_000_000, 1), (10**15, 1), (1000.1234567, 1e-7)]:
        X = table(pd.Series(start + step * np.arange(-20, 20).repeat(2)))
        y = np.arange(40).repeat(2) > 20
        for bins in (None, {"x": [start]}):
            assert (nb(bins=bins).fit(X, y).predict(X) == y).all()


def test_states_and_codes_match_across_precisions():
    codes = {"missing_values": {"x": [99.9]}, "special_values": {"x": [-0.1]}}
    model = nb(**codes).fit(table(pd.Series([0.3, 0.1 + 0.2, 6.4, 99.9, -0.1] * 4)), [0, 1] * 10)
    assert model.network_.states("x") == (0.3, 6.4, -0.1, "missing")
    widened = pd.Series([0.3, 6.4, -0.1, 99.9], dtype="float32").astype(float)
    assert tuple(model.discretize(table(widened))["x"]) == model.network_.states("x")


@pytest.mark.parametrize("fitted", ["float32", "float64"])
def test_thirds_are_the_same_states_in_either_precision(fitted):
    thirds = pd.Series([0, 1 / 3, 2 / 3, 1] * 4)
    model = nb().fit(table(thirds.astype(fitted)), thirds > 0.5)
    for asked in (thirds, thirds.astype("float32"), thirds.astype("float32").astype(float)):
        assert tuple(model.discretize(table(asked))["x"][:4]) == model.network_.states("x")


@pytest.mark.parametrize(
    "cuts", [np.array([108 * 3600 * 10**9], "m8[ns]"), [Decimal("4.5")], np.float32([4.4])]
)
def test_a_loaded_model_refits_on_the_cuts_that_were_given(cuts, tmp_path):
    X, y = table(pd.Series(pd.to_timedelta(range(10), "D"))), np.arange(10) > 4
    model = nb(bins={"x": cuts}).fit(X, y)
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").fit(X, y).bin_edges_["x"] == model.bin_edges_["x"] < 5


@pytest.mark.parametrize(
    "hold",
    [
        lambda X: pl.from_pandas(X).lazy(),
        lambda X: dask.dataframe.from_pandas(X, 2),
        lambda X: X.to_dict("records"),
        lambda X: X.to_records(index=False),
        lambda X: X.assign(ward=[uuid.UUID(text) for text in X["ward"]]),
    ],
    ids=["lazy", "dask", "dicts", "structured", "uuids"],
)
def test_other_kinds_of_table_keep_their_names_and_values(hold):
    X = pd.DataFrame(
        {"age": range(0, 60, 3), "ward": [str(uuid.UUID(int=k % 3)) for k in range(20)]}
    )
    y = np.arange(20) % 3 > 0
    assert (nb().fit(hold(X), y).predict_proba(X) == nb().fit(X, y).predict_proba(hold(X))).all()


def test_a_duration_is_a_number_of_days(tmp_path):
    hours = np.arange(200)
    X, y = table(pd.Series(pd.to_timedelta(hours, "h"))), hours > 72
    assert (CLRClassifier(monotone={"x": "+"}).fit(X, y).predict(X) == y).mean() > 0.95
    nb(bins={"x": [pd.Timedelta(hours=72)]}).fit(X, y).save(tmp_path / "model")
    model = load(tmp_path / "model")
    for rows in (X, X.astype(str), table(pd.Series(hours / 24))):
        assert (model.predict(rows) == y).all()
    assert model.predict(table(pd.Series(["3 days", "4 days"]))).tolist() == [False, True]
    assert model.fit(X, y).bin_edges_["x"] == [3]
    with pytest.raises(ValueError, match="'x' holds durations, but the model was fitted on"):
        nb().fit(table(pd.Series(hours / 2)), y).predict(X)


def test_a_moment_is_the_same_in_any_time_zone():
    moments = pd.Series(pd.to_datetime(["2024-01-01 09:00Z", "2024-01-02 00:00Z"] * 4))
    model = nb(categorical=["x"]).fit(table(moments), [0, 1] * 4)
    assert model.predict(table(moments.dt.tz_convert("Asia/Tokyo"))).tolist() == [0, 1] * 4


def test_an_ordered_arrow_dictionary_keeps_its_order():
    doses = pd.Categorical([*"lmh", None] * 5, [*"lmh"], ordered=True)
    array = pa.array(doses)
    for X in (table(array), table(pd.Series(pd.arrays.ArrowExtensionArray(array)))):
        model = CLRClassifier(monotone={"x": "+"}).fit(X, pa.array([0, 0, 1, 1] * 5))
        assert model.network_.states("x")[:3] == ("l", "m", "h")


@pytest.mark.parametrize("hold", [pd.Series, pa.array, pl.Series])
def test_declared_codes_beside_blanks_are_exact_and_draw_no_warning(hold):
    jobs = [None, *range(30)] * 3
    model = nb(categorical=["x"]).fit(table(hold(jobs)), np.arange(93) % 2)
    assert model.network_.states("x") == (*range(30), "missing")
    ids = [2**60, 2**60 + 1, None] * 2
    X = table(pd.Series(ids, dtype="Int64") if hold is pd.Series else hold(ids))
    assert CPDFactory(categorical=["x"]).fit_network([], X).states("x") == tuple(ids[:2])
