"""From class scores on a perfect graph to ordinary tables with exactly that posterior.

A factor without the class leaves the posterior alone. That freedom is spent on making the joint
distribution fit the data, which is what missing values and other queries rely on.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
from scipy.special import logsumexp

from bnlearn_clr._cpd_factory.cpd import normalized
from bnlearn_clr._data.data import Data
from bnlearn_clr._graph import Graph, topological_order

Nodes = tuple[int, ...]
Factors = dict[Nodes, np.ndarray]
"""Logarithms, with an axis for each of their nodes, which are sorted."""

_PHASES = ((5, 0.01), (25, 0.004), (50, 0.004))  # the most sweeps, and the gap that ends them
_LARGEST_NUDGE = 5.0
_SMALLEST = 1e-200
_STEPS = (0, 4, 16, 64)  # of further blur; each is twice as wide as the last


def to_tables(
    data: Data, target: int, graph: Graph, factors: Factors
) -> tuple[list[np.ndarray], float]:
    """Return the tables, and how far their class marginal is from the data's."""
    tree = _Tree(data, target, graph, factors)
    steps = _further_steps(data, target, tree.columns.values(), factors)
    targets = {v: _smoothed_shares(data, own, steps) for v, own in tree.columns.items() if own}
    singles = [_smoothed_shares(data, (v,), steps) for v in range(len(data.sizes))]

    def match_family(v: int) -> float:
        return tree.match(v, tree.columns[v], targets[v])

    def match_columns(v: int) -> float:
        return max(tree.match(v, (u,), singles[u]) for u in tree.columns[v])

    def match_class(v: int) -> float:
        return max(tree.nudge_class(v, singles[target]), match_columns(v))

    for visit, (sweeps, tolerance) in zip(
        (match_family, match_class, match_columns), _PHASES, strict=True
    ):
        for _ in range(sweeps):
            if tree.sweep(visit) < tolerance:
                break
    tree.sweep(None)
    tables = [
        normalized(
            np.ascontiguousarray(np.moveaxis(tree.beliefs[v], tree.families[v].index(v), -1))
        )
        for v in range(len(graph.parents))
    ]
    shares = _marginal(tree.beliefs[target], tree.families[target], (target,))
    return tables, float(np.abs(shares - singles[target]).max())


class _Tree:
    """A junction tree with a clique per family. In a perfect graph a node's parents all lie in the
    family of the last of them, so the parents are the separator."""

    def __init__(self, data: Data, target: int, graph: Graph, factors: Factors) -> None:
        self.parents, self.target = graph.parents, target
        self.families = [tuple(sorted((v, *own))) for v, own in enumerate(graph.parents)]
        self.columns = {v: tuple(u for u in f if u != target) for v, f in enumerate(self.families)}
        order = topological_order(graph.parents)
        place = np.argsort(order)
        self.above = {
            v: max(own, key=place.__getitem__) for v, own in enumerate(self.parents) if own
        }
        logs = [np.zeros(data.shape(family)) for family in self.families]
        for nodes, factor in factors.items():
            home = max(nodes, key=place.__getitem__)
            logs[home] += _spread(factor, nodes, self.families[home])
        for v in reversed(order):
            total = logsumexp(logs[v], axis=self.families[v].index(v), keepdims=True)
            logs[v] -= total
            if v in self.above:
                total = total.reshape(data.shape(self.parents[v]))
                logs[self.above[v]] += _spread(total, self.parents[v], self.families[self.above[v]])
        self.beliefs = [np.maximum(np.exp(own), _SMALLEST) for own in logs]
        self.separators = {v: np.ones(data.shape(self.parents[v])) for v in self.above}
        self.tour = _tour(order, self.above)
        self.sweep(None)

    def sweep(self, visit: Callable[[int], float] | None) -> float:
        """Bring each clique up to date in turn, and visit it. Return the largest gap found."""
        worst = 0.0
        for v, down in self.tour:
            if v in self.above and (down or visit):
                self._send(*((self.above[v], v) if down else (v, self.above[v])), v)
            if down and visit and self.columns[v]:
                worst = max(worst, visit(v))
        return worst

    def match(self, v: int, nodes: Nodes, wanted: np.ndarray) -> float:
        """Scale a clique to this marginal of some columns. Return how far off it was."""
        current = _marginal(self.beliefs[v], self.families[v], nodes)
        self.beliefs[v] *= _spread(wanted / np.maximum(current, _SMALLEST), nodes, self.families[v])
        return float(np.abs(current - wanted).sum() / 2)

    def nudge_class(self, v: int, wanted: np.ndarray) -> float:
        """Favour the settings of a clique's columns that suggest the classes that are short."""
        if self.target not in self.families[v]:
            return 0.0
        belief = np.moveaxis(self.beliefs[v], self.families[v].index(self.target), -1)
        current = _marginal(self.beliefs[v], self.families[v], (self.target,))
        short = 2 * (wanted - current) / (wanted + current)
        totals = np.maximum(belief.sum(axis=-1), _SMALLEST)
        short -= current @ short
        hint = (belief @ short) / totals
        # The less the clique says about the class, the harder it must be pushed.
        explained = np.vdot(totals, hint**2) / (current @ short**2 + _SMALLEST)
        belief *= np.exp(np.clip(hint / max(explained, 1 / _LARGEST_NUDGE), -1, 1))[..., None]
        belief /= belief.sum()
        return float(np.abs(wanted - current).max())

    def _send(self, source: int, sink: int, edge: int) -> None:
        fresh = _marginal(self.beliefs[source], self.families[source], self.parents[edge])
        fresh = np.maximum(fresh, _SMALLEST)
        self.beliefs[sink] *= _spread(
            fresh / self.separators[edge], self.parents[edge], self.families[sink]
        )
        self.separators[edge] = fresh


