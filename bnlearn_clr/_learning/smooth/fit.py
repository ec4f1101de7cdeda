"""Fitting the smooth model, and building the network that holds it."""

from itertools import combinations

import numpy as np
from scipy.special import softmax

from bnlearn_clr._base.limits import refuse_large_table
from bnlearn_clr._base.running import Runner
from bnlearn_clr._cpd.family import Family, Recipe
from bnlearn_clr._cpd.fitter import Fitter
from bnlearn_clr._cpd.tables import Report, TableCPD
from bnlearn_clr._encoding.data import Counts, Data
from bnlearn_clr._kernels.sums import softmax_loss
from bnlearn_clr._learning.local import report_contradictions
from bnlearn_clr._learning.plan import Plan
from bnlearn_clr._learning.search import find_graph
from bnlearn_clr._learning.smooth.bases import column_bases
from bnlearn_clr._learning.smooth.conversion import to_tables
from bnlearn_clr._learning.smooth.cover import Cover, FixedCover, GrowingCover, admit
from bnlearn_clr._learning.smooth.layout import Layout
from bnlearn_clr._learning.smooth.model import Model
from bnlearn_clr._learning.smooth.selection import State, select
from bnlearn_clr._learning.smooth.signed import SignedEffects
from bnlearn_clr._network.node import Node
from bnlearn_clr._structure import dependence
from bnlearn_clr._structure.climb import Step
from bnlearn_clr._structure.graph import ADD, Arc, Graph

_MOST_PARENTS = 6
_MOST_CELLS = 2**17
_CELLS_PER_ROW = 100
_NEAR = 50
_MOST_JOINT_TRIES = 400


def fit_smooth(
    fitter: Fitter, plan: Plan, runner: Runner, rng: np.random.Generator
) -> tuple[list[Node], list[Step]]:
    data = fitter.data
    if plan.criterion == "auto":
        state = _select(data, plan, _limits(data, plan), runner, rng)
        graph = _graph(data, plan, state.cover, runner)
        steps = _steps(state, graph)
    else:
        graph, steps = find_graph(fitter, plan, runner, rng)
        state = _select(data, plan, FixedCover.of(graph, data.target), runner, rng)
    for child, parents in enumerate(graph.parents):
        refuse_large_table(data.variables[child].name, data.shape((*parents, child)))
    _report_signs(state.model, plan)
    nodes = []
    for child, table in enumerate(to_tables(data, graph, _factors(state))):
        parents = graph.parents[child]
        signs = tuple(plan.signs.get(child, 0) * (parent == data.target) for parent in parents)
        cpd = TableCPD(table, Report("smooth"))
        nodes.append(Node(data.variables[child], parents, signs, cpd, data.counts(child, parents)))
    return nodes, steps


def _limits(data: Data, plan: Plan) -> GrowingCover:
    cells = np.clip(_CELLS_PER_ROW * data.weights.sum(), 2**12, _MOST_CELLS)
    most_parents = _MOST_PARENTS if plan.max_parents is None else plan.max_parents
    per_class = float(cells / data.sizes[data.target])
    return GrowingCover(data.sizes, per_class, most_parents, data.target, frozenset(plan.forbidden))


def _select(
    data: Data, plan: Plan, cover: Cover, runner: Runner, rng: np.random.Generator
) -> State:
    columns = [v for v in dependence.features(data) if cover.including((v,)) is not None]
    if data.sizes[data.target] == 1:
        columns = []
    bases = column_bases(data, plan.signs)
    signed = SignedEffects(data, {v: sign for v, sign in plan.signs.items() if v in columns})
    layout = Layout(data, bases, signed, [(v,) for v in columns if len(bases[v].variances)])
    return select(data, layout, cover, runner, rng)


def _graph(data: Data, plan: Plan, cover: Cover, runner: Runner) -> Graph:
    """Add arcs between columns that clearly depend on each other, for the joint's sake."""
    columns = dependence.features(data)
    pairs = dependence.all_pairs(columns)
    if len(columns) > 2 * _NEAR:  # on wide data, only columns whose names are near are compared
        pairs = pairs[pairs[:, 1] - pairs[:, 0] <= _NEAR]
    # By chance, each degree of freedom adds half a nat, and the best of many pairs adds more.
    freedom = (data.sizes[pairs] - 1).prod(axis=1) * data.sizes[data.target]
    chance = 0.75 * freedom + np.log(len(pairs) + 1) + 2
    gains = dependence.pair_information(data, pairs, runner) - chance
    n_tries = min(np.count_nonzero(gains > 0), 2 * len(columns), _MOST_JOINT_TRIES)
    best = pairs[np.argsort(-gains, kind="stable")[:n_tries]]
    cover, _ = admit(cover, map(tuple, best.tolist()), len(columns))
    naive = {*dependence.naive_arcs(data), *plan.required} - set(plan.forbidden)
    return Graph.from_arcs(len(data.sizes), [*naive, *cover.arcs()])


def _steps(state: State, graph: Graph) -> list[Step]:
    """A step for each arc that an interaction brought in, with its estimated gain."""
    model, gains = state.model, dict[Arc, float]()
    for term, gain in state.gains.items():
        arcs = [arc if graph.matrix[arc] else arc[::-1] for arc in combinations(term, 2)]
        for arc in arcs:
            gains[arc] = gains.get(arc, 0.0) + gain / len(arcs)
    final = -softmax_loss(
        model.scores(model.point, model.cells), model.data.classes, model.data.weights
    )
    scores = final - sum(gains.values()) + np.cumsum([*gains.values()])
    return [Step((ADD, *arc), gains[arc], float(s)) for arc, s in zip(gains, scores, strict=True)]


def _factors(state: State) -> dict[tuple[int, ...], np.ndarray]:
    model, sharpness, trust = state.model, state.calibration.sharpness, state.calibration.trust
    layout, target = model.layout, model.data.target
    tables = np.split(layout.tables(model.point) @ layout.contrasts.T, layout.first_cells[1:])
    factors: dict[tuple[int, ...], np.ndarray] = {}
    factors[(target,)] = layout.contrasts @ layout.split(model.point)[0]
    for term, table in zip(layout.tabled, tables[:-1], strict=True):
        nodes = tuple(sorted((*term, target)))
        factor = np.moveaxis(table.reshape(*model.data.shape(term), -1), -1, nodes.index(target))
        factors[nodes] = factors.get(nodes, 0) + factor
    factors = {nodes: sharpness * factor for nodes, factor in factors.items()}
    factors[(target,)] += (trust - sharpness) * model.log_shares
    return factors


def _report_signs(model: Model, plan: Plan) -> None:
    if not plan.signs:
        return
    data, columns = model.data, dependence.features(model.data)
    signs = {data.variables[v].name: sign for v, sign in plan.signs.items()}
    parents = tuple(data.variables[v] for v in columns)
    rows = data.weights[:, None] * (data.classes[:, None] == np.arange(data.sizes[data.target]))
    report_contradictions(
        Family(data.variables[data.target], parents, Recipe(signs=signs)),
        Counts(data.codes[columns].T, rows),
        softmax(model.scores(model.point, model.cells), axis=1),
    )
