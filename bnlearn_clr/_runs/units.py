"""Which rows belong together, as the visits of one patient do."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from bnlearn_clr._data.blank_marks import BLANK_MARKS


def id_numbers(ids: pd.Series) -> np.ndarray:
    """Number the ids in their order of appearance. Each row without one has a number to itself."""
    index, values = pd.factorize(ids)
    is_blank = np.array([*(str(value).lower() in BLANK_MARKS for value in values), True])[index]
    return pd.factorize(np.where(is_blank, -1 - np.arange(len(ids)), index))[0]


def joined(groups: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Renumber the groups, in their order, so that those which share an id are one."""
    n_groups = groups.max() + 1
    links = coo_array(
        (np.ones(len(ids)), (groups, n_groups + ids)), (n_groups + ids.max() + 1,) * 2
    )
    return connected_components(links, directed=False)[1][groups]
