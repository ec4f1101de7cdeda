"""A question from a config or the command line, and its answer as a plain table."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from bnlearn_clr._core.messages import unknown
from bnlearn_clr._data import cells
from bnlearn_clr._data.variable import UNKNOWN
from bnlearn_clr._network.network import Network
from bnlearn_clr._network.queries import Question
from bnlearn_clr._runs.problems import ConfigError
from bnlearn_clr._runs.schema import Query


def check(network: Network, query: Query) -> None:
    """Python sums out an unknown state with a warning. In a typed question, it is a typo."""
    for name, value in query.evidence.items():
        variable = network._net.node(name).variable
        if not pd.api.types.is_scalar(value):
            raise ValueError(f"The evidence on {name!r} must be one value, not {value!r}.")
        blank = value is None or cells.positions([value], variable.missing_values) != [-1]
        if not blank and variable.find([value]) == [UNKNOWN]:
            raise unknown("state", value, variable.states, f"the evidence on {name!r}")
    Question(network._net, query.variable, query.evidence, query.likelihoods, query.do)
    if query.value_of_information and len(query.variable) > 1:
        raise ValueError("The value of information is about one node, and not several.")


def check_all(queries: Mapping[str, Query], networks: list[Network]) -> None:
    """Each must suit one model at least: the others may lack a hidden node."""
    for name, query in queries.items():
        refusals = []
        for network in networks:
            try:
                check(network, query)
            except (ValueError, TypeError) as error:
                refusals.append(str(error))
        if len(refusals) == len(networks):
            message = refusals[0] if refusals else "Only saved models are asked, and none is saved."
            raise ConfigError(("queries", name), message)


def answer(network: Network, query: Query, level: float | None) -> pd.DataFrame:
    """By state: the `probability`, and with a level, its `lower` and `upper` ends."""
    check(network, query)
    found = network.query(query.variable, query.evidence, **_findings(query)).to_frame()
    if level is not None:
        ends = network.query_interval(query.variable, query.evidence, level, **_findings(query))
        found["lower"], found["upper"] = ends
    return found


def information(network: Network, query: Query) -> pd.Series:
    check(network, query)
    values = network.value_of_information(query.variable[0], query.evidence, **_findings(query))
    return values.rename("mutual_information")


def _findings(query: Query) -> dict[str, Any]:
    return {"likelihoods": query.likelihoods, "do": query.do}


def in_words(query: Query) -> str:
    """Such as "The chance of each state of flood, if rain is seen to be heavy"."""
    clauses = [f"{name} is seen to be {own}" for name, own in query.evidence.items()]
    clauses += [f"{name} is set to {own}" for name, own in query.do.items()]
    for name, weights in query.likelihoods.items():
        listed = ", ".join(f"{state} {weight}" for state, weight in weights.items())
        clauses.append(f"a finding on {name} has the likelihoods {listed}")
    asked = "each state of" if len(query.variable) == 1 else "each combination of"
    text = f"The chance of {asked} {' and '.join(query.variable)}"
    return f"{text}, if {', and '.join(clauses)}." if clauses else f"{text}."
