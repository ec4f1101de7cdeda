"""Logistic recalibration: a new intercept for each logit, and one slope for them all."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import approx_fprime, minimize
from scipy.special import expit, log_softmax, softmax

from bnlearn_clr._cpd_factory.logistic_cpd import between_curves
from bnlearn_clr._network.revision import SLOPE_SCALE, Revision
from bnlearn_clr._terms.model import Link
from bnlearn_clr._terms.revising.applying import Revisable

_LOG_SLOPES = (-12.0, 5.0)
_LEAST_GAP = 1e-6  # between two ordinal curves
_ABSENT_ROWS = 0.5
_MOST_ROUNDS, _SETTLED = 6, 2e-3
_SMALLEST = 1e-300


def recalibrated(
    old: Revisable, codes: np.ndarray, classes: np.ndarray, weights: np.ndarray, slope: bool
) -> tuple[Revision, Revisable]:
    """Summing out blanks does not commute with a slope or a shift. So each round gives those rows
    an offset: what the revised network says of them, less what the line says."""
    model, counts = old.model, np.bincount(classes, weights, old.model.link.n_classes)
    fitted = old.network.posterior(codes, model.target)
    rows, classes, weights = _with_every_class(fitted, classes, weights, counts)
    codes, logits = codes[:, rows], logits_from(model.link, fitted[rows])
    line = Line(model.link, logits, classes, weights, least_gaps(old), slope, np.zeros(()))
    blank = (codes[: len(model.variables)] < 0).any(axis=0)
    for _ in range(_MOST_ROUNDS):
        new = old.revised(line.revision, counts)
        if not blank.any():
            break
        found = np.log(np.maximum(new.network.posterior(codes[:, blank], model.target), _SMALLEST))
        offsets = np.zeros(fitted[rows].shape)
        offsets[blank] = found - line.scores(line.optimum)[blank]
        last, line = line, replace(line, offsets=offsets)
        if np.abs(line.optimum - last.optimum).max() < _SETTLED:
            return last.revision, new
    else:
        new = old.revised(line.revision, counts)
    return line.revision, new


def least_gaps(old: Revisable) -> np.ndarray:
    """How near each ordinal curve comes to the next, in any row. Other links have none."""
    if not old.model.link.is_ordinal:
        return np.zeros(0)
    tables = (table.reshape(-1, table.shape[-1]) for table in old.model.tables().values())
    return np.sum([-np.diff(table).max(axis=0) for table in tables], axis=0)


@dataclass(frozen=True)
class Line:
    """The rows' `logits` become slope * logits + intercept, and `offsets` go to the classes' logs.

    A point is the slope's logarithm, and then the intercept's coordinates. For ordinal curves those
    are the first curve's, and then each new least gap, whose bound keeps the curves from crossing.
    """

    link: Link
    logits: np.ndarray
    classes: np.ndarray
    weights: np.ndarray
    gaps: np.ndarray
    has_slope: bool
    offsets: np.ndarray

    @cached_property
    def optimum(self) -> np.ndarray:
        start = np.append(np.zeros(self.link.n_classes - len(self.gaps)), self._gaps + _LEAST_GAP)
        bounds: list[tuple] = [_LOG_SLOPES if self.has_slope else (0, 0)]
        bounds += [(None, None)] * (len(start) - 1 - len(self.gaps))
        bounds += [(_LEAST_GAP, None)] * len(self.gaps)
        options = {"ftol": 1e-15, "gtol": 1e-9}
        return minimize(self._loss, start, jac=True, bounds=bounds, options=options).x

    @cached_property
    def revision(self) -> Revision:
        """Its doubt is Laplace's approximation."""
        point, free = self.optimum, slice(int(not self.has_slope), None)
        slope, intercept = np.exp(point[0]), self._intercept(point)
        hessian = approx_fprime(point, lambda at: self._loss(at)[1], 1e-6)[free, free]
        values, vectors = np.linalg.eigh((hessian + hessian.T) / 2 * self.weights.sum())
        by_point = np.zeros((len(point), 1 + len(intercept)))
        by_point[0], by_point[1:, 1:] = [1, *(slope * self._anchor - intercept)], self._basis
        root = (vectors / np.sqrt(np.maximum(values, 1e-2))).T
        return Revision(float(slope), intercept, root @ by_point[free])

    def scores(self, point: np.ndarray) -> np.ndarray:
        """The logarithms of the classes' probabilities, plus a constant for each row."""
        logits = np.exp(point[0]) * self.logits + self._intercept(point)
        if not self.link.is_ordinal:
            return logits @ self.link.to_scores
        tilt = 1.0 if self.link.tilt is None else self.link.tilt
        return np.log(np.maximum(between_curves(logits) * tilt, _SMALLEST))

    def _loss(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        """For each unit of weight, and its gradient."""
        logs = log_softmax(self.scores(point) + self.offsets, axis=1)
        own, slope = (np.arange(len(logs)), self.classes), np.exp(point[0])
        by_score = np.exp(logs)
        by_score[own] -= 1
        by_logit = self.weights[:, None] * self._backward(point, by_score)
        by_slope = slope * np.vdot(by_logit, self.logits + self._anchor)
        gradient = np.append(by_slope + point[0] / SLOPE_SCALE**2, self._basis @ by_logit.sum(0))
        loss = (point[0] / SLOPE_SCALE) ** 2 / 2 - self.weights @ logs[own]
        return loss / self.weights.sum(), gradient / self.weights.sum()

    def _backward(self, point: np.ndarray, by_score: np.ndarray) -> np.ndarray:
        if not self.link.is_ordinal:
            return by_score @ self.link.to_scores.T
        logits = np.exp(point[0]) * self.logits + self._intercept(point)
        by_logit = by_score[:, 1:] * expit(-logits) - by_score[:, :-1] * expit(logits)
        by_gap = by_score[:, 1:-1] / np.expm1(np.clip(-np.diff(logits), _LEAST_GAP / 2, 500))
        by_logit[:, :-1] += by_gap
        by_logit[:, 1:] -= by_gap
        return by_logit

    def _intercept(self, point: np.ndarray) -> np.ndarray:
        return np.exp(point[0]) * self._anchor + point[1:] @ self._basis

    @cached_property
    def _gaps(self) -> np.ndarray:
        """A row with blanks is a mixture, whose curves may be nearer than any complete row's."""
        if not self.link.is_ordinal:
            return self.gaps
        return np.maximum(np.minimum(self.gaps, -np.diff(self.logits).max(axis=0)), 0)

    @cached_property
    def _anchor(self) -> np.ndarray:
        """The shift that would make each ordinal curve touch the next."""
        return np.append(0, self._gaps.cumsum()) * np.ones(self.link.n_logits)

    @cached_property
    def _basis(self) -> np.ndarray:
        if not self.link.is_ordinal:
            return self.link.from_scores[1:]
        basis = -np.triu(np.ones((self.link.n_logits,) * 2))
        basis[0] = 1
        return basis


def logits_from(link: Link, probabilities: np.ndarray) -> np.ndarray:
    logs = np.log(np.maximum(probabilities, _SMALLEST))
    if not link.is_ordinal:
        return logs @ link.from_scores
    plain = softmax(logs - (0 if link.tilt is None else np.log(link.tilt)), axis=1) + _SMALLEST
    return np.log(plain[:, :0:-1].cumsum(axis=1)[:, ::-1]) - np.log(plain[:, :-1].cumsum(axis=1))


def _with_every_class(
    fitted: np.ndarray, classes: np.ndarray, weights: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The places, classes and weights of the rows. A class that none shows would be ruled out, so
    its likeliest row comes again, as half a row of it or as much as was expected."""
    absent = np.flatnonzero(counts == 0)
    rows = np.append(np.arange(len(classes)), fitted[:, absent].argmax(axis=0))
    expected = np.minimum(weights @ fitted[:, absent], _ABSENT_ROWS)
    return rows, np.append(classes, absent), np.append(weights, expected)
