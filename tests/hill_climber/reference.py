"""A hill climber that scores the whole network afresh for every candidate."""

import itertools
import math
from collections import defaultdict
from functools import cache

import networkx as nx
import numpy as np


class Scorer:
    def __init__(self, frame, weights=None, prior=1.0, smoothing=0.0):
        self.rows = frame.to_dict("records")
        self.weights = np.ones(len(frame)) if weights is None else weights
        self.states = {name: sorted(set(frame[name])) for name in frame}
        self.prior, self.smoothing = prior, smoothing
        self.factor = cache(self.factor)

    def table(self, node, parents, weights):
        """Return P(node | parents) as a function of a row."""
        counts = defaultdict(float)
        for row, weight in zip(self.rows, weights, strict=True):
            configuration = tuple(row[parent] for parent in parents)
            counts[configuration] += weight
            counts[configuration, row[node]] += weight
        size, smaller = len(self.states[node]), [p for p in parents if p == "class"]
        centre = None
        if self.smoothing and smaller != parents:
            centre = self.table(node, smaller, weights)

        def probability(row):
            configuration = tuple(row[parent] for parent in parents)
            count, total = counts[configuration, row[node]], counts[configuration]
            if centre:
                return (count + self.smoothing * centre(row)) / (total + self.smoothing)
            total += self.prior * size
            return (count + self.prior) / total if total else 1 / size

        return probability

    def factor(self, node, parents, leave_out):
        """The node's probability in each row, under each class."""
        whole, found = self.table(node, list(parents), self.weights), []
        for row, others in zip(self.rows, 1 - np.eye(len(self.rows)), strict=True):
            table = self.table(node, list(parents), others) if leave_out else whole
            found.append([table({**row, "class": label}) for label in self.states["class"]])
        return np.array(found)

    def cll(self, graph, leave_out=False):
        joint = math.prod(self.factor(v, tuple(sorted(graph.pred[v])), leave_out) for v in graph)
        truth = [self.states["class"].index(row["class"]) for row in self.rows]
        return self.weights @ np.log(joint[range(len(truth)), truth] / joint.sum(axis=1))

    def left_out_cll(self, graph):
        return self.cll(graph, leave_out=True)

    def cll_mdl(self, graph):
        size = {name: len(states) for name, states in self.states.items()}
        free = sum((size[v] - 1) * math.prod(size[u] for u in graph.pred[v]) for v in graph)
        return self.cll(graph) - free / 2 * math.log(self.weights.sum())


def neighbours(graph):
    for kind in ("add", "delete", "reverse"):
        for u, v in itertools.permutations(sorted(graph), 2):
            if graph.has_edge(u, v) == (kind == "add"):
                continue
            changed = graph.copy()
            if kind != "add":
                changed.remove_edge(u, v)
            if kind != "delete":
                changed.add_edge(*((u, v) if kind == "add" else (v, u)))
            if nx.is_directed_acyclic_graph(changed):
                yield (kind, u, v), changed


def climb(nodes, score, is_legal=lambda graph: True, arcs=(), least_gain=0.0):
    """Return the moves taken, and the score after each."""
    graph = nx.DiGraph(list(arcs))
    graph.add_nodes_from(nodes)
    value, moves, values = score(graph), [], []
    while True:
        scored = [(m, g, score(g)) for m, g in neighbours(graph) if is_legal(g)]
        tie = 1e-9 * max(1, abs(value))
        best = max((reached for _, _, reached in scored), default=value)
        if best - value <= max(tie, least_gain):
            return moves, values
        move, graph, value = next(entry for entry in scored if entry[2] >= best - tie)
        moves.append(move)
        values.append(value)


def at_most(n_parents):
    return lambda graph: max(degree for _, degree in graph.in_degree) <= n_parents


def is_perfect(graph):
    return nx.moral_graph(graph).number_of_edges() == graph.number_of_edges()
