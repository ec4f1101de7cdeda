"""Configs whose outcome is an event by a horizon."""

from pathlib import Path

import numpy as np
import pytest

from bnlearn_clr._data.horizon import Horizon
from bnlearn_clr._runs.data import read_dataset
from bnlearn_clr._runs.schema import DatasetSpec
from bnlearn_clr.datasets import load_dataset
from tests.runs.support import check_study, write_study

FOLLOWED = {"follow_up": "years", "horizon": 5}


def cohort(n_rows=240):
    X, y = load_dataset("cohort")
    return X[["age", "diabetes", "years"]].assign(ill=y).head(n_rows)


def test_the_follow_up_is_that_of_the_kept_rows_and_no_predictor():
    frame = cohort().assign(w=1)
    frame.loc[0, ["ill", "years"]], frame.loc[1, ["w", "years"]] = np.nan, [0, -1]
    frame.to_csv("data.csv", index=False)
    spec = DatasetSpec(path="data.csv", target="ill", weight="w", **FOLLOWED)
    with pytest.warns(match="no class"):
        dataset = read_dataset(spec, Path("data.csv"))
    assert dataset.columns == ["age", "diabetes"] and dataset.horizon == Horizon(5, False, "years")
    np.testing.assert_array_equal(dataset.follow_up, frame["years"][2:])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"follow_up": "years"}, r"d\.horizon: A follow-up needs a horizon.* horizon: 5"),
        ({"horizon": 5}, r"d\.follow_up: A horizon needs"),
        (FOLLOWED | {"follow_up": "year"}, r"d\.follow_up: .*Did you mean 'years'"),
        (FOLLOWED | {"follow_up": "diabetes"}, r"d\.follow_up: The follow-up holds 'no'"),
        (FOLLOWED | {"horizon": "5 years"}, r"d\.horizon: .*no fixed length"),
        (FOLLOWED | {"horizon": "365 days"}, "holds plain numbers"),
        (FOLLOWED | {"weight": "years"}, "cannot also be the weight"),
        (FOLLOWED | {"subgroups": ["years"]}, "part of the outcome"),
        (FOLLOWED | {"missing_values": {"years": [999]}}, "has another role"),
    ],
)
def test_a_mistake_is_refused_at_its_key(keys, message):
    write_study(cohort(), keys, models={"m": {}})
    with pytest.raises(ValueError, match=message):
        check_study()
