"""`bnlearn-clr init`"""

from argparse import Namespace
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from bnlearn_clr._cli.parser import reading_options
from bnlearn_clr._core.limits import MAX_STATES
from bnlearn_clr._data.spelling import by_numbers, respellings
from bnlearn_clr._network.reading import read_network
from bnlearn_clr._runs.data import RunData, read_dataset
from bnlearn_clr._runs.schema import DatasetSpec, ReadingKeys
from bnlearn_clr._runs.strict_yaml import inline

_FOLDS = 5
_FEWEST_IDS = 20
_MOST_HINTS = 8
_MOST_LEVELS = 12


def main(options: Namespace) -> None:
    if options.expert is not None and not options.network:
        raise ValueError("--expert goes with --network, and not --target.")
    # The config goes to standard output, so no path can be relative to where it will be saved.
    path = options.data.absolute()
    spec = DatasetSpec(path=str(path), target=options.target, **reading_options(options))
    dataset = read_dataset(spec, options.data, path.stem)
    X = dataset.features()
    ignored = {name: reason for name, column in X.items() if (reason := _why_ignore(column))}
    X = X.drop(columns=list(ignored))
    _check_usable(dataset, X)
    expert = None if options.expert is None else read_network(options.expert)
    nodes = expert.nodes if expert else ()
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    templates.filters["inline"] = inline
    config = templates.get_template("starting_config.yaml.jinja").render(
        dataset=dataset,
        reading=spec.part(ReadingKeys),
        ignored=ignored,
        classes=_in_likely_order(dataset),
        method="stratified" if np.bincount(dataset.codes).max() >= _FOLDS else "kfold",
        folds=min(_FOLDS, dataset.n_train),
        last=X.columns[-1],
        expert=expert,
        expert_file=expert and str(options.expert.absolute()),
        arcs=expert and [f"{u} -> {v}" for u, v in expert.arcs[:_MOST_HINTS]],
        # A guess at the order of an expert's nodes would overrule the expert.
        **_hints(X.drop(columns=[*nodes, *respellings(nodes, X.columns)], errors="ignore")),
    )
    print(config, end="")


def _check_usable(dataset: RunData, X: pd.DataFrame) -> None:
    if X.columns.empty:
        raise ValueError("No column can be modelled: each holds ids, dates or free text.")
    if dataset.classes and len(np.unique(dataset.codes)) < 2:
        raise ValueError(f"Every row has the same {dataset.spec.target!r}: nothing to predict.")
    if dataset.n_train < 2:
        raise ValueError("With one row, none can be held out. Use bnlearn-clr fit.")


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


def _hints(X: pd.DataFrame) -> dict[str, Any]:
    """The first columns of numbers, those of them that may be codes, and the levels of others."""
    numbers = [name for name, column in X.items() if column.dtype.kind in "iufm"][:_MOST_HINTS]
    codes = [n for n in numbers if X[n].dtype.kind in "iu" and 2 < X[n].nunique() <= _MOST_LEVELS]
    levels = [
        (name, by_numbers(column.dropna().unique().tolist()))
        for name, column in X.items()
        if column.dtype.kind not in "iufbm" and 2 <= column.nunique() <= _MOST_LEVELS
    ]
    return {"numbers": numbers, "codes": codes, "levels": dict(levels[:_MOST_HINTS])}


def _in_likely_order(dataset: RunData) -> list[Any]:
    """Bands such as 9+ and 10+ rise with their numbers, whichever is rarer."""
    classes = dataset.classes
    are_bands = all(any(map(str.isdigit, str(label))) for label in classes)
    return (
        classes if dataset.ordered or (len(classes) == 2 and not are_bands) else by_numbers(classes)
    )
