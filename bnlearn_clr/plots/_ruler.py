"""Where a column's states lie along an axis."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import NullLocator

from bnlearn_clr._data.variable import Variable
from bnlearn_clr.plots._style import (
    DIVIDE,
    literal,
    longest_line,
    number_label,
    round_ticks,
    wrapped,
)

# In nats a row. Chosen so that on german the amount gets a log scale, and the duration does not.
_WORTH_A_LOG_SCALE = 0.45
_OUTLIERS, _END_BIN = 0.005, 0.2  # the most rows that a tail may hold, and still be cut short
_LONGEST_TAIL = 2.0  # as a multiple of the length that the other rows cover
_GAP, _SLOT = 0.07, 0.16  # before the states that stand apart, and for each, as parts of the axis
_TICK_GAP = 0.17
_MOST_NAMED_STATES = 15
_LETTER = 5.8  # points


@dataclass(frozen=True)
class Scale:
    """Linear, or with a `knee` asinh(x / knee), which is a logarithm that also takes 0 and less."""

    knee: float | None = None

    def forward(self, values: np.ndarray) -> np.ndarray:
        return values if self.knee is None else np.arcsinh(values / self.knee)

    def inverse(self, places: np.ndarray) -> np.ndarray:
        return places if self.knee is None else np.sinh(places) * self.knee


@dataclass(frozen=True)
class Ruler:
    """State k covers `spans[k]`, in the column's own units, and a mark for it goes at `places[k]`.

    The first `n_along` states lie along the axis. The rest, a blank and special values, stand apart
    beyond the `divide`.
    """

    spans: np.ndarray
    places: np.ndarray
    n_along: int
    scale: Scale
    ticks: dict[float, str]
    title: str

    @classmethod
    def of_numbers(cls, variable: Variable, rows: np.ndarray) -> "Ruler":
        """Bins, or a few numbers, at their real places. `rows` counts each state's."""
        n = variable.n_levels
        if variable.edges is None:
            values = np.array(variable.states[:n], float)
            scale = _best_scale(values, np.ones(n - 1))
            at = scale.forward(values)
            room = np.ptp(at) / (2 * n)
            ends = np.r_[at[0] - room, (at[:-1] + at[1:]) / 2, at[-1] + room]
            ticks, remarks = _spaced(values, scale, 0.06 * np.ptp(at)), []
        else:
            bounds, rows = _bounds(variable), rows[:n] + 1e-9
            scale = _best_scale(bounds, rows)
            ends = _trimmed(scale.forward(bounds), rows)
            at, ticks = (ends[:-1] + ends[1:]) / 2, _round_numbers(ends[[0, -1]], scale)
            remarks = _beyond(variable, bounds[ends != scale.forward(bounds)])
        remarks = ["days"] * variable.duration + ["log scale"] * (scale.knee is not None) + remarks
        title = literal(variable.name) + (f" ({'; '.join(remarks)})" if remarks else "")
        starts = ends[-1] + np.ptp(ends) * (_GAP + _SLOT * np.arange(variable.size - n))
        apart = starts[:, None] + np.ptp(ends) * _SLOT * np.array([0.1, 0.9])
        spans = scale.inverse(np.vstack([np.c_[ends[:-1], ends[1:]], apart]))
        places = scale.inverse(np.r_[at, apart.mean(axis=1)])
        # Ticks far from 0 and near each other, such as timestamps, need more digits.
        digits = min(6 + int(np.log10(1 + np.abs(spans[:n]).max() / np.ptp(spans[:n]))), 15)
        names = {value: number_label(value, digits) for value in ticks}
        names |= {places[k]: state_name(variable, k, 10) for k in range(n, variable.size)}
        return cls(spans, places, n, scale, names, title)

    @classmethod
    def of_names(cls, variable: Variable, order: np.ndarray) -> "Ruler":
        """A slot for each state, the levels in this order."""
        n = variable.n_levels
        places = np.r_[np.argsort(order), np.arange(n, variable.size) + 0.4]
        named = [*order[:: 1 + max(n - 1, 0) // _MOST_NAMED_STATES], *range(n, variable.size)]
        ticks = {places[k]: state_name(variable, k, 14 if len(named) <= 6 else 28) for k in named}
        spans = np.add.outer(places, [-0.5, 0.5])
        return cls(spans, places, n, Scale(), ticks, literal(variable.name))

    @property
    def divide(self) -> float | None:
        if not 0 < self.n_along < len(self.spans):
            return None
        sides = np.array([self.spans[: self.n_along].max(), self.spans[self.n_along, 0]])
        return float(self.scale.inverse(self.scale.forward(sides).mean()))

    def apply(self, axis: Axis) -> None:
        which = "x" if axis is axis.axes.xaxis else "y"
        if self.scale.knee is not None:
            getattr(axis.axes, f"set_{which}scale")("asinh", linear_width=self.scale.knee)
        axis.set_ticks(list(self.ticks), list(self.ticks.values()), fontsize="small")
        axis.set_minor_locator(NullLocator())
        if self.divide is not None:
            (axis.axes.axvline if which == "x" else axis.axes.axhline)(self.divide, **DIVIDE)
        ends = self.scale.forward(np.array([self.spans.min(), self.spans.max()]))
        # Without a margin, the frame would hide a narrow bin at either end.
        limits = self.scale.inverse(ends + np.ptp(ends) * np.array([-0.015, 0.015]))
        axis.axes.set(**{f"{which}lim": limits, f"{which}label": self.title})
        if which == "x" and self._is_crowded(axis.axes.bbox.width * 72 / axis.axes.figure.dpi):
            for text in axis.get_ticklabels():
                text.set(rotation=40, ha="right", rotation_mode="anchor")

    def _is_crowded(self, points: float) -> bool:
        """Whether two neighbouring labels would touch on an axis of this length."""
        values = sorted(self.ticks)
        at = self.scale.forward(np.array(values)) * points / np.ptp(self.scale.forward(self.spans))
        widths = _LETTER * np.array([longest_line([self.ticks[value]]) for value in values])
        return bool((np.diff(at) < (widths[:-1] + widths[1:]) / 2).any())


def is_numeric(variable: Variable) -> bool:
    """Whether the column has a real axis: bins, or at least three rising numbers."""
    if variable.edges is not None:
        return len(variable.edges) > 0
    levels = variable.states[: variable.n_levels]
    if not variable.ordered or len(levels) < 3 or not all(isinstance(v, Real) for v in levels):
        return False
    return bool(np.isfinite(levels).all() and (np.diff(levels) > 0).all())


def state_name(variable: Variable, code: int, width: int = 24) -> str:
    return wrapped(literal(variable.states[code]), width)


def _bounds(variable: Variable) -> np.ndarray:
    """The cuts, between the ends of the training range.

    Without that range, or where a cut lies on or outside it, an end bin is given a short length.
    """
    cuts = np.array(variable.edges, float)
    low, high = variable.training_range or cuts[[0, -1]]
    room = 0.05 * (max(high, cuts[-1]) - min(low, cuts[0])) or 0.5 * abs(cuts[0]) or 1.0
    if low >= cuts[0]:
        low = cuts[0] - min(room, np.diff(cuts).min(initial=np.inf))
    return np.r_[low, cuts, high if high > cuts[-1] else cuts[-1] + room]


def _trimmed(ends: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Cut the axis short where an outlier would squeeze the other rows into a corner."""
    below = np.r_[0, rows.cumsum()] / rows.sum()
    # An end bin is level, so more of it may go unseen.
    first = max(int((below <= _OUTLIERS).sum()) - 1, int(below[1] < _END_BIN))
    last = min(int((below < 1 - _OUTLIERS).sum()), len(rows) - int(below[-2] > 1 - _END_BIN))
    if last - first < 2:
        return ends
    core = ends[last] - ends[first]
    low = ends[first] - core / 4 if ends[first] - ends[0] > _LONGEST_TAIL * core else ends[0]
    high = ends[last] + core / 4 if ends[-1] - ends[last] > _LONGEST_TAIL * core else ends[-1]
    return ends.clip(low, high)


def _beyond(variable: Variable, cut_off: np.ndarray) -> list[str]:
    """A remark where the axis does not end at the ends of the training range."""
    if variable.training_range is None:
        return ["range unknown"]
    ends = [number_label(end) for end in variable.training_range if end in cut_off]
    return [f"rows reach {' and '.join(ends)}"] if ends else []


def _best_scale(bounds: np.ndarray, rows: np.ndarray) -> Scale:
    """Linear or log, by which gives the rows more room: the mean log of their bins' lengths."""

    def room(scale: Scale) -> float:
        lengths = np.diff(_trimmed(scale.forward(bounds), rows))
        return np.average(np.log(np.maximum(lengths / lengths.sum(), 1e-9)), weights=rows)

    sizes = np.abs(bounds[bounds != 0])
    # Where numbers have both signs, a small knee would split one hump of rows in two.
    knee = np.median(sizes) if bounds[0] < 0 else sizes[0] / (10 if bounds[0] else 1)
    return Scale(knee) if room(Scale(knee)) > room(Scale()) + _WORTH_A_LOG_SCALE else Scale()


def _round_numbers(ends: np.ndarray, scale: Scale) -> list[float]:
    low, high = scale.inverse(ends)
    wanted = round_ticks(low, high, 7)
    if scale.knee is not None:
        powers = np.arange(np.floor(np.log10(scale.knee)), np.log10(max(-low, high)))
        wanted = np.r_[
            0, np.outer([1, -1, 3, -3, 2, -2, 5, -5], 10 ** powers[::-1]).ravel(), wanted
        ]
    inside = np.abs(scale.forward(wanted) - ends.mean()) <= np.ptp(ends) * (0.5 + 1e-9)
    return _spaced(wanted[inside], scale, _TICK_GAP * np.ptp(ends) * (scale.knee is not None))


def _spaced(values: np.ndarray, scale: Scale, gap: float) -> list[float]:
    """Take values in turn, passing over any too near one already taken."""
    taken: list[float] = []
    for value in values:
        if (np.abs(scale.forward(np.array(taken)) - scale.forward(value)) >= gap).all():
            taken.append(float(value))
    return sorted(taken)
