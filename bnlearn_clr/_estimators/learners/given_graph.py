"""Tables for a graph that the user drew, or that a search found. There is no class."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from bnlearn_clr._core.graph import Graph, Parents
from bnlearn_clr._core.messages import InputError, SignError, advice, blaming, listing, warn
from bnlearn_clr._core.running import Runner
from bnlearn_clr._cpd_factory.disagreements import broken_signs, short_of_margins
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._cpd_factory.family import Elicited, Family, NodeSpec
from bnlearn_clr._cpd_factory.specs import node_specs, read_models, spec_for_rows
from bnlearn_clr._data.binning import Histogram
from bnlearn_clr._data.columns import Declarations
from bnlearn_clr._data.data import Counts, Dataset
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.knowledge.expert import Expert
from bnlearn_clr._data.knowledge.knowledge import Knowledge
from bnlearn_clr._data.knowledge.names import NamedArc
from bnlearn_clr._data.rows import Rows
from bnlearn_clr._data.sharded import in_blocks
from bnlearn_clr._data.table import Table
from bnlearn_clr._estimators.learners import declared_states
from bnlearn_clr._estimators.learners.drawing import Drawing
from bnlearn_clr._estimators.learners.graph_checks import refuse_cycle
from bnlearn_clr._estimators.learners.spikes import cut_past_spikes
from bnlearn_clr._network.absent import report_absent
from bnlearn_clr._network.network import Network
from bnlearn_clr._network.updating import fit_updatable


@dataclass(frozen=True)
class TableProblem:
    """Rows, and all that is known of them. Given a graph, it fills the tables.

    `arcs` are those given; with none, those that the signs and the elicited tables need.
    `numbers` are, by node, the values behind the bins that nobody declared.
    """

    rows: Rows
    data: Dataset
    numbers: Mapping[int, Histogram]
    knowledge: Knowledge
    arcs: list[NamedArc]
    models: Mapping[str, str]
    prior: Any
    expert: Expert

    @classmethod
    def pose(
        cls,
        table: Table,
        drawing: Drawing,
        arguments: Mapping[str, Any],
        *,
        runs_are_states: bool = False,
    ) -> "TableProblem":
        """With `runs_are_states`, a short run of whole numbers is not cut into bins."""
        models = read_models(arguments["model"], drawing.names, "model")
        checks.strength(arguments["prior"])
        knowledge = Knowledge.read({**arguments, "monotone": drawing.monotone}, drawing.names)
        arcs = _checked_arcs(drawing, knowledge)
        declared = replace(knowledge.declared, linked={end for arc in arcs for end in arc})
        table = table.renamed(drawing.names.spellings)
        absent = [name for name in drawing.nodes if name not in table.columns]
        if table.n_rows:
            used = {*drawing.expert.tables, *declared.linked}
            spare = [name for name in table.columns if name not in used]
            report_absent([name for name in absent if name not in drawing.latents], spare)
        rows = Rows.of(table.select(drawing.nodes), declared)
        data, numbers = _encode(rows, absent, drawing, declared, runs_are_states)
        return cls(rows, data, numbers, knowledge, arcs, models, arguments["prior"], drawing.expert)

    @cached_property
    def graph(self) -> Graph:
        arcs = [(self.data.numbers[u], self.data.numbers[v]) for u, v in self.arcs]
        return Graph.from_arcs(len(self.data.sizes), arcs)

    @cached_property
    def factory(self) -> Factory:
        """What a search scores families with. It knows nothing of the expert's numbers."""
        return self._factory(self.graph)

    @property
    def elicited(self) -> dict[int, Parents]:
        """The nodes with an elicited table, and the parents that each must therefore have."""
        nodes = (self.data.numbers[name] for name in self.expert.tables)
        return {node: self.graph.parents[node] for node in nodes}

    def fit(self, graph: Graph, runner: Runner) -> Network:
        factory = self.factory if graph is self.graph else self._factory(graph)
        outline = cut_past_spikes(factory, graph, self.numbers)
        data = self.data if outline is self.data else self.rows.encoded_as(outline.variables)
        factory = factory.on(in_blocks(data))
        specs = [self._with_expert(factory.family(*node)) for node in enumerate(graph.parents)]
        weighting = self.knowledge.declared.weighting
        return Network(fit_updatable(Factory(factory.data, specs), graph, runner, weighting))

    def _factory(self, graph: Graph) -> Factory:
        data, prior = self.data, checks.strength(self.prior)
        families = dict(zip(data.numbers, graph.parents, strict=True))
        parents = {
            name: {data.variables[u].name for u in above} for name, above in families.items()
        }
        asked = Factory(
            data, node_specs(data, self.knowledge, self.models, prior, parents, parents)
        )
        for child, spec in zip(parents, asked.specs, strict=True):
            members = {name for term in spec.interactions for name in term.parents}
            for name in members - parents[child]:
                raise ValueError(f"An interaction of {child!r} names {name!r}, which is no parent.")
        nodes = enumerate(graph.parents)
        return Factory(data, [spec_for_rows(asked.family(*node), asked.total) for node in nodes])

    def _with_expert(self, family: Family) -> NodeSpec:
        if (table := self.expert.tables.get(family.child.name)) is None:
            return family.spec
        with blaming("expert"):
            elicited = table.encode(family.child, list(family.parents))
        confidence = self.expert.confidences[family.child.name]
        if confidence == math.inf:
            _refuse_unfit_to_keep(family, elicited)
        if confidence == 0 or not len(elicited.configurations):
            return family.spec
        is_default = isinstance(self.prior, str)
        expert = Elicited(elicited, confidence or 1.0, confidence is None, is_default)
        return replace(family.spec, expert=expert)


