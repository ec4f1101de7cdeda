"""A chain of subqueries that goes from cells to codes, to logits, to probabilities.

A cell that is to be summed out has the code NULL, so its row gets no logits. Only such rows enter
the steps that sum out, which give their probabilities as the column `summed`.
"""

import re
from collections.abc import Mapping, Sequence

from bnlearn_clr._core.messages import FitWarning, InputError, listing, warn
from bnlearn_clr._core.wording import shortened
from bnlearn_clr._explain.effects import Effects
from bnlearn_clr._explain.sql.blanks import OverCompletions, OverFactors, Summing, blank_columns
from bnlearn_clr._explain.sql.codes import DOUBTFUL, ColumnSQL
from bnlearn_clr._explain.sql.dialects import Dialect
from bnlearn_clr._explain.sql.elimination import Elimination
from bnlearn_clr._explain.sql.logits import weighing
from bnlearn_clr._explain.sql.steps import Step, With, chained, clause, passed, select
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._terms.log_joint import LogFactor, has_independent_parents
from bnlearn_clr._terms.model import InfiniteLogOdds, NoTerms

MAX_NUMBERS = 2**22
_SMALLER = "Refit with a smaller max_parents or fewer states, or score with `bnlearn-clr predict`."


def write_query(
    effects: Effects,
    network: BayesNet,
    order: Sequence[int],
    table: Sequence[str],
    dialect: Dialect,
    keep: Sequence[str],
) -> str:
    """`order` lists the class's states as the result should. `table` is a name's parts."""
    model, used = effects.model, _used(effects)
    summing: Summing = (
        OverCompletions(effects, network, used)
        if has_independent_parents(model, network)
        else OverFactors(model, network)
    )
    blank = used & blank_columns(model)
    is_summed = bool(blank & summing.unknown)
    read = used | summing.columns if is_summed else used
    columns = [ColumnSQL(model.variables[v], v, dialect) for v in sorted(read)]
    codes = {column.node: column.name for column in columns}
    _refuse_alike([column.variable.name for column in columns], dialect)
    terms = [(term.nodes, term.table) for term in effects.active]
    _refuse_too_many_numbers(terms + summing.factors * is_summed, network.names)

    query = _Query(table, keep, dialect)
    for parts in zip(*(column.steps() for column in columns), strict=True):
        query.add({name: value for part in parts for name, value in part.items()})
    if is_summed:
        tests = [f"{chained([codes[v] for v in sorted(blank)])} IS NULL"]
        tests += [summing.limit(codes)] if summing.wide else []
        query.sum_out(summing, [variable.size for variable in network.variables], codes, tests)
    query.carried["doubtful"] = f"{DOUBTFUL} IN ({', '.join(codes.values()) or 0})"
    for step in weighing(effects, codes, dialect):
        query.add(step)

    answers = [f"weight{k} / total" for k in order]
    if is_summed:
        summed = (dialect.unpacked("summed", k) for k in order)
        answers = [f"COALESCE({a}, {b})" for a, b in zip(answers, summed, strict=True)]
    answers = [f"CASE WHEN doubtful THEN NULL ELSE {answer} END" for answer in answers]
    target = model.variables[model.target]
    names = [f"P({state})" for state in target.states]
    text = query.result([*keep, *(names[k] for k in order)], answers)
    if target.horizon:
        text = _commented(text, f"{names[-1]} is the risk of the event {target.horizon}.")
    if not (blank and summing.wide):
        return text
    caveat = "A row gets NULL if {}, because SQL cannot write out the wide logistic node {}."
    wide = listing(model.variables[v].name for v in summing.wide)
    warn(caveat.format(summing.left_out, wide) + " Score such rows in Python.", FitWarning)
    safe_names = ", ".join(ColumnSQL(model.variables[v], v, dialect).name for v in summing.wide)
    return _commented(text, caveat.format(summing.left_out, safe_names))


