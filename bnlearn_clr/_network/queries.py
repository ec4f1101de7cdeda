"""Questions put to a network by name, and its labelled answers."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import rel_entr, softmax

from bnlearn_clr._core.limits import MAX_QUERY_CELLS
from bnlearn_clr._core.messages import FitWarning, advice, listing, unknown, warn
from bnlearn_clr._cpd_factory.cpd import configurations_of
from bnlearn_clr._data import cells, times
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.variable import UNKNOWN, Variable
from bnlearn_clr._network import views
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.inference.completions import FULL_BUDGET
from bnlearn_clr._network.inference.engine import Engine
from bnlearn_clr._network.inference.exact import TooManyCells
from bnlearn_clr._network.inference.findings import Findings

_ROUNDING = 1e-14  # nats; independent nodes then tie at 0, and are listed by name
EACH = object()


class Question:
    """The nodes that are `asked` about, and the `findings`. `EACH` asks about no node jointly."""

    def __init__(
        self, network: BayesNet, variable: Any, evidence: Any, likelihoods: Any, do: Any
    ) -> None:
        self.network, self.asked = network, [] if variable is EACH else _asked(network, variable)
        self.findings = _findings(network, self.asked, evidence, likelihoods, do)
        engine, self._row = network.engine, self.findings.codes
        if not self.findings.are_plain:
            parents, cpds, self._row = self.findings.applied(engine.parents, engine.cpds)
            engine = Engine(parents, cpds)
        self._engine, self._sampled = engine, False

    def answer(self, *, lenient: bool = False) -> pd.Series:
        """If `lenient`, a clash is let pass where it has no bearing on the one node asked about."""
        probabilities = self._posterior(self.asked, lenient=lenient)
        self._warn_if_sampled()
        return self._labelled(probabilities, self.asked)

    def marginals(self) -> dict[str, pd.Series]:
        """A node that is seen or set is certain of its state."""
        found = self._from_one_pass() or self._one_by_one()
        self._warn_if_sampled()
        names = self.network.names[: self.network.hidden]
        return {name: self._labelled(found[v], [v]) for v, name in enumerate(names)}

    def codes_of(self, state: Any) -> list[int]:
        """Read an entry of the answer's index."""
        variables = [self.network.variables[node] for node in self.asked]
        states = list(state) if isinstance(state, list | tuple) else [state]
        if len(states) != len(variables):
            names = listing(variable.name for variable in variables)
            raise ValueError(f"Give one state for each of {names}, not {state!r}.")
        pairs = zip(variables, states, strict=True)
        return [_code(v, value, f"the question about {v.name!r}") for v, value in pairs]

    def refuse_impossible(self) -> None:
        logs, sampled = self._engine.log_joint(self._row[:, None])
        self._sampled |= bool(sampled[0])
        if logs[0, 0] == -np.inf:
            raise self._refusal()

    def mutual_information(self) -> pd.Series:
        """Of the one node asked about with each unobserved other, largest first."""
        (target,), found = self.asked, {}
        self.refuse_impossible()  # even if no node is left
        for node, name in enumerate(self.network.names[: self.network.hidden]):
            if node != target and self.findings.codes[node] < 0:
                both = self._posterior([target, node])
                apart = np.outer(both.sum(axis=1), both.sum(axis=0))
                found[name] = rel_entr(both, apart)[apart > 0].sum()
        self._warn_if_sampled()
        name = self._named("mutual information", self.asked)
        values = pd.Series(found, dtype=float, name=name).rename_axis("node")
        return values.mask(values < _ROUNDING, 0.0).sort_values(ascending=False, kind="stable")

    def _from_one_pass(self) -> list[np.ndarray]:
        """Nothing if the network does not allow it, or the findings are impossible."""
        if not self._engine.wide:
            with suppress(TooManyCells):
                found = [own[0] for own in self._engine.marginals(self._row[:, None])]
                return [] if np.isnan(found[0]).any() else found
        return []

    def _one_by_one(self) -> list[np.ndarray]:
        """Each needs only its ancestors and those of the findings, which may be far fewer."""
        self.refuse_impossible()
        return [
            self._posterior([v]) if code < 0 else 1.0 * (np.arange(variable.size) == code)
            for v, (variable, code) in enumerate(zip(self.network.visible, self._row, strict=False))
        ]

    def _labelled(self, probabilities: np.ndarray, nodes: list[int]) -> pd.Series:
        index, *others = levels = [views.states_index(self.network.variables[v]) for v in nodes]
        if others:
            names = [level.name for level in levels]
            index = pd.MultiIndex(levels, configurations_of(probabilities.shape), names=names)
        return pd.Series(probabilities.ravel(), index, name=self._named("probability", nodes))

    def _named(self, figure: str, nodes: list[int]) -> str:
        """An answer about a node with a horizon names it."""
        horizons = (self.network.variables[v].horizon for v in nodes)
        return " ".join([figure, *(str(horizon) for horizon in horizons if horizon)])

    def _posterior(self, nodes: list[int], *, lenient: bool = False) -> np.ndarray:
        logs, sampled = self._engine.log_table(self._row, nodes)
        self._sampled |= sampled
        if logs.max() == -np.inf:
            if lenient:  # these scores leave out each factor that is the same for every state
                logs = self._engine.log_scores(self._row[:, None], nodes[0])[0]
            if not np.isfinite(logs.max()):
                raise self._refusal()
            name = self.network.names[nodes[0]]
            warn(f"{self._clash()} That has no bearing on {name!r}, and is left out.")
        return softmax(logs)

    def _warn_if_sampled(self) -> None:
        if self._sampled:
            warn(
                "A logistic node has too many unknown parents to sum them out exactly. The answer "
                f"is approximate: a mean of {FULL_BUDGET.n_draws:,} seeded draws.",
                FitWarning,
            )

    def _refusal(self) -> ValueError:
        return ValueError(
            f"{self._clash()} Drop a finding, "
            + advice("or if the zeros come from {prior}, fit with a prior.", prior=None)
        )

    def _clash(self) -> str:
        """Name a few findings that cannot hold together, by dropping each that is not needed."""
        row, clash = self._row.copy(), []
        for place in np.flatnonzero(row >= 0).tolist():
            code, row[place] = row[place], UNKNOWN
            if self._engine.log_joint(row[:, None]).logs[0, 0] > -np.inf:
                row[place] = code
                clash.append(self._finding(place))
        added = self._engine.parents[len(self.network.names) :]
        for node, likelihood in self.findings.likelihoods.items():
            if (node,) not in added and not likelihood.all():  # it went into the node's own table
                clash.append(self._soft_finding(node))
        verdict = "too unlikely to sample" if self._sampled else "impossible"
        named = " together with ".join(clash)
        return f"The evidence is {verdict}: the tables give probability 0 to {named}."

    def _finding(self, place: int) -> str:
        names = self.network.names
        if place >= len(names):
            return self._soft_finding(self._engine.parents[place][0])
        said = f"{names[place]} = {self.network.variables[place].states[self._row[place]]!r}"
        return f"do({said})" if place in self.findings.forced else said

    def _soft_finding(self, node: int) -> str:
        variable, likelihood = self.network.variables[node], self.findings.likelihoods[node]
        possible = [variable.states[code] for code in np.flatnonzero(likelihood)]
        return f"{variable.name} = one of {listing(possible)}"