def _tour(order: Sequence[int], above: Mapping[int, int]) -> list[tuple[int, bool]]:
    """Each node on the way down to it, and again on the way back up."""
    below: dict[int, list[int]] = {v: [] for v in order}
    for v, parent in above.items():
        below[parent].append(v)
    tour, pending = [], [(v, True) for v in order if v not in above]
    while pending:
        v, down = pending.pop()
        tour.append((v, down))
        if down:
            pending += [(v, False), *((child, True) for child in below[v])]
    return tour


def _spread(values: np.ndarray, nodes: Nodes, family: Nodes) -> np.ndarray:
    return values.reshape([values.shape[nodes.index(v)] if v in nodes else 1 for v in family])


def _marginal(values: np.ndarray, family: Nodes, nodes: Nodes) -> np.ndarray:
    return np.einsum(values, range(len(family)), [family.index(v) for v in nodes]).copy()


def _smoothed_shares(data: Data, nodes: Nodes, steps: Sequence[int]) -> np.ndarray:
    """Blur each column by a rule of its own, so that overlapping families still agree.

    The counts are those of the rows that show all these nodes, and there may be none.
    """
    return _blurred(data, nodes, data.count_table(nodes), [steps[v] for v in nodes])[0]


def _further_steps(
    data: Data, target: int, families: Iterable[Nodes], factors: Factors
) -> list[int]:
    """Columns that interact share a table even if independent, and its noise shows when one is
    blank. So each gets the widest blur, unless one of its families is better off with less."""
    interacting = {v for nodes in factors if len({*nodes} - {target}) > 1 for v in nodes}
    widest = _STEPS[-1]
    steps = [widest if v in interacting - {target} else 0 for v in range(len(data.sizes))]
    for nodes in families:
        if len(nodes) > 1 and any(steps[v] for v in nodes) and _best_steps(data, nodes) < widest:
            steps = [0 if v in nodes else own for v, own in enumerate(steps)]
    return steps


def _best_steps(data: Data, nodes: Nodes) -> int:
    """The further blur under which the other rows best predict each row of these columns."""
    if all(data.variables[v].edges is None for v in nodes):
        return _STEPS[-1]
    counts = data.count_table(nodes)
    own = np.minimum(counts, 1) / (counts.sum() + 1)

    def likelihood(steps: int) -> float:
        shares, kept = _blurred(data, nodes, counts, [steps] * len(nodes))
        return float(np.vdot(counts, np.log(np.maximum(shares - own * kept, _SMALLEST))))

    return max(_STEPS, key=likelihood)


def _blurred(
    data: Data, nodes: Nodes, counts: np.ndarray, steps: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """The blurred shares, and the part of each cell that stayed in it."""
    total = counts.sum()
    shares, kept = (counts + 1 / counts.size) / (total + 1), np.ones(())
    for axis, node in enumerate(nodes):
        blur = _blur(data, node, _marginal(shares, nodes, (node,)), max(total, 1.0), steps[axis])
        shares = np.moveaxis(np.tensordot(shares, blur, (axis, 0)), -1, axis)
        kept = np.multiply.outer(kept, blur.diagonal())
    return shares, kept


def _blur(data: Data, node: int, shares: np.ndarray, n_rows: float, steps: int) -> np.ndarray:
    """A transition matrix that keeps these shares. It does less as the rows per state grow.

    A number also moves to neighbouring bins, once and then for so many further steps.
    """
    variable, amount = data.variables[node], min(0.5, len(shares) / n_rows)
    moves, near = amount * np.tile(shares, (len(shares), 1)), np.zeros((len(shares), len(shares)))
    if variable.edges is not None:
        low = np.arange(variable.n_levels - 1)
        flow = min(0.25, len(shares) / (2 * np.sqrt(n_rows))) * np.minimum(
            shares[low], shares[low + 1]
        )
        near[low, low + 1] = flow / shares[low]
        near[low + 1, low] = flow / shares[low + 1]
    first, further = (own + np.diag(1 - own.sum(axis=1)) for own in (moves + near, near))
    return first @ np.linalg.matrix_power(further, steps)
