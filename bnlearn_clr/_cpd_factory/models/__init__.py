"""The table models, by the names that users give."""

from bnlearn_clr._cpd_factory.models.base import TableModel
from bnlearn_clr._cpd_factory.models.cumulative import Automatic, Cumulative
from bnlearn_clr._cpd_factory.models.frequencies import Frequencies
from bnlearn_clr._cpd_factory.models.m1 import M1
from bnlearn_clr._cpd_factory.models.monotone_table import MonotoneTable

MODELS: dict[str, TableModel] = {
    model.name: model
    for model in (
        Automatic("auto"),
        Frequencies("table"),
        MonotoneTable("monotone-table"),
        *map(M1, ("m1", "m1-ordered")),
        *map(Cumulative, ("m2", "m2a", "m2b", "m3")),
    )
}
