"""Networks with no class in a run: scored by the likelihood of whole rows, and read as tables."""

import inspect
import math
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.messages import ExpertWarning, InputError, blaming, warn
from bnlearn_clr._core.running import running
from bnlearn_clr._core.wording import counted
from bnlearn_clr._cpd_factory.withheld import is_whole
from bnlearn_clr._data.knowledge.names import as_mapping
from bnlearn_clr._estimators.factory import CPDFactory
from bnlearn_clr._estimators.learn_network import learn_network
from bnlearn_clr._network.network import Network
from bnlearn_clr._network.views import cell_labels
from bnlearn_clr._runs import shared_states
from bnlearn_clr._runs.consistency import SAME_STATES
from bnlearn_clr._runs.data import RunData
from bnlearn_clr._runs.models.base import Choice, Folds, Predictions, RunModel
from bnlearn_clr._runs.notes import collecting
from bnlearn_clr._runs.queries import query_tables
from bnlearn_clr._runs.schema import Config, Evaluation, KnowledgeKeys
from bnlearn_clr._runs.splits import Split
from bnlearn_clr._validation.metrics import FLOOR, Likelihoods
from bnlearn_clr._validation.tables import NamedTables
from bnlearn_clr._validation.tested import Tested

_LEARNED = "learned"
_TABLE_KEYS = tuple(CPDFactory().get_params())
_SEARCH_KEYS = tuple(
    name
    for name, parameter in inspect.signature(learn_network).parameters.items()
    if parameter.kind is parameter.KEYWORD_ONLY and name not in ("factory", "progress")
)
_STATE_KEYS = ({*KnowledgeKeys.model_fields} & {*_TABLE_KEYS}) - {"monotone", "levels"}
_MOST_CELLS = 2**12  # of one table; the exports hold larger ones
_SURE = 1e9  # rows


