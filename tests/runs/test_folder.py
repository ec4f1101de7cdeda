"""A run folder resumes, and never holds the results of two runs."""

import json
import shutil
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd
import pytest

from bnlearn_clr._runs import folder, workers
from bnlearn_clr._runs.config import load_config
from bnlearn_clr._runs.run import run
from tests.runs.support import patients, result_files, run_study, write_study

REWORDED = {
    "P(flood >= 'yes') is 0.4 higher given river='low' than given river='high'": (
        "the chance of flood='yes' is 90% given river='low', but only 50% given river='high'"
    )
}


@pytest.fixture
def fitted(monkeypatch):
    """The names of the fits that were done. A None in the list stops the third."""
    names, run_job = [], workers.run_job

    def spy(job, dataset):
        if None in names and len(names) == 3:
            raise KeyboardInterrupt
        names.append(job.name)
        return run_job(job, dataset)

    monkeypatch.setattr(workers, "run_job", spy)
    return names


@pytest.mark.usefixtures("no_report")
def test_a_stopped_run_redoes_only_what_is_unfinished_or_damaged(fitted):
    write_study(exports={"formats": ["dot"]})
    run_study(out="whole")
    fitted[:] = [None]
    with pytest.raises(KeyboardInterrupt):
        run_study()
    damaged = Path("out/fits/d/nb.1-fold-1.npz")
    damaged.write_bytes(damaged.read_bytes()[:200])
    fitted.clear()
    run_study()
    assert fitted == ["1-fold-1", "1-fold-3", "final"]
    assert result_files("out") == result_files("whole")
    assert {"predictions/d/nb.csv", "models/d/nb.bnc", "models/d/nb.dot"} < {*result_files("out")}


@pytest.mark.usefixtures("no_report")
def test_the_resolved_config_is_the_same_run(fitted):
    write_study(
        dataset={"missing_values": {"age": [0]}}, models={"nb": {"preset": "nb", "prior": None}}
    )
    run_study()
    fitted.clear()
    config, source = load_config(Path("out/config.yaml"))
    run(config, source, Path("out"))
    assert not fitted
    assert config.models["nb"].arguments == {"prior": None}


@pytest.mark.usefixtures("no_report")
def test_a_later_version_reports_on_a_folder_but_adds_no_fit(fitted, monkeypatch):
    write_study()
    scores = run_study(out=None).tables["scores"]
    record = Path("runs/study/run.json").read_text()
    monkeypatch.setattr(folder, "__version__", "9")
    fitted.clear()
    pd.testing.assert_frame_equal(run_study(out="runs/study").tables["scores"], scores)
    Path("runs/study/fits/d/nb.1-fold-1.npz").unlink()
    run_study(out="runs/study")
    (error,) = pd.read_csv("runs/study/fits.csv")["error"].dropna()
    assert "did not finish it" in error
    assert not fitted and Path("runs/study/run.json").read_text() == record
    assert run_study(out=None).folder == Path("runs/study-2") and fitted


@pytest.mark.usefixtures("no_report")
def test_another_run_is_never_mixed_in():
    write_study()
    assert run_study(out=None).folder == Path("runs/study")
    before = result_files("runs/study")
    for change in ("evaluation.seed=1", "models.nb.prior=null"):
        with pytest.raises(ValueError, match="holds a run with another config"):
            run_study(change, out="runs/study")
    write_study(patients(seed=1))
    with pytest.raises(ValueError, match="other data"):
        run_study(out="runs/study")
    assert run_study(out=None).folder == run_study(out=None).folder == Path("runs/study-2")
    assert result_files("runs/study") == before
    with pytest.raises(ValueError, match="not the folder of a run"):
        run_study(out=".")
    Path("runs/study/run.json").write_text(json.dumps({"format": folder.FORMAT, "version": 2}))
    with pytest.raises(ValueError, match="in format 2"):
        run_study(out="runs/study")


@pytest.mark.usefixtures("no_rendering")
def test_a_failed_fit_is_recorded_and_retried_and_the_others_go_on(fitted):
    # With no prior, the one row that mixes the two patterns is impossible under either class.
    rows = [("a", "a", "no"), ("b", "b", "yes")] * 10 + [("a", "b", "no")]
    models = {"bare": {"preset": "nb", "prior": None}, "nb": {"preset": "nb"}}
    write_study(pd.DataFrame(rows, columns=["u", "v", "ill"]), models=models)
    summary = run_study().tables["summary"].set_index("model")
    assert summary["failed"].tolist() == [1, 0]
    assert summary["log_loss"].isna().tolist() == [True, False]
    (error,) = pd.read_csv("out/fits.csv")["error"].dropna()
    assert "impossible" in error and "prior: null" in error
    assert "1 of 6 fits failed" in Path("out/report.html").read_text(encoding="utf-8")
    fitted.clear()
    run_study()
    assert len(fitted) == 1


@pytest.mark.usefixtures("no_report")
def test_a_table_too_large_to_export_still_leaves_a_model():
    frame = patients(30)
    frame = frame[["ill"]].assign(
        **{f"x{k}": frame["smoker"].sample(frac=1, random_state=k).to_numpy() for k in range(30)}
    )
    write_study(frame, models={"wide": {"type": "clr"}}, exports={})
    results = run_study()
    assert [file.name for file in results.finals[0].files] == ["wide.bnc"]
    assert results.tables["warnings"]["warning"].str.startswith("No BIF file was written").any()


