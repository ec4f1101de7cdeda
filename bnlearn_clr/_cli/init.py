"""`bnlearn-clr init`"""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._cli.parser import reading_options
from bnlearn_clr._core.limits import MAX_STATES
from bnlearn_clr._data.spelling import by_numbers
from bnlearn_clr._network.network import Network
from bnlearn_clr._network.reading import read_network
from bnlearn_clr._runs.data import RunData, read_dataset
from bnlearn_clr._runs.schema import DatasetSpec, ReadingKeys
from bnlearn_clr._runs.strict_yaml import inline

_FEWEST_IDS = 20
_MOST_HINTS = 8
_MOST_LEVELS = 12
_MODELS = """\
models:
  default: {}  # our most accurate network
  bnc-2p:
    preset: bnc-2p  # a sparser one, with at most two parents for each unsigned node
  logistic-regression:
    type: logistic-regression  # a baseline to beat
"""
_NETWORK_ENDING = """\
  learned:
    type: network  # with no expert and no arcs, the arcs are learned

evaluation:
  folds: {folds}

# queries:
#   first: {{variable: {last}, evidence: {{}}, value_of_information: true}}

exports:
  formats: [net]  # or xdsl, bif, xmlbif, dot"""


def main(options: Namespace) -> None:
    if options.expert is not None and not options.network:
        raise ValueError("--expert goes with --network, and not --target.")
    # The config goes to standard output, so no path can be relative to where it will be saved.
    path = options.data.absolute()
    spec = DatasetSpec(path=str(path), target=options.target, **reading_options(options))
    dataset = read_dataset(spec, options.data, path.stem)
    expert = None if options.expert is None else read_network(options.expert)
    if options.network:
        models = _network_lines(dataset, expert, options.expert)
    else:
        models = _class_lines(dataset)
    lines = [
        "# Save this as study.yaml, and run it with: bnlearn-clr run study.yaml",
        "# It works as it is. To use a commented key, remove its # and check the values.",
        "version: 1",
        "",
        "datasets:",
        f"  {inline(dataset.name)}:",
        *(f"    {line}".rstrip() for line in _dataset_lines(dataset, expert)),
        "",
        *models,
    ]
    print(*lines, sep="\n")


def _class_lines(dataset: RunData) -> Iterator[str]:
    yield from (_MODELS, *_evaluation_lines(dataset), "", "exports:")
    yield "  formats: [bif]  # or html for a calculator, sql, xmlbif, net, xdsl, dot"


def _network_lines(dataset: RunData, expert: Network | None, file: Path) -> Iterator[str]:
    if dataset.n_train < 2:
        raise ValueError("With one row, none can be held out. Use bnlearn-clr fit.")
    yield "models:"
    if expert is not None:
        yield from ("  combined:", "    type: network")
        yield f"    expert: {inline(str(file.absolute()))}"
        yield "    confidence: auto  # or how many rows each of its tables is worth"
        yield f"    # fixed: {inline(list(expert.nodes[:1]))}  # these keep the expert's table"
        signs = {f"{parent} -> {child}": "+" for parent, child in expert.arcs[:_MOST_HINTS]}
        hint = _hint("Signs on arcs, along the order of the states in the file.", "monotone", signs)
        yield from (f"    {line}" for line in hint if line)
    last = [name for name, column in dataset.features().items() if not _why_ignore(column)][-1]
    yield _NETWORK_ENDING.format(folds=min(5, dataset.n_train), last=inline(last))


def _dataset_lines(dataset: RunData, expert: Network | None) -> Iterator[str]:
    spec, X = dataset.spec, dataset.features()
    yield f"path: {inline(spec.path)}  # a relative path would start from this config's folder"
    if spec.target is not None:
        yield f"target: {inline(spec.target)}"
    yield from (f"{key}: {inline(value)}" for key, value in spec.part(ReadingKeys).items())
    reasons = {name: reason for name, column in X.items() if (reason := _why_ignore(column))}
    if len(reasons) == X.shape[1]:
        use = "be a node" if spec.target is None else "predict the class"
        raise ValueError(f"No column can {use}: each holds ids, dates or free text.")
    if reasons:
        yield "ignore:"
        yield from (f"  - {inline(name)}  # {reason}" for name, reason in reasons.items())
    described = expert.nodes if expert else ()  # a guess at their order would overrule the expert
    yield from _hints(dataset, X.drop(columns=[*reasons, *described], errors="ignore"))


def _why_ignore(column: pd.Series) -> str | None:
    known, kind = column.dropna(), column.dtype.kind
    if kind == "M":
        return "dates"
    if kind in "fbm":
        return None
    if len(known) >= _FEWEST_IDS and known.is_unique:
        if kind not in "iu":
            return "a different text in every row"
        if (np.abs(np.diff(known)) == 1).all():
            return "it counts the rows"
    return "too many different texts" if kind not in "iu" and known.nunique() > MAX_STATES else None


def _hints(dataset: RunData, X: pd.DataFrame) -> Iterator[str]:
    numbers = [name for name, column in X.items() if column.dtype.kind in "iufm"][:_MOST_HINTS]
    states = {
        name: by_numbers(column.dropna().unique().tolist())
        for name, column in X.items()
        if column.dtype.kind not in "iufbm" and 2 <= column.nunique() <= _MOST_LEVELS
    }
    if dataset.classes:
        yield ""
        yield "# The classes from lowest to highest. Signs need this order."
        yield f"# class_order: {inline(_in_likely_order(dataset.classes))}"
    yield from _hint(
        'With "+", higher classes never get less likely as the column rises; "-" is the reverse.',
        "monotone",
        dict.fromkeys(numbers if dataset.classes else (), "+"),
    )
    yield from _hint(
        "The states of a text column from lowest to highest. It can then have a sign.",
        "levels",
        dict(list(states.items())[:_MOST_HINTS]),
    )
    yield from _hint(
        "Values that mean a blank.", "missing_values", {n: [-999] for n in numbers[:1]}
    )
    yield from _hint(
        "Codes that each have a risk of their own, outside the column's order and sign.",
        "special_values",
        {name: [-9, -8] for name in numbers[:1]},
    )
    if codes := [
        n for n in numbers if X[n].dtype.kind in "iu" and 2 < X[n].nunique() <= _MOST_LEVELS
    ]:
        yield ""
        yield "# Columns whose numbers are only codes, with no order."
        yield f"# categorical: {inline(codes)}"


def _in_likely_order(classes: list[Any]) -> list[Any]:
    is_text = all(isinstance(label, str) for label in classes)
    return by_numbers(classes) if is_text and classes == sorted(classes) else classes


def _hint(explanation: str, key: str, entries: dict[Any, Any]) -> Iterator[str]:
    if entries:
        yield from ("", f"# {explanation}", f"# {key}:")
        yield from (f"#   {inline(name)}: {inline(value)}" for name, value in entries.items())


def _evaluation_lines(dataset: RunData) -> Iterator[str]:
    counts = np.bincount(dataset.codes)
    if np.count_nonzero(counts) < 2:
        raise ValueError(f"Every row has the same {dataset.spec.target!r}: nothing to predict.")
    method = "stratified" if counts.max() >= 5 else "kfold"
    yield "evaluation:"
    yield f"  method: {method}  # stratified, kfold, grouped, time, holdout or learning-curve"
    yield f"  folds: {min(5, counts.sum())}"
    yield "  metrics: [log_loss, error, auc]  # also cll, brier, calibration_error, rps, cost"
