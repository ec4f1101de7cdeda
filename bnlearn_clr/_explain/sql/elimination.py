"""Bucket elimination in SQL: a product of factors is a join, and a sum is a GROUP BY.

A message has a row for each setting of its nodes that agrees with the data row `r`. So a known node
has one state, and only blanks cost anything. Its `score` is a logarithm. A hidden node's states lie
side by side, as `lanes` that add to the score, because an engine takes far longer over a row than
over a column.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from bnlearn_clr._core.elimination_order import elimination_order
from bnlearn_clr._explain.sql.dialects import Dialect
from bnlearn_clr._explain.sql.steps import Step, With, chained, clause, passed, reduced, select
from bnlearn_clr._network.factors import aligned
from bnlearn_clr._terms.log_joint import LogFactor

_MOST_JOINED = 16  # SQLite joins up to 64 tables
_SAFE = 600  # within this, EXP neither overflows nor underflows, which are errors in PostgreSQL
_NEGLIGIBLE = -50
_SMALL_TABLE = 256


@dataclass(frozen=True)
class Message:
    """A table to join, under its `tests`. `keys` has an expression for the code of each node.

    The `score` plus any one of the `lanes` is within `reach` of 0.
    """

    source: str
    keys: Mapping[int, str]
    tests: Sequence[str] = ()
    score: str = ""
    lanes: Sequence[str] = ()
    reach: float = 0.0


class Elimination:
    """Writes its steps into `tables`. A node with no name among the `codes` is never known.

    With no `rows`, the steps belong in a subquery of `r`. Otherwise that table is `r`, and each of
    its rows has an `id`.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        codes: Mapping[int, str],
        unknown: Collection[int],
        dialect: Dialect,
        tables: With,
        rows: str = "",
    ) -> None:
        self.sizes, self.unknown, self.dialect = sizes, {*unknown}, dialect
        self.tables, self.rows, self.ids = tables, rows, ["id"] if rows else []
        self.names = {v: codes.get(v, f"x{v}") for v in range(len(sizes))}
        self.given = {  # a blank is the code after the last state
            v: f"COALESCE(r.{codes[v]}, {size})" if v in codes else str(size)
            for v, size in enumerate(sizes)
        }
        self._lists: dict[int, str] = {}

    def scores(self, factors: Sequence[LogFactor], target: int, hidden: int | None) -> str:
        """Return a table with a `score` for each state of the target and of the hidden node."""
        self.unknown -= {hidden}
        factors, messages = list(factors), list[Message]()
        scopes = [self.unknown.intersection(nodes) for nodes, _ in factors]
        for v, *_ in elimination_order(scopes, self.sizes, keep=target):
            bucket = [f for f in factors if v in f[0]]
            received = [m for m in messages if v in m.keys]
            factors = [f for f in factors if v not in f[0]]
            messages = [m for m in messages if v not in m.keys]
            if not received and (table := _with_blank_state(bucket, v, hidden)):
                factors.append(table)
                self.unknown.remove(v)
            else:
                messages.append(self._sum(self._product(bucket, received, hidden), v))
        factors.append(((target,), np.zeros(self.sizes[target])))
        last = self._product(factors, messages, hidden)
        if hidden is None or not last.lanes:
            return last.source
        states = self._states(hidden)
        lanes = " ".join(f"WHEN {k} THEN {lane}" for k, lane in enumerate(last.lanes))
        step = passed([*self.ids, self.names[target]])
        step["score"] = f"score + CASE {states.keys[hidden]} {lanes} END"
        source = f"{last.source} CROSS JOIN {states.source}"
        return self.tables.add(select(step, source, clause("WHERE", states.tests)))

    def completions(self, factors: Sequence[LogFactor]) -> str:
        """Return a table with the `score` of each way to fill in these factors' nodes."""
        return self._product(factors, [], None).source

    def shares(self, scores: str, names: Sequence[str]) -> str:
        """Return a table of these columns, and of a `share` in proportion to EXP(score)."""
        top = f"MAX(score) OVER ({clause('PARTITION BY', self.ids)})"
        step = passed([*self.ids, *names]) | {"share": self._exp(f"score - {top}")}
        return self.tables.add(select(step, scores, self.dialect.fence))

    def _product(
        self, factors: Sequence[LogFactor], messages: Sequence[Message], hidden: int | None
    ) -> Message:
        factors = [(nodes, table - (table.max() + table.min()) / 2) for nodes, table in factors]
        first = [reduced(messages, self._merged, _MOST_JOINED)] if messages else []
        nodes = self.unknown.intersection(chain(*(nodes for nodes, _ in factors)))
        fixed = [*map(self._states, sorted(nodes.difference(*(m.keys for m in first))))]
        fixed += [self._lanes(factor, hidden) for factor in factors if hidden in factor[0]]
        while len(fixed) > _MOST_JOINED:
            first, fixed = [self._join([*first, *fixed[:_MOST_JOINED]])], fixed[_MOST_JOINED:]
        return self._join([*first, *fixed], [f for f in factors if hidden not in f[0]])

    def _merged(self, messages: Sequence[Message]) -> Message:
        """Their product, with no join: SQLite would work one out again for each row of another."""
        nodes = sorted({v for message in messages for v in message.keys})
        keys = [*self.ids, *(self.names[v] for v in nodes)]
        values = ["score", *_numbered(max((message.lanes for message in messages), key=len))]
        arms = []
        for message in messages:
            states = (self._states(v) for v in nodes if v not in message.keys)
            step, source = self._joined([message, *states])
            arms.append(select({name: step.get(name, "0") for name in keys + values}, source))
        step = passed(keys) | {value: f"SUM({value})" for value in values}
        source = self.tables.add("\nUNION ALL\n".join(arms))
        name = self.tables.add(select(step, source, clause("GROUP BY", keys)))
        return self._message(name, nodes, step, sum(message.reach for message in messages))

    def _join(self, parts: Sequence[Message], factors: Sequence[LogFactor] = ()) -> Message:
        step, source = self._joined(parts, factors)
        name = self.tables.add(select(step, source, self.dialect.fence))
        reach = sum(part.reach for part in parts) + sum(table.max() for _, table in factors)
        return self._message(name, [v for part in parts for v in part.keys], step, reach)

    def _joined(
        self, parts: Sequence[Message], factors: Sequence[LogFactor] = ()
    ) -> tuple[Step, str]:
        """The columns of their product, and what follows FROM."""
        keys, tests = dict[int, str](), []
        for part in parts:
            tests += [*part.tests, *(f"{k} = {keys[v]}" for v, k in part.keys.items() if v in keys)]
            keys = {**part.keys, **keys}
        scores = [part.score for part in parts if part.score]
        for nodes, table in factors:
            scores.append(self.dialect.look_up([keys.get(v, self.given[v]) for v in nodes], table))
        lanes = zip(*(part.lanes for part in parts if part.lanes), strict=True)
        step = dict.fromkeys(self.ids, "r.id") | {self.names[v]: key for v, key in keys.items()}
        step["score"] = chained(scores or ["0"], "\n  + ")
        sources = [f"{self.rows} AS r" for _ in self.ids] + [part.source for part in parts]
        source = " CROSS JOIN ".join(sources) + clause("\nWHERE", tests, " AND ")
        return step | _numbered(list(map(chained, lanes))), source

    def _sum(self, product: Message, v: int) -> Message:
        nodes, source = [u for u in product.keys if u != v], product.source
        keys = [*self.ids, *(self.names[u] for u in nodes)]
        logs = [f"score + lane{k}" for k in range(len(product.lanes))] or ["score"]
        if product.reach <= _SAFE:
            sums = [f"LN(SUM(EXP({log})))" for log in logs]
        elif self.dialect.nests_windows:
            source, sums = self._below_largest(source, keys, logs)
        else:
            source, sums = self._in_pairs(source, keys, logs, v)
        step = passed(keys) | (_numbered(sums) if product.lanes else {"score": sums[0]})
        name = self.tables.add(select(step, source, clause("GROUP BY", keys)), materialized=True)
        return self._message(name, nodes, step, product.reach + math.log(self.sizes[v]))

    def _below_largest(
        self, source: str, keys: list[str], logs: list[str]
    ) -> tuple[str, list[str]]:
        """A table, and the aggregates over it that add up logarithms of any size."""
        tops = {f"top{k}": f"MAX({log}) OVER own" for k, log in enumerate(logs)}
        window = f"WINDOW own AS ({clause('PARTITION BY', keys)})"
        source = self.tables.add(select(passed(keys) | _numbered(logs) | tops, source, window))
        gaps = (self._exp(f"lane{k} - {top}") for k, top in enumerate(tops))
        return source, [f"MAX({top}) + LN(SUM({gap}))" for top, gap in zip(tops, gaps, strict=True)]

    def _in_pairs(
        self, source: str, keys: list[str], logs: list[str], v: int
    ) -> tuple[str, list[str]]:
        """The same with no window. Each step halves the states, since MAX and MIN give a pair."""
        pair = "MAX({0}) + LN(1 + (COUNT(*) - 1) * EXP(MIN({0}) - MAX({0})))".format
        state = self.names[v]
        for _ in range((self.sizes[v] - 1).bit_length() - 1):
            sums = _numbered(list(map(pair, logs)))
            groups = clause("GROUP BY", [*keys, f"{state} / 2"])
            source = self.tables.add(
                select(passed(keys) | {state: f"{state} / 2"} | sums, source, groups)
            )
            logs = list(sums)
        return source, list(map(pair, logs))

    def _message(self, name: str, nodes: Sequence[int], step: Step, reach: float) -> Message:
        return Message(
            name,
            {v: f"{name}.{self.names[v]}" for v in nodes},
            [f"{name}.id = r.id" for _ in self.ids],
            f"{name}.score" if "score" in step else "",
            [f"{name}.{column}" for column in step if column.startswith("lane")],
            reach,
        )

    def _states(self, v: int) -> Message:
        """The node's one state if it is known, and else all of them."""
        if (size := self.sizes[v]) not in self._lists:
            rows = ", ".join(f"({k}, {k}), ({size}, {k})" for k in range(size))
            self._lists[size] = self.tables.add(f"VALUES {rows}", ["given", "state"])
        source = f"{self._lists[size]} AS s{v}"
        return Message(source, {v: f"s{v}.state"}, [f"s{v}.given = {self.given[v]}"])

    def _lanes(self, factor: LogFactor, hidden: int | None) -> Message:
        """A factor that holds the hidden node, as a table with a column for each of its states."""
        nodes = [v for v in factor[0] if v != hidden]
        table = np.moveaxis(factor[1], factor[0].index(hidden), -1)
        rows: list[str] = []
        for cell in np.ndindex(table.shape[:-1]):
            typed = "{}" if rows else "CAST({} AS FLOAT8)"  # the first row decides the types
            numbers = (typed.format(self.dialect.number(value)) for value in table[cell])
            rows.append(f"({', '.join([*map(str, cell), *numbers])})")
        lanes = [f"lane{k}" for k in range(table.shape[-1])]
        name = self.tables.add(
            "VALUES " + ",\n".join(rows), [*(self.names[v] for v in nodes), *lanes]
        )
        keys = {v: f"{name}.{self.names[v]}" for v in nodes}
        tests = [f"{keys.pop(v)} = {self.given[v]}" for v in nodes if v not in self.unknown]
        return Message(name, keys, tests, "", [f"{name}.{lane}" for lane in lanes], table.max())

    def _exp(self, gap: str) -> str:
        return f"EXP({self.dialect.greatest}({gap}, {_NEGLIGIBLE}))"


def _with_blank_state(bucket: Sequence[LogFactor], v: int, hidden: int | None) -> LogFactor | None:
    """The factors as one, in which a further state of the node holds the sum over the others.

    That spares the query a step, as it does every step of naive Bayes. None if it is too large.
    """
    sizes = {u: size for nodes, table in bucket for u, size in zip(nodes, table.shape, strict=True)}
    most = max(_SMALL_TABLE, *(table.size for _, table in bucket))
    if hidden in sizes or math.prod(sizes.values()) > most:
        return None
    order = tuple(sorted(sizes))
    total = sum((aligned(table, nodes, order) for nodes, table in bucket), np.zeros(()))
    summed = np.logaddexp.reduce(total, order.index(v), keepdims=True)
    return order, np.concatenate([total, summed], order.index(v))


def _numbered(lanes: Sequence[str]) -> Step:
    return {f"lane{k}": lane for k, lane in enumerate(lanes)}
