"""Tables for a given graph, each fitted to its own family. Blanks are summed out by EM."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import log_softmax, softmax, xlogy

from bnlearn_clr._base.limits import refuse_large_table
from bnlearn_clr._base.messages import FitWarning, listing, warn
from bnlearn_clr._base.running import Runner
from bnlearn_clr._cpd_factory.contradictions import contradicted
from bnlearn_clr._cpd_factory.family import Family
from bnlearn_clr._cpd_factory.fitter import Fitter
from bnlearn_clr._cpd_factory.tables import CPD
from bnlearn_clr._data.data import Counts, Data
from bnlearn_clr._hill_climber.graph import Graph
from bnlearn_clr._inference.engine import Engine, draw
from bnlearn_clr._network.node import Node

_EM_TOLERANCE = 1e-9  # nats per row
_ENDLESS_TOLERANCE = 1e-4
_EM_ROUNDS = 500


def fit_local(
    fitter: Fitter, graph: Graph, runner: Runner, tolerance: float = _EM_TOLERANCE
) -> list[Node]:
    data = fitter.data
    for child, parents in enumerate(graph.parents):
        if fitter.is_frequency(child):
            refuse_large_table(data.variables[child].name, data.shape((*parents, child)))
    if data.complete:
        counts = runner.map(lambda family: data.counts(*family), enumerate(graph.parents))
        cpds = _maximize(fitter, graph, counts)
    else:
        cpds, counts = _converge(fitter, graph, runner, tolerance)
    return [
        Node(data.variables[child], parents, fitter.family(child, parents).signs, cpd, own)
        for (child, parents), cpd, own in zip(enumerate(graph.parents), cpds, counts, strict=True)
    ]


def _maximize(fitter: Fitter, graph: Graph, counts: Sequence[Counts]) -> list[CPD]:
    return [fitter.from_counts(v, own, counts[v]) for v, own in enumerate(graph.parents)]


def em_rounds(fitter: Fitter, graph: Graph) -> Iterator[tuple[list[CPD], list[Counts], float]]:
    """Yield tables, the counts that they expect, and their log-likelihood, round after round."""
    data = fitter.data.merged()
    # A zero in the starting tables would stay a zero, so they always have a prior.
    smoothed = Fitter(data, [replace(r, prior=r.prior or 1.0) for r in fitter.recipes])
    cpds = [smoothed.fit(child, parents) for child, parents in enumerate(graph.parents)]
    while True:
        counts, likelihood = Engine(graph.parents, cpds).expected_counts(data)
        yield cpds, counts, likelihood
        cpds = _maximize(fitter, graph, counts)


def _converge(
    fitter: Fitter, graph: Graph, runner: Runner, tolerance: float
) -> tuple[list[CPD], list[Counts]]:
    previous, change = -np.inf, np.inf
    for number, (cpds, counts, likelihood) in enumerate(em_rounds(fitter, graph)):
        # With a prior the likelihood may turn round on its way, so one small change is not enough.
        earlier, change = change, abs(likelihood - previous) / fitter.total
        # With no finite optimum to reach, the likelihood would creep up for ever.
        endless = any(cpd.report.status == "separable" for cpd in cpds)
        enough = max(tolerance, _ENDLESS_TOLERANCE) if endless else tolerance
        if max(earlier, change) < enough or (number and runner.expired()):
            return cpds, counts
        if number == _EM_ROUNDS:
            break
        previous = likelihood
        runner.tick("Summing out blanks")
    if change > 1e3 * tolerance:
        warn(f"EM did not converge in {_EM_ROUNDS} rounds: many cells are blank.", FitWarning)
    return cpds, counts


def completed(data: Data, nodes: Sequence[Node], rng: np.random.Generator) -> Data:
    """Fill each row's blanks with one draw from their joint posterior."""
    engine = Engine([node.parents for node in nodes], [node.cpd for node in nodes])
    codes = data.codes.copy()
    for node in np.flatnonzero((codes < 0).any(axis=1)).tolist():
        rows = np.flatnonzero(codes[node] < 0)
        scores = engine.log_scores(codes.take(rows, axis=1), node)
        codes[node, rows] = draw(softmax(scores, axis=1), rng)
    return replace(data, codes=codes)


def report_fits(fitter: Fitter, nodes: Sequence[Node]) -> None:
    """Warn of solvers that fell short, and of signs that the data contradict."""
    for child, node in enumerate(nodes):
        name, report = node.variable.name, node.cpd.report
        if report.status == "not converged":
            warn(
                f"The fit of {name!r} did not converge (residual {report.residual:.2g}). Its table "
                "obeys every constraint, but may not be the best that does.",
                FitWarning,
            )
        elif report.status == "separable":
            warn(
                f"The rows of {name!r} are separable, so with prior=None there is no finite "
                "optimum: some coefficients are merely large. Fit with a prior.",
                FitWarning,
            )
        if any(node.signs):
            fitted = node.cpd.probabilities(node.counts.settings.T)
            report_contradictions(fitter.family(child, node.parents), node.counts, fitted)


def report_contradictions(family: Family, counts: Counts, fitted: np.ndarray) -> None:
    if names := contradicted(family, counts, fitted):
        warn(
            f"The data clearly contradict the sign of {listing(names)} on {family.child.name!r}. "
            "The model obeys the sign all the same: check it, and the order of the levels.",
            FitWarning,
        )


def class_log_likelihood(data: Data, nodes: Sequence[Node]) -> float:
    """The CLL of the training rows, for a class that has no children."""
    node = nodes[data.target]
    if data.complete:
        return float(
            xlogy(node.counts.weights, node.cpd.probabilities(node.counts.settings.T)).sum()
        )
    engine = Engine([node.parents for node in nodes], [node.cpd for node in nodes])
    logs = log_softmax(engine.log_scores(data.codes, data.target), axis=1)
    return float(data.weights @ logs[np.arange(data.n_rows), data.classes])
