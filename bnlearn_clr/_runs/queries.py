"""A question from a config or the command line, and its answer as a plain table."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.messages import message_of, warn
from bnlearn_clr._network.network import Network
from bnlearn_clr._network.queries import Question
from bnlearn_clr._runs.problems import ConfigError
from bnlearn_clr._runs.schema import Query

_MOST_STATES, _MOST_CELLS = 8, 10
_ONE_NODE = "The value of information is about one node, and not several."


def check_queries(queries: Mapping[str, Query], networks: Sequence[Network]) -> None:
    """Each must suit one model at least: the others may lack a hidden node."""
    for name, query in queries.items():
        if query.value_of_information and len(query.variable) > 1:
            raise ConfigError(("queries", name), _ONE_NODE)
        refusals = []
        for network in networks:
            try:
                Question(network._net, query.variable, query.evidence, query.likelihoods, query.do)
            except (ValueError, TypeError) as error:
                refusals.append(message_of(error))
        if len(refusals) == len(networks):
            message = refusals[0] if refusals else "Only saved models are asked, and none is saved."
            raise ConfigError(("queries", name), message)


def answer(network: Network, query: Query, level: float | None) -> pd.DataFrame:
    """By state: the `probability`, and with a level, its `lower` and `upper` ends."""
    chances = network.query(query.variable, query.evidence, **_findings(query))
    found = chances.to_frame("probability")
    if level is not None:
        ends = network.query_interval(query.variable, query.evidence, level, **_findings(query))
        found["lower"], found["upper"] = ends
    return found


def information(network: Network, query: Query) -> pd.Series:
    if len(query.variable) > 1:
        raise ValueError(_ONE_NODE)
    values = network.value_of_information(query.variable[0], query.evidence, **_findings(query))
    return values.rename("mutual_information")


def query_tables(
    queries: Mapping[str, Query], network: Network, expert: Network | None
) -> Iterator[tuple[str, pd.DataFrame]]:
    """A run's answers from one network. A query that it cannot take draws a warning."""
    for name, query in queries.items():
        try:
            table = _beside_expert(name, query, network, expert)
            yield "queries", table.assign(query=name)[["query", *table]]
            table = _weightiest_cells(name, query, network)
            yield "sensitivity", table.assign(query=name)[["query", *table]]
            if query.value_of_information:
                table = information(network, query).reset_index()
                yield "value-of-information", table.assign(query=name)[["query", *table]]
        except (ValueError, TypeError) as error:
            warn(f"The query {name!r} has no answer from this model. " + message_of(error))


def _weightiest_cells(name: str, query: Query, network: Network) -> pd.DataFrame:
    """The cells that move the chance of an `answer` most, with one at most from a table's row.

    Of two answers the second speaks for both, and of many only the likeliest are tried.
    """
    chances = network.query(query.variable, query.evidence, **_findings(query))
    tried = chances.iloc[1:] if len(chances) == 2 else chances.nlargest(_MOST_STATES)
    found = []
    for state, label in zip(tried.index, _labelled(tried.to_frame()).index, strict=True):
        try:
            cells = network.sensitivity(query.variable, state, query.evidence, **_findings(query))
        except ValueError as error:
            warn(f"The query {name!r} has no sensitivity. " + message_of(error))
            return pd.DataFrame()
        found.append(_leading(cells).assign(answer=label)[["answer", *cells]])
    return _leading(pd.concat(found, ignore_index=True)).astype({"state": str})


def _leading(cells: pd.DataFrame) -> pd.DataFrame:
    """Of two cells that mirror each other, the one that raises the chance is kept."""
    size = cells["derivative"].abs() * np.where(cells["derivative"] > 0, 1 + 1e-9, 1)
    ranked = cells.assign(size=size)[size > 1e-12].sort_values(
        "size", ascending=False, kind="stable"
    )
    return ranked.drop_duplicates(["node", "given"]).head(_MOST_CELLS).drop(columns="size")


def _beside_expert(
    name: str, query: Query, network: Network, expert: Network | None
) -> pd.DataFrame:
    try:
        table = _labelled(answer(network, query, query.level))
    except ValueError as error:
        table = _labelled(answer(network, query, None)).assign(lower=math.nan, upper=math.nan)
        warn(f"The query {name!r} has no intervals. " + message_of(error))
    before = pd.Series(dtype=float)
    if expert is not None:
        with suppress(ValueError):  # the expert may lack a node, or rule the evidence out
            before = _labelled(answer(expert, query, None))["probability"]
    table.insert(0, "expert", before[~before.index.duplicated()].reindex(table.index).to_numpy())
    return table.reset_index()


def _labelled(table: pd.DataFrame) -> pd.DataFrame:
    labels = [
        ", ".join(map(str, states)) for states in table.index.to_frame().itertuples(index=False)
    ]
    return table.set_axis(pd.Index(labels, name="state"))


def _findings(query: Query) -> dict[str, Any]:
    return {"likelihoods": query.likelihoods, "do": query.do}


def in_words(query: Query) -> str:
    """Such as "The chance of each state of flood, if rain is seen to be heavy"."""
    clauses = [
        f"{name} is seen to be {' or '.join(map(str, state)) if isinstance(state, list) else state}"
        for name, state in query.evidence.items()
    ]
    clauses += [f"{name} is set to {state}" for name, state in query.do.items()]
    for name, weights in query.likelihoods.items():
        listed = ", ".join(f"{state} {weight}" for state, weight in weights.items())
        clauses.append(f"a finding on {name} has the likelihoods {listed}")
    asked = "each state of" if len(query.variable) == 1 else "each combination of"
    text = f"The chance of {asked} {' and '.join(query.variable)}"
    return f"{text}, if {', and '.join(clauses)}." if clauses else f"{text}."
