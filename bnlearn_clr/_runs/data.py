"""A data set's rows, ready to fit and to judge."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from bnlearn_clr._data.horizon import Horizon
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._estimators.decisions import cost_matrix
from bnlearn_clr._network.network import Network
from bnlearn_clr._runs.declared import declared_columns
from bnlearn_clr._runs.identifiers import is_ignored
from bnlearn_clr._runs.rare_texts import rare_texts, without
from bnlearn_clr._runs.schema import DatasetSpec, KnowledgeKeys
from bnlearn_clr._validation.censoring import Censoring
from bnlearn_clr._validation.columns import DeclaredColumn
from bnlearn_clr._validation.leaks import univariate_auc
from bnlearn_clr._validation.sampling import Sampling
from bnlearn_clr._validation.subgroups import MOST_SUBGROUP_COLUMNS


@dataclass(frozen=True)
class RunData:
    """The rows that have a class and a weight above 0. Those of a hold-out file come last.

    `entry` is its key under `datasets`. `frame` has every column, and is indexed by each row's
    number in its file. `codes` index `classes`, which are in their order.

    With no class, there are no `classes` and every code is 0. The models then share the columns'
    `variables` and the way with `missing` cells, and `experts` has each file that they name.

    `ids` numbers each row's id, if any id has several rows. With a `horizon`, `follow_up` has each
    row's time in its unit, and `codes` say whether the event ended that time.
    """

    name: str
    entry: str
    spec: DatasetSpec
    frame: pd.DataFrame
    columns: list[str]
    classes: list[Any]
    codes: np.ndarray
    ordered: bool
    weights: np.ndarray
    n_train: int
    hashes: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    variables: Mapping[str, Variable] = field(default_factory=dict)
    missing: str = "marginalize"
    experts: Mapping[str, Network] = field(default_factory=dict)
    ids: np.ndarray | None = None
    horizon: Horizon | None = None
    follow_up: np.ndarray | None = None
    censoring: Censoring | None = None

    @property
    def knowledge(self) -> dict[str, Any]:
        """The arguments that it gives every model."""
        knowledge = self.spec.part(KnowledgeKeys)
        if self.ordered and (isinstance(self.classes[0], str) or len(self.classes) == 2):
            knowledge["class_order"] = self.classes
        return knowledge

    @property
    def expert_nodes(self) -> set[str]:
        return {name for expert in self.experts.values() for name in expert.nodes}

    @cached_property
    def costs(self) -> np.ndarray | None:
        return None if self.spec.costs is None else cost_matrix(self.spec.costs, self.classes)

    @cached_property
    def units(self) -> np.ndarray | None:
        """Numbers for the sets of rows that a group or an id ties together, if either does."""
        if self.spec.group is None:
            return self.ids
        groups = pd.factorize(self.frame[self.spec.group], sort=True)[0]
        return groups if self.ids is None else _joined(groups, self.ids)

    @cached_property
    def sampling(self) -> Sampling:
        """As in a fit, the follow-up counts when rows are compared for copies."""
        rows = self.frame[[*self.columns, *filter(None, [self.spec.follow_up])]]
        found = Sampling.of(rows, self.codes, self.weights, self.spec.weighting, self.units)
        return replace(found, censoring=self.censoring)

    @property
    def outcomes(self) -> tuple[np.ndarray, np.ndarray]:
        """The codes and weights that predictions are judged by. A censored row has no weight."""
        if self.censoring is None:
            return self.codes, self.weights
        return self.censoring.occurred.astype(int), self.censoring.weights

    @cached_property
    def read_columns(self) -> list[str]:
        """Those that the models read, which leaves out undeclared dates, ids and counters."""
        declared = declared_columns(self.spec.part(KnowledgeKeys))
        return [
            name
            for name in self.columns
            if self.frame[name].dtype.kind != "M"
            and (name in declared or not is_ignored(self.frame[name]))
        ]

    @cached_property
    def univariate_aucs(self) -> dict[str, float]:
        codes, weights = self.outcomes
        weights = weights / self.weights  # those of censoring alone
        return {
            name: univariate_auc(self.column(name), codes, weights) for name in self.read_columns
        }

    @cached_property
    def _rare_texts(self) -> set[str]:
        return rare_texts(self.frame)

    def discreet(self, message: str) -> str:
        """The message without any rare text that it quotes."""
        return without(self._rare_texts, message) if message else message

    @cached_property
    def subgroups(self) -> dict[str, pd.Categorical]:
        """Each row's subgroup, by the declared columns or else by the first that vary."""
        if (names := self.spec.subgroups) is None:
            names = [n for n in self.read_columns if self.frame[n].nunique(dropna=False) > 1]
            names = names[:MOST_SUBGROUP_COLUMNS]
        return {name: self.column(name).subgroups(self.weights) for name in names}

    def column(self, name: str) -> DeclaredColumn:
        spec = self.spec
        return DeclaredColumn(
            name,
            self.frame[name],
            is_categorical=name in spec.categorical,
            levels=spec.levels.get(name, ()),
            cuts=spec.bins.get(name, ()),
            blanks=checks.several(spec.missing_values.get(name)),
            specials=checks.several(spec.special_values.get(name)),
        )

    def features(self, rows: Any = slice(None)) -> pd.DataFrame:
        return self.frame.iloc[rows][self.columns]

    def training(self, rows: Any) -> tuple[pd.DataFrame, pd.Series, np.ndarray | None]:
        """The arguments of `fit`."""
        X = self.features(rows)
        y = pd.Series(pd.Index(self.classes)[self.codes[rows]], X.index, name=self.spec.target)
        return X, y, self.given_weights(rows)

    def followed(self, rows: Any) -> dict[str, pd.Series]:
        """The argument `follow_up` of `fit`, if there is one."""
        name = self.spec.follow_up
        return {} if name is None else {"follow_up": self.frame[name].iloc[rows]}

    def given_weights(self, rows: Any) -> np.ndarray | None:
        return None if self.spec.weight is None else self.weights[rows]


def _joined(groups: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Renumber the groups, in their order, so that those which share an id are one."""
    n_groups = groups.max() + 1
    links = coo_array(
        (np.ones(len(ids)), (groups, n_groups + ids)), (n_groups + ids.max() + 1,) * 2
    )
    return connected_components(links, directed=False)[1][groups]
