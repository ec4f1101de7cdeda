"""Each mistake in a config is named, with its place, before any work."""

import random
import re
from pathlib import Path

import pytest

from bnlearn_clr._runs import schema, strict_yaml
from bnlearn_clr._runs.config import load_config
from bnlearn_clr._validation.metrics import METRICS
from tests.runs.support import ROOT, check_study, patients, run_study, write_study

CONFIG = """\
version: 1
datasets:
  d:
    path: data.csv
    target: ill
    class_order: [no, yes]
    levels: {smoker: [no, yes], dose: [low, mid, high]}
    monotone: {age: +, smoker: -}
models:
  m:
    preset: bnc-2p
    grid: {prior: [1, 2]}
  tree: {type: decision-tree, max_depth: 2}
evaluation:
  folds: 3
  metrics: [log_loss, error]
exports: {formats: [dot]}
"""


def write(text=CONFIG):
    patients().to_csv("data.csv", index=False)
    Path("study.yaml").write_text(text, encoding="utf-8")


@pytest.mark.usefixtures("no_report")
def test_no_and_yes_match_the_file_and_bare_signs_work():
    write()
    model = run_study().finals[0].outcome.fitted
    assert model.network_.states("smoker") == ("no", "yes")
    assert [model.dag_.edges[name, "ill"]["sign"] for name in ("age", "smoker")] == [1, -1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 1", "", "at version: Add the line version: 1"),
        ("version: 1", "version: 2", "line 1, at version: .*Upgrade"),
        ("models:", "modles:", "line 9, at modles: .*mean 'models'"),
        ("target:", "targte:", "line 5, at datasets.d.targte: .*mean 'target'"),
        ("target: ill", "target: Ill", "line 5, at datasets.d.target: .*mean 'ill'"),
        ("data.csv", "dta.csv", "line 4, at datasets.d.path: .*relative to the config"),
        ("age: +", "agee: +", r"line 8, at datasets.d.monotone.agee: .*mean 'age'"),
        ("age: +", "age: up", r"monotone.age: The sign of 'age'"),
        ("[no, yes]\n", "[well, ill]\n", "line 6, at datasets.d.class_order: "),
        ("smoker: [no, yes], ", "", r"at datasets.d.levels: .*levels: \{smoker: \['no', 'yes'"),
        ("low, mid, high", "low, high", "line 7, at datasets.d.levels.dose: .*'mid'"),
        ("target: ill", "target: ill\n    ignore: [dse]", "line 6, .*ignore: .*mean 'dose'"),
        ("target: ill", "target: ill\n    ignore: [age]", "monotone.age: Column 'age' is ignored"),
        ("target: ill", "target: ill\n    weight: dose", "at datasets.d.weight: .*a number"),
        ("target: ill", "target: ill\n    group: dose", "at datasets.d.group: Only .*'grouped'"),
        ("target: ill", "target: ill\n    costs: {a: 1}", "at datasets.d.costs: "),
        ("bnc-2p", "bnc2p", "line 11, at models.m.preset: .*mean 'bnc-2p'"),
        ("bnc-2p", "nb", r"at models.m: .*give it monotone: \{\}"),
        ("preset: bnc-2p", "max_parent: 2", "line 11, at models.m.max_parent: .*'max_parents'"),
        ("preset: bnc-2p", "max_parents: two", "line 11, at models.m.max_parents: .*whole number"),
        ("preset: bnc-2p", "required_arcs: [age -> dse]", "models.m.required_arcs: .*'dose'"),
        ("preset: bnc-2p", "required_arcs: [dose -> ill, ill -> dose]", "at models.m: .*cycle"),
        ("preset: bnc-2p", "n_jobs: 0", "at models.m.n_jobs: "),
        ("preset: bnc-2p", "model: m3", "calls this cpd"),
        ("preset: bnc-2p", "prior: 1", "in the model's grid too"),
        ("preset: bnc-2p", "class_order: [no, yes, maybe]", "models.m.class_order: .*adds a class"),
        ("prior: [1, 2]", "prio: [1]", "at models.m.grid.prio: .*mean 'prior'"),
        ("prior: [1, 2]", "prior: [1, -2]", "at models.m.grid.prior: .*-2"),
        ("prior: [1, 2]", f"prior: {[1] * 40}, cpd: {[1] * 40}", "1,600 combinations"),
        ("decision-tree", "os.system", "at models.tree.type: This must be 'bnc', 'clr'"),
        ("max_depth: 2", "max_dept: 2", "mean 'max_depth'"),
        ("max_depth: 2", "max_depth: -2", "line 13, at models.tree.max_depth: "),
        ("folds: 3", "folds: 1", "line 15, at evaluation.folds: .*greater than or equal to 2"),
        ("folds: 3", "repeats: 1001", "at evaluation.repeats: .*less than or equal to 1000, not"),
        ("folds: 3", "seed: 2147483648", "at evaluation.seed: .*be less than 2147483648, not"),
        ("folds: 3", "folds: 80", "at evaluation.folds: 'd' cannot be cut into 80"),
        ("folds: 3", "method: grouped", "at datasets.d.group: .*needs this key"),
        ("folds: 3", "sizes: [5]", "at evaluation.sizes: .*does not use"),
        ("folds: 3", "method: learning-curve\n  sizes: [90]", "leaves none to test"),
        ("folds: 3", "reference: tre", "mean 'tree'"),
        ("log_loss", "logloss", r"at evaluation.metrics\[0\]: .*be 'log_loss', .*'logloss'"),
        ("log_loss", "cost", "at datasets.d.costs: The metric"),
        ("formats: [dot]", "models: [tree]", "no network to export"),
        ("formats: [dot]", "formats: [png]", "'bif', 'xmlbif' or 'dot', not 'png'"),
        (
            "exports: {formats: [dot]}",
            "parallel: {dask: foo://x:1}",
            "at parallel.dask: Give local",
        ),
        ("folds: 3", "folds: 3\n  folds: 4", "line 16: The key 'folds' is repeated from line 15"),
    ],
)
def test_mistakes(old, new, message):
    write(CONFIG.replace(old, new, 1))
    with pytest.raises(ValueError, match=f"^study.yaml.*{message}"):
        run_study()
    assert not Path("out").exists()


