"""`bnlearn-clr init`"""

from argparse import Namespace
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from bnlearn_clr._cli.parser import reading_options
from bnlearn_clr._core.messages import warn
from bnlearn_clr._data.follow_up_slips import like_follow_up
from bnlearn_clr._data.pooling import FEWEST_ROWS
from bnlearn_clr._data.spelling import by_numbers, respellings
from bnlearn_clr._network.reading import read_network
from bnlearn_clr._runs.data import RunData
from bnlearn_clr._runs.identifiers import holds_lists, id_numbers, is_ignored, repeated_ids
from bnlearn_clr._runs.reading import read_dataset
from bnlearn_clr._runs.schema import Config, DatasetSpec, ReadingKeys
from bnlearn_clr._runs.strict_yaml import inline, parse_yaml, plain_value

_FOLDS = 5
_REASONS = {"M": "dates", **dict.fromkeys("iuf", "it counts the rows")}
_TEXT = "its texts hardly repeat"
_MOST_HINTS = 8
_MOST_LEVELS = 12


def main(options: Namespace) -> None:
    if options.network and (options.follow_up or options.horizon):
        raise ValueError("--follow-up and --horizon go with --target, and not --network.")
    if options.expert is not None and not options.network:
        raise ValueError("--expert goes with --network, and not --target.")
    # The config goes to standard output, so no path can be relative to where it will be saved.
    path = options.data.absolute()
    spec = DatasetSpec(
        path=str(path),
        target=options.target,
        follow_up=options.follow_up,
        horizon=None if options.horizon is None else plain_value(options.horizon),
        **reading_options(options),
    )
    dataset = read_dataset(spec, options.data, path.stem)
    X = dataset.features()
    people = repeated_ids(X, dataset.codes)
    ignored = {
        name: "it repeats like an id" if name in people else _REASONS.get(X[name].dtype.kind, _TEXT)
        for name in X
        if name in people[1:] or (name not in people and is_ignored(X[name]))
    }
    ignored |= {name: "it holds lists or records" for name in X if holds_lists(X[name])}
    order = _in_likely_order(dataset)
    if dataset.follow_up is not None:
        event = dataset.codes == dataset.classes.index(order[-1])
        alike = like_follow_up(X, dataset.follow_up, event)
        ignored |= dict.fromkeys(alike, "it is the follow-up again")
    # An id is copied to the predictions, and addresses must not be.
    role = "group" if people and any("@" in str(cell) for cell in X[people[0]]) else "id"
    units = id_numbers(X[people[0]]) if people else np.arange(len(X))
    classes = dataset.codes[np.unique(units, return_index=True)[1]]
    method = "stratified" if np.bincount(classes).max() >= _FOLDS else "kfold"
    X = X.drop(columns=[*ignored, *people[:1]])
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
        classes=order,
        person=people and (role, people[0]),
        method="grouped" if role == "group" else method,
        folds=min(_FOLDS, len(classes)),
        last=X.columns[-1],
        expert=expert,
        expert_file=expert and str(options.expert.absolute()),
        arcs=expert and [f"{u} -> {v}" for u, v in expert.arcs[:_MOST_HINTS]],
        # A guess at the order of an expert's nodes would overrule the expert.
        **_hints(X.drop(columns=[*nodes, *respellings(nodes, X.columns)], errors="ignore")),
    )
    if dataset.horizon is not None:
        _rehearse(config)
    print(config, end="")


def _rehearse(config: str) -> None:
    """Whether a horizon can be used depends on the events and the times in every fold."""
    from bnlearn_clr._runs.run import plan_run

    plan_run(Config.model_validate(parse_yaml(config)[0]), Path())


def _check_usable(dataset: RunData, X: pd.DataFrame) -> None:
    if X.columns.empty:
        raise ValueError("No column can be modelled: each holds ids, dates or free text.")
    if dataset.classes and len(np.unique(dataset.codes)) < 2:
        raise ValueError(f"Every row has the same {dataset.spec.target!r}: nothing to predict.")
    if dataset.n_train < 2:
        raise ValueError("With one row, none can be held out. Use bnlearn-clr fit.")


def _hints(X: pd.DataFrame) -> dict[str, Any]:
    """The first columns of numbers, those of them that may be codes, and the levels of others."""
    numbers = [name for name, column in X.items() if column.dtype.kind in "iufm"][:_MOST_HINTS]
    codes = [n for n in numbers if X[n].dtype.kind in "iu" and 2 < X[n].nunique() <= _MOST_LEVELS]
    levels = [
        (name, by_numbers(column.dropna().unique().tolist()))
        for name, column in X.items()
        if column.dtype.kind not in "iufbm" and 2 <= column.nunique() <= _MOST_LEVELS
        if not column.value_counts().between(1, FEWEST_ROWS - 1).any()  # it may name a person
    ]
    return {"numbers": numbers, "codes": codes, "levels": dict(levels[:_MOST_HINTS])}


def _by_follow_up(dataset: RunData) -> list[Any]:
    """The event need not be the rarer class, but it tends to cut the follow-up short."""
    means = pd.Series(dataset.follow_up).groupby(dataset.codes).mean()
    other, event = (dataset.classes[code] for code in means.sort_values(ascending=False).index)
    warn(
        f"{event!r} is taken for the event, since its rows have the shorter follow-up. If the "
        f"event is {other!r}, reverse the config's class_order."
    )
    return [other, event]


def _in_likely_order(dataset: RunData) -> list[Any]:
    """Bands such as 9+ and 10+ rise with their numbers, whichever is rarer."""
    classes = dataset.classes
    if dataset.follow_up is not None and len(classes) == 2 and not dataset.ordered:
        return _by_follow_up(dataset)
    are_bands = all(any(map(str.isdigit, str(label))) for label in classes)
    return (
        classes if dataset.ordered or (len(classes) == 2 and not are_bands) else by_numbers(classes)
    )
