"""The joint as one table, P(x) P(c | x), for a few columns with signs.

Factors keep signs only by leaving the signed columns nearly independent given the class, which is
overconfident where their effects are strong. Here they are instead independent of the other
columns, and tied to one another only by couplings that follow their signs. That makes them totally
positive (MTP2): a step up in one makes every blank one likelier to be high, so the mean of a risk
that rises in them all rises too.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations

import numpy as np
from scipy.special import logsumexp, ndtri, softmax

from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._network.factors import Factors, aligned, summed_to, without
from bnlearn_clr._terms.joint.base_rates import MOST_STEPS, class_steps
from bnlearn_clr._terms.joint.junction_tree import SMALLEST
from bnlearn_clr._terms.joint.signs import SignGuard

_SWEEPS = 10
_MOST_CHECKED = 2**22


def whole_table(
    variables: Sequence[Variable],
    scope: Nodes,
    terms: Factors,
    guard: SignGuard,
    marginals: Callable[[list[Nodes]], Iterable[np.ndarray]],
    class_counts: np.ndarray,
) -> np.ndarray:
    """The class-free factor beside these `terms`. Their `scope` is some columns, then the class.

    `marginals` gives the probabilities that are wanted of some sets of those columns.
    """
    columns, target, rising = scope[:-1], scope[-1], guard.rising
    # A blank or a special value is neither high nor low, so its column can have no coupling.
    coupled = [v for v in columns if v in rising and not variables[v].n_outside]
    unsigned = without(columns, *rising)
    scopes = [*zip(columns), *combinations(coupled, 2), *([unsigned] if unsigned[1:] else [])]
    wanted = dict(zip(scopes, marginals(scopes), strict=True))
    ranks = {v: np.clip(wanted[v,].cumsum() - wanted[v,] / 2, 1e-4, 1 - 1e-4) for v in coupled}
    heights = {v: (-1 if rising[v][0] else 1) * ndtri(ranks[v]) for v in coupled}
    joint = np.ones([variables[v].size for v in columns])
    couplings: dict[Nodes, float] = dict.fromkeys(combinations(coupled, 2), 0.0)
    for _ in range(_SWEEPS):
        for nodes in reversed(scopes):
            found = summed_to(joint, columns, nodes)
            ratios = wanted[nodes] / found
            if nodes in couplings:  # a Newton step in a, for the factor exp(a z z') with a >= 0
                product, found = np.outer(*(heights[v] for v in nodes)), found / found.sum()
                variance = np.vdot(found, product**2) - np.vdot(found, product) ** 2
                step = np.vdot(wanted[nodes] - found, product) / max(variance, 1.0)
                couplings[nodes] += (step := max(step, -couplings[nodes]))
                ratios = np.exp(step * product)
            joint *= aligned(ratios, nodes, columns)
    scores = sum(aligned(factor, nodes, scope) for nodes, factor in terms.items())
    posterior = softmax(scores, axis=-1)
    free = [nodes for nodes in scopes if nodes not in couplings]
    for _ in range(MOST_STEPS):
        with_class = np.maximum(joint[..., None] * posterior, SMALLEST)
        parts = [summed_to(with_class, scope, (*nodes, target)) for nodes in free]
        if not (steps := class_steps(parts, class_counts)):
            break
        for nodes, step in zip(free, steps, strict=True):
            joint *= aligned(np.exp(step), nodes, columns)
    return np.log(joint) - logsumexp(scores, axis=-1)


def keeps_odds(factors: Factors, columns: Nodes, guard: SignGuard) -> bool:
    """Whether each sign raises every class's odds on the one below, under all blanks among these.

    Then it also holds beside other columns, which only weigh the classes. Two classes always pass.
    """
    scope = (*columns, guard.target)
    logs = sum((aligned(factor, nodes, scope) for nodes, factor in factors.items()), np.zeros(()))
    if logs.shape[-1] == 2:
        return True
    if math.prod(size + 1 for size in logs.shape) > _MOST_CHECKED:
        return False
    for axis in range(len(columns)):  # a further state is a blank
        logs = np.concatenate([logs, logsumexp(logs, axis, keepdims=True)], axis)
    odds = np.diff(logs)
    signed = ((axis, guard.rising[v]) for axis, v in enumerate(columns) if v in guard.rising)
    return all(np.diff(odds.take(codes, axis), axis=axis).min() > -1e-10 for axis, codes in signed)