def _encode(
    rows: Rows,
    absent: list[str],
    drawing: Drawing,
    declared: Declarations,
    runs_are_states: bool,
) -> tuple[Dataset, dict[int, Histogram]]:
    """Return the rows of every node, and the numbers behind the bins that nobody declared."""
    columns = rows.columns
    known, levels = declared_states.expert_states(drawing, columns, declared)
    levels = declared_states.model_levels(drawing.states, columns, declared) | levels
    if runs_are_states:
        levels = declared_states.short_runs(columns, declared) | levels
    described = {*known, *levels, *declared.levels, *declared.bins}
    binary = _hidden_with_no_states(columns, drawing, described, declared.missing)
    levels = {**dict.fromkeys(binary, (0, 1)), **levels, **declared.levels}
    hidden = sorted({*absent, *binary})
    data = declared_states.encode_rows(rows, replace(declared, levels=levels), known, hidden)
    return data, rows.numbers(data, {*known, *declared.bins})


def _checked_arcs(drawing: Drawing, knowledge: Knowledge) -> list[NamedArc]:
    for column in knowledge.signs.columns:
        message = f"A network takes signs on arcs only: write '{column} -> child', not {column!r}."
        raise InputError(message, "monotone", column=column)
    if (arcs := drawing.arcs) is None:
        with blaming("expert"):
            tables = drawing.expert.tables.values()
            elicited = [(parent, table.node) for table in tables for parent in table.parents]
            arcs = drawing.names.arcs([*knowledge.signs.arcs, *elicited], "expert")
    for u, v in sorted(set(knowledge.signs.arcs) - set(arcs)):
        message = f"monotone signs the arc {u} -> {v}, which the structure lacks."
        raise SignError(message, "monotone", column=f"{u} -> {v}")
    refuse_cycle(arcs)
    return arcs


def _hidden_with_no_states(
    columns: declared_states.Columns, drawing: Drawing, described: set[str], missing: str
) -> list[str]:
    """pgmpy's latents, and blank columns that link two nodes. Like pgmpy, we give them two."""
    ends = [end for arc in drawing.arcs or () for end in arc]
    blank = [
        name
        for name, column in columns.items()
        if name not in described and column.dtype != "category" and ends.count(name) > 1
        if missing == "marginalize" and len(column) and column.isna().all()
    ]
    if unasked := [name for name in blank if name not in drawing.latents]:
        warn(
            f"No row shows {listing(unasked)}. "
            + advice("Unless it has {levels}, a hidden node gets 0 and 1.")
        )
    latents = (name for name in drawing.latents - described if columns[name].isna().all())
    return [*unasked, *latents]


def _refuse_unfit_to_keep(family: Family, elicited: Counts) -> None:
    name, n_configurations = family.child.name, math.prod(family.shape[:-1])
    if len(elicited.configurations) < n_configurations:
        raise InputError(
            f"{name!r} is fixed, but the expert gives only {len(elicited.configurations):,} of its "
            f"{n_configurations:,} parent configurations. Give them all, or give it a high "
            "confidence.",
            "fixed",
        )
    for parent, fall in broken_signs(family, elicited).items():
        raise SignError(
            f"{name!r} is fixed, but the expert's table breaks the sign of {parent!r}: {fall}. "
            "Drop the sign, or let the table be fitted.",
            "fixed",
        )
    if family.spec.interactions or set(family.spec.margins) - {"probability"}:
        message = f"{name!r} is fixed, so it takes no interactions, and no margins in logits."
        raise InputError(message, "fixed")
    if short := short_of_margins(family, elicited):
        message = f"{name!r} is fixed, but rises by less than the margin of {listing(short)}."
        raise InputError(message, "fixed", "margin")
