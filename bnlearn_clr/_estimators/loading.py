"""Opening a saved model: `read_model` checks the whole file, and `load` adds the estimator."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from bnlearn_clr._core.files import FilePath
from bnlearn_clr._core.messages import listing
from bnlearn_clr._data.knowledge.names import Names
from bnlearn_clr._estimators import migration
from bnlearn_clr._estimators.predictor import Predictor
from bnlearn_clr._io.archive import UNSOUND, damaged, read_archive
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.network import Network
from bnlearn_clr._network.provenance_records import network_from_record
from bnlearn_clr._network.records import require
from bnlearn_clr._terms.records import from_record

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
        network = network_from_record(record := migration.upgraded(record))
        if record["kind"] != "Network":
            return SavedClassifier(record, network)
        return Network(migration.with_provenance_from_counts(record, network))
    except UNSOUND as error:
        raise damaged(path, error) from None


class SavedClassifier(Predictor):
    """A classifier's record, checked. That is enough to predict, and far quicker to come by."""

    def __init__(self, record: Mapping[str, Any], network: BayesNet) -> None:
        self._hold(Network(network), _names(record, network))
        self._record, arguments = record, record["arguments"]
        strangers = sorted(arguments.keys() - ARGUMENTS[record["kind"]])
        require(not strangers, f"its arguments {listing(strangers)}")
        self.costs = arguments.get("costs")
        self.decision = arguments.get("decision", "most-probable")
        _check_results(record["results"], record["kind"])
        from_record(record, network, network.numbers[self.class_name_])

    def estimator(self) -> "NetworkClassifier":
        from bnlearn_clr._estimators.bnc import BNCClassifier
        from bnlearn_clr._estimators.clr import CLRClassifier

        record, names = self._record, self._names
        kind = CLRClassifier if record["kind"] == "CLRClassifier" else BNCClassifier
        classifier = kind(**record["arguments"])
        network = migration.with_provenance_from_arguments(
            record, self.network_._net, classifier, names
        )
        model = from_record(record, network, network.numbers[self.class_name_])
        classifier._adopt(model, network, names, record["results"])
        return classifier


def _names(record: Mapping[str, Any], network: BayesNet) -> Names:
    columns, labels = tuple(record["columns"]), record["column_labels"]
    are_whole = labels is None or list(map(type, labels)) == [int] * len(columns)
    require(are_whole, "the labels of its columns")
    if tuple(sorted((*columns, record["class_name"]))) != network.names:
        raise ValueError("its columns are not its nodes")
    target = network.node(record["class_name"]).variable
    are_alike = len({isinstance(state, str) for state in target.states}) == 1
    require(are_alike and not target.n_outside, "its classes")
    return Names(columns, target.name, bool(record["own_names"]), labels and tuple(labels))


def _check_results(results: Mapping[str, Any], kind: str) -> None:
    require(results.keys() >= {"method", "method_reason"}, "its results")
    if kind == "CLRClassifier":
        require(isinstance(results["log_likelihood"], int | float), "its results")
        return
    for move, parent, child, gain, score in results["trace"]:
        require(all(isinstance(name, str) for name in (move, parent, child)), "its trace")
        require(all(isinstance(number, int | float) for number in (gain, score)), "its trace")
