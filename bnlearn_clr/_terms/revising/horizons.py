"""Revising a model of the event by a horizon: another horizon, or another cohort's follow-up."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from bnlearn_clr._core.shards import LocalShards
from bnlearn_clr._cpd_factory.proportional_odds import ProportionalOdds
from bnlearn_clr._data.data import Data
from bnlearn_clr._data.follow_up import refuse_unreached
from bnlearn_clr._data.horizon import Horizon
from bnlearn_clr._data.intervals import Intervals
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.revision import Revision
from bnlearn_clr._terms.baseline import Baseline
from bnlearn_clr._terms.coefficient_draws import CoefficientDraws
from bnlearn_clr._terms.fitting.odds_rate import Lines
from bnlearn_clr._terms.revising.applying import Revisable
from bnlearn_clr._terms.revising.recalibration import logits_from, recalibrated


def moved(old: Revisable, horizon: Horizon) -> tuple[Revision, Revisable]:
    """Of the terms, only the intercept changes."""
    baseline, target = old.model.baseline, old.model.target
    assert baseline is not None
    refuse_unreached(horizon, baseline.intervals.last, np.array([baseline.intervals.first]))
    shift, departures = baseline.at(horizon.time)
    new = old.revised(revision := Revision(1.0, np.array([shift]), np.zeros((0, 2))))
    draws, nodes, variables = new.model.uncertainty, [*new.network.nodes], [*new.model.variables]
    assert isinstance(draws, CoefficientDraws)
    variables[target] = replace(variables[target], horizon=horizon)
    nodes[target] = replace(nodes[target], variable=variables[target])
    model = replace(
        new.model,
        variables=tuple(variables),
        uncertainty=draws.shifted(departures[:, None], new.model.link),
        baseline=baseline.from_time(horizon.time),
    )
    return revision, Revisable(model, BayesNet(tuple(nodes), factors=new.network.factors))


def recalibrated_on_follow_up(
    old: Revisable,
    codes: np.ndarray,
    event: np.ndarray,
    weights: np.ndarray,
    slope: bool,
    follow_up: np.ndarray,
) -> tuple[Revision, Revisable]:
    """Proportional odds in the old logit gives the new baseline, and completes the censored rows.

    The usual recalibration follows, at the horizon itself. Completed rows would overstate what is
    known, so their weights shrink until the intercept is as uncertain as it is in the first step.
    """
    model, draws = old.model, old.model.uncertainty
    horizon, last = model.variables[model.target].horizon, float(follow_up.max())
    assert horizon and isinstance(draws, CoefficientDraws)
    refuse_unreached(horizon, last, follow_up[event])
    intervals = Intervals.of(follow_up[event], weights[event], horizon.time, last)
    rows = Data((intervals.variable,), intervals.codes(follow_up, event)[None], weights)
    logits = logits_from(model.link, old.network.posterior(codes, model.target))
    logits -= np.average(logits, 0, weights)
    start = ProportionalOdds.of(rows, intervals.n_until(horizon.time))
    if slope:
        lines = Lines.fit(start, rows, logits)
        logits *= lines.probabilities @ lines.slopes
    loss = start.given(rows, by_block := LocalShards[np.ndarray]([logits]), 0.0)

    expected = expit(logits[:, 0] + loss.offsets[-1])
    variance = np.linalg.inv(loss.in_offsets(rows, by_block)[2])[-1, -1]
    worth = min(1 / (weights @ (expected * (1 - expected))) / variance, 1.0)
    places, classes, shares = loss.completed(rows, logits)
    revision, new = recalibrated(old, codes[:, places], classes, worth * shares, slope)

    longer, rng = loss.extended(rows, by_block), np.random.default_rng(len(model.history))
    root = np.linalg.inv(np.linalg.cholesky(longer.in_offsets(rows, by_block)[2])).T
    departures = root @ rng.standard_normal((len(root), draws.n_draws))
    baseline = Baseline(intervals, longer.offsets, departures).from_time(horizon.time)
    return revision, replace(new, model=replace(new.model, baseline=baseline))
