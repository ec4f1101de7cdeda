"""Generated follow-up, whose true risk by any time is known."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit


class Cohort(NamedTuple):
    """`onset` is the time of each row's event, seen or not."""

    X: pd.DataFrame
    event: pd.Series
    years: pd.Series
    onset: np.ndarray

    def risk(self, horizon):
        return expit(log_odds(self.X) + 1.5 * np.log(horizon / 6))


def log_odds(X):
    return (0.06 * (X["age"] - 60) + 0.9 * (X["smoker"] == "yes") - 0.5 * X["fitness"]).to_numpy()


def cohort(n, seed=0, dependent=True):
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
    onset = 6 * np.exp((logit(rng.random(n)) - log_odds(X)) / 1.5)
    stay = np.where(X["smoker"] == "yes", 3, 14) if dependent else 8
    contact = np.minimum(rng.exponential(stay, n), 10)
    event, years = onset <= contact, np.minimum(onset, contact)
    return Cohort(X, pd.Series(1 * event, name="event"), pd.Series(years, name="years"), onset)
