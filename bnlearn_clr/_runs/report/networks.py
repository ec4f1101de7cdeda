"""A saved network with no class as the report shows it, and the answers to the queries."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from bnlearn_clr._network.network import Network
from bnlearn_clr._runs.networks.questions import in_words
from bnlearn_clr._runs.results import Final, Results
from bnlearn_clr._runs.schema import Config, ModelSpec
from bnlearn_clr._runs.tables import Table
from bnlearn_clr._runs.wording import decimal, percent, with_interval
from bnlearn_clr.plots._style import counted
from bnlearn_clr.plots._svg import MOST_NODES, network_svg

MOVED = 0.1
_MOST_TABLES, _MOST_CELLS, _MOST_INFORMATIVE = 60, 400, 10


@dataclass(frozen=True)
class Setting:
    """One row of a table. The `fitted` cells at the positions `moved` are far from the expert's."""

    parents: list[str]
    expert: list[str]
    rows: list[str]
    fitted: list[str]
    moved: set[int]


@dataclass(frozen=True)
class NodeTable:
    """`is_completed` where EM shared out rows that do not show the whole family."""

    name: str
    parents: list[str]
    states: list[str]
    cuts: list[str]
    settings: list[Setting]
    confidence: float | None
    is_completed: bool
    disagreement: str
    broken_signs: str

    @classmethod
    def of(cls, network: Network, name: str, cells: pd.DataFrame, said: Any) -> "NodeTable":
        """`said` is the node's entry in the expert's report, and is empty if it has none."""
        index, states = network.table(name).index, [str(own) for own in network.states(name)]
        parents = [str(own) for own in index.names if own is not None]
        assert network._net.provenance is not None
        complete = network._net.provenance.observed[network._net.numbers[name]].weights.sum()
        is_completed = not np.isclose(complete, cells["rows"].sum())
        is_fixed = said.get("confidence") == math.inf
        records, settings = cells.to_dict("records"), []
        for labels, start in zip(index, range(0, len(records), len(states)), strict=True):
            own = records[start : start + len(states)]
            settings.append(
                Setting(
                    [str(label) for label in labels] if parents else [],
                    [_percent(cell["expert"]) for cell in own],
                    [
                        f"{cell['rows']:,.1f}".removesuffix(".0" * (not is_completed))
                        for cell in own
                    ],
                    [_chance(cell, is_sure=is_fixed) for cell in own],
                    {k for k, c in enumerate(own) if abs(c["probability"] - c["expert"]) >= MOVED},
                )
            )
        faults = said.get("disagreement", ""), said.get("broken_signs", "")
        cuts = [f"{edge:g}" for edge in network.bin_edges.get(name, ())]
        return cls(
            name, parents, states, cuts, settings, said.get("confidence"), is_completed, *faults
        )

    @property
    def source(self) -> str:
        if self.confidence is None:
            return "from the rows alone"
        if self.confidence == math.inf:
            return "fixed: the expert's table is kept"
        worth = f"{self.confidence:,.{1 if self.confidence < 10 else 0}f}"
        return f"the expert's table counts as {worth} rows"


@dataclass(frozen=True)
class NetworkPortrait:
    """`tables` has the short ones. Those with a fault come first."""

    final: Final
    picture: Markup | None
    hidden: list[str]
    tables: list[NodeTable]

    @classmethod
    def of(cls, final: Final) -> "NetworkPortrait":
        network = final.outcome.model
        assert final.listing is not None
        report = network.expert_report().to_dict("index")
        faulty = {
            name for name, own in report.items() if own["disagreement"] or own["broken_signs"]
        }
        short = [own for own in final.listing.groupby("node") if len(own[1]) <= _MOST_CELLS]
        short.sort(key=lambda own: own[0] not in faulty)
        return cls(
            final,
            Markup(network_svg(network)) if len(network.nodes) <= MOST_NODES else None,
            [name for name in network.nodes if name not in final.dataset.columns],
            [
                NodeTable.of(network, str(name), cells, report.get(name, {}))
                for name, cells in short[:_MOST_TABLES]
            ],
        )


@dataclass(frozen=True)
class Reply:
    """One query on one data set: the models' answers, and what each would find out next."""

    title: str
    asked: str
    question: str
    level: float
    answers: Table
    information: Table | None


def replies(results: Results) -> list[Reply]:
    found = []
    for dataset in results.datasets:
        for name, query in results.config.queries.items():
            keys = {"dataset": dataset.name, "query": name}
            if len(table := results.table("queries", **keys)):
                title = name if len(results.datasets) == 1 else f"{name} on {dataset.name}"
                answers = _answers(table, asked := ", ".join(query.variable))
                information = _information(results.table("value-of-information", **keys))
                found.append(
                    Reply(title, asked, in_words(query), query.level, answers, information)
                )
    return found


def _answers(table: pd.DataFrame, asked: str) -> Table:
    """The expert's answer comes before that of each model that starts from it, but never twice."""
    columns: dict[str, dict[str, str]] = {}
    for model, own in table.groupby("model", sort=False):
        cells = own.head(_MOST_CELLS).to_dict("records")
        before = {cell["state"]: _percent(cell["expert"]) for cell in cells}
        if own["expert"].notna().any() and before not in columns.values():
            columns[f"the expert of {model}" if columns else "expert alone"] = before
        columns[str(model)] = {cell["state"]: _chance(cell) for cell in cells}
    return _side_by_side(asked, columns)


def _information(table: pd.DataFrame) -> Table | None:
    if table.empty:
        return None
    columns = {
        str(model): dict(zip(own["node"], map(decimal, own["mutual_information"]), strict=True))
        for model, own in table.groupby("model", sort=False)
    }
    whole = _side_by_side("node", columns)
    return Table("", whole.header, whole.rows[:_MOST_INFORMATIVE])


def _side_by_side(corner: str, columns: dict[str, dict[str, str]]) -> Table:
    labels = dict.fromkeys(label for own in columns.values() for label in own)
    rows = [[label, *(own.get(label, "") for own in columns.values())] for label in labels]
    return Table("", [corner, *columns], rows)


def _percent(share: float) -> str:
    """Only a chance of exactly 0 or 1 is shown as one."""
    if 0 < min(share, 1 - share) < 0.001:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return percent(share)


def _chance(cell: Any, *, is_sure: bool = False) -> str:
    return (
        _percent(cell["probability"]) if is_sure else with_interval(cell, "probability", _percent)
    )


def descriptions(config: Config) -> dict[str, str]:
    return {name: _describe(spec) for name, spec in config.models.items()}


def _describe(spec: ModelSpec) -> str:
    """Where a model's arcs and numbers come from."""
    if spec.type == "independent":
        return "No arcs: each column has its own frequencies."
    if spec.type == "expert":
        return "The expert's file as it stands. Its tables use no rows and no signs."
    if isinstance(arcs := spec.arguments.get("arcs"), list):
        graph = f"The config's {counted(len(arcs), 'arc')}"
    else:
        graph = "The expert's arcs" if spec.expert and not arcs else "Arcs learned from the rows"
    if spec.expert is None:
        return f"{graph}, with tables from the rows and any signs."
    if spec.arguments.get("confidence") == 0 and not spec.arguments.get("fixed"):
        return f"{graph}, with tables from the rows and any signs, but not the expert's numbers."
    return f"{graph}, with tables that combine the expert's numbers with the rows."
