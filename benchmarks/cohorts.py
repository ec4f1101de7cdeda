"""Generated follow-up, whose true risk by any time is known."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit


class Cohort(NamedTuple):
    """Its odds are proportional. `onset` is the time of each row's event, seen or not."""

    X: pd.DataFrame
    event: pd.Series
    years: pd.Series
    onset: np.ndarray

    def risk(self, horizon: float) -> np.ndarray:
        return expit(log_odds(self.X) + 1.5 * np.log(horizon / 6))


class ConstantHazards(Cohort):
    def risk(self, horizon: float) -> np.ndarray:
        return -np.expm1(-horizon * _hazards(self.X))


def log_odds(X: pd.DataFrame) -> np.ndarray:
    return (0.06 * (X["age"] - 60) + 0.9 * (X["smoker"] == "yes") - 0.5 * X["fitness"]).to_numpy()


def _hazards(X: pd.DataFrame) -> np.ndarray:
    """About as many events, and as much spread in the risk by 5 years."""
    return np.exp(0.7 * log_odds(X)) / 9


def cohort(n: int, seed: int = 0, dependent: bool = True, odds: bool = True) -> Cohort:
    """Smokers are at higher risk. If censoring is `dependent`, they also leave sooner."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.uniform(35, 85, n).round(),
            "smoker": rng.choice(["no", "yes"], n, p=[0.6, 0.4]),
            "fitness": rng.normal(size=n).round(2),
            "site": rng.choice(["north", "south", "west"], n),
        }
    )
    luck = rng.random(n)
    onset = 6 * np.exp((logit(luck) - log_odds(X)) / 1.5) if odds else -np.log(luck) / _hazards(X)
    stay = np.where(X["smoker"] == "yes", 3, 14) if dependent else 8
    contact = np.minimum(rng.exponential(stay, n), 10)
    event, years = pd.Series(1 * (onset <= contact), name="event"), np.minimum(onset, contact)
    return (Cohort if odds else ConstantHazards)(X, event, pd.Series(years, name="years"), onset)
