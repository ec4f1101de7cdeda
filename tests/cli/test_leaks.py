"""From a careless file to an honest report, with no person named in it."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bnlearn_clr import load
from bnlearn_clr._runs.identifiers import repeated_ids
from tests.runs.support import ROOT, patients, read, visits, write_study

INIT = ("init", "data.csv", "--target", "ill")
FIT = ("fit", "data.csv", "--target", "ill", "--preset", "nb", "--out", "m.bnc")
RUN = ("run", "study.yaml", "--out", "out")


def everything_in(folder):
    for file in filter(Path.is_file, Path(folder).rglob("*")):
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                yield from (archive.read(name).replace(b"\0", b"") for name in archive.namelist())
        else:
            yield file.read_bytes()


@pytest.mark.parametrize("n_shared", [2, 12])
def test_no_address_is_in_the_config_or_the_folder(command, n_shared):
    frame = patients().assign(email=[f"o'neil{k}@secret.org" for k in range(90)])
    frame.loc[: n_shared - 1, "email"] = "none" if n_shared > 2 else "twice@secret.org"
    frame.loc[20:21, "email"] = "again@secret.org"
    frame.loc[30:32, "email"] = ["Ann@secret.org", "ann@secret.org", "jürgensecret@müllersecret.de"]
    frame["dose"] = frame["dose"].where(frame.index % 3 > 0, frame["email"])
    write_study(frame, exports={"formats": ["bif", "sql", "html"]})
    frame.to_csv("data.csv", index=False, encoding="cp1252")
    assert "secret" not in command(*INIT).out
    command(*RUN, "--set", "datasets.d.subgroups=[email, dose]")
    assert not any(b"secret" in content for content in everything_in("out"))


@pytest.mark.parametrize(
    ("name", "spell", "line"),
    [
        ("patient", int, "id: patient"),
        ("who", int, "id: who"),
        ("chart", "C-{}".format, "id: chart"),
        ("contact", "p{}@secret.org".format, "group: contact"),
    ],
)
def test_init_keeps_a_persons_rows_together(command, name, spell, line):
    frame = visits(60).rename(columns={"patient": name})
    frame.assign(**{name: frame[name].map(spell)}).to_csv("data.csv", index=False)
    text = command(*INIT).out
    assert f"\n    {line}  #" in text
    Path("study.yaml").write_text(text)
    command(*RUN, "--set", "models={tree: {type: decision-tree}}")
    assert read("discrimination")["auc_lower"].item() < 0.5
    assert not any(b"secret" in content for content in everything_in("out"))


def test_an_address_on_each_of_an_ids_rows_is_still_rare(command):
    frame = visits(40).assign(email=lambda rows: rows["patient"].map("p{}@secret.org".format))
    write_study(frame, {"id": "patient"}, exports={})
    assert "belong to one 'patient' each" in command(*RUN).err
    assert not any(b"secret" in content for content in everything_in("out"))


def test_no_measurement_passes_for_an_id():
    rng = np.random.default_rng(1)
    frame = patients(2000).assign(town=[f"t{k}" for k in rng.integers(40, size=2000)])
    assert not repeated_ids(frame, (frame["age"] > 50).to_numpy(int))
    for file in (ROOT / "data").glob("*.csv"):
        frame = pd.read_csv(file)
        assert not repeated_ids(frame, pd.factorize(frame.pop("class"))[0])


def test_a_counter_is_ignored_by_init_fit_and_a_learning_curve(command):
    frame = patients(300).sort_values("ill").assign(customer=np.r_[0:100, 150:350])
    frame = frame.reset_index(drop=True).sample(frac=1, random_state=0)
    curve = {"method": "learning-curve", "sizes": [25], "metrics": "auc"}
    write_study(
        frame[["ill", "customer", "smoker"]],
        models={"lr": {"type": "logistic-regression"}},
        evaluation=curve,
    )
    command(*RUN)
    assert read("summary")["auc"].item() < 0.7
    frame.to_csv("data.csv")
    assert command(*INIT).out.count("it counts the rows") == 2
    command(*FIT)
    assert load("m.bnc").feature_importances_[[0, -1]].tolist() == pytest.approx([0, 0])


@pytest.mark.parametrize("kind", ["number", "text", "blank", "band"])
def test_the_report_names_a_column_that_gives_the_class_away(command, kind):
    ill, noise = (frame := patients(200))["ill"] == "yes", np.random.default_rng(0).random(200)
    frame["later"] = {
        "number": ill + noise,
        "text": np.where(ill, "treated", "home"),
        "blank": np.where(ill, noise, np.nan),
        "band": np.where(ill, noise, np.sign(noise - 0.5) * 5 + noise),
    }[kind]
    write_study(frame)
    assert "almost perfectly: later, with" in command(*RUN).out
    assert "almost perfectly: later" in Path("out/report.html").read_text(encoding="utf-8")


def test_the_report_asks_for_an_id_that_was_only_ignored(command):
    write_study(visits(40), {"ignore": ["patient"]})
    out = command(*RUN).out
    assert "about each patient" in out


@pytest.mark.parametrize("odd", ["NA", "Yes ", "N/A", "Total"])
def test_an_odd_label_is_no_third_class(command, odd):
    frame = patients()
    frame.loc[89, "ill"] = odd
    write_study(frame)
    assert "class_order: [no, yes]" in command(*INIT).out.replace('"', "").replace("'", "")
    command(*FIT)
    assert load("m.bnc").classes_.tolist() == ["no", "yes"]


def test_a_measurement_is_refused_as_the_class(command):
    write_study(patients(400).assign(ill=np.arange(400) * 7 % 311))
    for line in (INIT, FIT, RUN):
        assert "Cut it into classes" in command(*line, status=1).err


@pytest.mark.parametrize("data", ["data.csv --text-columns ward", "data.parquet"])
def test_numerals_that_are_marked_as_text_are_codes(command, data):
    frame = patients(160).assign(ward=[*map(str, [1, 2, 3, 4, 5, 6, 7, 999] * 20)])
    frame.to_csv("data.csv", index=False)
    frame.to_parquet("data.parquet")
    line = ("fit", *data.split(), *FIT[2:])
    assert "warning" not in command(*line).err
    assert {*load("m.bnc").network_.states("ward")} == {*frame["ward"]}
    command(*line, "--bins", "ward=4")
    assert load("m.bnc").network_.states("ward")[0] != "1"


def test_a_state_that_is_named_like_a_column_declares_nothing_about_it(command):
    frame = patients(160).assign(high=[1, 2, 3, 4, 5, 6, 7, 999] * 20)
    frame.to_csv("data.csv", index=False)
    command(*FIT, "--text-columns", "high", "--levels", "dose=low,mid,high")
    assert load("m.bnc").categorical == ["high"]


def test_a_bound_among_numbers_leaves_them_numbers_in_a_run(command):
    frame = patients(200).astype({"age": object})
    frame.loc[::20, "age"] = ">80"
    frame[100:].to_csv("test.csv", index=False)
    write_study(frame[:100], {"test": "test.csv"}, evaluation={"method": "holdout"})
    command(*RUN)
    names = read("subgroups").query("column == 'age'")["subgroup"].tolist()
    assert len(names) == 5 and names[-1] == ">80" and read("discrimination")["auc"].item() > 0.75


def test_a_time_whose_order_hangs_on_a_guess_is_refused(command):
    days = [f"{k % 9 + 1:02}/{k // 9 + 1:02}/2024" for k in range(90)]
    write_study(patients().assign(day=days), {"time": "day"}, evaluation={"method": "time"})
    assert "2024-01-31" in command(*RUN, "--check", status=1).err
    months = [f"01/{k // 9 + 1:02}/2024" for k in range(90)]
    patients().assign(day=months).to_csv("data.csv", index=False)
    command(*RUN, "--check")
