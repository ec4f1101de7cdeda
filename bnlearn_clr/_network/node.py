"""One fitted node."""

from dataclasses import dataclass

from bnlearn_clr._cpd_factory.tables import CPD
from bnlearn_clr._data.data import Counts
from bnlearn_clr._data.variable import Variable


@dataclass(frozen=True)
class Node:
    """`parents` are node numbers, sorted. `signs` has one entry for each, and 0 is no sign.

    `counts` are the training rows behind the table; under EM, their expected numbers.
    """

    variable: Variable
    parents: tuple[int, ...]
    signs: tuple[int, ...]
    cpd: CPD
    counts: Counts
