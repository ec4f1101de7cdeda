"""Opening a saved model: `read_model` checks the whole file, and `load` adds the estimator."""

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from bnlearn_clr._core.files import FilePath
from bnlearn_clr._core.messages import listing
from bnlearn_clr._data.data import Data
from bnlearn_clr._data.knowledge.names import Names
from bnlearn_clr._estimators.predictor import Predictor
from bnlearn_clr._explain.tallies import Tallies
from bnlearn_clr._io.archive import UNSOUND, damaged, read_archive
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.network import Network
from bnlearn_clr._network.records import from_records, require
from bnlearn_clr._terms.uncertainty import KINDS, Uncertainty

if TYPE_CHECKING:
    from bnlearn_clr._estimators.base import NetworkClassifier

_SHARED = """
    monotone levels class_order class_name categorical bins missing missing_values special_values
    weighting margin interactions prior costs decision class_prior
"""
_ONLY_BNC = """
    structure start criterion max_parents required_arcs forbidden_arcs perfect tables cpd smoothing
    equivalent_sample_size tuning_rows tuning_iterations tuning_candidates screening shortlist
    max_time n_jobs random_state progress
"""
ARGUMENTS = {
    "BNCClassifier": {*_SHARED.split(), *_ONLY_BNC.split()},
    "CLRClassifier": {*_SHARED.split(), "model"},
}
"""Those that a file may hold. To ask the classes for them would import scikit-learn."""


def load(path: FilePath) -> Any:
    """Return the classifier or `Network` that `save` wrote. The file cannot run code."""
    model = read_model(path)
    return model if isinstance(model, Network) else model.estimator()


def read_model(path: FilePath) -> "Network | SavedClassifier":
    record = read_archive(path)
    try:
        network = Network(BayesNet(tuple(from_records(record["nodes"]))))
        if record["kind"] != "Network":
            return SavedClassifier(record, network)
        if "recipe" not in record:
            return network
        from bnlearn_clr._network.learning.recipe import Recipe

        return Network(
            BayesNet(network._net.nodes, Recipe.from_record(record["recipe"], network._net))
        )
    except UNSOUND as error:
        raise damaged(path, error) from None


class SavedClassifier(Predictor):
    """A classifier's record, checked. That is enough to predict, and far quicker to come by."""

    def __init__(self, record: Mapping[str, Any], network: Network) -> None:
        self._hold(network, _names(record, network))
        self._kind, self._version = record["kind"], record["version"]
        self._arguments = record["arguments"]
        strangers = sorted(self._arguments.keys() - ARGUMENTS[self._kind])
        require(not strangers, f"its arguments {listing(strangers)}")
        self.costs = self._arguments.get("costs")
        self.decision = self._arguments.get("decision", "most-probable")
        self._results = _results(record, network)
        self._tallies = Tallies.from_record(record.get("tallies", ()), network._net)
        self._uncertainty = None
        if self._version > 1 and (saved := record["uncertainty"]) is not None:
            target = network._net.numbers[self.class_name_]
            self._uncertainty = KINDS[saved["kind"]](saved, network._net, target)

    def estimator(self) -> "NetworkClassifier":
        from bnlearn_clr._estimators.bnc import BNCClassifier
        from bnlearn_clr._estimators.clr import CLRClassifier

        kind = CLRClassifier if self._kind == "CLRClassifier" else BNCClassifier
        classifier = kind(**self._arguments)
        classifier._adopt(self.network_, self._names, self._results)
        uncertainty = _implied_uncertainty(classifier) if self._version == 1 else self._uncertainty
        classifier._equip(uncertainty, self._tallies)
        return classifier


def _names(record: Mapping[str, Any], network: Network) -> Names:
    columns, labels = tuple(record["columns"]), record.get("column_labels")
    are_whole = labels is None or list(map(type, labels)) == [int] * len(columns)
    require(are_whole, "the labels of its columns")
    if tuple(sorted((*columns, record["class_name"]))) != network.nodes:
        raise ValueError("its columns are not its nodes")
    target = network._net.node(record["class_name"]).variable
    are_alike = len({isinstance(state, str) for state in target.states}) == 1
    require(are_alike and not target.n_outside, "its classes")
    return Names(columns, target.name, bool(record["own_names"]), labels and tuple(labels))


def _results(record: Mapping[str, Any], network: Network) -> dict[str, Any]:
    """For a file that does not name its method, the class's table tells which it was."""
    if record["kind"] == "CLRClassifier":
        method, likelihood = "logistic", record["results"]["log_likelihood"]
        require(isinstance(likelihood, int | float), "its results")
    else:
        model = network._net.node(record["class_name"]).cpd.report.model
        method = model if model in ("smooth", "tuned") else "local"
        for move, parent, child, gain, score in record["results"]["trace"]:
            require(all(isinstance(name, str) for name in (move, parent, child)), "its trace")
            require(all(isinstance(own, int | float) for own in (gain, score)), "its trace")
    reason = "The file does not say why. Refit to see."
    return {"method": method, "method_reason": reason} | record["results"]


def _implied_uncertainty(classifier: "NetworkClassifier") -> Uncertainty | None:
    """Format 1 has the counts, and the arguments tell what was asked of each table."""
    from bnlearn_clr._data.knowledge.knowledge import Knowledge
    from bnlearn_clr._estimators.learners.learner import CountingLearner

    no_rows = Data.without_rows([node.variable for node in classifier.network_._net.nodes])
    try:
        with warnings.catch_warnings(action="ignore"):  # the fit has given them
            knowledge = Knowledge.read(vars(classifier), classifier._names)
            method = classifier._choose_method(knowledge)
            if method.name == classifier.method_ and isinstance(method.learner, CountingLearner):
                return method.learner.pose(no_rows, knowledge).uncertainty
    except UNSOUND:
        pass  # the arguments were changed after the fit; the model predicts all the same
    return None
