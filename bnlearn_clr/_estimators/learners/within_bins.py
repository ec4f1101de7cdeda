"""How much the log-odds varies within coarse bins, as the training rows' residuals show it.

The residuals r are regressed on smooth functions of each number, centred within its bins. With P
for that projection, the sum of P_ij r_i·r_j over pairs of different rows estimates the sum of the
squared errors of their probabilities, and the noise of the classes adds nothing to it on average.
But a cut that was chosen on these rows has followed their noise, and so flattens the residuals on
both its sides. Each is therefore charged some degrees of freedom.
"""

import numpy as np
from scipy.special import ndtri

from bnlearn_clr._data import cells, times
from bnlearn_clr._data.table import Part
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._estimators.learners.learner import Problem
from bnlearn_clr._estimators.learners.rows import LabelledRows
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._terms.families import holders

_N_FUNCTIONS = 4  # of each number
_CUT_FREEDOM = 10.0  # the variance then matches the true error on generated risks, from 500 rows up
_MOST_TOGETHER = 32  # numbers in one regression, which counts what they share only once
_MOST_VARIANCE = 25.0  # an interval then runs from about 0 to about 1


def hidden_variances(
    rows: LabelledRows, problem: Problem, network: BayesNet
) -> dict[int, np.ndarray]:
    """By binned node and state, what it adds to the variance of the log-odds of two classes."""
    variables = network.variables
    if not (binned := [v for v, variable in enumerate(variables) if variable.edges is not None]):
        return {}
    part, codes = _sample(rows, network, problem.target)
    fitted, weights = network.posterior(codes, problem.target), part.weights
    residuals = (part.classes[:, None] == np.arange(fitted.shape[1])) - fitted
    noise = weights @ (residuals**2).sum(axis=1) / problem.data.total
    charges, sensitivities = noise * _freedom(problem, network), weights * _sensitivities(fitted)
    found = {}
    for group in np.array_split(binned, -(-len(binned) // _MOST_TOGETHER)):
        functions, widths = np.empty((len(group), _N_FUNCTIONS, len(part))), []
        for place, v in enumerate(group):
            functions[place], width = _functions(variables[v], part, codes[v])
            widths.append(width)
        flat = functions.reshape(len(group) * _N_FUNCTIONS, len(part))
        errors = _squared_errors(flat, residuals, weights, charges[group])
        for v, width, error in zip(group.tolist(), widths, errors, strict=True):
            if error > 0 and (reach := sensitivities @ np.append(width, 0)[codes[v]]) > 0:
                found[v] = np.minimum(error * width, _MOST_VARIANCE * reach) / reach
    return found


def _sample(rows: LabelledRows, network: BayesNet, target: int) -> tuple[Part, np.ndarray]:
    """Raw rows, and their codes."""
    columns = {v: variable for v, variable in enumerate(network.visible) if v != target}
    part = rows.rows.some()
    codes = np.zeros((len(network.visible), len(part)), np.int16)
    for v, variable in columns.items():
        if not variable.ignored:
            codes[v] = variable.encode(part.frame[variable.name], quietly=True)
    if not network.engine.wide:
        return part, network.with_hidden(codes)
    whole = codes.min(axis=0) >= 0  # the others' blanks would have to be sampled
    return part.where(whole), codes.compress(whole, axis=1)


def _freedom(problem: Problem, network: BayesNet) -> np.ndarray:
    """By node, the charge for the cuts that were learned and that bear on the class."""
    freedom = np.zeros(len(network.nodes))
    for child in holders(network, problem.target):
        for v in (*network.nodes[child].parents, child):
            if network.names[v] not in problem.knowledge.declared.bins:
                freedom[v] = _CUT_FREEDOM * len(network.variables[v].edges or ())
    return freedom


def _sensitivities(probabilities: np.ndarray) -> np.ndarray:
    """Each row's squared error for a unit of variance: half the squared norm of diag(p) - pp'."""
    squares = probabilities**2
    rest = squares.sum(axis=1, keepdims=True) - squares
    return (squares * ((1 - probabilities) ** 2 + rest)).sum(axis=1) / 2


def _functions(variable: Variable, part: Part, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The normal score and a few cosines of the rank, as (functions, rows), and 0 outside the bins.

    Also returns the score's variance in each state, by which a number's error is spread over them.
    """
    inside = np.flatnonzero((codes >= 0) & (codes < variable.n_levels))
    numbers = cells.as_numbers(times.parsed(part.frame[variable.name]), variable.name)
    distinct, places = np.unique(numbers[inside], return_inverse=True)
    masses, bins = np.bincount(places, part.weights[inside]), np.zeros(len(distinct), int)
    bins[places] = codes[inside]
    shares = masses / np.bincount(bins, masses)[bins]
    ranks = np.clip((masses.cumsum() - masses / 2) / masses.sum(), 1e-4, 1 - 1e-4)
    values = np.array([ndtri(ranks), *(np.cos(np.pi * k * ranks) for k in range(1, _N_FUNCTIONS))])
    for function in values:
        function -= np.bincount(bins, shares * function)[bins]
    functions = np.zeros((_N_FUNCTIONS, len(codes)))
    functions[:, inside] = values[:, places]
    return functions, np.bincount(bins, shares * values[0] ** 2, variable.size)


def _squared_errors(
    functions: np.ndarray, residuals: np.ndarray, weights: np.ndarray, charges: np.ndarray
) -> np.ndarray:
    """What the numbers explain together, shared out by what each explains alone.

    The `functions` are large, so they are weighted in place.
    """
    sums = functions @ (residuals * weights[:, None])
    functions *= np.sqrt(weights)
    gram = functions @ functions.T + np.eye(len(functions)) * (1e-6 * weights.sum() or 1)
    functions *= np.linalg.norm(residuals, axis=1)
    pairs = sums @ sums.T - functions @ functions.T

    def explained(own: slice) -> float:
        return np.linalg.solve(gram[own, own], pairs[own, own]).trace()

    starts = range(0, len(gram), _N_FUNCTIONS)
    alone = np.maximum(charges + [explained(slice(at, at + _N_FUNCTIONS)) for at in starts], 0)
    return alone * max(charges.sum() + explained(slice(None)), 0) / (alone.sum() or 1)
