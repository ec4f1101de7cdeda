"""One fitted node."""

from dataclasses import dataclass

from bnlearn_clr._core.graph import Parents
from bnlearn_clr._cpd_factory.cpd import CPD
from bnlearn_clr._data.data import Counts
from bnlearn_clr._data.variable import Variable


@dataclass(frozen=True)
class Node:
    """`parents` are node numbers, sorted. `signs` has one entry for each, and 0 is no sign.

    `counts` are the training rows behind the table; under EM, their expected numbers. Where they
    would give the rows away, the fit ends by putting `WithheldCounts` in their place.
    """

    variable: Variable
    parents: Parents
    signs: tuple[int, ...]
    cpd: CPD
    counts: Counts

    @property
    def signs_on(self) -> str:
        """Where the signs hold: in this "table", or in the "prediction".

        Smooth tables are fitted together, and only their product obeys a column's sign.
        """
        return "prediction" if self.cpd.report.model == "smooth" else "table"
