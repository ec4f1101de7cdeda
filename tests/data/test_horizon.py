import datetime

import numpy as np
import pandas as pd
import pytest

from bnlearn_clr._data.follow_up import read_follow_up
from bnlearn_clr._data.horizon import Horizon

NEEDED = np.array([True, True, False])
DAYS = pd.to_timedelta([1.5, 90, None], unit="D")


@pytest.mark.parametrize(
    "given",
    ["90 days", "90D", pd.Timedelta(days=90), datetime.timedelta(90), np.timedelta64(2160, "h")],
)
def test_a_duration_is_the_same_horizon_however_it_is_given(given):
    horizon = Horizon.read(given)
    assert horizon == Horizon(90, duration=True) == Horizon.read(horizon.argument)
    assert str(horizon) == "within 90 days"


def test_a_number_is_told_in_the_unit_of_its_column():
    assert str(Horizon.read("5", "years")) == "within 5 years"
    assert str(Horizon.read(1, "Follow-up (Months)")) == "within 1 month"
    assert str(Horizon.read(1825, "days_to_event")) == "within 1,825 days"
    for column in ("futime", "year", "holidays", "age_in_years", "days_or_weeks"):
        assert str(Horizon.read(5, column)) == f"by {column} = 5"
    assert str(Horizon.read(np.int64(1825), 0)) == "by time 1,825"


@pytest.mark.parametrize("given", [0, -1, True, np.nan, np.inf, "5 years", "soon", "-3 days", [5]])
def test_a_horizon_that_is_no_positive_time_is_refused(given):
    with pytest.raises(ValueError, match="positive number, or a duration"):
        Horizon.read(given)


@pytest.mark.parametrize(
    "given",
    [
        DAYS,
        DAYS.to_numpy(),
        pd.Series(DAYS).astype("timedelta64[s]"),
        [datetime.timedelta(1.5), datetime.timedelta(90), None],
        ["1 days 12:00:00", "90 days", None],
    ],
)
def test_durations_are_read_as_days(given):
    found = read_follow_up(given, Horizon.read("9 days"), NEEDED)
    np.testing.assert_array_equal(found, [1.5, 90, np.nan])
    with pytest.raises(ValueError, match="a horizon of 9 has no unit"):
        read_follow_up(given, Horizon.read(9))


@pytest.mark.parametrize("given", [[2, 999, None], ["2", "999", ""], pd.array([2, 999, None])])
def test_numbers_are_read_as_they_stand(given):
    np.testing.assert_array_equal(read_follow_up(given, Horizon.read(9), NEEDED), [2, 999, np.nan])
    with pytest.raises(ValueError, match="holds plain numbers"):
        read_follow_up(given, Horizon.read("9 days"))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("years", "one time for each row"),
        (np.ones((3, 2)), "one time for each row"),
        (pd.to_datetime(["2020-01-01"]), "subtract each row's first day"),
        ([1, "lost"], "holds 'lost'"),
        ([1, None], r"blank in 1 row"),
        ([1, -2, -3], r"negative in 2 row\(s\), such as -2"),
        ([1, np.inf], "infinite in 1 row"),
    ],
)
def test_a_follow_up_that_is_no_time_is_refused(given, message):
    with pytest.raises(ValueError, match=message):
        read_follow_up(given, Horizon.read(1))
