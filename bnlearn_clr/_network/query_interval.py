"""A query's credible interval: the quantiles of its answers under draws of the tables."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bnlearn_clr._cpd_factory.cpd import uniform
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.variable import UNKNOWN
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.draws import credible_interval, wide_in_draws
from bnlearn_clr._network.inference.completions import Budget
from bnlearn_clr._network.inference.engine import Engine
from bnlearn_clr._network.queries import Question

_MOST_CELLS = 2**12
_BUDGET = Budget(most_listed=256, n_draws=256)


def query_interval(question: Question, level: float) -> tuple[pd.Series, pd.Series]:
    level, answer = checks.proportion(level, "level"), question.answer()
    if len(answer) > _MOST_CELLS:
        raise ValueError(
            f"This joint distribution has {len(answer):,} cells, and the limit for intervals is "
            f"{_MOST_CELLS:,}. Query fewer nodes."
        )
    network, findings = question.network, question.findings
    needed, draw = findings.requisite(network.engine.parents, question.asked), len(network.nodes)
    wide = [v for v in wide_in_draws(network) if v in needed]
    findings = replace(findings, codes=np.append(findings.codes, UNKNOWN))

    def ask(batch: BayesNet) -> np.ndarray:
        """Only the needed tables bear on the answer."""
        nodes = list(enumerate(batch.nodes))
        parents, cpds, row = findings.applied(
            [node.parents if v in needed else () for v, node in nodes],
            [node.cpd if v in needed else uniform(node.variable.size) for v, node in nodes],
        )
        logs = Engine(parents, cpds, wide, _BUDGET).log_table(row, [draw, *question.asked])[0]
        logs = logs.reshape(len(logs), -1)
        return np.exp(logs - np.maximum(np.logaddexp.reduce(logs, axis=1, keepdims=True), -1e300))

    ends = credible_interval(network, needed, ask, answer.to_numpy(), level, draw * len(answer))
    lower, upper = (pd.Series(end, answer.index, name=answer.name) for end in ends)
    return lower, upper
