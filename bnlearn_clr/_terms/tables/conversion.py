"""From terms on a perfect graph to ordinary tables with exactly that posterior.

A factor without the class leaves the posterior alone. That freedom is spent on making the joint
distribution fit the data, which is what missing values and other queries rely on.
"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from bnlearn_clr._core.graph import Graph, Nodes
from bnlearn_clr._core.kernels.proportional import SMALLEST
from bnlearn_clr._cpd_factory.cpd import normalized
from bnlearn_clr._data.data import Dataset
from bnlearn_clr._terms.model import TermModel
from bnlearn_clr._terms.tables.junction_tree import Factors, JunctionTree

_STEPS = (0, 4, 16, 64)  # of further smoothing; each is twice as wide as the last


def to_tables(data: Dataset, model: TermModel, graph: Graph) -> tuple[list[np.ndarray], float]:
    """Return the tables, and how far their class marginal is from the data's."""
    target = model.target
    families = [{v, *parents} for v, parents in enumerate(graph.parents)]
    columns = [tuple(sorted(family - {target})) for family in families]
    scopes = list(dict.fromkeys([*filter(None, columns), *((v,) for v in range(len(columns)))]))
    counts = dict(zip(scopes, data.count_tables(scopes), strict=True))
    factors = _factors(model, normalized(counts[target,]))
    steps = _further_steps(data, target, columns, counts, factors)
    # Each column is smoothed by a rule of its own, so that overlapping families still agree.
    wanted = {nodes: _smoothed(data, nodes, counts[nodes], steps)[0] for nodes in scopes}
    tree = JunctionTree(data.sizes.tolist(), target, graph, factors, wanted)

    def singles(v: int) -> list[Nodes]:
        return [(u,) for u in columns[v]]

    def with_class(v: int) -> list[Nodes]:
        return [(target,), *singles(v)] if columns[v] and target in families[v] else singles(v)

    tree.fit(lambda v: [columns[v]] if columns[v] else [], sweeps=5, gap=0.01)
    tree.fit(with_class, sweeps=25, gap=0.004)
    tree.fit(singles, sweeps=50, gap=0.004)
    tree.fit()
    marginal = tree.clique(target).reshape(data.sizes[target], -1).sum(axis=1)
    return [*map(tree.table, range(len(columns)))], float(np.abs(marginal - wanted[target,]).max())


def _factors(model: TermModel, marginal: np.ndarray) -> Factors:
    """Each term as scores of the classes, which average 0 under this marginal of theirs."""
    to_scores, factors = np.linalg.pinv(model.link.from_scores), {}
    to_scores -= (to_scores @ marginal)[:, None]
    for columns, table in model.tables().items():
        nodes = tuple(sorted((*columns, model.target)))
        factors[nodes] = np.moveaxis(table @ to_scores, -1, nodes.index(model.target))
    return factors


def _further_steps(
    data: Dataset,
    target: int,
    families: Iterable[Nodes],
    counts: Mapping[Nodes, np.ndarray],
    factors: Factors,
) -> list[int]:
    """Columns that interact share a table even if independent, and its noise shows when one is
    blank. So each gets the most smoothing, unless one of its families is better off with less."""
    interacting = {v for nodes in factors if len({*nodes} - {target}) > 1 for v in nodes}
    widest = _STEPS[-1]
    steps = [widest if v in interacting - {target} else 0 for v in range(len(data.sizes))]
    for nodes in families:
        if (
            len(nodes) > 1
            and any(steps[v] for v in nodes)
            and _best_steps(data, nodes, counts[nodes]) < widest
        ):
            steps = [0 if v in nodes else count for v, count in enumerate(steps)]
    return steps


def _best_steps(data: Dataset, nodes: Nodes, counts: np.ndarray) -> int:
    """The further smoothing under which the other rows best predict each row of these columns."""
    if all(data.variables[v].edges is None for v in nodes):
        return _STEPS[-1]
    left_out = np.minimum(counts, 1) / (counts.sum() + 1)

    def likelihood(steps: int) -> float:
        marginal, kept = _smoothed(data, nodes, counts, [steps] * len(data.sizes))
        return float(np.vdot(counts, np.log(np.maximum(marginal - left_out * kept, SMALLEST))))

    return max(_STEPS, key=likelihood)


def _smoothed(
    data: Dataset, nodes: Nodes, counts: np.ndarray, steps: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """The smoothed marginal, and the part of each cell that stayed in it. `steps` is by node."""
    total = counts.sum()
    marginal, kept = (counts + 1 / counts.size) / (total + 1), np.ones(())
    for node in nodes:
        # Each axis in turn comes first, and is moved to the end as it is smoothed.
        marginal = marginal.reshape(data.sizes[node], -1)
        kernel = _kernel(data, node, marginal.sum(axis=1), max(total, 1.0), steps[node])
        marginal, kept = marginal.T @ kernel, np.multiply.outer(kept, kernel.diagonal())
    return marginal.reshape(counts.shape), kept


def _kernel(
    data: Dataset, node: int, marginal: np.ndarray, n_rows: float, steps: int
) -> np.ndarray:
    """A transition matrix that keeps this marginal. It does less as the rows per state grow.

    A number also moves to neighbouring bins, once and then for so many further steps.
    """
    variable, amount = data.variables[node], min(0.5, len(marginal) / n_rows)
    near = np.eye(len(marginal))
    if variable.edges is not None:
        low = np.arange(variable.n_levels - 1)
        rate = min(0.25, len(marginal) / (2 * np.sqrt(n_rows)))
        flow = rate * np.minimum(marginal[low], marginal[low + 1])
        near[low, low + 1], near[low + 1, low] = flow / marginal[low], flow / marginal[low + 1]
        np.fill_diagonal(near, 2 - near.sum(axis=1))
    first = near + amount * (marginal - np.eye(len(marginal)) * marginal.sum())
    return first @ np.linalg.matrix_power(near, steps) if steps else first