@pytest.mark.parametrize(
    ("name", "sections"),
    [
        ("format-1", ["Calibration: ill = yes", "The points"]),
        ("0.2.0-classifiers", ["P(yes) by model 'm'", "What each column does", "The points"]),
        ("0.2.0-networks", ["The queries", "gives no chance at all", "before: the expert"]),
    ],
)
def test_a_folder_of_an_earlier_release_opens_whole(fitted, name, sections):
    saved = Path(__file__).parent / name
    shutil.copytree(saved, "copy", ignore=lambda place, _: _results_in(Path(place), saved))
    results = run(*load_config(Path("copy/run/config.yaml")), Path("copy/run"))
    assert not fitted and results.finals[0].outcome.signs[0]["verdict"] == "holds"
    tables = list((saved / "run").rglob("*.csv"))
    assert len(tables) >= 6
    for file in tables:
        then, now = pd.read_csv(file), pd.read_csv("copy" / file.relative_to(saved))
        # Interval ends come from random draws, and drift is measured between the nearest deciles.
        columns = then.columns.difference(["lower", "upper", *_OF_DRIFT * (file.stem == "drift")])
        if "auc_lower" in then:  # it was too narrow, and the new one holds it
            assert not (now["auc_lower"] > then["auc_lower"]).any()
            assert not (now["auc_upper"] < then["auc_upper"]).any()
            columns = columns.drop(["auc_lower", "auc_upper"])
        pd.testing.assert_frame_equal(now[columns], then[columns].replace(REWORDED))
        assert now[then.columns].isna().equals(then.isna())
    page = Path("copy/run/report.html").read_text(encoding="utf-8")
    assert [section for section in sections if section not in page] == []


_OF_DRIFT = ["psi", "p_value", "change", "train_share", "test_share"]


def _results_in(place, saved):
    """Leaving these out shows that they are written again."""
    return [] if place == saved else [file.name for file in place.glob("*.csv")]


@pytest.mark.usefixtures("no_report")
def test_a_fit_stored_without_its_training_risks_still_resumes(fitted):
    patients(seed=1).to_csv("test.csv", index=False)
    write_study(dataset={"test": "test.csv"}, evaluation={"method": "holdout"})
    assert "risk" in {*run_study().tables["drift"]["kind"]}
    with np.load(path := "out/fits/d/nb.1-fold-1.npz") as stored:
        released = {key: stored[key] for key in ("notes", "proba", "predicted")}
    np.savez(path, **released)
    assert {*run_study().tables["drift"]["kind"]} == {"column", "class"}
    assert len(fitted) == 1


def test_names_stay_inside_the_folder_and_apart():
    names = ["nb", "NB", "../nb", "..", "a/b", "a b", "a-b", "", "é", "x" * 300]
    files = [folder.file_name(name) for name in names]
    assert len({file.casefold() for file in files}) == len(names)
    assert all(Path(file).name == file and file[0] != "." and len(file) < 70 for file in files)


@pytest.mark.filterwarnings("ignore:.*is_reserved:DeprecationWarning")
@pytest.mark.parametrize("suffix", [".bnc", ".1-fold-1.npz"])
def test_no_name_is_one_that_windows_reserves(suffix):
    devices = ["aux", "con", "nul", "prn", "com1", "lpt9", "com²", "conin$"]
    forms = ["{}", "{}.", "{} ", "{}.csv", "{}.a.b", "_{}", "{}:"]
    names = [form.format(name) for name in devices for form in forms]
    names += [name.upper() for name in names]
    paths = [folder.RunFolder(Path("out"), {}).file("fits", name, name, suffix) for name in names]
    for part in (2, 3):
        assert len({path.parts[part].casefold() for path in paths}) == len(names)
        assert not [path for path in paths if PureWindowsPath(path.parts[part]).is_reserved()]
        assert not [path for path in paths if path.parts[part].endswith((".", " "))]


@pytest.mark.usefixtures("no_report")
def test_a_folder_whose_files_have_reserved_names_still_resumes(fitted):
    datasets = {"con": {"path": "data.csv", "target": "ill"}}
    models = {"aux": {"preset": "nb"}, "NUL": {"preset": "nb"}}
    write_study(datasets=datasets, models=models, exports={"formats": ["dot"]})
    run_study()
    assert {"models/_con/_aux.bnc", "predictions/_con/_aux.csv"} < {*result_files("out")}
    for path in sorted(Path("out").rglob("_*"), reverse=True):  # as 0.2.0 named them
        path.rename(path.with_name(path.name[1:]))
    before = result_files("out")
    fitted.clear()
    run_study()
    assert not fitted and result_files("out") == before


@pytest.mark.usefixtures("no_report")
@pytest.mark.parametrize("seed", [0, 1])
def test_of_two_runs_that_start_at_once_one_is_refused(monkeypatch, seed):
    write_study()
    write_text = folder.write_text

    def start_another_first(path, text):
        monkeypatch.setattr(folder, "write_text", write_text)
        with pytest.raises(ValueError, match="is in use by another run"):
            run_study(f"evaluation.seed={seed}", out="runs/study")
        assert run_study(f"evaluation.seed={seed}", out=None).folder == Path("runs/study-2")
        write_text(path, text)

    monkeypatch.setattr(folder, "write_text", start_another_first)
    assert run_study(out="runs/study").failures.empty and Path("runs/study-2").is_dir()


@pytest.mark.usefixtures("no_report")
def test_a_calculators_wording_is_checked_first_and_changes_without_a_fit(fitted):
    write_study(exports={"formats": ["html"]})
    with pytest.raises(ValueError, match=r"exports\.labels\.agee.*'age'"):
        run_study("exports.labels={agee: Age}")
    run_study()
    fitted.clear()
    results = run_study("exports.title=Who is ill?", "exports.labels={age: Age (years)}")
    page = results.finals[0].files[-1].read_text("utf-8")
    assert not fitted and "<h1>Who is ill?" in page and "Age (years)" in page
