"""What is read from a run's saved networks: their tables, and their answers to the queries."""

import math
from collections.abc import Mapping
from contextlib import suppress

import pandas as pd

from bnlearn_clr._core.messages import warn
from bnlearn_clr._network.network import Network
from bnlearn_clr._runs.networks import questions
from bnlearn_clr._runs.schema import Query

TABLES = ("expert", "queries", "value-of-information", "impossible-rows")
"""The names of the files that only a run of networks has."""

LEVEL = 0.9
_MOST_CELLS = 2**12  # of one table; the exports hold larger ones


def before_and_after(network: Network) -> pd.DataFrame:
    """A row for each cell of each table, in the order of `Network.table`."""
    columns = ["node", "given", "state", "expert", "rows", "probability", "lower", "upper"]
    tables = []
    for node in network.nodes:
        if math.prod(network._net.node(node).cpd.shape) > _MOST_CELLS:
            warn(f"The table of {node!r} has over {_MOST_CELLS:,} cells, so it is not listed.")
            continue
        fitted = network.table(node)
        settings = fitted.index.to_frame().to_dict("records") if any(fitted.index.names) else [{}]
        given = [", ".join(f"{key} = {own}" for key, own in row.items()) for row in settings]
        labels = pd.MultiIndex.from_product([[node], given, list(map(str, fitted.columns))])
        parts = [network.expert_table(node), network.row_counts(node), fitted]
        parts += network.table_interval(node, LEVEL)
        cells = {key: own.to_numpy().ravel() for key, own in zip(columns[3:], parts, strict=True)}
        tables.append(pd.DataFrame(cells, labels).reset_index(names=columns[:3]))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=columns)


def read(
    network: Network, expert: Network | None, queries: Mapping[str, Query]
) -> dict[str, list[pd.DataFrame]]:
    """The parts of each of the `TABLES`. A query that this network cannot take draws a warning."""
    found: dict[str, list[pd.DataFrame]] = {name: [] for name in TABLES}
    found["expert"].append(network.expert_report().reset_index())
    for name, query in queries.items():
        try:
            found["queries"].append(_answers(name, network, expert, query))
            if query.value_of_information:
                values = questions.information(network, query)
                frame = values.reset_index().assign(query=name)
                found["value-of-information"].append(frame[["query", "node", values.name]])
        except (ValueError, TypeError) as error:
            warn(f"The query {name!r} has no answer from this model. {error}")
    return found


def _answers(name: str, network: Network, expert: Network | None, query: Query) -> pd.DataFrame:
    table = questions.answer(network, query, None).assign(lower=math.nan, upper=math.nan)
    try:
        table = questions.answer(network, query, query.level)
    except ValueError as error:
        warn(f"The query {name!r} has no intervals. {error}")
    before = pd.Series(dtype=float)
    if expert is not None:
        with suppress(ValueError):  # the expert may lack a node, or rule the evidence out
            before = _labelled(questions.answer(expert, query, None))["probability"]
    table = _labelled(table)
    table.insert(0, "expert", before[~before.index.duplicated()].reindex(table.index).to_numpy())
    return table.reset_index().assign(query=name)[["query", "state", *table]]


def _labelled(table: pd.DataFrame) -> pd.DataFrame:
    settings = table.index.to_frame().itertuples(index=False)
    return table.set_axis(pd.Index([", ".join(map(str, own)) for own in settings], name="state"))
