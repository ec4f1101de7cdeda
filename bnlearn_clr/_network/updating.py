"""Fitting the tables of a graph, so that the network can go on learning from more rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from bnlearn_clr._core.graph import Graph
from bnlearn_clr._core.messages import InputError, listing
from bnlearn_clr._core.running import Runner, running
from bnlearn_clr._cpd_factory.confidence import judged_specs
from bnlearn_clr._cpd_factory.cpd import CPD
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._cpd_factory.family import Elicited, NodeSpec
from bnlearn_clr._cpd_factory.specs import spec_for_rows
from bnlearn_clr._data import cells
from bnlearn_clr._data.columns import Declarations
from bnlearn_clr._data.data import Counts, Dataset
from bnlearn_clr._data.frames import as_rows
from bnlearn_clr._data.pooling import FEWEST_ROWS
from bnlearn_clr._data.rows import Rows
from bnlearn_clr._data.spelling import near_names
from bnlearn_clr._data.summary import ColumnSummary
from bnlearn_clr._data.table import Table, as_table
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._network.absent import refuse_no_nodes, report_absent
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.diagnostics import warn_of_local_fits
from bnlearn_clr._network.draws import no_provenance
from bnlearn_clr._network.expert_report import warn_of_expert
from bnlearn_clr._network.forgetting import without_rows
from bnlearn_clr._network.inference.em import EM_TOLERANCE, fit_families, observed_counts
from bnlearn_clr._network.inference.hidden import never_shown, undefined_nodes
from bnlearn_clr._network.node import Node
from bnlearn_clr._network.provenance import Provenance


def nodes_of(
    factory: Factory, graph: Graph, cpds: Sequence[CPD], counts: Sequence[Counts]
) -> tuple[Node, ...]:
    return tuple(
        Node(
            factory.data.variables[v], parents, factory.family(v, parents).signs, cpds[v], counts[v]
        )
        for v, parents in enumerate(graph.parents)
    )


def fit_updatable(
    factory: Factory, graph: Graph, runner: Runner, weighting: str, earlier: BayesNet | None = None
) -> BayesNet:
    """Fit the factory's rows, together with those that an `earlier` network has counted."""
    data, families = factory.data, list(enumerate(graph.parents))
    before = None if earlier is None else earlier.provenance
    counted = [] if earlier is None else [node.counts for node in earlier.nodes]
    observed = observed_counts(factory, graph, before.observed if before else ())
    n_rows = factory.total + (counted[0].totals.sum() if counted else 0)
    asked = [factory.family(*family) for family in families]
    if factory.backoff is None:  # a classifier has settled what "auto" means
        asked = [replace(family, spec=spec_for_rows(family, n_rows)) for family in asked]
    factory = Factory(data, judged_specs(asked, observed), factory.smoothing, factory.backoff)
    undefined = undefined_nodes(factory, graph, counted)
    cpds, counts = fit_families(factory, graph, runner, earlier=counted, hidden=undefined)
    hidden = frozenset(never_shown(data))
    if before and counted[0].totals.any():
        hidden &= before.hidden
    provenance = Provenance(
        tuple(factory.specs), tuple(observed), hidden, weighting, factory.backoff, factory.smoothing
    )
    network = BayesNet(nodes_of(factory, graph, cpds, counts), provenance)
    warn_of_local_fits(factory, network)
    warn_of_expert(network)
    return without_rows(network)


def fit_tables(
    factory: Factory, graph: Graph, runner: Runner, tolerance: float = EM_TOLERANCE
) -> BayesNet:
    """A classifier's tables. EM's expected counts are taken as seen."""
    cpds, counts = fit_families(factory, graph, runner, tolerance)
    provenance = Provenance(
        tuple(factory.specs), tuple(counts), target=factory.backoff, smoothing=factory.smoothing
    )
    return BayesNet(nodes_of(factory, graph, cpds, counts), provenance)


