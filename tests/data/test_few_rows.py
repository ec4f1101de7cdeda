"""A few rows are encoded cell by cell. Their codes and warnings must be those of whole columns."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from bnlearn_clr import BNCClassifier
from bnlearn_clr._core.messages import InputError, with_warnings
from bnlearn_clr._data.encoding import encoded_columns
from bnlearn_clr._data.variable import Variable

DTYPES = [
    *(object, float, "float32", "float16", "Float32", "Float64", "float32[pyarrow]"),
    *("int64", "Int64", bool, "str", "category", "timedelta64[ns]"),
]
CELLS = [
    *(0, 1, 2, 3, -1, -8, -9, 9, 99, 999, 2052, 40, 2**53 + 1, 10**400, True, False, None, pd.NA),
    *(0.5, 2.5, 6.4, 0.1 + 0.2, 12.34567, 1e9, np.nan, np.inf, np.float32(6.4), Decimal("6.4")),
    *("a", " A", "new", "rare0", "?", "", "1", "40", "3 days", pd.Timedelta(days=3), (1, 2)),
]


@pytest.fixture(scope="module", params=[("nb", {}), ("scorecard", {"max_bins": 3})])
def fitted(request):
    rng, n = np.random.default_rng(0), 300
    X = pd.DataFrame(
        {
            "age": rng.uniform(18, 90, n).round(),
            "dose": np.where(rng.random(n) < 0.2, -9, rng.uniform(0, 3000, n).round(1)),
            "grade": rng.integers(4, size=n),
            "flag": rng.random(n) < 0.5,
            "ward": rng.choice(["a", "b", "1", "?", None], n),
            "pooled": [f"rare{k}" if k < 30 else "ab"[k % 2] for k in range(n)],
            "stay": pd.to_timedelta(rng.integers(60, size=n), unit="D"),
            "id": [f"p{k}" for k in range(n)],
        }
    )
    model = BNCClassifier.from_preset(
        request.param[0],
        bins={"age": [40, 60], "dose": [0.3, 6.4, 12.34567, 2050], "stay": [3, 30]},
        missing_values={"ward": ["?"], "dose": [2.5]},
        special_values={"dose": [-9]},
        **request.param[1],
    )
    risk = X["grade"] + (X["ward"] == "a") + (X["dose"] > 2050) + (X["stay"].dt.days > 30)
    return with_warnings(model.fit, X, risk + rng.normal(size=n) > 2.5)[0], X


def outcome(function, *arguments):
    try:
        codes, said = with_warnings(function, *arguments)
    except (InputError, OverflowError) as error:
        return str(error)
    return np.ravel(codes).tolist(), list(map(str, said))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_cell_has_the_code_and_the_warnings_of_its_column(fitted, dtype):
    for cell in CELLS:
        try:
            column = pd.Series([cell], dtype=object).astype(dtype)
        except (ValueError, TypeError, OverflowError, NotImplementedError):
            continue
        frame = pd.DataFrame({"it": column, "other": 1.5})
        for variable in fitted[0].network_._net.visible:
            found = outcome(
                lambda *given: encoded_columns(*given)[0],
                frame,
                [variable, Variable("other", (1.5,))],
            )
            assert found == outcome(variable.encode, column), (variable.name, cell)


def test_rows_get_the_same_answer_alone_and_an_ordinary_one_needs_no_column(fitted, monkeypatch):
    model, X = fitted
    whole = model.predict_proba(X)
    for rows in (slice(0, 1), slice(1, 2), slice(20, 36)):
        np.testing.assert_array_equal(model.predict_proba(X[rows]), whole[rows])
    encode, asked = Variable.encode, []
    monkeypatch.setattr(Variable, "encode", lambda v, c: asked.append(v.name) or encode(v, c))
    model.predict_proba(X[40:].query("ward == 'a' and dose > 0")[:1])
    assert asked == ["stay"]
