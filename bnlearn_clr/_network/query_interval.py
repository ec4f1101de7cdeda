"""A query's credible interval: the quantiles of its answers under draws of the tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import softmax

from bnlearn_clr._cpd_factory.cpd import CPD, normalized
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._network.draws import equal_tails, table_draws
from bnlearn_clr._network.inference.completions import Budget
from bnlearn_clr._network.inference.engine import Engine
from bnlearn_clr._network.inference.findings import uniform
from bnlearn_clr._network.inference.rescoring import WIDEST_DRAWN_TABLE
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
    asker = _Asker(question)
    draws = table_draws(question.network, asker.needed)
    drawn, fitted = np.array([asker.probabilities(cpds) for cpds in draws]), answer.to_numpy()
    # What a rough sum misses of the fitted answer is put back as a factor on every draw.
    rough = asker.probabilities(question.network.engine.cpds)
    drawn *= np.divide(fitted, rough, out=np.ones(len(rough)), where=rough > 0)
    ends = equal_tails(normalized(drawn[drawn.any(axis=1)]), fitted, level)
    lower, upper = (pd.Series(end, answer.index, name=answer.name) for end in ends)
    return lower, upper


class _Asker:
    """One question, put to many sets of tables. Only the `needed` tables bear on its answer."""

    def __init__(self, question: Question) -> None:
        engine, findings = question.network.engine, question.findings
        self._asked, self._findings = question.asked, findings
        self.needed = findings.requisite(engine.parents, question.asked)
        self._parents = [arcs if v in self.needed else () for v, arcs in enumerate(engine.parents)]
        self._others = {
            v: uniform(size) for v, size in enumerate(engine.sizes) if v not in self.needed
        }
        self._engine: Engine | None = None

    def probabilities(self, tables: Sequence[CPD]) -> np.ndarray:
        """The flat answer; zeros where these tables rule the findings out."""
        kept = [self._others.get(node, cpd) for node, cpd in enumerate(tables)]
        parents, cpds, row = self._findings.applied(self._parents, kept)
        if self._engine is None or self._engine.parents != parents:
            self._engine = Engine(parents, cpds, WIDEST_DRAWN_TABLE, _BUDGET)
        logs = self._engine.refilled(cpds).log_table(row, self._asked)[0].ravel()
        return softmax(logs) if logs.max() > -np.inf else np.zeros(len(logs))