class NetworkModel(RunModel):
    listing_name = "tables"

    @property
    def description(self) -> str:
        given = self.spec.arguments
        if isinstance(arcs := given.get("arcs"), list):
            graph = f"The config's {counted(len(arcs), 'arc')}"
        else:
            graph = "Arcs learned from the rows" if self._is_learned else "The expert's arcs"
        if self.spec.expert is None:
            return f"{graph}, with tables from the rows and any signs."
        if given.get("confidence") == 0 and not given.get("fixed"):
            return (
                f"{graph}, with tables from the rows and any signs, but not the expert's numbers."
            )
        return f"{graph}, with tables that combine the expert's numbers with the rows."

    def fit(
        self, dataset: RunData, rows: Any, choice: Choice, seed: int, *, progress: bool = False
    ) -> Network:
        X, weights = dataset.features(rows), dataset.given_weights(rows)
        factory, arcs = self._factory(dataset, choice), self._arcs(dataset)
        given = {"random_state": seed, **self.spec.arguments, **choice}
        search = {key: given[key] for key in _SEARCH_KEYS if key in given}
        with warnings.catch_warnings(action="ignore", category=ExpertWarning):  # reported in full
            if arcs is None:
                return learn_network(X, weights, factory=factory, progress=progress, **search)
            return factory.fit_network(arcs, X, weights)

    def predict(
        self, dataset: RunData, split: Split, choice: Choice, evaluation: Evaluation
    ) -> Predictions:
        network = self.fit(dataset, split.train, choice, evaluation.seed)
        return Predictions(log_likelihoods=network.log_likelihood(dataset.features(split.test)))

    def answers(self, dataset: RunData, split: Split, predictions: Predictions) -> Likelihoods:
        """No row counts as less likely than `FLOOR` times its probability under a uniform guess.

        A fixed floor would not do, since the probability of a whole row falls with every column.
        """
        X, least = dataset.features(split.test), np.log(FLOOR)
        with collecting():  # the fits have warned of unseen values
            for name, variable in split.with_bins(dataset).variables.items():
                least = least - np.log(variable.size) * (variable.encode(X[name]) >= 0)
        floored = np.maximum(predictions.log_likelihoods, least)
        return Likelihoods(floored, dataset.weights[split.test])

    def prediction_columns(
        self, dataset: RunData, split: Split, predictions: Predictions
    ) -> dict[str, Any]:
        return {"log_likelihood": predictions.log_likelihoods}

    def validate(
        self, dataset: RunData, evaluation: Evaluation, folds: Folds, tested: Tested
    ) -> NamedTables:
        logs = np.concatenate([predictions.log_likelihoods for _, predictions in folds])
        if n_rows := len(np.unique(tested.rows[np.isinf(logs)])):
            yield "impossible-rows", pd.DataFrame({"rows": [n_rows]})

    def signs(self, dataset: RunData, choice: Choice) -> tuple[Mapping, Mapping]:
        """It need not have the arcs that the data set signs, unless it was fitted under those."""
        return self._factory(dataset, choice).monotone or {}, {}

    def listing(self, fitted: Network) -> pd.DataFrame:
        """A row for each cell of each table, in the order of `Network.table`."""
        columns = ["node", "given", "state", "expert", "rows", "probability", "lower", "upper"]
        tables = []
        for node in fitted.nodes:
            if math.prod(fitted._net.node(node).cpd.shape) > _MOST_CELLS:
                warn(f"The table of {node!r} has over {_MOST_CELLS:,} cells, so it is not listed.")
                continue
            table = fitted.table(node)
            labels = cell_labels(fitted._net, [fitted._net.numbers[node]]).astype(str)
            has_counts = is_whole(fitted._net.node(node).counts)
            rows = fitted.row_counts(node) if has_counts else table * np.nan
            parts = [fitted.expert_table(node), rows, table]
            values = [part.to_numpy().ravel() for part in (*parts, *fitted.table_interval(node))]
            tables.append(labels.assign(**dict(zip(columns[3:], values, strict=True))))
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=columns)

    def readings(self, fitted: Network, dataset: RunData, config: Config) -> NamedTables:
        yield "expert", fitted.expert_report().reset_index()
        yield from query_tables(config.queries, fitted, self._expert(dataset))

    @property
    def _is_learned(self) -> bool:
        return self.spec.arguments.get("arcs", [] if self.spec.expert else _LEARNED) == _LEARNED

    def _expert(self, dataset: RunData) -> Network | None:
        return dataset.experts.get(self.spec.expert)

    def _arcs(self, dataset: RunData) -> Any:
        """None if they are to be learned."""
        if self._is_learned:
            return None
        given = self.spec.arguments
        return given["arcs"] if "arcs" in given else dataset.experts[self.spec.expert].arcs

    def _arguments(self, dataset: RunData) -> dict[str, Any]:
        return self.spec.arguments

    def _factory(self, dataset: RunData, choice: Choice) -> CPDFactory:
        given = dataset.knowledge
        given |= {"weighting": dataset.spec.weighting, "missing": dataset.missing}
        given |= {**self._arguments(dataset), **choice, "expert": self._expert(dataset)}
        levels, given["bins"] = shared_states.declarations(dataset, given["expert"])
        with blaming("levels"):
            given["levels"] = levels | dict(as_mapping(given.get("levels"), "levels"))
        arguments = {key: given[key] for key in _TABLE_KEYS if key in given}
        return shared_states.SharedFactory(**arguments, variables=dataset.variables)

    def _keys(self) -> list[str]:
        return ["arcs", *_TABLE_KEYS, *_SEARCH_KEYS]

    def _check_key(self, key: str) -> None:
        if key == "structure":
            raise ValueError("The type 'network' calls this arcs.")
        if key in _STATE_KEYS:
            raise ValueError(f"{SAME_STATES} Give this key to the data set.")
        if key in ("expert", "arcs", "levels", "missing") and key in self.spec.grid:
            raise ValueError("This cannot be in a grid. Write a model for each value.")
        if key in ("confidence", "fixed") and self.spec.expert is None:
            raise ValueError(f"{key} is about an expert's tables, and there is no expert.")
        if key in _SEARCH_KEYS and not self._is_learned:
            raise ValueError(f"This steers a search, but the arcs are given. Use arcs: {_LEARNED}.")
        if key == "arcs" and not (self._is_learned or isinstance(self.spec.arguments[key], list)):
            raise ValueError(
                f"Give a list such as [a -> b], or the word {_LEARNED}. A file goes in expert."
            )

    def _rehearse(self, dataset: RunData, choice: Choice) -> Network:
        """Fit with no search. The result has every node and state."""
        dataset = shared_states.yielding_to(dataset, self._expert(dataset))
        factory, arcs = self._factory(dataset, choice), self._arcs(dataset)
        for column in self.spec.arguments.get("levels") or ():
            if column in dataset.columns:
                message = f"{SAME_STATES} A model's levels are for its hidden nodes."
                raise InputError(message, "levels", column=column)
        rows = slice(dataset.n_train)
        with running(seconds=0) as runner:  # which ends EM after its first rounds
            problem = factory._problem(arcs, dataset.features(rows), dataset.given_weights(rows))
            network = problem.fit(problem.graph, runner)
        if arcs is None:  # one row is enough to check the search's options
            self.fit(shared_states.adopted(dataset, network), slice(1), choice, 0)
        return network

    def _sharing_states(self, dataset: RunData, rehearsal: Network) -> RunData:
        shared_states.check_agreement(dataset, self._expert(dataset), rehearsal)
        return shared_states.adopted(dataset, rehearsal)


class ExpertAlone(NetworkModel):
    @property
    def description(self) -> str:
        return "The expert's file as it stands. Its tables use no rows and no signs."

    def _keys(self) -> list[str]:
        return ["expert"]

    def _arguments(self, dataset: RunData) -> dict[str, Any]:
        """Where the config may add states, the rows must fill in a table's new lines."""
        expert, grown = dataset.experts[self.spec.expert], {*dataset.spec.levels}
        grown |= {*dataset.spec.special_values}
        grown |= {*dataset.columns} if dataset.missing == "state" else set()
        grown |= {child for parent, child in expert.arcs if parent in grown}
        fixed = [name for name in expert.nodes if name not in grown]
        return {"fixed": fixed, "confidence": _SURE, "model": "table", "monotone": None}


class Independent(NetworkModel):
    @property
    def description(self) -> str:
        return "No arcs: each column has its own frequencies."

    def _keys(self) -> list[str]:
        return []

    def _arcs(self, dataset: RunData) -> Any:
        return []

    def _arguments(self, dataset: RunData) -> dict[str, Any]:
        return {"monotone": None}
