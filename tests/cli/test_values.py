"""Everyday values and names, from files."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bnlearn_clr import load
from bnlearn_clr._data.spelling import by_numbers
from tests.runs.support import patients

FIT = ("fit", "data.csv", "--target", "ill", "--out", "m.bnc", "--preset", "nb")
WRITERS = {"csv": "to_csv", "parquet": "to_parquet", "xlsx": "to_excel"}


@pytest.mark.parametrize("ending", WRITERS)
def test_predict_matches_respelled_columns(command, ending):
    frame = patients().rename(columns={"age": "Age In Years"})
    frame.to_csv("data.csv", index=False)
    command(*FIT)
    respelled = frame.rename(columns={"Age In Years": "age_in_years", "dose": "DOSE"})
    getattr(respelled, WRITERS[ending])(f"new.{ending}", index=False)
    printed = command("predict", "m.bnc", f"new.{ending}")
    assert printed.out == command("predict", "m.bnc", "data.csv").out
    assert printed.err.count("warning") == 1
    assert "'DOSE' as 'dose', 'age_in_years' as 'Age In Years'" in printed.err
    respelled.assign(Dose="low").to_csv("two.csv", index=False)
    assert (
        "lacks the model's column(s) 'dose'" in command("predict", "m.bnc", "two.csv", status=1).err
    )


def test_lists_and_records_that_are_ignored_are_passed_over(command):
    frame = patients().assign(tags=[["a", "b"][: k % 3] for k in range(90)], more=[{"a": 1}] * 90)
    frame.to_parquet("data.parquet")
    fit = ("fit", "data.parquet", *FIT[2:])
    assert "Column 'tags' holds" in command(*fit, status=1).err
    command(*fit, "--ignore", "tags", "--ignore", "more")
    assert len(command("predict", "m.bnc", "data.parquet").out.splitlines()) == 91
    assert (
        command("init", "data.parquet", "--target", "ill").out.count("it holds lists or records")
        == 2
    )
    Path("study.yaml").write_text(
        "version: 1\nmodels: {nb: {preset: nb}}\n"
        "datasets: {d: {path: data.parquet, target: ill, ignore: [tags, more]}}\n"
    )
    command("run", "study.yaml")


def test_init_ignores_binary_ids(command):
    patients().assign(key=[bytes([255, k]) for k in range(90)]).to_parquet("data.parquet")
    assert re.search("key.*hardly repeat", command("init", "data.parquet", "--target", "ill").out)


def test_a_rate_without_its_percent_sign_draws_one_warning(command):
    patients().assign(rate=[f"{5 + k % 20}%" for k in range(90)]).to_csv("data.csv", index=False)
    command(*FIT)
    patients().assign(rate=10).to_csv("new.csv", index=False)
    (line,) = command("predict", "m.bnc", "new.csv").err.splitlines()
    assert "'rate' holds 90 value(s) far outside its training range of 0.05 to 0.24" in line


def test_fit_takes_special_values_and_infinities(command):
    frame = patients().astype({"age": float})
    frame.loc[:2, "age"] = [-9, -8, np.inf]
    frame.to_csv("data.csv", index=False)
    assert "--special-values" in command(*FIT, "--special-values", "age=-9,-8").err
    assert load("m.bnc").network_.states("age")[-2:] == (-9, -8)


def test_init_offers_states_in_the_order_of_their_numbers_and_keeps_durations(command):
    frame = patients().assign(band=["5-9", "45-49", "0-4"] * 30, ill=["9+", "10+"] * 45)
    frame.assign(stay=pd.to_timedelta(range(90), "h")).to_parquet("data.parquet")
    text = command("init", "data.parquet", "--target", "ill").out.replace('"', "")
    assert "band: [0-4, 5-9, 45-49]" in text and "class_order: [9+, 10+]" in text
    assert "stay: +" in text


@pytest.mark.parametrize(
    "states",
    [
        ["<5", "5-9", "10-14", "100+", "unknown"],
        ["under 18", "18 to 64", "over 64"],
        ["less than $1,000", "$1,000-$9,999", "$10,000 or more"],
        ["(-inf, -5]", "(-5, 0.5]", "(0.5, 10]", "(10, inf)"],
        ["-10 to -5", "-4 to 0", "0,5 to 2", "2.25", "2.5"],
        ["A-2", "A-10", "B1"],
        ["<=5", "5", ">5"],
        ["< 1 month", "1-6 months", "6 months to 1 year", "1-2 years", "10+ years"],
        ["$500", "$800-2k", "$10-20k", "$30k-$50k", "$1 million+"],
        ["\N{MINUS SIGN}5", "-1", ".25-.5", "0.5-1"],
    ],
)
def test_the_order_of_numbers(states):
    assert by_numbers(states[::-1]) == by_numbers(sorted(states)) == states
