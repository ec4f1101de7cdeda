"""A table as the terminal and the report both show it."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class TextTable:
    """Cells as text. The first column names the rows.

    `best` has (row, column) positions, and `flagged` the rows that need a look.
    """

    title: str
    header: list[str]
    rows: list[list[str]]
    best: set[tuple[int, int]] = field(default_factory=set)
    flagged: set[int] = field(default_factory=set)

    def __str__(self) -> str:
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        padded = (
            "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
            for name, *cells in lines
        )
        return "\n".join([self.title, *padded])
