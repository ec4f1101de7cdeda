"""The factory, in the form that pgmpy's `model.fit` takes."""

from typing import Any, ClassVar, Self

from pgmpy.parameter_estimator.base import DiscreteParameterEstimator

from bnlearn_clr._core.messages import listing, warn
from bnlearn_clr._core.running import running


class FactoryEstimator(DiscreteParameterEstimator):
    """After `fit`, `network_` holds the same tables as a `Network`."""

    _tags: ClassVar = {"supports_weighted_data": True}

    def __init__(self, factory: Any) -> None:
        self.factory = factory
        super().__init__()

    def fit(self, model: Any, data: Any, sample_weight: Any = None) -> Self:
        if odd := [node for node in model.nodes() if not isinstance(node, str)]:
            raise TypeError(f"Nodes must be named by strings, but the model has {listing(odd)}.")
        problem = self.factory._problem(model, data, sample_weight, runs_are_states=True)
        if respelled := [node for node in model.nodes() if node not in problem.data.numbers]:
            raise ValueError(f"The expert spells {listing(respelled)} otherwise. Use its names.")
        if cut := [problem.data.variables[node].name for node in problem.numbers]:
            warn(
                f"The numbers of {listing(cut)} are cut into bins, but pgmpy's own methods take "
                "only the names of states. Query `network_`, which takes numbers, or declare the "
                "columns' `levels` or `bins`."
            )
        with running(progress=True) as runner:
            self.network_ = problem.fit(problem.graph, runner)
        self.parameters_ = self.network_.to_pgmpy().get_cpds()
        self.state_names_ = {name: list(self.network_.states(name)) for name in self.network_.nodes}
        return self
