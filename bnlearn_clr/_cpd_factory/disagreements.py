"""Where an expert's table is at odds with the rows, or with a sign."""

from collections.abc import Iterator

import numpy as np
from scipy.special import betainc

from bnlearn_clr._core.wording import exact_percent
from bnlearn_clr._cpd_factory.counts import at_configurations
from bnlearn_clr._cpd_factory.cpd import normalized
from bnlearn_clr._cpd_factory.family import Family
from bnlearn_clr._data.data import Counts

_FALSE_ALARM_RATE = 1e-3
# Enough rows prove any expert wrong, so a gap must also be large, by difference or by ratio.
_LARGE_GAP, _LARGE_RATIO = 0.1, 3.0
_ROUNDING = 1e-9


def disagreement(family: Family, elicited: Counts, observed: Counts) -> str:
    """Describe the clearest gap between the elicited probabilities and the rows, if one is clear.

    Each cell gets a binomial test. So does each state over all configurations, and the expert's
    likeliest state; by Hoeffding's theorem, the mean probability is on the safe side for those.
    """
    rows = at_configurations(observed, elicited.configurations)[:, : elicited.weights.shape[1]]
    if not len(used := np.flatnonzero(rows.any(axis=1))):
        return ""
    rows, probabilities, totals = rows[used], elicited.weights[used], rows[used].sum(axis=1)
    likeliest = probabilities >= probabilities.max(axis=1, keepdims=True)
    n_states = probabilities.shape[1]

    def by_test(cells: np.ndarray) -> np.ndarray:
        return np.concatenate([cells.ravel(), cells.sum(axis=0), [cells[likeliest].sum()]])

    trials = np.concatenate([totals.repeat(n_states), np.full(n_states + 1, totals.sum())])
    hits, said = by_test(rows), (by_test(probabilities * totals[:, None]) / trials).clip(0, 1)
    chances = _two_sided(hits, trials, said)
    chances[~(_is_large(hits / trials, said) | _is_large(1 - hits / trials, 1 - said))] = 1
    if chances[worst := int(chances.argmin())] > _FALSE_ALARM_RATE / len(chances):
        return ""
    row, code = divmod(worst, n_states)
    what = "the expert's likeliest state" if row > len(used) else repr(family.child.states[code])
    where = _given(family, elicited.configurations[used[row]]) if row < len(used) else ""
    return (
        f"{what} in {hits[worst]:,.4g} of {trials[worst]:,.6g} rows{where}, where the expert "
        f"expects {said[worst]:.1%}"
    )


def _is_large(seen: np.ndarray, said: np.ndarray) -> np.ndarray:
    low, high = np.minimum(seen, said), np.maximum(seen, said)
    return (high - low >= _LARGE_GAP) | (high > _LARGE_RATIO * low + _ROUNDING)


def _two_sided(hits: np.ndarray, trials: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """Twice the smaller binomial tail, for counts that need not be whole."""
    misses = np.maximum(trials - hits, 0)
    upper, lower = (
        np.where(count > _ROUNDING, betainc(np.maximum(count, _ROUNDING), other + 1, p), 1)
        for count, other, p in ((hits, misses, chance), (misses, hits, 1 - chance))
    )
    return 2 * np.minimum(upper, lower)


def broken_signs(family: Family, elicited: Counts) -> dict[str, str]:
    """By parent, describe the largest fall of the elicited probabilities along its sign."""
    broken, child = {}, family.child
    for position, low, high, before, after in _steps(family, elicited):
        if (falls := before - after).max(initial=0) > _ROUNDING:
            worst = step, curve = np.unravel_index(falls.argmax(), falls.shape)
            chances = float(before[worst]), float(after[worst])
            more, less = map(exact_percent, chances)
            if more == less:
                more, less = (f"{100 * chance:.10g}%" for chance in chances)
            or_higher = " or higher" if curve + 2 < child.n_levels else ""
            broken[family.parents[position].name] = (
                f"the chance of {child.name}={child.states[curve + 1]!r}{or_higher} is "
                f"{more}{_given(family, low[step])}, but only {less}{_given(family, high[step])}"
            )
    return broken


def cells_against_signs(family: Family, elicited: Counts) -> Iterator[tuple[np.ndarray, slice]]:
    """Both sides of every fall along a sign: a configuration, and the states that add up to it."""
    for _, low, high, before, after in _steps(family, elicited):
        for *sides, falls in zip(low, high, before - after, strict=True):
            if falls.max(initial=0) > _ROUNDING:
                states = slice(falls.argmax() + 1, family.child.n_levels)
                yield from ((side, states) for side in sides)


def short_of_margins(family: Family, elicited: Counts) -> list[str]:
    """The parents along which a whole table rises by less than their probability margins."""
    return [
        family.parents[position].name
        for position, low, _, before, after in _steps(family, elicited)
        if (margin := family.margin("probability", position)) is not None
        and (after - before < margin[family.ranks(position)[low[:, position]]] - _ROUNDING).any()
    ]


def _steps(
    family: Family, elicited: Counts
) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
    """For each signed parent: its position, the pairs of elicited configurations that are
    neighbours along it, and each P(child > level) at the low one and at the high one."""
    probabilities = normalized(elicited.weights[:, : family.child.n_levels])
    above = 1 - probabilities.cumsum(axis=1)[:, :-1]
    for position in np.flatnonzero(family.signs).tolist():
        ranks = family.ranks(position)[elicited.configurations[:, position]]
        others = np.delete(elicited.configurations, position, axis=1)
        order = np.lexsort((ranks, *others.T))
        order = order[ranks[order] >= 0]
        paired = (others[order[1:]] == others[order[:-1]]).all(axis=1)
        low, high = order[:-1][paired], order[1:][paired]
        yield (
            position,
            elicited.configurations[low],
            elicited.configurations[high],
            above[low],
            above[high],
        )


def _given(family: Family, configuration: np.ndarray) -> str:
    pairs = zip(family.parents, configuration, strict=True)
    states = ", ".join(f"{parent.name}={parent.states[code]!r}" for parent, code in pairs)
    return f" given {states}" if states else ""
