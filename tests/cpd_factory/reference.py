"""Slow, obvious versions of the constrained models, with every lattice constraint written out."""

import itertools

import cvxpy as cp
import numpy as np
from scipy import optimize
from scipy.special import log_softmax, xlogy


def log_likelihood(cpd, counts):
    return xlogy(counts.weights, cpd.probabilities(counts.configurations.T)).sum()


def tails_of(table):
    """P(Y > j), on the last axis."""
    return np.cumsum(table[..., :0:-1], axis=-1)[..., ::-1]


def chain(family, position):
    """A signed parent's codes, in the direction of its sign."""
    sign = family.signs[position]
    return list(range(family.parents[position].n_levels))[::sign] if sign else []


def edges(family):
    """Every edge's low cell, high cell, bottom cell of its line, and margins, as arrays."""
    shape, n_curves = family.shape[:-1], family.child.n_levels - 1
    cells = np.arange(np.prod(shape)).reshape(shape)
    ends, margins = [], {"probability": [], "difference": [], "ratio": []}
    for position, parent in enumerate(family.parents):
        codes = chain(family, position)
        for line in np.moveaxis(cells, position, -1).reshape(-1, shape[position]):
            for low, high in itertools.pairwise(codes):
                ends.append((line[low], line[high], line[codes[0]]))
                for kind, found in margins.items():
                    given = family.spec.margins.get(kind, {}).get(parent.name)
                    found.append(np.zeros(n_curves) if given is None else given[min(low, high)])
    low, high, bottom = np.array(ends, int).reshape(-1, 3).T
    return low, high, bottom, {k: np.reshape(m, (-1, n_curves)) for k, m in margins.items()}


def worst_violation(family, cpd):
    """How far the table is from summing to 1 and obeying its signs and margins."""
    table = cpd.table().reshape(-1, family.child.size)
    low, high, bottom, margins = edges(family)
    tails = tails_of(table[:, : family.child.n_levels])
    gaps = [
        np.abs(table.sum(axis=1) - 1),
        -table,
        margins["probability"] - tails[high] + tails[low],
    ]
    if getattr(cpd, "cumulative", False):
        logits = cpd.logits(_configurations(family).T)
        gaps.append(margins["difference"] - logits[high] + logits[low])
        rise = (1 - margins["ratio"]) * (logits[high] - logits[bottom])
        gaps.append(logits[low] - logits[bottom] - rise)
        gaps.append(np.diff(logits, axis=1))
    return max(gap.max(initial=0) for gap in gaps)


def _configurations(family):
    return np.array(list(np.ndindex(family.shape[:-1])))


def _floors(family):
    """For each cell, the one where every signed parent is at its lowest."""
    configurations = _configurations(family)
    for position, codes in enumerate(configurations.T):
        order = chain(family, position)
        codes[np.isin(codes, order)] = order[:1] or 0
    return np.ravel_multi_index(configurations.T, family.shape[:-1])


def _indicator(family, position, code):
    parent, codes = family.parents[position], _configurations(family)[:, position]
    order = chain(family, position) or list(range(parent.n_levels * parent.ordered))
    return np.isin(codes, order[order.index(code) :] if code in order else [code])


def design(family):
    """The columns at every configuration, and the sign asked of each column's coefficient."""
    names = [parent.name for parent in family.parents]
    others = [
        [code for code in range(parent.size) if code != (chain(family, position) or [0])[0]]
        for position, parent in enumerate(family.parents)
    ]
    products = {((p, code),): 0 for p, codes in enumerate(others) for code in codes}
    for term in family.spec.interactions:
        subsets = [tuple(map(names.index, term.parents))]
        if not term.parents:
            places = range(len(names))
            subsets = [s for n in places[1:] for s in itertools.combinations(places, n + 1)]
        for subset in subsets:
            every = itertools.product(*(others[p] for p in subset))
            for codes in [term.levels] if term.levels else every:
                products[tuple(zip(subset, codes, strict=True))] = term.sign
    columns = [np.prod([_indicator(family, *part) for part in key], axis=0) for key in products]
    return np.column_stack([np.ones(len(columns[0])), *columns]), np.array([0, *products.values()])


def _linear_constraints(family, logits, coefficients, *, with_difference=True):
    spec, signs = family.spec, design(family)[1]
    low, high, bottom, margins = edges(family)
    steps, rises = logits[high] - logits[low], logits[high] - logits[bottom]
    constraints = [
        steps >= margins["difference"] * with_difference,
        steps >= cp.multiply(margins["ratio"], rises),
        cp.multiply(signs[:, None], coefficients) >= 0,
    ]
    if logits.shape[1] > 1:
        constraints.append(logits[:, :-1] >= logits[:, 1:])
        if spec.monotone_likelihood_ratio:
            constraints.append(steps[:, :-1] == steps[:, 1:])
        elif spec.model in ("m2b", "m3"):
            ordered = steps if spec.model == "m2b" else logits - logits[_floors(family)]
            constraints.append(ordered[:, :-1] >= ordered[:, 1:])
    return constraints


def _log_between(high, low):
    return -cp.logistic(-high) - cp.logistic(low) + cp.log(1 - cp.exp(low - high))


