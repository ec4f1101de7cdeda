"""Everything that a classifier's learner needs to know, in node numbers."""

from dataclasses import dataclass

from bnlearn_clr._structure.graph import Arc
from bnlearn_clr._structure.tuned_score import Tuning

CRITERIA = ("auto", "cll", "cll-mdl", "loo-cll", "tuned-cll", "likelihood", "mdl", "bdeu")
TABLES = ("auto", "local", "tuned", "smooth")


@dataclass(frozen=True)
class Plan:
    """`structure` is "search", "nb", "tan" or arcs, and `start` is "empty", "nb", "tan" or arcs.

    `criterion` is "auto" only where the smooth tables choose their own graph. `signs` are those of
    columns on the class.
    """

    structure: str | tuple[Arc, ...]
    start: str | tuple[Arc, ...]
    criterion: str
    tables: str
    signs: dict[int, int]
    required: tuple[Arc, ...]
    forbidden: tuple[Arc, ...]
    max_parents: int | None
    perfect: bool
    equivalent_sample_size: float
    tuning: Tuning
    screening: int | None
    shortlist: int | None

    @property
    def signed_parents(self) -> tuple[int, ...]:
        """The signed columns that keep their promise as parents of the class."""
        return () if self.tables == "smooth" else tuple(sorted(self.signs))
