"""Fitting the smooth model, and building the network that holds it."""

from itertools import combinations

import numpy as np
from scipy.special import softmax

from bnlearn_clr._base.limits import refuse_large_table
from bnlearn_clr._base.running import Runner
from bnlearn_clr._cpd_factory.family import Family, Recipe
from bnlearn_clr._cpd_factory.fitter import Fitter
from bnlearn_clr._cpd_factory.tables import Report, TableCPD
from bnlearn_clr._data.data import Counts, Data
from bnlearn_clr._hill_climber import dependence
from bnlearn_clr._hill_climber.climb import Step
from bnlearn_clr._hill_climber.graph import ADD, Arc, Graph
from bnlearn_clr._kernels.sums import softmax_loss
from bnlearn_clr._learners.local import report_contradictions
from bnlearn_clr._learners.plan import Plan
from bnlearn_clr._learners.search import find_graph
from bnlearn_clr._loglinear.bases import column_bases
from bnlearn_clr._loglinear.conversion import to_tables
from bnlearn_clr._loglinear.cover import Cover, FixedCover, GrowingCover, admit
from bnlearn_clr._loglinear.layout import Layout
from bnlearn_clr._loglinear.model import Model
from bnlearn_clr._loglinear.selection import State, select
from bnlearn_clr._loglinear.signed import SignedEffects
from bnlearn_clr._network.node import Node

_MOST_PARENTS = 6
_MOST_CELLS = 2**17
_CELLS_PER_ROW = 100
_MOST_PAIR_VISITS = 300_000_000  # pairs times rows; beyond it, dependence is judged on a sample
_CLASS_GAP, _ENOUGH_ROWS = 0.02, 500  # with fewer rows, a gap may be the prior rightly at work
_MOST_JOINT_TRIES = 400


def fit_smooth(
    fitter: Fitter, plan: Plan, runner: Runner, rng: np.random.Generator
) -> tuple[list[Node], list[Step]]:
    data = fitter.data
    if plan.criterion == "auto":
        state = _select(data, plan, _limits(data, plan), runner, rng)
        graph, tables = _joint(data, plan, state, runner)
        steps = _steps(state, graph)
    else:
        graph, steps = find_graph(fitter, plan, runner, rng)
        state = _select(data, plan, FixedCover.of(graph, data.target), runner, rng)
        for child, parents in enumerate(graph.parents):
            refuse_large_table(data.variables[child].name, data.shape((*parents, child)))
        tables = to_tables(data, graph, _factors(state))[0]
    _report_signs(state.model, plan)
    nodes = []
    for child, table in enumerate(tables):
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


def _joint(data: Data, plan: Plan, state: State, runner: Runner) -> tuple[Graph, list[np.ndarray]]:
    """Add arcs between columns that clearly depend on each other, and convert to tables.

    If that graph cannot match the class's marginal, weaker dependences get arcs too.
    """
    pairs, gains = _dependences(data, runner)
    naive = {*dependence.naive_arcs(data), *plan.required} - set(plan.forbidden)
    n_columns, factors = len(dependence.features(data)), _factors(state)
    for tried, most in ((pairs[gains > 0], n_columns), (pairs, 2 * n_columns)):
        best = tried[: min(2 * most, _MOST_JOINT_TRIES)].tolist()
        cover, _ = admit(state.cover, map(tuple, best), most)
        graph = Graph.from_arcs(len(data.sizes), [*naive, *cover.arcs()])
        tables, class_gap = to_tables(data, graph, factors)
        if class_gap < _CLASS_GAP or data.n_rows < _ENOUGH_ROWS or runner.expired():
            break
    return graph, tables


def _dependences(data: Data, runner: Runner) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of columns, strongest first, and how far their mutual information exceeds chance."""
    pairs = dependence.all_pairs(dependence.features(data))
    stride = min(len(pairs) * data.n_rows // _MOST_PAIR_VISITS, data.n_rows // 400) + 1
    data = data.take(np.arange(0, data.n_rows, stride)).coarsened()
    # By chance, each degree of freedom adds half a nat, and the best of many pairs adds more.
    freedom = (data.sizes[pairs] - 1).prod(axis=1) * data.sizes[data.target]
    chance = 0.75 * freedom + np.log(len(pairs) + 1) + 2
    gains = dependence.pair_information(data, pairs, runner) - chance
    order = np.argsort(-gains, kind="stable")
    return pairs[order], gains[order]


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
