"""A command imports only what it needs."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd

from bnlearn_clr import BNCClassifier, CLRClassifier, load
from bnlearn_clr._cpd_factory.models import MODELS
from bnlearn_clr._io.tables import write_csv
from bnlearn_clr._network.provenance_records import BUILT_IN_LOGISTIC
from tests.runs.support import ROOT, patients

SLOW = {"numba", "llvmlite", "sklearn", "scipy", "networkx", "matplotlib", "pgmpy", "dask"}
FOR_CONFIGS = {"pydantic", "yaml"}
SCRIPT = """
import json, sys
sys.path.insert(0, sys.argv[1])
from bnlearn_clr._cli import main
statuses = [main(line.split()) for line in sys.argv[2:]]
print(json.dumps([statuses, sorted({name.partition(".")[0] for name in sys.modules})]))
"""


def in_new_process(*lines):
    """The commands' statuses, their lines of errors, and the packages that were imported."""
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, ROOT, *lines], capture_output=True, text=True, check=True
    )
    statuses, imported = json.loads(done.stdout)
    return statuses, done.stderr.splitlines(), set(imported)


def complete_row(model):
    variables = {name: model.network_._net.node(name).variable for name in model._columns}
    return {
        name: [own.edges[0] if own.edges else own.states[0] if own.edges is None else 0]
        for name, own in variables.items()
    }


def test_predict_needs_no_slow_library_and_prints_what_the_estimator_gives(command):
    rows = patients(200)
    X, y = rows.drop(columns="ill"), rows["ill"]
    wide = X.assign(**{f"c{k}": X.index // (k + 1) % 3 for k in range(12)})
    saved = ROOT / "tests/network/saved"
    models = [load(path) for path in sorted(saved.glob("v*.model"))]
    files = sorted(saved.glob("v*.model"))
    for name, model in {
        "default": BNCClassifier(costs={"no": {"yes": 1}, "yes": {"no": 50}}).fit(X, y),
        "preset": BNCClassifier.from_preset("tan").fit(X.to_numpy(), y),
        "wide": CLRClassifier().fit(wide, y),
    }.items():
        model.save(name)
        models.append(model)
        files.append(Path(name))
    lines = []
    for k, (file, model) in enumerate(zip(files, models, strict=True)):
        if hasattr(model, "classes_"):
            Path(f"{k}.bnc").write_bytes(file.read_bytes())
            row = pd.DataFrame(complete_row(model))
            write_csv(row, f"{k}.csv")
            X = row if model._names.own_names else row.to_numpy()
            table = pd.DataFrame(model.predict_proba(X), None, [f"P({c})" for c in model.classes_])
            table.insert(0, "prediction", model.predict(X))
            write_csv(table, f"{k}.expected")
            lines.append(f"predict {k}.bnc {k}.csv --out {k}.found")
    statuses, errors, imported = in_new_process(*lines)
    assert len(lines) >= 8 and not any(statuses), errors
    assert "pandas" in imported and not imported & (SLOW | FOR_CONFIGS)
    for expected in Path().glob("*.expected"):
        assert expected.with_suffix(".found").read_text() == expected.read_text()


def test_a_wrong_path_is_reported_before_any_library_is_imported(command):
    for name in ("m.bnc", "data.csv"):
        Path(name).touch()
    lines = [
        "init absent --target y",
        "init data.csv --network --expert absent",
        "fit absent --target y --out new.bnc",
        "fit data.csv --target y --out absent/new.bnc",
        "fit data.csv --network --expert absent --out new.bnc",
        "predict absent data.csv",
        "predict m.bnc absent",
        "predict m.bnc data.csv --out absent/p.csv",
        "query absent node",
        "update absent data.csv --out new.bnc",
        "update m.bnc absent --out new.bnc",
        "update m.bnc data.csv --out absent/new.bnc",
        "export absent m.bif",
        "export m.bnc absent/m.bif",
        "run absent",
        "run data.csv --data absent",
        "run data.csv --out m.bnc/absent",
    ]
    statuses, errors, imported = in_new_process(*lines)
    assert statuses == [1] * len(lines) == [int("absent" in error) for error in errors]
    assert not imported & {"numpy", "pandas", *SLOW, *FOR_CONFIGS}


def test_a_wrong_path_in_a_config_needs_only_the_config_to_be_read(command):
    Path("data.csv").touch()
    start = "version: 1\nmodels: {m: {}}\nevaluation: {method: holdout}\n"
    Path("a").write_text(start + "datasets: {d: {target: y, path: absent, test: data.csv}}")
    Path("b").write_text(start + "datasets: {d: {target: y, path: data.csv, test: absent}}")
    statuses, errors, imported = in_new_process("run a", "run b")
    assert statuses == [1, 1] and all("absent" in error for error in errors), errors
    assert not imported & {"numpy", "pandas", *SLOW}


def test_the_models_that_a_file_names_without_a_look_exist():
    assert set(BUILT_IN_LOGISTIC) <= set(MODELS)
