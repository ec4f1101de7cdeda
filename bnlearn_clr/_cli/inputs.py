"""What several commands do with their arguments."""

import sys
from argparse import Namespace
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from bnlearn_clr._cli.parser import reading_options
from bnlearn_clr._core.messages import listing, unknown, with_warnings
from bnlearn_clr._data.spelling import respellings
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._estimators.loading import load
from bnlearn_clr._io.tables import read_chunks
from bnlearn_clr._network.network import Network

_NETWORK_FILES = (".bif", ".xmlbif", ".bifxml", ".xml", ".net", ".xdsl")


def open_model(path: Path) -> Any:
    """A saved model, or another program's network."""
    from bnlearn_clr._network.reading import read_network

    with path.open("rb") as file:  # a model may have been saved under any ending
        is_saved = file.read(2) == b"PK"
    return (
        read_network(path) if path.suffix.lower() in _NETWORK_FILES and not is_saved else load(path)
    )


def classifier(model: Any, path: Path) -> Any:
    if isinstance(model, Network):
        raise ValueError(
            f"{path} holds a network with no class, so it cannot predict. Ask it with "
            "bnlearn-clr query, or add rows to it with bnlearn-clr update."
        )
    return model


def header(options: Namespace) -> pd.Index:
    chunks = read_chunks(options.data, rows=1, needed=frozenset(), **reading_options(options))
    return with_warnings(next, chunks)[0].columns  # the whole file gives the warnings again


def matched(nodes: Collection[str], columns: Collection[str]) -> dict[str, str]:
    """The node of each column that has one."""
    return {name: name for name in columns if name in nodes} | respellings(nodes, columns)


def reading_for(network: Network, nodes: Mapping[str, str], options: Namespace) -> dict[str, Any]:
    """The reader's options. Read afresh, states such as "1" and "NA" could pass for numbers."""
    text = [name for name, node in nodes.items() if _holds_text(network._net.node(node).variable)]
    return reading_options(options) | {"text_columns": [*text, *options.text_columns]}


def model_and_rows(options: Namespace) -> tuple[Any, pd.DataFrame, Any, Any, Any]:
    """A saved classifier, a file's rows for it, and any outcomes, weights and follow-up."""
    model, columns = classifier(load(options.model), options.model), header(options)
    model.set_params(weighting=options.weighting or model.weighting)
    roles = options.target, options.weight, _follow_up_column(model, columns, options)
    for name in roles:
        if name is not None and name not in columns:
            raise unknown("column", name, columns, str(options.data))
    # A model fitted on an array would take the columns, outcome and all, by position.
    if not (nodes := matched(model._columns, columns)):
        raise ValueError(
            f"{options.data} has none of the model's columns, {listing(model._columns)}."
        )
    for name, role in ((options.target, "outcome"), (options.follow_up, "follow-up")):
        if name in nodes:
            raise ValueError(f"The model predicts from {name!r}, so that is not its {role}.")
    nodes |= {options.target: model.class_name_} if options.target else {}
    reading, needed = reading_for(model.network_, nodes, options), filter(None, (*nodes, *roles))
    frame = pd.concat(read_chunks(options.data, needed=frozenset(needed), **reading))
    y, weights, follow_up = (None if name is None else frame[name] for name in roles)
    return model, frame, y, weights, follow_up


def _follow_up_column(model: Any, columns: pd.Index, options: Namespace) -> str | None:
    """By default the outcomes come with the column that the fit had, if the file has it too."""
    if options.follow_up is not None and options.follow_up in (options.target, options.weight):
        raise ValueError(f"Column {options.follow_up!r} has two roles. Check --follow-up.")
    horizon = model._class_horizon()
    if options.follow_up is not None or options.target is None or horizon is None:
        return options.follow_up
    if horizon.column not in columns or horizon.column == options.target:
        return None
    print(f"The follow-up is the column {horizon.column!r}, as in the fit.", file=sys.stderr)
    return horizon.column


def check_confidence(network: Any, path: Path, data: Any = "DATA", out: Any = "MODEL") -> None:
    """Intervals and updates need to know how many rows each table is worth."""
    if (
        any(node.cpd.report.model == "given" for node in network._net.nodes)
        and not network._net.provenance
    ):
        expert = path if path.suffix.lower() in _NETWORK_FILES else "FILE"
        raise ValueError(
            f"{path} has only probabilities, and nothing says how sure they are. Start from it "
            f"with: bnlearn-clr fit {data} --network --expert {expert} --out {out}"
        )


def by_name(given: list[str], flag: str, example: str) -> dict[str, str]:
    """Split each NAME=VALUE of a repeated option."""
    found = {}
    for text in given:
        name, _, value = text.partition("=")
        if not value:
            raise ValueError(f"{flag} takes a name, = and a value, as in {example}, not {text!r}.")
        if name in found:
            raise ValueError(f"{flag} names {name!r} twice.")
        found[name] = value
    return found


def _holds_text(variable: Variable) -> bool:
    levels = variable.states[: variable.n_levels]
    is_number = variable.edges is not None or not any(isinstance(level, str) for level in levels)
    return not (variable.ignored or is_number)
