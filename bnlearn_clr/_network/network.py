"""The fitted model. What predicting does not need is imported on first use."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.files import FilePath
from bnlearn_clr._cpd_factory.cpd import configurations_of
from bnlearn_clr._cpd_factory.logistic_cpd import LogisticCPD
from bnlearn_clr._cpd_factory.withheld import is_whole
from bnlearn_clr._data.data import cell_index
from bnlearn_clr._io.archive import write_archive
from bnlearn_clr._network import views
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.forgetting import without_rows
from bnlearn_clr._network.provenance_records import network_record

if TYPE_CHECKING:
    import networkx as nx
    from pgmpy.models import DiscreteBayesianNetwork

_MOST_LISTED_CELLS = 2**20


class Network:
    """An immutable discrete Bayesian network.

    Get one from a classifier's `network_`, from `CPDFactory.fit_network`, `read_network` or `load`.
    """

    _net: BayesNet

    def __init__(self, _net: BayesNet) -> None:
        object.__setattr__(self, "_net", _net)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A Network is immutable.")

    def __delattr__(self, name: str) -> None:
        raise AttributeError("A Network is immutable.")

    def __reduce__(self) -> tuple:
        return Network, (self._net,)

    def __repr__(self) -> str:
        events = "".join(f", for {event}" for event in self._events())
        return f"<Network with {len(self._net.nodes)} nodes and {len(self.arcs)} arcs{events}>"

    def _repr_html_(self) -> str:
        from bnlearn_clr.plots._notebook import network_html

        return network_html(self)

    @property
    def nodes(self) -> tuple[str, ...]:
        """The names of the nodes, sorted. The default classifier's hidden node is among them."""
        return tuple(sorted(self._net.names))

    @property
    def arcs(self) -> tuple[tuple[str, str], ...]:
        """The (parent, child) pairs, sorted."""
        return tuple(sorted(self.to_networkx().edges))

    @property
    def bin_edges(self) -> dict[str, np.ndarray]:
        """The cuts of each binned number. Bins are closed on the right."""
        variables = (node.variable for node in self._net.nodes)
        return {v.name: np.array(v.edges, float) for v in variables if v.edges is not None}

    def states(self, node: str) -> tuple[Any, ...]:
        """A node's states, in their order."""
        return self._net.node(node).variable.states

    def table(self, node: str) -> pd.DataFrame:
        """P(node | parents), with a row per parent configuration and a column per state."""
        return views.table(self._net, node)

    def table_interval(self, node: str, level: float = 0.9) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The lower and upper ends of each cell's credible interval, laid out like `table`."""
        from bnlearn_clr._network.draws import table_interval

        lower, upper = table_interval(self._net, node, level)
        table = self.table(node)
        return table.clip(upper=lower), table.clip(lower=upper)

    def expert_table(self, node: str) -> pd.DataFrame:
        """The probabilities that were elicited, laid out like `table`, with NaN where none was."""
        from bnlearn_clr._network.expert_report import expert_table

        return expert_table(self._net, node)

    def expert_report(self) -> pd.DataFrame:
        """For each elicited node: its elicited configurations, the rows that show its family, the
        confidence, and in words any disagreement with the rows and any broken signs."""
        from bnlearn_clr._network.expert_report import expert_report

        return expert_report(self._net)

    def update(self, data: Any, sample_weight: Any = None) -> "Network":
        """Return the network that has also learned from these rows, with the same arcs and states.

        If all the rows so far are complete, it equals one fitted to them at once; nearly so in a
        logistic node that keeps no counts.
        """
        from bnlearn_clr._network.updating import update

        return Network(update(self._net, data, sample_weight))

    def with_table(self, node: str, table: Any) -> "Network":
        """Return a network in which `node` has this table, laid out like `table(node)`.

        No rows are behind the new table, and it keeps only the signs that it obeys.
        """
        from bnlearn_clr._network.editing import with_table

        return Network(with_table(self._net, node, table))

    def row_counts(self, node: str) -> pd.DataFrame:
        """The training rows behind a table, laid out like `table`, if the node keeps its counts.

        For a table too large to write out, only the configurations that some row shows are listed.
        """
        fitted = self._net.node(node)
        if not is_whole(fitted.counts):
            raise ValueError(
                f"The network holds no counts for {node!r}, because they would give the training "
                "rows away. Count them in your own data; a classifier's discretize(X) gives the "
                "states."
            )
        shape, values = fitted.cpd.shape, fitted.counts.weights
        configurations = fitted.counts.configurations.T
        if math.prod(shape) <= _MOST_LISTED_CELLS:
            values = np.zeros((math.prod(shape[:-1]), shape[-1]))
            values[cell_index(configurations, shape[:-1])] = fitted.counts.weights
            configurations = configurations_of(shape[:-1])
        return views.by_configuration(
            values, configurations, self._net.parents(fitted), fitted.variable
        )

    def coefficients(self, node: str) -> pd.DataFrame:
        """What each level of each parent adds to a logistic node's logits."""
        fitted = self._net.node(node)
        return views.coefficients(self._logistic(node), self._net.parents(fitted), fitted.variable)

    def intercepts(self, node: str) -> pd.Series:
        """A logistic node's logits when every parent is at its reference level."""
        cpd = self._logistic(node)
        index = views.logit_names(cpd, self._net.node(node).variable)
        return pd.Series(cpd.intercept, index, name="intercept", copy=True)

    def fit_report(self) -> pd.DataFrame:
        """Each node's model, the solver's status, residual and iterations, and its constraints."""
        reports = [asdict(node.cpd.report) for node in self._net.nodes]
        return pd.DataFrame(reports, pd.Index(self._net.names, name="node")).loc[list(self.nodes)]

    def query(
        self,
        variable: str | Sequence[str],
        evidence: Mapping[str, Any] | None = None,
        likelihoods: Mapping[str, Mapping[Any, float]] | None = None,
        do: Mapping[str, Any] | None = None,
    ) -> pd.Series:
        """Return P(variable | evidence) by state, or for a list of nodes by their configurations.

        Evidence gives states, or raw numbers for binned columns. A list or set means one of these,
        None and NaN are no evidence, and any other value is refused.
        `likelihoods` is soft evidence, such as `{"test": {"pos": 0.9, "neg": 0.2}}`. `do` sets
        nodes, and cuts them from their parents.
        """
        from bnlearn_clr._network.queries import Question

        is_plain = isinstance(variable, str) and likelihoods is None and do is None
        return Question(self._net, variable, evidence, likelihoods, do).answer(lenient=is_plain)

    def marginals(
        self,
        evidence: Mapping[str, Any] | None = None,
        likelihoods: Mapping[str, Mapping[Any, float]] | None = None,
        do: Mapping[str, Any] | None = None,
    ) -> dict[str, pd.Series]:
        """What `query` would give for each node but a classifier's hidden one, from one pass.

        A node that is seen or set has probability 1 in its state.
        """
        from bnlearn_clr._network.queries import EACH, Question

        return Question(self._net, EACH, evidence, likelihoods, do).marginals()

    def log_likelihood(self, data: Any) -> np.ndarray:
        """Each row's log-probability, in nats; -inf if it is impossible.

        Blanks, unseen values and nodes that have no column are summed out. Other columns are
        ignored.
        """
        from bnlearn_clr._network.likelihood import log_likelihood

        return log_likelihood(self._net, data)

    def sensitivity(
        self,
        variable: str | Sequence[str],
        state: Any,
        evidence: Mapping[str, Any] | None = None,
        *,
        likelihoods: Mapping[str, Mapping[Any, float]] | None = None,
        do: Mapping[str, Any] | None = None,
    ) -> pd.DataFrame:
        """How `query(variable, ...)[state]` moves with each table cell, largest first in size.

        A cell has its `node`, `given`, `state` and `probability`. In its `derivative`, the rest of
        its row moves in proportion, or beside a cell of 1, in equal parts.
        """
        from bnlearn_clr._network.queries import Question
        from bnlearn_clr._network.sensitivity import sensitivity

        return sensitivity(Question(self._net, variable, evidence, likelihoods, do), state)

    def query_interval(
        self,
        variable: str | Sequence[str],
        evidence: Mapping[str, Any] | None = None,
        level: float = 0.9,
        *,
        likelihoods: Mapping[str, Mapping[Any, float]] | None = None,
        do: Mapping[str, Any] | None = None,
    ) -> tuple[pd.Series, pd.Series]:
        """The lower and upper ends of each probability's credible interval, shaped like `query`."""
        from bnlearn_clr._network.queries import Question
        from bnlearn_clr._network.query_interval import query_interval

        return query_interval(Question(self._net, variable, evidence, likelihoods, do), level)

    def value_of_information(
        self,
        target: str,
        evidence: Mapping[str, Any] | None = None,
        *,
        likelihoods: Mapping[str, Mapping[Any, float]] | None = None,
        do: Mapping[str, Any] | None = None,
    ) -> pd.Series:
        """Each unobserved node's mutual information with `target`, in nats, largest first."""
        from bnlearn_clr._network.queries import Question

        name = self._net.node(target).variable.name
        return Question(self._net, name, evidence, likelihoods, do).mutual_information()

    def sample(self, n: int, *, random_state: Any = None) -> pd.DataFrame:
        """Draw `n` rows of states from the joint distribution, less a classifier's hidden node."""
        if isinstance(n, bool) or not isinstance(n, Integral) or n < 0:
            raise ValueError(f"n must be a whole number of rows, not {n!r}.")
        codes = self._net.engine.sample(int(n), np.random.default_rng(random_state))
        return pd.DataFrame(
            {
                v.name: pd.Categorical.from_codes(column, v.states, v.ordered and not v.n_outside)
                for v, column in zip(self._net.visible, codes, strict=False)
            }
        )

    def to_networkx(self) -> "nx.DiGraph":
        """The graph. Each arc has a `sign`: 1, -1, or 0 for none.

        A signed arc also has `sign_on`. It is "table" if the sign holds in the child's table, and
        "prediction" if the arc joins the class to a column in which its posterior is monotone.
        The default classifier's hidden node is marked `hidden`.
        """
        import networkx as nx

        graph = nx.DiGraph()
        graph.add_nodes_from(self.nodes)
        for name in self._net.names[len(self._net.visible) :]:
            graph.nodes[name]["hidden"] = True
        for node in self._net.nodes:
            for parent, sign in zip(self._net.parents(node), node.signs, strict=True):
                meaning = {"sign_on": node.signs_on} if sign else {}
                graph.add_edge(parent.name, node.variable.name, sign=sign, **meaning)
        return graph

    def to_pgmpy(self, *, compact: bool = False) -> "DiscreteBayesianNetwork":
        """The same network as a pgmpy model.

        `compact` rewrites each logistic node that is too wide to write out, and then answers
        with blanks are approximate. The model's `graph["compact"]` says how, and with what error.
        """
        from bnlearn_clr._io.networks import to_pgmpy
        from bnlearn_clr._network import exports

        return to_pgmpy(*exports.with_tables(self._net.nodes, compact=compact))

    def export(self, path: FilePath, *, compact: bool = False, strict_names: bool = False) -> None:
        """Write a `.bif`, `.xmlbif`, `.net`, `.xdsl` or `.dot` file.

        Beside all but the last goes `<path>.json`, with the bins and any renaming. `compact` is as
        in `to_pgmpy`. `strict_names` keeps to letters, digits and `_`, which every reader takes.
        """
        from bnlearn_clr._io.networks import export_network, needs_tables
        from bnlearn_clr._network import exports

        if needs_tables(path):
            records, rewritten = exports.with_tables(self._net.nodes, compact=compact)
            export_network(records, path, strict_names=strict_names, rewritten=rewritten)
        else:
            export_network(exports.visible_outline(self._net.nodes), path)

    def save(self, path: FilePath) -> None:
        """Write a file that `bnlearn_clr.load` reads."""
        write_archive(path, {"kind": "Network", **network_record(without_rows(self._net))})

    def _visible_graph(self) -> "nx.DiGraph":
        """The graph of the columns, which is what pictures show."""
        graph = self.to_networkx()
        graph.remove_nodes_from(self._net.names[len(self._net.visible) :])
        return graph

    def _events(self) -> list[str]:
        """Such as "died = yes within 90 days", for each node that has a horizon."""
        return [f"{v.name} = {v.states[-1]} {v.horizon}" for v in self._net.variables if v.horizon]

    def _logistic(self, name: str) -> LogisticCPD:
        cpd = self._net.node(name).cpd
        if not isinstance(cpd, LogisticCPD):
            raise ValueError(f"{name!r} has no coefficients: its model is {cpd.report.model!r}.")
        return cpd
