"""The network whose tables are each fitted to their own family."""

from bnlearn_clr._core.graph import Graph
from bnlearn_clr._core.running import Runner
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.inference.em import EM_TOLERANCE, fit_families
from bnlearn_clr._network.learning.fitting import nodes_of


def fit_tables(
    factory: Factory, graph: Graph, runner: Runner, tolerance: float = EM_TOLERANCE
) -> BayesNet:
    return BayesNet(nodes_of(factory, graph, *fit_families(factory, graph, runner, tolerance)))