def _asked(network: BayesNet, variable: Any) -> list[int]:
    names = list(variable) if isinstance(variable, list | tuple | pd.Index) else [variable]
    n_cells = math.prod(network.node(name).variable.size for name in names)
    if not names or len(set(names)) < len(names):
        raise ValueError(f"Query one node or more, each once, not {variable!r}.")
    for size, unit, limit in ((n_cells, "cells", MAX_QUERY_CELLS), (len(names), "nodes", 32)):
        if size > limit:
            raise ValueError(
                f"This joint distribution has {size:,} {unit}, and the limit is {limit:,}. "
                "Query fewer nodes."
            )
    return [network.numbers[name] for name in names]


def _findings(
    network: BayesNet, asked: list[int], evidence: Any, likelihoods: Any, do: Any
) -> Findings:
    given = {"the evidence": evidence, "likelihoods": likelihoods, "do": do}
    said = {where: _by_node(network, findings, where) for where, findings in given.items()}
    observed, soft, forced = said.values()
    for node, name in enumerate(network.names):
        places = [where for where, findings in said.items() if node in findings]
        is_seen = node in observed and not _are_several(observed[node])
        if node in asked and (is_seen or node in forced):
            raise ValueError(f"{name!r} is queried, so it cannot be in {places[0]} too.")
        if places[1:]:
            raise ValueError(f"{name!r} is in both {places[0]} and {places[1]}. Keep one.")
    variables = [node.variable for node in network.nodes]
    codes = np.full(len(variables), UNKNOWN, np.int16)
    weights = {node: _likelihood(variables[node], given) for node, given in soft.items()}
    for node, value in observed.items():
        where = f"the evidence on {network.names[node]!r}"
        if _are_several(value):
            weights[node] = _one_of(variables[node], value, where)
        else:
            codes[node] = _code(variables[node], value, where, may_be_blank=True)
    for node, value in forced.items():
        codes[node] = _code(variables[node], value, f"do[{network.names[node]!r}]")
    return Findings(codes, dict(sorted(weights.items())), frozenset(forced))


