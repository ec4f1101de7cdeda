"""Checking any discrete network against signs."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from bnlearn_clr._core.messages import FitWarning, advice, listing, warn
from bnlearn_clr._cpd_factory.cpd import configurations_of
from bnlearn_clr._data import cells
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.knowledge.names import Names
from bnlearn_clr._data.knowledge.signs import read_signs
from bnlearn_clr._data.variable import UNKNOWN, Variable
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.network import Network
from bnlearn_clr._network.proofs import arc_holds, column_holds, holds_under_blanks
from bnlearn_clr._network.reading import read_network

_TOLERANCE = 1e-9
_MOST_VISITED = 2**19
_DRAWS = 2**15
_MOST_COMPLETIONS = 2**24  # of all the visited configurations together; some seconds of work
_MOST_REPORTED = 1_000
_COLUMNS = ["parent", "child", "sign", "above", "low", "high", "p_low", "p_high", "violation"]


def check_monotone(
    model: Any,
    monotone: Mapping[Any, Any],
    *,
    target: str | None = None,
    levels: Mapping[str, Sequence[Any]] | None = None,
    given: Iterable[Any] | None = None,
    special_values: Mapping[str, Sequence[Any]] | None = None,
) -> pd.DataFrame:
    """Return the violations of these signs, worst first; the frame is empty if there are none.

    `model` is a fitted classifier, a `Network` or a discrete pgmpy model. A sign on an arc is
    checked in the child's table. A sign on a column is checked in the posterior of `target`, which
    for a classifier is its class. `levels` gives orders. Without it, numbers rise, and a pgmpy
    model's other states keep their own order. `special_values` lie outside the order; our own
    models know theirs.

    With `given`, a column's sign is checked when only it and those columns are observed, and the
    rest are summed out.

    Each row has two configurations, `low` and `high`, that differ by one level of `parent`, with
    P(child > above) under each. At most 1,000 are listed for a sign. Where the configurations are
    too many to visit and the tables prove nothing, a seeded sample is checked, with a warning.
    """
    network, class_name, columns = _as_network(model)
    target = class_name if target is None else Names(network.names).node(target, "target")
    labels = model._names.labels if class_name else None
    names = Names(
        (*columns, *(n for n in network.names if n not in columns)), target, labels=labels
    )
    signs = read_signs(monotone, names)
    orders = _Orders(
        names.mapping(levels, "levels", lambda _, states: list(states)),
        names.mapping(special_values, "special_values", lambda _, states: checks.several(states)),
    )
    if signs.columns and target is None:
        raise ValueError(f"The sign on {next(iter(signs.columns))!r} needs a `target` node.")
    observed = {names.node(key, "given") for key in checks.several(given)}
    if target in observed:
        raise ValueError(f"{target!r} is the target, so it cannot be given too.")
    found = []
    for (parent, child), sign in signs.arcs.items():
        check = _Check.of(network, parent, child, sign, orders)
        if child == class_name == target and check.parent not in network.node(child).parents:
            signs.columns[parent] = sign  # as the fit read it
        else:
            found += check.in_table()
    for parent, sign in signs.columns.items():
        check = _Check.of(network, parent, str(target), sign, orders)
        found += check.in_posterior() if given is None else check.given({parent, *observed})
    return pd.DataFrame(sorted(found, key=lambda row: -row[-1]), columns=_COLUMNS)


@dataclass(frozen=True)
class _Orders:
    """What the caller said of the states, by node."""

    levels: Mapping[str, list]
    special_values: Mapping[str, list]

    def codes(self, variable: Variable) -> list[int]:
        """The codes of the states that lie in the order, from lowest to highest."""
        name, states = variable.name, variable.states
        if variable.is_left_out:
            return [0]
        special = cells.positions(self.special_values.get(name, []), states)
        if -1 in special:
            raise ValueError(f"The special values of {name!r} must be among {listing(states)}.")
        inside = [code for code in range(variable.n_levels) if code not in special]
        levels = [states[code] for code in inside]
        if name in self.levels:
            groups = {value: states[code] for value, code in variable.members}
            runs = groupby(groups.get(level, level) for level in self.levels[name])
            given = [state for state, _ in runs] if groups else self.levels[name]
            codes = cells.positions(given, states)
            if -1 in codes or len(set(codes)) < len(codes) or not set(inside) <= set(codes):
                raise ValueError(
                    f"The levels of {name!r} must list its states {listing(levels)} once each."
                )
            special += cells.positions(variable.special_values, states)
            return [code for code in codes if code not in special]
        if variable.ordered:
            return inside
        if all(map(cells.is_number, levels)):
            return sorted(inside, key=states.__getitem__)
        raise ValueError(
            f"{name!r} has no order. "
            + advice("Declare it from lowest to highest: {levels}.", levels={name: list(levels)})
        )


@dataclass(frozen=True)
class _Check:
    """`rising` and `levels` are the codes of the parent and of the child, in their orders."""

    network: BayesNet
    parent: int
    child: int
    sign: int
    rising: list[int]
    levels: list[int]

    @classmethod
    def of(cls, network: BayesNet, parent: str, child: str, sign: int, orders: _Orders) -> "_Check":
        rising, levels = (orders.codes(network.node(name).variable) for name in (parent, child))
        return cls(network, network.numbers[parent], network.numbers[child], sign, rising, levels)

    def in_table(self) -> list[tuple]:
        node = self.network.nodes[self.child]
        if self.parent not in node.parents:
            ends = (self.network.names[end] for end in (self.parent, self.child))
            raise ValueError(f"The model has no arc {' -> '.join(ends)}.")
        return self._visit(list(node.parents), node.cpd.probabilities, arc_holds)

    def in_posterior(self) -> list[tuple]:
        if self.parent not in (blanket := self._blanket()):
            return []
        if self._needs_hidden:
            return self._summed_out(blanket)
        # Nothing else bears on the child, so any state will do for the other nodes.
        return self._visit(blanket, partial(self._posterior, blanket, 0), column_holds)

    def given(self, names: set[str]) -> list[tuple]:
        members = sorted(self.network.numbers[name] for name in names)
        if set(members) >= set(self._blanket()):
            return self.in_posterior()
        return self._summed_out(members)

    @property
    def _needs_hidden(self) -> bool:
        """Once a table is replaced, a hidden node may bear on the class of a complete row."""
        return self.network.hidden is not None and not self.network.factors

    def _summed_out(self, members: list[int]) -> list[tuple]:
        rising = self.rising[:: self.sign]
        if holds_under_blanks(self.network, self.parent, self.child, rising, self.levels):
            return []
        most = _MOST_COMPLETIONS // self.network.engine.n_completions(members, self.child)
        posterior = partial(self._posterior, members, UNKNOWN)
        return self._visit(members, posterior, lambda *_: False, min(most, _MOST_VISITED))

    def _posterior(self, members: list[int], others: int, configurations: np.ndarray) -> np.ndarray:
        codes = np.full((len(self.network.nodes), configurations.shape[1]), others, np.int16)
        codes[members] = configurations
        with np.errstate(invalid="ignore"):  # an impossible configuration has no posterior to check
            return softmax(self.network.engine.log_scores(codes, self.child), axis=1)

    def _blanket(self) -> list[int]:
        """The other members of the families that hold the child, but for a hidden node."""
        families = [(*node.parents, v) for v, node in enumerate(self.network.nodes)]
        members = {u for family in families if self.child in family for u in family}
        if self._needs_hidden:
            members = {*range(len(families))}
        return sorted(members - {self.child, self.network.hidden})

    def _visit(
        self,
        members: list[int],
        probabilities: Callable,
        proof: Callable[..., bool],
        most: int | None = None,
    ) -> list[tuple]:
        nodes = self.network.nodes
        shape = [1 if v == self.parent else nodes[v].variable.size for v in members]
        if math.prod(shape) * len(self.rising) <= (most or _MOST_VISITED):
            return self._violations(members, configurations_of(shape), probabilities)
        if proof(nodes, self.parent, self.child, self.rising[:: self.sign], self.levels):
            return []
        rng = np.random.default_rng(0)
        n_draws = min(_DRAWS, most // len(self.rising) + 1) if most else _DRAWS
        configurations = np.array(
            [rng.integers(size, size=n_draws, dtype=np.int16) for size in shape]
        )
        if not (found := self._violations(members, configurations, probabilities)):
            warn(
                f"The sign on {self.network.names[self.parent]!r} has too many configurations to "
                f"visit. It holds in {n_draws:,} random ones, which does not prove it.",
                FitWarning,
            )
        return found

    def _violations(
        self, members: list[int], configurations: np.ndarray, probabilities: Callable
    ) -> list[tuple]:
        variables = [node.variable for node in self.network.nodes]
        axis, child, tails = members.index(self.parent), variables[self.child], []
        for code in self.rising:
            configurations[axis] = code
            tails.append(
                np.cumsum(probabilities(configurations)[:, self.levels[:0:-1]], axis=1)[:, ::-1]
            )
        above = np.array(tails)
        falls = -self.sign * np.diff(above, axis=0)
        wrong = np.argwhere(falls > _TOLERANCE)
        wrong = wrong[np.argsort(-falls[tuple(wrong.T)], kind="stable")[:_MOST_REPORTED]]

        def configuration(row: int, step: int) -> dict[str, Any]:
            configurations[axis, row] = self.rising[step]
            pairs = zip(members, configurations[:, row], strict=True)
            return {variables[v].name: variables[v].states[code] for v, code in pairs}

        return [
            (
                *(variables[self.parent].name, child.name, "+" if self.sign > 0 else "-"),
                *(
                    child.states[self.levels[j]],
                    configuration(row, step),
                    configuration(row, step + 1),
                ),
                *(above[step, row, j], above[step + 1, row, j], falls[step, row, j]),
            )
            for step, row, j in wrong
        ]


def _as_network(model: Any) -> tuple[BayesNet, str | None, tuple[str, ...]]:
    """Return the network, its class if it has one, and the columns that positions refer to."""
    if isinstance(model, Network):
        return model._net, None, model.nodes
    if hasattr(model, "network_"):
        return model.network_._net, model.class_name_, model._columns
    if not hasattr(model, "get_cpds"):
        raise TypeError(
            f"model must be a fitted classifier, a Network or a pgmpy model: {model!r}."
        )
    network = read_network(model)._net
    nodes = tuple(replace(node, variable=_as_exported(node.variable)) for node in network.nodes)
    return BayesNet(nodes), None, network.names


def _as_exported(variable: Variable) -> Variable:
    """Our own exports end on a state for blanks, and have special values after their last bin."""
    states = variable.states
    has_blank = str(states[-1]).strip("()") == "missing"
    levels = states[: len(states) - has_blank]
    last_bins = [code for code, state in enumerate(levels) if str(state).endswith(", inf)")]
    is_binned = bool(last_bins) and str(states[0]).startswith("(-inf, ")
    return Variable(
        variable.name,
        states,
        ordered=not all(map(cells.is_number, levels)),
        has_blank=has_blank,
        special_values=levels[last_bins[0] + 1 :] if is_binned else (),
    )
