"""From the codes of a complete row to its probabilities, by way of the terms.

A NULL code is passed on by every step.
"""

import textwrap
from collections.abc import Mapping, Sequence

from bnlearn_clr._explain.effects import Effect, Effects
from bnlearn_clr._explain.sql.dialects import Dialect
from bnlearn_clr._explain.sql.steps import Step, chained, passed, reduced
from bnlearn_clr._terms.model import Link

_FARTHEST = 300  # PostgreSQL raises an error where EXP, or a product, overflows or underflows


def weighing(effects: Effects, codes: Mapping[int, str], dialect: Dialect) -> list[Step]:
    """After these steps, class k has the probability `weight{k} / total`."""
    steps = [_logits(effects, codes, dialect), *_weights(effects.model.link, dialect)]
    return [*steps, {**passed(steps[-1]), "total": chained(list(steps[-1]))}]


def _logits(effects: Effects, codes: Mapping[int, str], dialect: Dialect) -> Step:
    def entry(term: Effect, j: int) -> str:
        own = [codes[node] for node in term.nodes]
        text = f"/* {' and '.join(own)} */ {dialect.look_up(own, term.table[..., j])}"
        return textwrap.fill(text, 94, subsequent_indent="    ", break_long_words=False)

    starts = [f"CAST({dialect.number(logit)} AS FLOAT8)" for logit in effects.intercept.table]
    return {
        f"logit{j}": chained([start, *(entry(term, j) for term in effects.active)], "\n  + ")
        for j, start in enumerate(starts)
    }


def _weights(link: Link, dialect: Dialect) -> list[Step]:
    """From the logits to a weight for each class, in proportion to its probability."""
    logits = [f"logit{j}" for j in range(link.n_logits)]
    if not link.cumulative:
        top = reduced(logits, lambda some: f"{dialect.greatest}({', '.join(some)})")
        weights = (f"EXP({_clipped(f'{logit} - top')})" for logit in logits)
        return [{**passed(logits), "top": top}, _numbered(list(weights))]
    # P(class = k) = expit(below) expit(-above) (1 - exp(above - below)), as in `between_curves`.
    factors: list[list[str]] = [[] for _ in range(len(logits) + 1)]
    for j, logit in enumerate(logits):
        factors[j].append(f"(1 / (1 + EXP({logit})))")
        factors[j + 1].append(f"(1 / (1 + EXP(-{logit})))")
        if j:
            gap = f"{logit} - {logits[j - 1]}"
            factors[j].append(f"CASE WHEN {gap} > 0 THEN 0 ELSE 1 - EXP({gap}) END")
    if link.tilt is not None:
        for product, tilt in zip(factors, link.tilt, strict=True):
            product.append(dialect.number(tilt))
    return [{name: _clipped(name) for name in logits}, _numbered([*map(" * ".join, factors)])]


def _numbered(weights: Sequence[str]) -> Step:
    return {f"weight{k}": weight for k, weight in enumerate(weights)}


def _clipped(value: str) -> str:
    """GREATEST and LEAST would turn a NULL into the bound."""
    return (
        f"CASE WHEN {value} < -{_FARTHEST} THEN -{_FARTHEST} "
        f"WHEN {value} > {_FARTHEST} THEN {_FARTHEST} ELSE {value} END"
    )
