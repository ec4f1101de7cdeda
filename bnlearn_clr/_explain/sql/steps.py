"""The pieces that a query is put together from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

Step = dict[str, str]
"""The columns of one subquery: by name, an expression in those of the step before."""

_MOST_OPERANDS = 50  # engines limit an expression's depth to 1,000, and SQLite a call to 127
_Part = TypeVar("_Part")


@dataclass
class With:
    """A WITH clause. Unlike nested subqueries, it does not fill the stack of SQLite's parser."""

    prefix: str
    tables: list[str] = field(default_factory=list)

    def add(self, body: str, columns: Sequence[str] = (), materialized: bool = False) -> str:
        """Return the name of the new table."""
        name = f"{self.prefix}{len(self.tables) + 1}"
        header = f"{name}({', '.join(columns)})" if columns else name
        self.tables.append(f"{header} AS {'MATERIALIZED ' * materialized}(\n{body}\n)")
        return name

    def before(self, body: str) -> str:
        return "WITH " + ",\n".join(self.tables) + f"\n{body}"


def select(step: Step, source: str, *clauses: str) -> str:
    items = (name if value == name else f"{value} AS {name}" for name, value in step.items())
    return "\n".join(["SELECT\n  " + ",\n  ".join(items), f"FROM {source}", *filter(None, clauses)])


def clause(keyword: str, parts: Sequence[str], separator: str = ", ") -> str:
    return f"{keyword} {separator.join(parts)}" if parts else ""


def passed(names: Iterable[str]) -> Step:
    return {name: name for name in names}


def chained(parts: Sequence[str], operator: str = " + ") -> str:
    return reduced(parts, lambda some: f"({operator.join(some)})")


def reduced(
    parts: Sequence[_Part], combine: Callable[[Sequence[_Part]], _Part], most: int = _MOST_OPERANDS
) -> _Part:
    """Combine the parts into one, and never more than `most` at a time."""
    while len(parts) > 1:
        chunks = [parts[i : i + most] for i in range(0, len(parts), most)]
        parts = [combine(chunk) if len(chunk) > 1 else chunk[0] for chunk in chunks]
    return parts[0]
