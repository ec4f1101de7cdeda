"""Tables for a given graph, each fitted to its own family. Blanks are summed out by EM."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bnlearn_clr._core.graph import Graph, Parents
from bnlearn_clr._core.running import Runner
from bnlearn_clr._core.solvers.report import Solution, gain_left
from bnlearn_clr._cpd_factory.counting import count_families
from bnlearn_clr._cpd_factory.counts import added, as_rows
from bnlearn_clr._cpd_factory.cpd import CPD, TableCPD
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._cpd_factory.wide import sampled_counts
from bnlearn_clr._data.data import Counts, Data, Dataset
from bnlearn_clr._data.sharded import ShardedData
from bnlearn_clr._network.inference.engine import Engine
from bnlearn_clr._network.inference.hidden import guesses

EM_TOLERANCE = 1e-9  # nats per row
_ENDLESS_TOLERANCE = 1e-4
_EM_ROUNDS = 500
_TRIAL_ROUNDS = 15
_CLEAR_GAIN = 1e-3  # nats per row; starts that end this near each other found the same optimum
_NEARLY_IMPOSSIBLE = 1e-30

Round = tuple[list[CPD], list[Counts], float]
Expected = tuple[dict[int, Counts], float]
"""Expected counts by node, and the log-likelihood of what the rows show."""


def fit_families(
    factory: Factory,
    graph: Graph,
    runner: Runner,
    tolerance: float = EM_TOLERANCE,
    earlier: Sequence[Counts] = (),
    hidden: Sequence[int] = (),
) -> tuple[list[CPD], list[Counts]]:
    """Return each node's CPD and the counts behind it, which include any `earlier` ones.

    EM starts from several guesses at the `hidden` nodes.
    """
    data, families = factory.data, list(enumerate(graph.parents))
    data.refuse_large_tables(family for family in families if factory.is_frequency(family[0]))
    if not data.complete:
        rounds = _best_rounds(factory, graph, earlier, hidden)
        return _run_em(rounds, factory, graph, runner, tolerance)
    counts = observed_counts(factory, graph, earlier)
    # The largest come first, so that one past a limit is refused at once.
    families.sort(key=lambda family: -sum(data.shape(family[1])) * data.sizes[family[0]])
    fitted = {child: factory.fit(child, parents, counts[child]) for child, parents in families}
    return [fitted[child] for child in range(len(families))], counts


def observed_counts(factory: Factory, graph: Graph, earlier: Sequence[Counts]) -> list[Counts]:
    """Of the rows that show each whole family. Only whole counts can be added to `earlier` ones."""
    families = list(enumerate(graph.parents))
    if not earlier:
        return factory.counts(families)
    return list(map(added, count_families(factory.data, families), earlier))


def em_rounds(
    factory: Factory, graph: Graph, earlier: Sequence[Counts] = (), guess: Dataset | None = None
) -> Iterator[Round]:
    """Yield tables, the counts that they expect, and their log-likelihood, round after round.

    The first tables rest on the rows that show their families, here or in a `guess` at the rows.
    """
    data, families = factory.data.merged(), list(enumerate(graph.parents))
    # A zero in the starting tables would stay a zero, so they always have a prior.
    start = Factory(data, [replace(spec, prior=spec.prior or 1.0) for spec in factory.specs])
    counts = observed_counts(start.on(guess or data), graph, earlier)
    wide = (
        [] if earlier else [child for child, parents in families if start.is_wide(child, parents)]
    )
    cpds = [start.from_counts(child, parents, counts[child]) for child, parents in families]
    while True:
        pairs = zip(cpds, factory.specs, strict=True)
        possible = [_without_zeros(cpd) if spec.expert else cpd for cpd, spec in pairs]
        counts, likelihood = _expected_counts(start, graph.parents, possible, wide)
        counts = list(map(added, counts, earlier)) if earlier else counts
        yield cpds, counts, likelihood
        cpds = [factory.from_counts(child, parents, counts[child]) for child, parents in families]


def _expected_counts(
    factory: Factory, parents: Sequence[Parents], cpds: Sequence[CPD], wide: Sequence[int]
) -> tuple[list[Counts], float]:
    """Those of the `wide` nodes stay beside their blocks, as rows with fractional weights."""
    data = factory.data
    if not wide:
        counts, likelihood = data.blocks.reduce(_pooled, _expected, parents, cpds)
        return list(counts.values()), likelihood
    parts = data.blocks.map(_expected_apart, parents, cpds, wide)
    counts, likelihood = parts.reduce(_pooled, lambda part: part[0])
    for node in wide:
        family = factory.family(node, parents[node])
        rows = ShardedData(
            (*family.parents, family.child), parts.map(lambda part, v: part[1][v], node)
        )
        counts[node] = sampled_counts(rows, tuple(range(len(rows.sizes))), family)
    return [counts[node] for node in range(len(parents))], likelihood


def _expected(block: Data, parents: Sequence[Parents], cpds: Sequence[CPD]) -> Expected:
    counts, likelihood = Engine(parents, cpds).expected_counts(block)
    return dict(enumerate(counts)), likelihood


def _expected_apart(
    block: Data, parents: Sequence[Parents], cpds: Sequence[CPD], wide: Sequence[int]
) -> tuple[Expected, dict[int, Data]]:
    (counts, likelihood), rows = _expected(block, parents, cpds), {}
    for node in wide:
        rows[node] = as_rows(counts.pop(node), [block.variables[v] for v in (*parents[node], node)])
    return (counts, likelihood), rows


def _pooled(first: Expected, second: Expected) -> Expected:
    return {v: added(counts, second[0][v]) for v, counts in first[0].items()}, first[1] + second[1]


def _without_zeros(cpd: CPD) -> CPD:
    """A row that an expert rules out is then explained by the fewest such events."""
    return TableCPD(np.maximum(cpd.table(), _NEARLY_IMPOSSIBLE)) if cpd.is_tabular else cpd


def _best_rounds(
    factory: Factory, graph: Graph, earlier: Sequence[Counts], hidden: Sequence[int]
) -> Iterator[Round]:
    """With hidden nodes, try each guess at them for a few rounds, and go on with the best."""
    best, to_beat = em_rounds(factory, graph, earlier), -np.inf
    for guess in guesses(factory, graph, hidden) if hidden else ():
        rounds = em_rounds(factory, graph, earlier, guess)
        likelihood = next(itertools.islice(rounds, _TRIAL_ROUNDS, None))[2]
        if likelihood > to_beat:
            best, to_beat = rounds, likelihood + _CLEAR_GAIN * factory.total
    return best


def _run_em(
    rounds: Iterator[Round], factory: Factory, graph: Graph, runner: Runner, tolerance: float
) -> tuple[list[CPD], list[Counts]]:
    likelihoods: list[float] = []
    for cpds, counts, likelihood in rounds:  # noqa: B007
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
    blank = factory.data.n_blanks > 0
    return [
        _with_em_report(cpd, ended) if blank[[child, *graph.parents[child]]].any() else cpd
        for child, cpd in enumerate(cpds)
    ], counts


def _with_em_report(cpd: CPD, ended: Solution) -> CPD:
    """A table is no nearer its optimum than the rounds of EM that it rests on."""
    report = cpd.report
    if ended.residual <= report.residual or (report.status != "optimal" and ended.early):
        return cpd
    return cpd.with_report(ended.report(report.model, report.n_constraints))