def _by_node(network: BayesNet, given: Any, where: str) -> dict[int, Any]:
    """None and NaN say nothing."""
    try:
        given = {} if given is None else dict(given)
    except (TypeError, ValueError):
        raise TypeError(f"Give {where} as a dict by node, not {given!r}.") from None
    numbered = {network.numbers[network.node(name).variable.name]: given[name] for name in given}
    return {node: value for node, value in numbered.items() if pd.isna(value) is not True}


def _are_several(value: Any) -> bool:
    return pd.api.types.is_list_like(value) and not isinstance(value, Mapping)


def _code(variable: Variable, value: Any, where: str, *, may_be_blank: bool = False) -> int:
    """A value must be a state, a blank, or a number for the bins.

    Unlike a cell of a table, it goes neither to the nearest number nor to the pool of rare values.
    """
    if not pd.api.types.is_scalar(value):
        raise TypeError(f"Give one state in {where}, not {value!r}.")
    cell = pd.Series([value], dtype=object)
    shown = cells.distinct(cell, variable.name, variable.missing_values)[1]
    shown = list(map(times.whole_days, shown)) if variable.duration else shown
    is_binned = variable.edges is not None and not np.isnan(cells.doubles(shown)[0])
    names = variable.states, variable.aliases, [value for value, _ in variable.members]
    is_state = any(-1 not in cells.positions(shown, known) for known in names)
    is_known = variable.ignored or is_binned or is_state
    if is_known and ((code := int(variable.encode(cell)[0])) != UNKNOWN or may_be_blank):
        return code
    error = unknown("state", value, variable.states, where)
    if variable.has_pool:
        error.args = (f"{error} Rare values are {variable.states[variable.n_levels]!r}.",)
    raise error


def _one_of(variable: Variable, values: Any, where: str) -> np.ndarray:
    """The likelihood of knowing only that the state is among these."""
    if not (codes := [_code(variable, value, where) for value in values]):
        raise ValueError(f"There is no state in {where}, which is impossible.")
    return 1.0 * np.isin(np.arange(variable.size), codes)


def _likelihood(variable: Variable, given: Any) -> np.ndarray:
    """By state, scaled so that the largest is 1."""
    where = f"likelihoods[{variable.name!r}]"
    if not isinstance(given, Mapping | pd.Series):
        raise TypeError(f"{where} must be a dict with a number for each state, not {given!r}.")
    weights = np.full(variable.size, np.nan)
    for state, weight in given.items():
        code = _code(variable, state, where)
        if not np.isnan(weights[code]):
            raise ValueError(f"{where} gives the state {variable.states[code]!r} twice.")
        weights[code] = checks.number(weight, f"{where}[{state!r}]", zero=True)
    if lacking := [variable.states[code] for code in np.flatnonzero(np.isnan(weights))]:
        raise ValueError(f"{where} lacks {listing(lacking)}. Give every state a number.")
    if not weights.any():
        raise ValueError(f"{where} is 0 for every state, which is impossible.")
    return weights / weights.max()
