"""The joint as one table, P(x) P(c | x), for a few columns with signs.

Factors keep signs only by leaving the signed columns nearly independent given the class, which is
overconfident where their effects are strong. Here they are instead independent of the other
columns, and tied to one another only by couplings that follow their signs. That makes them totally
positive (MTP2): a step up in one makes every blank one likelier to be high, so the mean of a risk
that rises in them all rises too.
"""

import math
from collections.abc import Mapping
from itertools import combinations

import numpy as np
from scipy.special import logsumexp, ndtri, softmax

from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._data.data import Dataset
from bnlearn_clr._network.factors import Factors, aligned, summed_to, without
from bnlearn_clr._terms.joint.base_rates import MOST_STEPS, class_steps
from bnlearn_clr._terms.joint.fitting import smoothed
from bnlearn_clr._terms.joint.junction_tree import SMALLEST
from bnlearn_clr._terms.joint.mixture import Mixture
from bnlearn_clr._terms.joint.signs import SignGuard

_SWEEPS = 10
_MOST_CHECKED = 2**22


def whole_table(
    data: Dataset,
    columns: Nodes,
    terms: Factors,
    signs: Mapping[int, int],
    teacher: Mixture,
    class_weights: np.ndarray,
) -> Factors:
    """The `terms`, and the class-free factor of these `columns`, within which they lie."""
    target, unsigned = teacher.sample.target, without(columns, *signs)
    # A blank or a special value is neither high nor low, so its column can have no coupling.
    coupled = [v for v in columns if v in signs and not data.variables[v].n_outside]
    scopes = [*zip(columns), *combinations(coupled, 2), *([unsigned] if unsigned[1:] else [])]
    by_class = zip(scopes, data.count_tables([(*nodes, target) for nodes in scopes]), strict=True)
    wanted = {nodes: smoothed(n @ class_weights, nodes, teacher) for nodes, n in by_class}
    ranks = {v: np.clip(wanted[v,].cumsum() - wanted[v,] / 2, 1e-4, 1 - 1e-4) for v in coupled}
    heights = {v: signs[v] * ndtri(ranks[v]) for v in coupled}
    joint = np.ones(data.shape(columns))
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
    scope = (*columns, target)
    scores = sum(aligned(factor, nodes, scope) for nodes, factor in terms.items())
    posterior, counts = softmax(scores, axis=-1), data.count_table([target])
    free = [nodes for nodes in scopes if nodes not in couplings]
    for _ in range(MOST_STEPS):
        with_class = np.maximum(joint[..., None] * posterior, SMALLEST)
        parts = [summed_to(with_class, scope, (*nodes, target)) for nodes in free]
        if not (steps := class_steps(parts, counts * class_weights, counts.sum())):
            break
        for nodes, step in zip(free, steps, strict=True):
            joint *= aligned(np.exp(step), nodes, columns)
    apart = {(v,): np.log(teacher.marginal((v,))) for v in without(range(len(data.sizes)), *scope)}
    return terms | apart | {columns: np.log(joint) - logsumexp(scores, axis=-1)}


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