def test_size_limit_and_encodings():
    write(CONFIG + "#" * 2**20)
    with pytest.raises(ValueError, match="too large"):
        check_study()
    for encoding in ("utf-16", "utf-8-sig"):
        Path("study.yaml").write_text(CONFIG, encoding=encoding)
        assert len(check_study()[1]) == 7


def test_the_readers_advice_is_a_key():
    write_study()
    Path("data.csv").write_text("x;ill\n" + "1,234;no\n2,345;yes\n" * 3)
    with pytest.raises(ValueError, match=r'decimal: \. or decimal: ","'):
        check_study()
    assert check_study("datasets.d.decimal=','")[0]["d"].frame["x"].iloc[0] == 1.234


def test_changes_from_the_command_line():
    write(CONFIG.replace("  m:", "  m.1:"))
    config, _ = load_config(Path("study.yaml"), ["models.m.1.cpd=m3", "parallel.n_jobs=2"])
    assert (config.models["m.1"].arguments, config.parallel.n_jobs) == ({"cpd": "m3"}, 2)
    with pytest.raises(ValueError, match=r"^study.yaml, at evaluation.folds: "):
        check_study("evaluation.folds=x")
    with pytest.raises(ValueError, match="mean 'tree'"):
        check_study("models.tre.max_depth=1")


def test_fuzzed_configs_load_or_are_refused_clearly():
    rng, n_valid = random.Random(0), 0
    words = re.findall(r"\w[\w.-]*|\s+|.", CONFIG)
    odd = ["null", "[]", "{}", "[[1]]", "{a: {b: []}}", "-1", "0", "1e999", "true", "''", "é", "~"]
    odd += ["&a ", "*a", "!", "<<", "? ", "- ", "|", "\t", "\0", "9" * 5_000, '"\\0"', "\n", "%"]
    write()
    for _ in range(600):
        changed = list(words)
        for _ in range(rng.choice([1, 1, 2])):
            place = rng.choice([k for k, word in enumerate(words) if word[0].isalnum()])
            changed[place if rng.random() < 0.8 else place - 1] = rng.choice(odd + words[::4])
        Path("study.yaml").write_text("".join(changed), encoding="utf-8")
        try:
            check_study()
            n_valid += 1
        except ValueError as error:
            assert str(error).startswith("study.yaml"), error
    assert 10 < n_valid < 300


def test_the_manual_names_every_key_and_its_examples_are_valid():
    page = (ROOT / "docs/command-line.md").read_text(encoding="utf-8")
    sections = [schema.DatasetSpec, schema.ModelSpec, schema.Evaluation, schema.Exports]
    keys = [
        key
        for section in (*sections, schema.Parallel, schema.Query)
        for key in section.model_fields
    ]
    assert list(METRICS) == list(schema.MetricName.__args__)
    for word in (*keys, *METRICS, *schema.MethodName.__args__, *schema.ModelType.__args__):
        assert f"`{word}`" in page
    examples = [
        block
        for name in ("docs/command-line", "docs/validation", "README")
        for text in [(ROOT / f"{name}.md").read_text(encoding="utf-8")]
        for block in re.findall(r"```yaml\n(.*?)```", text, re.DOTALL)
    ]
    assert len(examples) >= 4
    frame = patients().assign(patient=range(90), ward=list("abc") * 30)
    frame.to_csv("patients.csv", index=False)
    for block in examples:
        # A fragment replaces sections of the first example.
        whole = strict_yaml.parse_yaml(examples[0])[0] | strict_yaml.parse_yaml(block)[0]
        Path("study.yaml").write_text(strict_yaml.dump(whole), encoding="utf-8")
        assert check_study()[1]
