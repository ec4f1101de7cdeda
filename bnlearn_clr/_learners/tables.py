"""Tables for a given graph, each fitted to its own family. Blanks are summed out by EM."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bnlearn_clr._base.running import Runner
from bnlearn_clr._cpd_factory.cpd import CPD
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._data.data import Counts
from bnlearn_clr._graph import Graph
from bnlearn_clr._inference.engine import Engine
from bnlearn_clr._network.network import Network
from bnlearn_clr._network.node import Node
from bnlearn_clr._solvers.report import Solution, gain_left

_EM_TOLERANCE = 1e-9  # nats per row
_ENDLESS_TOLERANCE = 1e-4
_EM_ROUNDS = 500


def fit_tables(
    factory: Factory, graph: Graph, runner: Runner, tolerance: float = _EM_TOLERANCE
) -> Network:
    data, families = factory.data, list(enumerate(graph.parents))
    data.refuse_large_tables(own for own in families if factory.is_frequency(own[0]))
    if data.complete:
        counts = runner.map(lambda family: data.counts(*family), families)
        cpds = [factory.fit(child, parents, counts[child]) for child, parents in families]
    else:
        cpds, counts = _run_em(factory, graph, runner, tolerance)
    return Network(
        [
            Node(data.variables[v], parents, factory.family(v, parents).signs, cpds[v], counts[v])
            for v, parents in families
        ]
    )


def em_rounds(factory: Factory, graph: Graph) -> Iterator[tuple[list[CPD], list[Counts], float]]:
    """Yield tables, the counts that they expect, and their log-likelihood, round after round."""
    data, families = factory.data.merged(), list(enumerate(graph.parents))
    # A zero in the starting tables would stay a zero, so they always have a prior.
    start = Factory(data, [replace(spec, prior=spec.prior or 1.0) for spec in factory.specs])
    cpds = [start.fit(child, parents) for child, parents in families]
    while True:
        counts, likelihood = Engine(graph.parents, cpds).expected_counts(data)
        yield cpds, counts, likelihood
        cpds = [factory.from_counts(child, parents, counts[child]) for child, parents in families]


def _run_em(
    factory: Factory, graph: Graph, runner: Runner, tolerance: float
) -> tuple[list[CPD], list[Counts]]:
    likelihoods: list[float] = []
    for cpds, counts, likelihood in em_rounds(factory, graph):  # noqa: B007
        likelihoods.append(likelihood)
        # With no finite optimum to reach, the likelihood would creep up for ever.
        endless = any(cpd.report.status == "separable" for cpd in cpds)
        enough = factory.total * (max(tolerance, _ENDLESS_TOLERANCE) if endless else tolerance)
        # With a prior the likelihood may turn round on its way, so one small change is not enough.
        changes = np.abs(np.diff(likelihoods[-3:]))
        settled = len(changes) == 2 and changes.max() < enough
        if settled or len(likelihoods) > _EM_ROUNDS or (len(changes) and runner.expired()):
            break
        runner.tick("Summing out blanks")
    left = gain_left(changes[0], changes[-1], slowest=0.99) / max(1.0, abs(likelihood))
    # A fit that ran out of rounds within a thousand times its tolerance is as good as done.
    early = bool(changes[-1] < 1e3 * enough)
    ended = Solution(np.zeros(0), left, len(likelihoods) - 1, early)
    blank = factory.data.codes.min(axis=1) < 0
    return [
        _with_em_report(cpd, ended) if blank[[child, *graph.parents[child]]].any() else cpd
        for child, cpd in enumerate(cpds)
    ], counts


def _with_em_report(cpd: CPD, ended: Solution) -> CPD:
    """A table is no nearer its optimum than the rounds of EM that it rests on."""
    own = cpd.report
    if ended.residual <= own.residual or (own.status != "optimal" and ended.early):
        return cpd
    return cpd.with_report(ended.report(own.model, own.n_constraints))
