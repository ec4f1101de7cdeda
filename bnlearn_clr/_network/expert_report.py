"""What became of an expert's tables."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bnlearn_clr._core.messages import ExpertWarning, warn
from bnlearn_clr._cpd_factory.disagreements import broken_signs, cells_against_signs, disagreement
from bnlearn_clr._cpd_factory.family import Elicited, Family
from bnlearn_clr._data.data import Counts, cell_index
from bnlearn_clr._network import views
from bnlearn_clr._network.bayes_net import BayesNet

_COLUMNS = ["settings", "rows", "confidence", "disagreement", "broken_signs"]
_MOST_NAMED = 3


def expert_report(network: BayesNet) -> pd.DataFrame:
    rows = {
        family.child.name: (
            len(expert.probabilities.configurations),
            observed.totals.sum(),
            expert.confidence,
            disagreement(family, expert.probabilities, observed)
            or "in rows that the network no longer holds" * expert.was_refuted,
            "; ".join(broken_signs(family, expert.probabilities).values()),
        )
        for family, expert, observed in _elicited(network)
    }
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="node"), _COLUMNS)


def expert_table(network: BayesNet, name: str) -> pd.DataFrame:
    fitted = views.table(network, name)
    values = np.full(fitted.shape, np.nan)
    for family, expert, _ in _elicited(network):
        if family.child.name == name:
            configurations = expert.probabilities.configurations
            elicited = expert.probabilities.weights
            values[cell_index(configurations.T, family.shape[:-1]), : elicited.shape[1]] = elicited
    return pd.DataFrame(values, fitted.index, fitted.columns)


def against_signs(network: BayesNet, name: str) -> np.ndarray:
    """Which of the expert's numbers break a sign, laid out like the node's table."""
    found = np.zeros(network.node(name).cpd.shape, bool)
    for family, expert, _ in _elicited(network):
        if family.child.name == name:
            for configuration, states in cells_against_signs(family, expert.probabilities):
                found[*configuration, states] = True
    return found.reshape(-1, found.shape[-1])


def warn_of_expert(network: BayesNet) -> None:
    if not any(_elicited(network)):
        return
    report = expert_report(network)
    for column, trouble, outcome in (
        ("disagreement", "The rows clearly disagree with the expert on", ""),
        ("broken_signs", "The expert's numbers break a sign in", " The fitted tables obey it."),
    ):
        if found := [f"{name!r} ({text})" for name, text in report[column].items() if text]:
            more = f", and {len(found) - _MOST_NAMED} more" * (len(found) > _MOST_NAMED)
            named = ", ".join(found[:_MOST_NAMED])
            warn(f"{trouble} {named}{more}.{outcome} See expert_report().", ExpertWarning)


def _elicited(network: BayesNet) -> Iterator[tuple[Family, Elicited, Counts]]:
    if provenance := network.provenance:
        for node, spec, observed in zip(
            network.nodes, provenance.specs, provenance.observed, strict=True
        ):
            if spec and spec.expert:
                yield network.family(node, spec), spec.expert, observed