def update(network: BayesNet, given: Any, sample_weight: Any) -> BayesNet:
    network = without_rows(network)  # an old file may hold a sample, to which no row can be added
    provenance = network.provenance or _as_expert(network)
    specs = [_spec(network, provenance, v) for v in range(len(network.nodes))]
    graph = Graph(tuple(node.parents for node in network.nodes))
    with running(progress=True) as runner:
        table = as_table(as_rows(given), sample_weight)[0]
        table = table.renamed(near_names(network.names, table.columns))
        _check_columns(network, provenance, table.columns)
        data = _encoded(table, network, provenance.weighting)
        factory = Factory(data, specs, provenance.smoothing, provenance.target)
        earlier = replace(network, provenance=provenance)
        return fit_updatable(factory, graph, runner, provenance.weighting, earlier)


def _as_expert(network: BayesNet) -> Provenance:
    """A table from a file is an expert's, whose worth the rows will judge."""
    specs = tuple(
        NodeSpec(expert=Elicited(Counts.from_table(node.cpd.table()), 1.0, is_judged=True))
        if node.cpd.report.model == "given"
        else None
        for node in network.nodes
    )
    counts = tuple(node.counts for node in network.nodes)
    return Provenance(specs, counts, hidden=frozenset(range(len(counts))))


def _spec(network: BayesNet, provenance: Provenance, v: int) -> NodeSpec:
    """A new fit would undo whatever was done to a table after it was fitted to its counts."""
    spec, node = provenance.specs[v], network.nodes[v]
    if provenance.revisions:
        raise ValueError(
            "This network is of a revised classifier, and an update would undo the revision. "
            "Update the original, or call the classifier's recalibrate on the new rows."
        )
    has_class_prior = provenance.has_class_prior and v == provenance.target
    if spec is None or has_class_prior or node.cpd.report.model in ("tuned", "smooth"):
        raise no_provenance(node)
    return spec


def _check_columns(network: BayesNet, provenance: Provenance, columns: Sequence[str]) -> None:
    absent = [name for name in network.names if name not in columns]
    refuse_no_nodes(network.names, columns)
    if needed := [name for name in absent if network.numbers[name] not in provenance.hidden]:
        raise InputError(
            f"The rows have no column for {listing(needed)}. If it was not recorded, add it as a "
            "blank column.",
            column=needed[0],
        )
    if absent and not network.nodes[0].counts.totals.any():
        report_absent(absent, [name for name in columns if name not in network.numbers])


def _encoded(table: Table, network: BayesNet, weighting: str) -> Dataset:
    variables = network.variables
    declared = Declarations(
        missing_values={v.name: v.missing_values for v in variables},
        special_values={v.name: v.special_values for v in variables},
        weighting=weighting,
    )
    rows = Rows.of(table.select([v.name for v in variables]), declared)
    columns = rows.columns
    for v, variable in enumerate(variables):
        if new := _new_states(variable, rows.summaries[variable.name], _is_signed(network, v)):
            raise InputError(
                f"Column {variable.name!r} holds {listing(new)}, for which the network has no "
                "state, and an update adds none. Fit again with every state in `levels`, or leave "
                "those rows out.",
                column=variable.name,
            )
    return rows.encode([(v, v.encode(columns[v.name])) for v in variables])


def _new_states(variable: Variable, summary: ColumnSummary, is_signed: bool) -> list[Any]:
    """Whole numbers with no sign may be codes, as of sites, so a new one is not its neighbour.

    A pool takes only what is rare.
    """
    column = summary.column
    if variable.ignored or (variable.edges is not None and cells.has_number_type(column)):
        return []
    levels = variable.states[: variable.n_levels]
    if variable.snaps and not is_signed and all(level == int(level) for level in levels):
        variable = replace(variable, snaps=False)
    index, values = cells.distinct(column, variable.name, variable.missing_values)
    rows = cells.tally(index, len(values), summary.weights)
    return [
        value
        for value, code, n_rows in zip(values, variable.find(values), rows, strict=True)
        if code == variable.coding.other and n_rows > 0 and value not in variable.states
        if n_rows >= FEWEST_ROWS or not variable.has_pool
        if cells.meaning(value) not in variable.coding.nines
    ]


def _is_signed(network: BayesNet, v: int) -> bool:
    return any(network.nodes[v].signs) or any(
        node.signs[node.parents.index(v)] for node in network.nodes if v in node.parents
    )