def _commented(query: str, note: str) -> str:
    """The note can neither end its comment nor open another, which PostgreSQL would nest."""
    line = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)", " ", shortened(note, len(note)))
    return query.replace("SELECT", f"SELECT /* {line} */", 1)


class _Query:
    """Each step reads the one before. The `carried` columns go through all the later ones."""

    def __init__(self, table: Sequence[str], keep: Sequence[str], dialect: Dialect) -> None:
        # A step must not hide the table.
        self.tables = With("part" if table[-1].lower().startswith("step") else "step")
        self.source, self.dialect = ".".join(map(dialect.identifier, table)), dialect
        self.carried = {f"keep{i}": f"source.{dialect.identifier(c)}" for i, c in enumerate(keep)}
        self.kept, self.alias = list(self.carried), "source"

    def add(self, step: Step, materialized: bool = False) -> None:
        _refuse_too_many_columns(len(self.carried) + len(step), self.dialect)
        body = select(self.carried | step, f"{self.source} AS {self.alias}", self.dialect.fence)
        self.source = self.tables.add(body, materialized=materialized)
        self.carried, self.alias = passed(self.carried), "r"

    def sum_out(
        self, summing: Summing, sizes: Sequence[int], codes: Mapping[int, str], tests: Sequence[str]
    ) -> None:
        """Carry `summed`, which is NULL in the rows that fail a test."""
        dialect, step = self.dialect, passed(codes.values())
        if dialect.row_by_row:
            inner = With("sum")
            last = summing.write(Elimination(sizes, codes, summing.unknown, dialect, inner))
            summed = dialect.seldom(inner.before(last))
            self.carried["summed"] = f"CASE WHEN {' AND '.join(tests)} THEN {summed} END"
            return
        self.carried["id"] = "ROW_NUMBER() OVER ()"
        self.add(step, materialized=True)
        body = select(passed(["id"]) | step, self.source, clause("WHERE", tests, " AND "))
        rows = self.tables.add(body, materialized=True)
        last = summing.write(Elimination(sizes, codes, summing.unknown, dialect, self.tables, rows))
        self.source = f"(SELECT * FROM {self.source} LEFT JOIN {self.tables.add(last)} USING (id))"
        self.carried["summed"] = "summed"

    def result(self, names: Sequence[str], answers: Sequence[str]) -> str:
        """The kept columns, and then the answers."""
        names = [*map(self.dialect.identifier, _distinct(names, self.dialect))]
        step = dict(zip(names, [*self.kept, *answers], strict=True))
        steps = self.tables.before(f"SELECT * FROM {self.source}")
        return select(step, f"(\n{steps}\n) AS scores", "ORDER BY id" * ("id" in self.carried))


def _used(effects: Effects) -> set[int]:
    """The columns that the terms read."""
    try:
        return {v for term in effects.active for v in term.nodes}
    except InfiniteLogOdds:
        raise ValueError(
            "A table of this model holds zeros, so its log-odds cannot be a sum in SQL. Fit with a "
            "prior, or export a calculator (.html) or a network file (.bif)."
        ) from None
    except NoTerms as error:
        size = str(error).rpartition(". ")[0]  # without the advice, which is for `explain`
        raise ValueError(f"{size}. That is too large for SQL. {_SMALLER}") from None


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


def _refuse_too_many_numbers(tables: Sequence[LogFactor], names: Sequence[str]) -> None:
    if (count := sum(table.size for _, table in tables)) > MAX_NUMBERS:
        largest, _ = max(tables, key=lambda pair: pair[1].size)
        raise ValueError(
            f"The query would hold {count:,} numbers, and the limit is {MAX_NUMBERS:,}. The "
            f"largest table is that of {listing(names[v] for v in largest)}. {_SMALLER}"
        )


def _refuse_too_many_columns(count: int, dialect: Dialect) -> None:
    if count > dialect.most_columns:
        raise InputError(
            f"The query would need {count:,} columns, and {dialect.name} allows "
            f"{dialect.most_columns:,}. Use dialect='duckdb', or refit on fewer columns.",
            "dialect",
        )
