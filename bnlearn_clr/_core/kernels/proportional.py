"""Iterative proportional fitting on a junction tree, whose cliques lie in one flat array.

A *view* is a clique seen from some of its nodes. It is the rows `axes[first:stop]`, each (states,
stride), where the stride is in the marginal of those nodes, and is 0 for a node that is summed out.
"""

import numpy as np

from bnlearn_clr._core.kernels.compile import kernel, summing_helper

SEND, MATCH, NUDGE = range(3)
SMALLEST = 1e-200
_LARGEST_NUDGE = 5.0


@summing_helper
def _walk(
    clique: np.ndarray, axes: np.ndarray, marginal: np.ndarray, scale: bool, counters: np.ndarray
) -> None:
    """Add the clique's cells to their marginal, or `scale` them by it."""
    last = len(axes) - 1
    length, stride, at, cell = axes[last, 0], axes[last, 1], 0, 0
    for axis in range(last):
        counters[axis] = 0
    while True:
        run, entries = clique[cell:], marginal[at:]
        if stride and scale:
            for i in range(length):
                run[i] *= entries[i]
        elif stride:
            for i in range(length):
                entries[i] += run[i]
        elif scale:
            factor = entries[0]
            for i in range(length):
                run[i] *= factor
        else:
            total = 0.0
            for i in range(length):
                total += run[i]
            entries[0] += total
        axis, cell = last - 1, cell + length
        while axis >= 0 and counters[axis] + 1 == axes[axis, 0]:
            at, counters[axis] = at - counters[axis] * axes[axis, 1], 0
            axis -= 1
        if axis < 0:
            return
        at, counters[axis] = at + axes[axis, 1], counters[axis] + 1


@summing_helper
def _nudge(
    clique: np.ndarray,
    n_configurations: int,
    wanted: np.ndarray,
    short: np.ndarray,
    work: np.ndarray,
) -> float:
    """Favour the configurations of a clique's columns that suggest the classes that are short.

    The clique is (classes, configurations), and `short` comes in as its classes' probabilities.
    """
    gap, mean, variance, totals, hints = 0.0, 0.0, SMALLEST, work[0], work[1]
    for k in range(len(wanted)):
        gap = max(gap, abs(wanted[k] - short[k]))
        mean += short[k] * 2 * (wanted[k] - short[k]) / (wanted[k] + short[k])
    for i in range(n_configurations):
        totals[i] = hints[i] = 0.0
    for k in range(len(wanted)):
        hint, row = (
            2 * (wanted[k] - short[k]) / (wanted[k] + short[k]) - mean,
            clique[k * n_configurations :],
        )
        variance += short[k] * hint * hint
        for i in range(n_configurations):
            totals[i] += row[i]
            hints[i] += row[i] * hint
    explained = total = 0.0
    for i in range(n_configurations):
        hints[i] /= max(totals[i], SMALLEST)
        explained += totals[i] * hints[i] * hints[i]
    # The less the clique says about the class, the harder it must be pushed.
    push = 1 / max(explained / variance, 1 / _LARGEST_NUDGE)
    for i in range(n_configurations):
        hints[i] = np.exp(min(max(push * hints[i], -1.0), 1.0))
        total += totals[i] * hints[i]
    for k in range(len(wanted)):
        row = clique[k * n_configurations :]
        for i in range(n_configurations):
            row[i] *= hints[i] * (1 / total)
    return gap


@kernel
def sweep(
    steps: np.ndarray,
    axes: np.ndarray,
    cliques: np.ndarray,
    marginals: np.ndarray,
    work: np.ndarray,
    counters: np.ndarray,
) -> float:
    """Take the steps, and return the largest gap that a marginal was found to have.

    A step is its kind, where its entry of `marginals` starts and stops, and two views, each as
    (clique's start, first, stop). The first view is read, and the second is scaled.
    - SEND passes a marginal on, in place of the one that was sent before.
    - MATCH scales a clique to the wanted marginal.
    - NUDGE moves the classes' probabilities towards those wanted, and leaves the posterior alone.
    """
    worst, found = 0.0, work[2]
    for step in steps:
        kind, stored, gap = step[0], marginals[step[1] : step[2]], 0.0
        for i in range(len(stored)):
            found[i] = 0.0
        _walk(cliques[step[3] :], axes[step[4] : step[5]], found, np.bool_(False), counters)
        if kind == NUDGE:
            n_configurations = axes[step[5] - 1, 0]
            worst = max(worst, _nudge(cliques[step[3] :], n_configurations, stored, found, work))
            continue
        for i in range(len(stored)):
            current = max(found[i], SMALLEST)
            if kind == SEND:
                found[i], stored[i] = current / stored[i], current
            else:
                found[i], gap = stored[i] / current, gap + abs(found[i] - stored[i]) / 2
        _walk(cliques[step[6] :], axes[step[7] : step[8]], found, np.bool_(True), counters)
        worst = max(worst, gap)
    return worst
