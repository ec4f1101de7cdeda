"""`table`: the frequencies, with the prior added to each cell."""

from bnlearn_clr._core.limits import MAX_SEARCH_CELLS, refuse_large_table
from bnlearn_clr._cpd_factory.cpd import TableCPD, normalized
from bnlearn_clr._cpd_factory.family import Family
from bnlearn_clr._cpd_factory.models.base import TableModel
from bnlearn_clr._data.data import Counts


class Frequencies(TableModel):
    most_cells = MAX_SEARCH_CELLS

    def fit(self, family: Family, counts: Counts) -> TableCPD:
        refuse_large_table(family.child.name, family.shape)
        return TableCPD(normalized(counts.table(family.shape) + (family.spec.prior or 0)))
