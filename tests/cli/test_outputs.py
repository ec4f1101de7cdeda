"""A command replaces only its own kind of output."""

from pathlib import Path

import pandas as pd
import pytest

from tests.runs.support import ROOT, patients

FIT = "fit a.csv --target ill --preset nb --out"


@pytest.fixture(autouse=True)
def _files(command):
    for name in ("a.csv", "b.csv", "rows"):
        patients().assign(key=range(90)).to_csv(name, index=False)
    command(*FIT.split(), "m.bnc", "--ignore", "key")


def refused(command, line, victim):
    before = {file: file.read_bytes() for file in Path().iterdir()}
    assert command(*line.split(), status=1).err.startswith(f"error: {victim} exists, and is not")
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


@pytest.mark.parametrize(
    "line",
    [
        f"{FIT} b.csv",
        f"{FIT} rows",
        f"{FIT} b.xlsx",
        "update m.bnc a.csv --out b.csv",
        "predict m.bnc a.csv --out b.csv",
        "predict m.bnc a.csv --out model",
        "export m.bnc own.sql",
        "export m.bnc own.html",
        "export m.bnc own.dot",
        "export m.bnc own.xml",
    ],
)
def test_a_file_of_another_kind_stays(command, line):
    patients().to_excel("b.xlsx")
    Path("model").write_bytes(Path("m.bnc").read_bytes())
    for ending in ("sql", "html", "dot", "xml"):
        Path(f"own.{ending}").write_text("SELECT\n  mine")
    refused(command, line, line.split()[-1])


def test_data_with_predictions_added_is_data(command):
    command("predict", "m.bnc", "a.csv", "--out", "p.csv")
    said, rows = pd.read_csv("p.csv"), pd.read_csv("a.csv")
    notes = pd.DataFrame({"note": ["seen"] * 90})
    for parts in ([rows, said], [said, rows], [said, notes], [notes, said]):
        pd.concat(parts, axis=1).to_csv("p.csv", index=False)
        refused(command, "predict m.bnc a.csv --id key --out p.csv", "p.csv")


def test_an_edited_network_file_and_a_strangers_json_stay(command):
    command("export", "m.bnc", "m.net")
    Path("m.net").write_text(Path("m.net").read_text() + "% checked by the expert\n")
    refused(command, "export m.bnc m.net", "m.net")
    Path("m.bif.json").write_text("{}")
    refused(command, "export m.bnc m.bif", "m.bif.json")


def test_earlier_outputs_and_empty_files_are_replaced(command):
    Path("p.csv").touch()
    for flags in ("", "--id age --interval --reasons", "--id age"):
        command("predict", "m.bnc", "a.csv", "--out", "p.csv", *flags.split())
    assert Path("p.csv").read_text().startswith("age,prediction")
    refused(command, "predict m.bnc a.csv --out p.csv", "p.csv")  # the user may have added "age"
    for ending in ("sql", "html", "dot", "bif", "xmlbif", "net", "xdsl"):
        command("export", "m.bnc", f"m.{ending}", *["--keep", "key"] * (ending == "sql"))
        command("export", "m.bnc", f"m.{ending}")
    for old in ("v1-bnc.model", "v2-clr.model"):
        Path("old").write_bytes((ROOT / "tests/network/saved" / old).read_bytes())
        command(*FIT.split(), "old", "--ignore", "key")
        assert Path("old").read_bytes() == Path("m.bnc").read_bytes()


@pytest.mark.parametrize("name", ["p.xlsx", "p.parquet", "p.TSV", "p.csv.gz", "p.json", "p.bnc"])
def test_predictions_never_pass_for_another_format(command, name):
    assert "written as CSV" in command("predict", "m.bnc", "a.csv", "--out", name, status=1).err
    assert not Path(name).exists()


def test_a_model_never_passes_for_data(command):
    assert "its own format" in command(*FIT.split(), "new.csv", status=1).err
