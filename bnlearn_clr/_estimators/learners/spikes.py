"""Quartiles past a spike: a value, such as zero, that most rows share."""

import math
from collections.abc import Mapping

import numpy as np

from bnlearn_clr._core.graph import Graph, Parents
from bnlearn_clr._core.limits import MAX_SEARCH_CELLS, MAX_TABLE_CELLS
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._data.binning import Edges, Histogram, edges_at, quantile_cuts, with_edges
from bnlearn_clr._data.data import Data, Dataset

_ROWS_PER_BIN = 10  # these bins share no strength, and fewer rows hardly show a risk


def cut_past_spikes(factory: Factory, graph: Graph, numbers: Mapping[int, Histogram]) -> Dataset:
    """Where a spike has swallowed a number's quartiles, cut the other values at their own.

    Return the factory's data if there is none, and otherwise the new variables with no rows.
    """
    data = factory.data
    for node, histogram in numbers.items():
        edges, variables = histogram.placed(_past_spike(histogram)), list(data.variables)
        if variables[node].n_levels - 1 < min(len(edges), 3):
            variables[node] = with_edges(variables[node], edges)
            finer = Data.without_rows(variables)
            holders = graph.holding(node)
            if all(_can_grow(factory, child, graph.parents[child], finer) for child in holders):
                data = finer
    return data


def _past_spike(numbers: Histogram) -> Edges:
    values, counts = numbers.values, numbers.counts.sum(axis=1)
    spike = int(counts.argmax())
    rest = np.delete(counts, spike)
    if counts[spike] <= rest.sum():
        return ()
    n_bins = int(np.clip(rest.sum() // _ROWS_PER_BIN, 1, 4))
    cuts = {cut + (cut >= spike) for cut in quantile_cuts(rest, n_bins)} | {spike - 1, spike}
    return edges_at(values, sorted(cuts - {-1, len(values) - 1}))


def _can_grow(factory: Factory, child: int, parents: Parents, finer: Data) -> bool:
    """Margins and interactions name bins, and a table that can be exported must stay so."""
    spec, limit = factory.specs[child], factory.model(child).most_cells
    before, after = (math.prod(data.shape((*parents, child))) for data in (factory.data, finer))
    if before <= MAX_TABLE_CELLS:
        limit = min(limit, MAX_SEARCH_CELLS)
    return after <= limit and not (spec.margins or spec.interactions)
