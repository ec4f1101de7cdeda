"""Nested subqueries that go from cells to codes, to logits, to probabilities.

A cell that would be summed out has the code NULL, which every later step passes on.
"""

import textwrap
from collections.abc import Callable, Sequence

from bnlearn_clr._core.messages import InputError, listing
from bnlearn_clr._explain.effects import Effect, Effects
from bnlearn_clr._explain.sql.codes import ColumnSQL
from bnlearn_clr._explain.sql.dialects import Dialect
from bnlearn_clr._terms.model import InfiniteLogOdds, Link, NoTerms

Step = dict[str, str]
"""The columns of one subquery: by name, an expression in those of the step before."""

MAX_NUMBERS = 2**20
_MOST_OPERANDS = 50  # engines limit an expression's depth to 1,000, and SQLite a call to 127
_FARTHEST = 300  # PostgreSQL raises an error where EXP, or a product, overflows or underflows
_SMALLER = "Refit with a smaller max_parents or fewer states, or score with `bnlearn-clr predict`."


def write_query(
    effects: Effects,
    order: Sequence[int],
    table: Sequence[str],
    dialect: Dialect,
    keep: Sequence[str],
) -> str:
    """`order` lists the class's states as the result should. `table` is a name's parts."""
    model, terms = effects.model, _active(effects)
    _refuse_too_many_numbers(terms)
    columns = {
        node: ColumnSQL(variable, node, dialect)
        for term in terms
        for node, variable in zip(term.nodes, term.variables, strict=True)
    }
    _refuse_alike([column.variable.name for column in columns.values()], dialect)
    logits = _logits(effects, columns, dialect)
    steps = [*_reading(list(columns.values()), dialect), logits, *_weights(model.link, dialect)]
    states = model.variables[model.target].states
    weights = [f"weight{k}" for k in range(len(states))]
    steps.append({**_passed(weights), "total": _sum(weights)})
    _refuse_too_many_columns(len(keep) + max(map(len, steps)), dialect)

    # Qualified, because SQLite takes a quoted name that no column has for a string.
    kept = {f"keep{i}": f"source.{dialect.identifier(name)}" for i, name in enumerate(keep)}
    source = ".".join(map(dialect.identifier, table)) + " AS source"
    for number, step in enumerate(filter(None, steps), 1):
        select = _select(kept | step, source)
        source, kept = f"(\n{select}\n{dialect.fence}) AS step{number}", _passed(list(kept))
    names = _distinct([*keep, *(f"P({states[k]})" for k in order)], dialect)
    results = [*kept, *(f"weight{k} / total" for k in order)]
    return _select(dict(zip(map(dialect.identifier, names), results, strict=True)), source)


def _active(effects: Effects) -> list[Effect]:
    try:
        return effects.active
    except InfiniteLogOdds:
        raise ValueError(
            "A table of this model holds zeros, so its log-odds cannot be a sum in SQL. Fit with a "
            "prior, or export a calculator (.html) or a network file (.bif)."
        ) from None
    except NoTerms:
        raise ValueError(f"A family of the class is too large for SQL. {_SMALLER}") from None


def _reading(columns: Sequence[ColumnSQL], dialect: Dialect) -> list[Step]:
    steps: list[Step] = [{}, {}, {}]
    for column in columns:
        steps[0] |= column.texts(f"source.{dialect.identifier(column.variable.name)}")
        steps[1] |= column.numbers()
        steps[2] |= column.code()
    return steps


def _logits(effects: Effects, columns: dict[int, ColumnSQL], dialect: Dialect) -> Step:
    def entry(term: Effect, j: int) -> str:
        codes = [columns[node].name for node in term.nodes]
        text = f"/* {' and '.join(codes)} */ {dialect.look_up(codes, term.table[..., j])}"
        return textwrap.fill(text, 94, subsequent_indent="    ", break_long_words=False)

    starts = [f"CAST({dialect.number(logit)} AS FLOAT8)" for logit in effects.intercept.table]
    return {
        f"logit{j}": _sum([start, *(entry(term, j) for term in effects.active)], "\n  + ")
        for j, start in enumerate(starts)
    }


def _weights(link: Link, dialect: Dialect) -> list[Step]:
    """From the logits to a weight for each class, in proportion to its probability."""
    logits = [f"logit{j}" for j in range(link.n_logits)]
    if not link.cumulative:
        top = _reduced(logits, lambda some: f"{dialect.greatest}({', '.join(some)})")
        weights = (f"EXP({_clipped(f'{logit} - top')})" for logit in logits)
        return [{**_passed(logits), "top": top}, _numbered(list(weights))]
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


def _sum(parts: Sequence[str], plus: str = " + ") -> str:
    return _reduced(parts, lambda some: f"({plus.join(some)})")


def _reduced(parts: Sequence[str], combine: Callable[[Sequence[str]], str]) -> str:
    while len(parts) > 1:
        chunks = [parts[i : i + _MOST_OPERANDS] for i in range(0, len(parts), _MOST_OPERANDS)]
        parts = [combine(chunk) if len(chunk) > 1 else chunk[0] for chunk in chunks]
    return parts[0]


def _passed(names: Sequence[str]) -> Step:
    return {name: name for name in names}


def _select(step: Step, source: str) -> str:
    items = (name if value == name else f"{value} AS {name}" for name, value in step.items())
    return "SELECT\n  " + ",\n  ".join(items) + f"\nFROM {source}"


def _distinct(names: Sequence[str], dialect: Dialect) -> list[str]:
    """Number each name that the engine would take for an earlier one."""
    taken: dict[bytes, str] = {}
    for name in names:
        unique, count = name, 1
        while dialect.identity(unique) in taken:
            unique = f"{(count := count + 1)} {name}"
        taken[dialect.identity(unique)] = unique
    return list(taken.values())


def _refuse_alike(names: Sequence[str], dialect: Dialect) -> None:
    groups: dict[bytes, list[str]] = {}
    for name in names:
        groups.setdefault(dialect.identity(name), []).append(name)
    if alike := [name for group in groups.values() if len(group) > 1 for name in group]:
        raise ValueError(
            f"{dialect.name} cannot tell the columns {listing(alike)} apart: sqlite and duckdb "
            "ignore case, and postgres reads 63 bytes. Rename one and refit, use another dialect, "
            "or export a calculator (.html)."
        )


def _refuse_too_many_numbers(terms: Sequence[Effect]) -> None:
    if (count := sum(term.table.size for term in terms)) > MAX_NUMBERS:
        largest = max(terms, key=lambda term: term.table.size)
        raise ValueError(
            f"The query would hold {count:,} numbers, and the limit is {MAX_NUMBERS:,}. The "
            f"largest table is {largest.name!r}. {_SMALLER}"
        )


def _refuse_too_many_columns(count: int, dialect: Dialect) -> None:
    if count > dialect.most_columns:
        raise InputError(
            f"The query would need {count:,} columns, and {dialect.name} allows "
            f"{dialect.most_columns:,}. Use dialect='duckdb', or refit on fewer columns.",
            "dialect",
        )
