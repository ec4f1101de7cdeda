"""What a network keeps, beside its counts, in order to be fitted again or drawn from."""

from collections.abc import Sequence
from dataclasses import dataclass

from bnlearn_clr._cpd_factory.family import NodeSpec
from bnlearn_clr._data.data import Counts
from bnlearn_clr._network.revision import Revision


@dataclass(frozen=True)
class Provenance:
    """What was asked of each node, and the counts of the rows that showed its whole family.

    A spec is None where it is not known. No row has shown the `hidden` nodes. A classifier's
    network has a `target`, towards which its frequencies lean by `smoothing` rows. The
    target's table has since been through any `revisions`.
    """

    specs: Sequence[NodeSpec | None]
    observed: tuple[Counts, ...]
    hidden: frozenset[int] = frozenset()
    weighting: str = "counts"
    target: int | None = None
    smoothing: float = 0.0
    has_class_prior: bool = False
    revisions: tuple[Revision, ...] = ()
