"""The few groups of a column's levels that keep most of its fitted effect."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bnlearn_clr._data.binning import TIE
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._terms.fitting.regression import Regression
from bnlearn_clr._terms.model import BasisTerm, TermModel


def n_groupable(variable: Variable) -> int:
    """The levels, and after them any pool of rare texts. Among numbers, that is a special value."""
    return variable.n_levels + (variable.has_pool and not variable.ordered)


def group_levels(model: Regression, node: int, n_groups: int) -> np.ndarray:
    """Number the group of each state that can have one.

    Giving a level its group's mean effect loses half the squared change times its curvature. An
    ordered column's groups are runs, so they can keep its sign. Other levels are first sorted by
    their effects.
    """
    variable, stack = model.data.variables[node], model.expansion.stack
    cells = stack.cells(model.expansion.terms.index((node,)))[: n_groupable(variable)]
    curvatures = stack.scatter(model.sample, model.hessian.along(model.contrasts))[cells] + 1e-9
    effects = model.tables[cells] @ np.linalg.inv(model.to_logits)
    order = np.arange(len(cells)) if variable.ordered else _by_effect(effects, curvatures)
    groups = np.empty(len(cells), int)
    groups[order] = best_runs(effects[order], curvatures[order], n_groups)
    return groups


def best_runs(values: np.ndarray, weights: np.ndarray, n_runs: int) -> np.ndarray:
    """Number the runs with the least weighted sum of squares, by Fisher's dynamic programme.

    Both arrays are (levels, contrasts).
    """
    n = len(values)
    explained = np.zeros((n + 1, n + 1))  # by a run's start and stop
    for value, weight in zip(values.T, weights.T, strict=True):
        sums, totals = (np.append(0, np.cumsum(x)) for x in (weight * value, weight))
        explained += (sums - sums[:, None]) ** 2 / np.maximum(totals - totals[:, None], 1e-9)
    explained[np.tril_indices(n + 1)] = -np.inf
    best, starts = explained[0], []
    for _ in range(n_runs - 1):
        options = best[:, None] + explained
        best = options.max(axis=0)
        starts.append((options >= best - TIE * best[-1]).argmax(axis=0))
    runs, stop = np.zeros(n, int), n
    for start in reversed(starts):
        stop = start[stop]
        runs[stop:] += 1
    return runs


def spread(model: Regression, node: int, groups: np.ndarray) -> float:
    """The standard deviation, over the rows, of the mean effects of these groups of its states."""
    cells = model.expansion.stack.cells(model.expansion.terms.index((node,)))[: len(groups)]
    rows = model.sample.count_table([node])[: len(groups)] + 1e-9
    effects = model.tables[cells] @ np.linalg.inv(model.to_logits)
    effects -= np.average(effects, axis=0, weights=rows)
    sums = np.array([np.bincount(groups, rows * contrast) for contrast in effects.T])
    return float(np.sqrt((sums**2 / np.bincount(groups, rows)).sum() / rows.sum())) + 1e-9


def tempered(model: TermModel, factors: Mapping[int, float]) -> TermModel:
    """Draw the effects of these unsigned columns' groups towards their mean, each by its factor."""
    terms = list(model.terms)
    for place, term in enumerate(terms):
        if len(term.nodes) == 1 and (node := term.nodes[0]) in factors:
            table, n = term.table().copy(), n_groupable(model.variables[node])
            mean = np.average(table[:n], axis=0, weights=model.counts.count((node,))[:n] + 1e-9)
            table[:n] = mean + factors[node] * (table[:n] - mean)
            terms[place] = BasisTerm((node,), table)
    return replace(model, terms=tuple(terms))


def _by_effect(effects: np.ndarray, curvatures: np.ndarray) -> np.ndarray:
    """With three or more classes, along the direction in which the levels differ most."""
    centred = effects - np.average(effects, axis=0, weights=curvatures)
    direction = np.linalg.svd(centred * np.sqrt(curvatures), full_matrices=False)[2][0]
    direction *= np.sign(direction[np.abs(direction).argmax()]) * np.sqrt(curvatures.mean(axis=0))
    return np.argsort((centred @ direction).round(9), kind="stable")
