"""Everything that a classifier's learner needs to know, in node numbers."""

from collections import Counter
from dataclasses import dataclass, replace

from bnlearn_clr._data.data import Data
from bnlearn_clr._hill_climber.graph import Arc
from bnlearn_clr._hill_climber.tuned_score import Tuning

CRITERIA = ("auto", "cll", "cll-mdl", "loo-cll", "tuned-cll", "likelihood", "mdl", "bdeu")
TABLES = ("auto", "local", "tuned", "smooth")

_AUTO_MAX_PARENTS = 3
_WIDE, _WIDE_SCREENING, _WIDE_SHORTLIST = 100, 5, 50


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

    def settled(self, data: Data) -> "Plan":
        """Replace "auto" in the start, and in the criterion wherever a climber must do the work."""
        automatic = self.criterion == "auto"
        plan = self
        if self.start == "auto":
            plan = replace(self, start="nb" if automatic or self.tables == "smooth" else "empty")
        if not automatic or self._smooth_tables_can_search(data.target):
            return plan
        if self.structure == "search" and self.max_parents is None:
            most_given = Counter(child for _, child in self.given).values()
            plan = replace(plan, max_parents=max([_AUTO_MAX_PARENTS, *most_given]))
        if len(data.sizes) > _WIDE:
            screening, shortlist = (
                self.screening or _WIDE_SCREENING,
                self.shortlist or _WIDE_SHORTLIST,
            )
            plan = replace(plan, screening=screening, shortlist=shortlist)
        return replace(plan, criterion="loo-cll")

    def _smooth_tables_can_search(self, target: int) -> bool:
        """They make the class a parent of every column, and cannot be held to any other arc."""
        plain = (self.tables, self.structure, self.start) == ("smooth", "search", "auto")
        steered = self.screening or self.shortlist or self.max_parents == 0
        free = all(arc[0] == target and arc not in self.forbidden for arc in self.required)
        return plain and free and not steered

    @property
    def given(self) -> list[Arc]:
        """The arcs that the user put in the first graph."""
        source = self.start if self.structure == "search" else self.structure
        return [*self.required, *(() if isinstance(source, str) else source)]

    @property
    def signed_parents(self) -> tuple[int, ...]:
        """The signed columns that keep their promise as parents of the class."""
        return () if self.tables == "smooth" else tuple(sorted(self.signs))
