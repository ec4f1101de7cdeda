"""The part of a classifier that predicts. It needs no scikit-learn, which is slow to import."""

from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._data.encoding import encoded_columns
from bnlearn_clr._data.knowledge.names import Names
from bnlearn_clr._estimators import decisions
from bnlearn_clr._network.network import Network


class Predictor:
    costs: Any
    decision: str

    def _hold(self, network: Network, names: Names) -> None:
        self.network_, self.class_name_, self._columns = network, str(names.target), names.columns
        self._names, classes = names, network._net.node(self.class_name_).variable.classes
        self.class_order_ = np.array(
            classes, None if isinstance(classes[0], int | float) else object
        )
        self.classes_ = np.sort(self.class_order_)

    def _codes(self, frame: pd.DataFrame) -> np.ndarray:
        """Map a frame that has the model's columns, in their order, to codes (nodes, rows)."""
        network = self.network_._net
        nodes = [network.numbers[name] for name in self._columns]
        codes = np.zeros((len(network.visible), len(frame)), np.int16)
        codes[nodes] = encoded_columns(frame, [network.variables[v] for v in nodes])
        return network.with_hidden(codes)

    def _probabilities(self, codes: np.ndarray) -> np.ndarray:
        """The posterior, with a column for each of `classes_`."""
        network = self.network_._net
        posterior = network.posterior(codes, network.numbers[self.class_name_])
        return posterior[:, np.argsort(self._order())]

    def _decide(self, probabilities: np.ndarray) -> np.ndarray:
        classes, order = self.classes_.tolist(), self._order().tolist()
        return self.classes_[
            decisions.decide(probabilities, classes, order, self.decision, self.costs)
        ]

    def _order(self) -> np.ndarray:
        """The positions in `classes_` of the classes, from lowest to highest."""
        return self.classes_.searchsorted(self.class_order_)
