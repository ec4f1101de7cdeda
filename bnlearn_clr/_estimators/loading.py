"""Opening a saved model: `read_model` gives what predicts, and `load` the whole estimator."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from bnlearn_clr._core.files import FilePath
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


def load(path: FilePath) -> Any:
    """Return the classifier or `Network` that `save` wrote. The file cannot run code."""
    model = read_model(path)
    return model if isinstance(model, Network) else model.estimator()


def read_model(path: FilePath) -> "Network | SavedClassifier":
    record = read_archive(path)
    with _checking(path):
        network = network_from_record(record := migration.upgraded(record))
        if record["kind"] != "Network":
            return SavedClassifier(path, record, network)
        return Network(migration.with_provenance_from_counts(record, network))


@contextmanager
def _checking(path: FilePath) -> Iterator[None]:
    try:
        yield
    except UNSOUND as error:
        raise damaged(path, error) from None


class SavedClassifier(Predictor):
    """A classifier's network and columns. That is enough to predict, and far quicker to come by."""

    def __init__(self, path: FilePath, record: Mapping[str, Any], network: BayesNet) -> None:
        require(network.hidden is None or network.factors, "its hidden node")
        self._hold(Network(network), _names(record, network))
        self._path, self._record = path, record
        self.costs = record["arguments"].get("costs")
        self.decision = record["arguments"].get("decision", "most-probable")

    def estimator(self) -> "NetworkClassifier":
        from bnlearn_clr._estimators.bnc import BNCClassifier
        from bnlearn_clr._estimators.clr import CLRClassifier

        record, names, network = self._record, self._names, self.network_._net
        kinds = {"BNCClassifier": BNCClassifier, "CLRClassifier": CLRClassifier}
        with _checking(self._path):
            classifier = kinds[record["kind"]](**record["arguments"])
            _check_results(record["results"], record["kind"])
            network = migration.with_provenance_from_arguments(record, network, classifier, names)
            model = from_record(record, network, network.numbers[self.class_name_])
            classifier._adopt(model, network, names, record["results"])
        return classifier


def _names(record: Mapping[str, Any], network: BayesNet) -> Names:
    columns, labels = tuple(record["columns"]), record["column_labels"]
    are_whole = labels is None or list(map(type, labels)) == [int] * len(columns)
    require(are_whole, "the labels of its columns")
    if tuple(sorted((*columns, record["class_name"]))) != network.names[: network.hidden]:
        raise ValueError("its columns are not its nodes")
    target = network.node(record["class_name"]).variable
    are_alike = len({isinstance(state, str) for state in target.states}) == 1
    require(are_alike and not target.n_outside, "its classes")
    return Names(columns, target.name, bool(record["own_names"]), labels and tuple(labels))


def _check_results(results: Mapping[str, Any], kind: str) -> None:
    if kind == "CLRClassifier":
        require(isinstance(results["log_likelihood"], int | float), "its results")
        return
    for move, parent, child, gain, score in results["trace"]:
        require(all(isinstance(name, str) for name in (move, parent, child)), "its trace")
        require(all(isinstance(number, int | float) for number in (gain, score)), "its trace")
