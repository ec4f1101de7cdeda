"""A variable with fewer states: its levels in groups, or none at all."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from bnlearn_clr._data.binning import with_edges
from bnlearn_clr._data.columns import Column
from bnlearn_clr._data.data import Dataset
from bnlearn_clr._data.variable import NOT_CHOSEN, UNKNOWN, Variable, unused_name

AnyData = TypeVar("AnyData", bound=Dataset)


def left_out(variable: Variable) -> Column:
    """The new variable, and the new code of each old one. The last is for unknown cells."""
    return Variable(variable.name, (NOT_CHOSEN,), ignored=True), np.zeros(variable.size + 1, int)


def merged(variable: Variable, groups: np.ndarray) -> Column:
    """The same for these `groups` of its first states. An ordered variable's must be runs."""
    groups, outside = pd.factorize(groups)[0], variable.states[len(groups) :]
    if len(groups) > variable.n_levels:  # the pool's group becomes the pool, so it comes last
        groups = np.where(groups == groups[-1], groups.max(), groups - (groups > groups[-1]))
    codes = np.array([*groups, *(groups.max() + 1 + np.arange(len(outside))), UNKNOWN], int)
    if (cuts := variable.cuts) is not None:
        edges = tuple(cuts[np.flatnonzero(np.diff(groups))].tolist())
        return replace(with_edges(variable, edges), snaps=False), codes
    states, members, taken = [], [], set(variable.states)
    for group in range(groups.max() + 1):
        own = tuple(variable.states[code] for code in np.flatnonzero(groups == group))
        states.append(unused_name(" | ".join(map(str, own)), taken) if own[1:] else own[0])
        members += [(value, group) for value in own if own[1:]]
        taken.add(states[-1])
    return replace(variable, states=(*states, *outside), members=tuple(members)), codes


def applied(data: AnyData, new: Mapping[int, Column]) -> AnyData:
    """The rows, with these nodes' variables replaced."""
    variables = [new[v][0] if v in new else old for v, old in enumerate(data.variables)]
    return data.recoded(variables, {v: codes for v, (_, codes) in new.items()})
