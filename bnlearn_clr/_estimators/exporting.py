"""A fitted classifier in the forms that other programs run."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from bnlearn_clr._core.files import FilePath, write_text
from bnlearn_clr._core.messages import InputError, InputTypeError, blaming
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.knowledge.names import Names
from bnlearn_clr._estimators.presets import preset_name
from bnlearn_clr._explain.effects import Effects
from bnlearn_clr._explain.sql.dialects import DIALECTS
from bnlearn_clr._explain.sql.query import write_query
from bnlearn_clr._network.network import Network

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork

SQL, PAGES = ".sql", (".html", ".htm")


class ExportMixin:
    network_: Network
    method_: str
    _arguments: dict[str, Any]
    _effects: Effects
    _names: Names
    _order: Callable[[], np.ndarray]

    def to_pgmpy(self, *, compact: bool = False) -> "DiscreteBayesianNetwork":
        """Return the network as a pgmpy model, whose evidence `discretize` gives.

        `compact` rewrites a logistic node too wide to write out.
        """
        check_is_fitted(self)
        return self.network_.to_pgmpy(compact=compact)

    def to_sql(
        self, table: str | tuple[str, ...], dialect: str = "sqlite", keep: Iterable[str] = ()
    ) -> str:
        """Return one `SELECT` over raw values: the `keep` columns, then `P(label)` for `classes_`.

        `table` is a name, or `(schema, name)`. `dialect` is "sqlite", "duckdb" or "postgres".
        Blanks and unseen values are summed out. If a wide logistic node may leave such a row NULL,
        a `FitWarning` says so.
        """
        check_is_fitted(self)
        with blaming("dialect"):
            checks.choice(dialect, "dialect", DIALECTS)
        if not (parts := _names(table, "table")):
            raise InputError("table must name a table.", "table")
        order, kept = np.argsort(self._order()).tolist(), _names(keep, "keep")
        return write_query(self._effects, self.network_._net, order, parts, DIALECTS[dialect], kept)

    def export(
        self,
        path: FilePath,
        title: str | None = None,
        labels: Mapping[Any, str] | None = None,
        *,
        table: str | tuple[str, ...] = "data",
        dialect: str = "sqlite",
        keep: Iterable[str] = (),
        compact: bool = False,
        strict_names: bool = False,
    ) -> None:
        """Write the format that the ending names.

        `.sql` is the query of `to_sql`, which takes `table`, `dialect` and `keep`. `.html` is a
        calculator in one file, which takes a `title`, and `labels` for the columns and the class,
        as in `{"mass": "BMI (kg/m²)"}`. Any other is a network file, which takes `compact` and
        `strict_names` as in `Network.export`.
        """
        check_is_fitted(self)
        ending, keep = Path(path).suffix.lower(), _names(keep, "keep")
        if ending != SQL and (table, dialect, keep) != ("data", "sqlite", []):
            raise ValueError(f"table, dialect and keep are for a .sql file, which {path} is not.")
        if ending not in PAGES and (title is not None or labels is not None):
            raise ValueError(f"title and labels are for a .html file, which {path} is not.")
        if ending in (SQL, *PAGES) and strict_names:
            raise ValueError(f"strict_names is for a network file, which {path} is not.")
        if ending == SQL:
            write_text(path, self.to_sql(table, dialect, keep) + "\n")
        elif ending in PAGES:
            write_text(path, self._calculator(title, labels))
        else:
            _check_network_ending(path)
            self.network_.export(path, compact=compact, strict_names=strict_names)

    def _calculator(self, title: Any, labels: Any) -> str:
        from bnlearn_clr._explain.calculator.writer import Wording, write_calculator

        title = None if title is None else _text(title, "title", "title")
        with blaming("labels"):
            labels = self._names.mapping(
                labels,
                "labels",
                lambda name, label: _text(label, f"The label of {name!r}", "labels"),
            )
        wording = Wording(self._description(), title, labels)
        return write_calculator(self._effects, self.network_._net, wording)

    def _description(self) -> str:
        kind = type(self).__name__
        if preset := preset_name(self._arguments):
            return f"{kind} with the preset {preset}"
        return f"the default {kind}" if self.method_ == "smooth" else kind


def _text(given: Any, what: str, argument: str) -> str:
    if not (isinstance(given, str) and given.strip()):
        raise InputTypeError(f"{what} must be some text, not {given!r}.", argument)
    return given


def _check_network_ending(path: FilePath) -> None:
    from bnlearn_clr._io.networks import needs_tables

    try:
        needs_tables(path)
    except ValueError as error:
        raise ValueError(f"{error} Use .sql for a query, or .html for a calculator.") from None


def _names(given: Any, argument: str) -> list[str]:
    names = checks.several(given)
    if not all(isinstance(name, str) and name for name in names):
        raise InputTypeError(f"{argument} takes names as text, not {given!r}.", argument)
    return names
