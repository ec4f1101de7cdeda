"""Small models that between them use every field of a saved file."""

from pathlib import Path

import numpy as np
import pandas as pd

from bnlearn_clr import BNCClassifier, CLRClassifier, CPDFactory

SAVED = Path(__file__).parent / "saved"
DOSES = ["low", "mid", "high"]
OUTCOMES = ["mild", "bad", "awful"]


def mixed_rows(n_rows=150):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "grade": rng.choice([2, 10], n_rows),
            "dose": rng.choice(DOSES, n_rows),
            "age": rng.uniform(20, 80, n_rows).round() * (rng.random(n_rows) < 0.9),
            "smoker": rng.random(n_rows) < 0.4,
            "ward (é)": rng.choice(["$n", "None", "2"], n_rows),
            "share": rng.choice([0.25, 0.5], n_rows),
        }
    )
    score = X["grade"] / 5 + X["dose"].map(DOSES.index) + X["age"] / 30 + rng.logistic(size=n_rows)
    return X, pd.Series(np.array(OUTCOMES)[np.digitize(score, [3, 4.5])], name="outcome")


def fitted_models():
    X, y = mixed_rows()
    columns = {"levels": {"dose": DOSES}, "missing_values": {"age": [0]}}
    clr = CLRClassifier(
        model="m3",
        monotone={"grade": "+", "dose": 1, "age": "+"},
        margin={"difference": {"dose": [0.1, 0.2]}},
        interactions={("dose", "grade"): "+"},
        class_order=OUTCOMES,
        class_prior={"mild": 0.7, "bad": 0.2, "awful": 0.1},
        decision="median",
        bins={"age": [40, 65]},
        **columns,
    )
    factory = CPDFactory(
        model={"ward (é)": "m2", "smoker": "monotone-table"},
        monotone={("dose", "age"): "+", ("grade", "smoker"): "-"},
        missing="state",
        **columns,
    )
    arcs = [("dose", "age"), ("grade", "smoker"), ("dose", "ward (é)"), ("age", "share")]
    bnc = BNCClassifier.from_preset("bnc-2p", monotone={"grade": "+"}, **columns)
    return {
        "network": factory.fit_network(arcs, X),
        "clr": clr.fit(X, y),
        "bnc": bnc.fit(X, y != "mild"),
    }


def answers(model, rows):
    """Probabilities for these rows, from a classifier or a network."""
    if hasattr(model, "predict_proba"):
        return model.predict_proba(rows)
    return np.array([model.query("dose", row.drop("dose")) for _, row in rows.iterrows()])


def patients(n_rows=300, n_columns=8, seed=0):
    """Grades of 0 to 3 that go together, so many that nearly every row is unique, and a class."""
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=(n_rows, 1)) + 1.5 * rng.normal(size=(n_rows, n_columns))
    X = pd.DataFrame(np.digitize(hidden, [-1.2, 0, 1.2])).add_prefix("v")
    score = 0.3 * (X - 1.5).sum(axis=1) + (X["v0"] - 1.5) * (X["v1"] - 1.5)
    return X, pd.Series(score + rng.logistic(size=n_rows) > 0.3, name="ill").astype(int)
