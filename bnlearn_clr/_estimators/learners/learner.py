"""What a learner takes, and what it returns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

import numpy as np

from bnlearn_clr._core.graph import Arc
from bnlearn_clr._core.messages import SignError, advice
from bnlearn_clr._core.running import Runner
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._cpd_factory.family import NodeSpec
from bnlearn_clr._data.data import Dataset
from bnlearn_clr._data.knowledge.by_class import read_class_prior
from bnlearn_clr._data.knowledge.knowledge import Knowledge
from bnlearn_clr._data.knowledge.names import NamedArc
from bnlearn_clr._estimators.learners.rows import LabelledRows
from bnlearn_clr._hill_climber.climb import Step
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._terms.from_tables import model_of_tables
from bnlearn_clr._terms.model import TermModel


@dataclass(frozen=True)
class Problem:
    """Encoded rows, the factory that fills tables from them, and what the user knows."""

    factory: Factory
    knowledge: Knowledge

    @classmethod
    def of_frequencies(
        cls, data: Dataset, knowledge: Knowledge, prior: float | None, smoothing: float
    ) -> "Problem":
        specs, target = [NodeSpec(prior=prior)] * len(data.sizes), str(knowledge.names.target)
        return cls(Factory(data, specs, smoothing, backoff=data.numbers[target]), knowledge)

    @property
    def data(self) -> Dataset:
        return self.factory.data

    @property
    def target(self) -> int:
        return self.data.numbers[str(self.knowledge.names.target)]

    def on(self, data: Dataset) -> "Problem":
        return replace(self, factory=self.factory.on(data))

    def numbered(self, arcs: Iterable[NamedArc]) -> list[Arc]:
        return sorted({(self.data.numbers[u], self.data.numbers[v]) for u, v in arcs})


@dataclass(frozen=True)
class Fit:
    """The terms and the network have the same posterior on complete rows."""

    model: TermModel
    network: BayesNet
    trace: Sequence[Step] = ()
    log_likelihood: float | None = None

    def hiding(self, within_bins: Mapping[int, np.ndarray]) -> "Fit":
        """The same fit, whose intervals allow for these variances within its bins."""
        return replace(self, model=replace(self.model, within_bins=within_bins))

    @classmethod
    def of_tables(cls, network: BayesNet, problem: Problem, trace: Sequence[Step] = ()) -> "Fit":
        """For tables that were fitted to the problem's rows. It applies any class prior."""
        assert network.provenance is not None
        weighting = problem.knowledge.declared.weighting
        network = BayesNet(network.nodes, replace(network.provenance, weighting=weighting))
        factors = class_prior_factors(problem, problem.factory.specs[problem.target].prior)
        if factors is not None:
            network = tilted(network, problem.target, factors)
        return cls(model_of_tables(network, problem.target, problem.data), network, trace)


class Learner(Protocol):
    def describe(self) -> str:
        """Say in a sentence or two where the bins, the graph and the tables come from."""

    def prepare(self, rows: LabelledRows, knowledge: Knowledge) -> Problem:
        """Cut the numbers into bins, and refuse what cannot be honoured. Learn nothing else."""

    def fit(self, rows: LabelledRows, knowledge: Knowledge, runner: Runner) -> Fit: ...


@runtime_checkable
class CountingLearner(Protocol):
    """A learner that fits each table to its own family's counts."""

    def pose(self, data: Dataset, knowledge: Knowledge) -> Problem:
        """Say what is asked of each table. Of the data, only the variables matter."""


@dataclass(frozen=True)
class Method:
    """A learner, with the name and the reason that a fitted classifier gives for it."""

    name: str
    reason: str
    learner: Learner


def only_for_local_tables(knowledge: Knowledge) -> list[str]:
    """What the user said that binds a single table, which tables fitted together cannot honour."""
    said = {
        "a sign on an arc": knowledge.signs.arcs,
        "margin": knowledge.margin,
        "interactions": knowledge.interactions,
    }
    return [what for what, given in said.items() if given]


def refuse(obstacles: Sequence[str], tables: str) -> None:
    if obstacles:
        raise SignError(
            f"Tables tuned for CLL (tables={tables!r}) cannot honour {' or '.join(obstacles)}. "
            + advice("Use {tables:local}."),
            "tables",
        )


def class_prior_factors(problem: Problem, pseudo_count: float | None) -> np.ndarray | None:
    """Each class's true frequency over its training frequency, if the user gave a class prior."""
    if (given := problem.knowledge.class_prior) is None:
        return None
    true = read_class_prior(given, problem.data.variables[problem.target].classes)
    counts = problem.data.count_table([problem.target]) + (pseudo_count or 0)
    return np.divide(true, counts / counts.sum(), out=np.ones(len(true)), where=counts > 0)


def tilted(network: BayesNet, target: int, factors: np.ndarray) -> BayesNet:
    """Multiply every posterior of the class by these factors."""
    nodes, provenance = list(network.nodes), network.provenance
    nodes[target] = replace(nodes[target], cpd=nodes[target].cpd.tilted(factors))
    return BayesNet(tuple(nodes), provenance and replace(provenance, has_class_prior=True))