def _solved(objective, constraints, **options):
    problem = cp.Problem(cp.Maximize(objective), constraints)
    # Clarabel sometimes stalls on exponential cones, and shorter steps cure it.
    for fraction in (0.9, 0.7, 0.5):
        try:
            problem.solve(solver="CLARABEL", max_step_fraction=fraction, max_iter=500, **options)
        except cp.SolverError:
            continue
        if problem.status == "optimal":
            return problem.value
    raise AssertionError(f"The oracle ended with the status {problem.status}.")


def _cumulative_logits(family):
    columns = design(family)[0]
    coefficients = cp.Variable((columns.shape[1], family.child.size - 1))
    return columns @ coefficients, coefficients


def _log_rises(family, logits):
    """The log of each rise that has a probability margin, and the log of that margin."""
    low, high, _, margins = edges(family)
    edge, curve = np.nonzero(margins["probability"])
    rises = _log_between(logits[high[edge], curve], logits[low[edge], curve])
    return rises, np.log(margins["probability"][edge, curve])


def cumulative_optimum(family, counts):
    logits, coefficients = _cumulative_logits(family)
    weights = counts.table(family.shape).reshape(-1, family.child.size)
    value = -weights[:, 0] @ cp.logistic(logits[:, 0]) - weights[:, -1] @ cp.logistic(
        -logits[:, -1]
    )
    for k in range(1, family.child.size - 1):
        if (seen := np.flatnonzero(weights[:, k])).size:
            value += weights[seen, k] @ _log_between(logits[seen, k - 1], logits[seen, k])
    constraints = _linear_constraints(family, logits, coefficients)
    if edges(family)[3]["probability"].any():
        rises, least = _log_rises(family, logits)
        constraints.append(rises >= least)
    return _solved(value, constraints)


def largest_margin_scale(family):
    """The most by which the probability margins can be multiplied."""
    logits, coefficients = _cumulative_logits(family)
    rises, least = _log_rises(family, logits)
    # The supremum often lies at infinity, which a solver can only approach.
    constraints = [*_linear_constraints(family, logits, coefficients), cp.abs(logits) <= 20]
    near = {"tol_gap_abs": 1e-6, "tol_gap_rel": 1e-6, "tol_feas": 1e-6}
    return np.exp(_solved(cp.min(rises - least), constraints, **near))


def table_optimum(family, counts):
    weights = counts.table(family.shape).reshape(-1, family.child.size)
    table = cp.Variable(weights.shape, nonneg=True)
    tails = table @ np.tri(family.child.size, family.child.size - 1, -1)
    low, high, _, margins = edges(family)
    constraints = [cp.sum(table, axis=1) == 1, tails[high] - tails[low] >= margins["probability"]]
    return _solved(weights[weights > 0] @ cp.log(table[weights > 0]), constraints)


def softmax_optimum(family, counts):
    columns, weights = design(family)[0], counts.table(family.shape).reshape(-1, family.child.size)
    scores = columns @ cp.Variable((columns.shape[1], family.child.size))
    totals = weights.sum(axis=1) @ cp.log_sum_exp(scores, axis=1)
    return _solved(cp.sum(cp.multiply(weights, scores)) - totals, [])


def m1_optimum(family, counts):
    """SLSQP from zero on the paper's constraints; minus infinity if it ends outside them."""
    configurations, columns = _configurations(family), []
    for position, parent in enumerate(family.parents):
        order, codes = chain(family, position), configurations[:, position]
        columns.append([order.index(code) if code in order else 0 for code in codes])
        columns += [codes == code for code in range(1, parent.size) if code not in order]
    rows = np.column_stack([np.ones(len(configurations)), *columns])
    weights = counts.table(family.shape).reshape(len(rows), -1)
    low, high, _, _ = edges(family)

    def logs(point):
        return log_softmax(rows @ point.reshape(rows.shape[1], -1), axis=1)

    def rises(point):
        tails = tails_of(np.exp(logs(point)))
        return (tails[high] - tails[low]).ravel()

    found = optimize.minimize(
        lambda point: -(weights * logs(point)).sum() / weights.sum(),
        np.zeros(rows.shape[1] * weights.shape[1]),
        method="SLSQP",
        constraints={"type": "ineq", "fun": rises},
        options={"maxiter": 500, "ftol": 1e-12},
    )
    return -found.fun * weights.sum() if rises(found.x).min() > -1e-9 else -np.inf


def is_separable(family, counts):
    """Is there an endless direction, within the constraints, that hurts no row and helps one?"""
    weights = counts.table(family.shape).reshape(-1, family.child.size)
    cell, state = np.nonzero(weights)
    if not len(cell):
        return False
    if family.child.ordered:
        logits, coefficients = _cumulative_logits(family)
        constraints = _linear_constraints(family, logits, coefficients, with_difference=False)
        low, high, _, margins = edges(family)
        edge, curve = np.nonzero(margins["probability"])
        if len(edge):
            constraints += [logits[high[edge], curve] >= 0, logits[low[edge], curve] <= 0]
        sides = [logits[weights[:, 1:] > 0], -logits[weights[:, :-1] > 0]]
        gains = cp.hstack([side for side in sides if side.size])
    else:
        columns, constraints = design(family)[0], []
        scores = columns @ cp.Variable((columns.shape[1], family.child.size))
        gains = cp.hstack([scores[cell, state] - scores[cell, k] for k in range(weights.shape[1])])
    problem = cp.Problem(cp.Maximize(cp.sum(gains)), [*constraints, gains >= 0, gains <= 1])
    return problem.solve(solver="HIGHS") > 0.5
