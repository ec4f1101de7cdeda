"""A query's credible interval: the quantiles of its answers under draws of the tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import softmax

from bnlearn_clr._cpd_factory.cpd import CPD, normalized
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._network.draws import table_draws
from bnlearn_clr._network.inference.engine import Engine
from bnlearn_clr._network.inference.findings import uniform
from bnlearn_clr._network.inference.joint import Joint
from bnlearn_clr._network.queries import Question

_MOST_CELLS = 2**12
_WIDEST_TABLE = 2**11  # a logistic node of this many cells is cheap to write out for every draw
_COMPLETIONS = 256


def query_interval(question: Question, level: float) -> tuple[pd.Series, pd.Series]:
    level, answer = checks.share(level, "level"), question.answer()
    if len(answer) > _MOST_CELLS:
        raise ValueError(
            f"This joint distribution has {len(answer):,} cells, and the limit for intervals is "
            f"{_MOST_CELLS:,}. Query fewer nodes."
        )
    asker = _Asker(question)
    drawn = np.array([asker.shares(own) for own in table_draws(question.network, asker.needed)])
    # What a rough sum misses of the fitted answer is put back as a factor on every draw.
    rough = asker.shares(question.network.engine.cpds)
    drawn *= np.divide(answer.to_numpy(), rough, out=np.ones(len(rough)), where=rough > 0)
    possible = normalized(drawn[drawn.any(axis=1)])
    lower, upper = np.quantile(possible, [(1 - level) / 2, (1 + level) / 2], axis=0)
    return answer.clip(upper=lower), answer.clip(lower=upper)


class _Asker:
    """One question, put to many sets of tables. Only the `needed` tables bear on its answer."""

    def __init__(self, question: Question) -> None:
        engine, findings = question.network.engine, question.findings
        self._asked, self._findings = question.asked, findings
        self.needed = findings.requisite(engine.parents, question.asked)
        self._parents = [own if v in self.needed else () for v, own in enumerate(engine.parents)]
        self._others = {
            v: uniform(size) for v, size in enumerate(engine.sizes) if v not in self.needed
        }
        self._engine: Engine | None = None

    def shares(self, tables: Sequence[CPD]) -> np.ndarray:
        """The flat answer; zeros where these tables rule the findings out."""
        kept = [self._others.get(node, cpd) for node, cpd in enumerate(tables)]
        parents, cpds, row = self._findings.applied(self._parents, kept)
        if self._engine is None or self._engine.parents != parents:
            self._engine = Engine(parents, cpds, _WIDEST_TABLE)
        self._engine = self._engine.refilled(cpds)
        logs = Joint(self._engine, _COMPLETIONS, rough=True).log_table(row, self._asked).ravel()
        return softmax(logs) if logs.max() > -np.inf else np.zeros(len(logs))
