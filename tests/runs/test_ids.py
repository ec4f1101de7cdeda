"""An id's rows share a fold, in every kind of split."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bnlearn_clr._runs import earlier
from bnlearn_clr._runs.config import load_config
from bnlearn_clr._runs.run import plan_run
from bnlearn_clr._runs.splits import inner_splits
from tests.runs.support import check_study, patients, read, run_study, visits, write_study

pytestmark = pytest.mark.usefixtures("no_report")


def test_repeated_visits_do_not_pass_for_skill():
    models = {"tree": {"type": "decision-tree"}}
    write_study(visits(), {"ignore": ["patient"]}, models=models)
    assert run_study(out="leaky").tables["discrimination"]["auc"].item() > 0.9
    write_study(visits(), {"id": "patient"}, models=models)
    found = run_study().tables["discrimination"].iloc[0]
    assert found["auc_lower"] < 0.5 < found["auc_upper"]
    # A class drawn 150 times has a standard error of 0.04, and not the 0.018 of 750 rows.
    observed = read("calibration").iloc[0]
    assert observed["observed_upper"] - observed["observed_lower"] == pytest.approx(0.16, abs=0.01)


@pytest.mark.parametrize(
    ("dataset", "evaluation"),
    [
        ({}, {"repeats": 2}),
        ({}, {"method": "kfold"}),
        ({}, {"method": "learning-curve", "sizes": [52, 203], "repeats": 2}),
        ({"group": "ward"}, {"method": "grouped"}),
        ({"time": "day"}, {"method": "time"}),
        ({"test": "test.csv"}, {"method": "holdout"}),
    ],
)
def test_no_id_is_on_both_sides(dataset, evaluation):
    frame = visits().sample(frac=0.8, random_state=0)
    frame["ward"] = (frame["patient"] + (frame["patient"] % 7 == 0) * frame.index % 2) // 5
    frame["day"] = frame["patient"] + frame.index % 5 * 10
    frame.iloc[::20, 0] = np.nan
    frame[-50:].to_csv("test.csv", index=False)
    write_study(frame[:-50], {"id": "patient", **dataset}, evaluation=evaluation)
    datasets, jobs = check_study()
    rows = datasets["d"].frame
    for job in jobs:
        inner = inner_splits(datasets["d"], job.split.train, job.evaluation)
        assert inner and len(job.split.train) == (job.split.size or len(job.split.train))
        for split in (job.split, *inner):
            train, test = rows.iloc[split.train], rows.iloc[split.test]
            assert len(train) and len(test)
            for key in ("patient", *["ward"] * ("group" in dataset)):
                assert not {*train[key].dropna()} & {*test[key].dropna()}
            assert "time" not in dataset or train["day"].max() < test["day"].min()
    assert bool(datasets["d"].warnings) == bool({"time", "test"} & {*dataset})


def test_the_folds_are_stratified_and_shuffled():
    frame = visits()
    frame["ill"] = np.where(frame["patient"] % 15 == 0, "yes", "no")
    write_study(frame, {"id": "patient"}, evaluation={"repeats": 2})
    tests = [job.split.test for job in check_study()[1]]
    assert {(len(test), sum(frame["ill"][test] == "yes")) for test in tests} == {(150, 10)}
    assert len({tuple(test) for test in tests}) == 10


@pytest.mark.parametrize("method", ["stratified", "kfold"])
def test_an_id_that_never_repeats_changes_no_fold(method):
    tests = []
    for role in ("id", "ignore"):
        write_study(patients().assign(key=range(90)), {role: "key"}, evaluation={"method": method})
        tests.append([job.split.test.tolist() for job in check_study()[1]])
    assert tests[0] == tests[1]


def test_too_few_ids_are_refused():
    write_study(visits(2), {"id": "patient"})
    with pytest.raises(ValueError, match="it has 2 distinct id"):
        check_study()
    frame = visits().assign(day=np.arange(750) % 5)
    write_study(frame, {"id": "patient", "time": "day"}, evaluation={"method": "time", "folds": 2})
    with pytest.raises(ValueError, match=r"datasets\.d\.id: Most of .* their 'patient'"):
        check_study()


def test_an_id_that_numbers_each_files_rows_is_refused():
    frame = patients().assign(key=range(90))
    frame[:80].to_csv("test.csv", index=False)
    write_study(frame, {"id": "key", "test": "test.csv"}, evaluation={"method": "holdout"})
    with pytest.raises(ValueError, match="If it only numbers the rows"):
        check_study()


def test_other_patients_are_not_drift():
    visits(20, 40, seed=1).eval("patient = patient + 100").to_csv("test.csv", index=False)
    dataset = {"id": "patient", "test": "test.csv"}
    write_study(visits(20, 40), dataset, evaluation={"method": "holdout"})
    assert not run_study().tables["drift"]["drifted"].any()


def test_an_earlier_folder_keeps_its_row_of_totals():
    frame = patients()
    write_study(pd.concat([frame, pd.DataFrame({"ill": ["Total"]})]))
    config = load_config(Path("study.yaml"))[0]
    for is_earlier in (False, True):
        dataset = plan_run(config, Path(), is_earlier)[0]["d"]
        assert (len(dataset.codes), len(dataset.classes)) == (90 + is_earlier, 2 + is_earlier)


def test_an_earlier_folder_keeps_its_folds_and_event_and_says_so():
    """Its fits are those of a run that ignored the id, with the classes in sorted order."""
    frame = visits().assign(ill=lambda rows: np.where(rows["patient"] % 4, "good", "bad"))
    write_study(frame, {"ignore": ["patient"], "class_order": ["bad", "good"]})
    then = run_study(out="then").tables["discrimination"]
    write_study(frame, {"id": "patient"})
    now = run_study(out=None).tables["discrimination"]
    record = json.loads((file := Path("runs/study/run.json")).read_text())
    del record["classes"]
    file.write_text(json.dumps(record))
    for fit in Path("then/fits/d").iterdir():
        fit.replace(Path("runs/study/fits/d", fit.name))
    results = run_study(out="runs/study")
    pd.testing.assert_frame_equal(results.tables["discrimination"], then)
    assert results.tables["warnings"]["warning"].tolist() == [earlier.IDS_APART]
    again = run_study(out=None)
    assert again.folder == Path("runs/study-2") and again.tables["discrimination"].equals(now)
    np.savez("runs/study/fits/d/nb.1-fold-1.npz", notes="{}", proba=np.ones((251, 2)))
    with pytest.raises(ValueError, match="read other rows"):
        run_study(out="runs/study")
