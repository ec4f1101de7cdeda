"""Small seeded data sets, and ways to look at a model as its user would."""

import itertools

import numpy as np
import pandas as pd
from pgmpy.inference import VariableElimination
from scipy.special import softmax


def random_problem(seed, n_rows=80, n_columns=4, n_classes=2, most_states=3):
    """Whole-number columns that depend on one another, and a class that depends on them."""
    rng = np.random.default_rng(seed)
    columns = {}
    for name in "abcdefghijkl"[:n_columns]:
        size = rng.integers(2, most_states + 1)
        values = rng.integers(size, size=n_rows)
        if columns:
            source = columns[rng.choice(list(columns))]
            values = np.where(rng.random(n_rows) < 0.4, source % size, values)
        columns[name] = values
    scores = sum(rng.normal(size=(most_states, n_classes))[values] for values in columns.values())
    scores += rng.normal(size=(most_states, most_states, n_classes))[columns["a"], columns["b"]]
    y = (rng.random((n_rows, 1)) > np.cumsum(softmax(scores, axis=1), axis=1)[:, :-1]).sum(axis=1)
    return pd.DataFrame(columns), pd.Series(y, name="class")


def mixed_problem(n_rows=200, seed=0):
    """A column of every type, some with blanks."""
    rng = np.random.default_rng(seed)
    age = rng.normal(50, 12, n_rows)
    dose = pd.Categorical.from_codes(rng.integers(3, size=n_rows), ["low", "mid", "high"], True)
    X = pd.DataFrame(
        {
            "age": np.where(rng.random(n_rows) < 0.1, np.nan, age),
            "dose": dose,
            "ward": rng.choice(np.array(["north", "south", None]), n_rows),
            "smoker": rng.random(n_rows) < 0.4,
            "visits": pd.array(rng.choice(np.array([0, 1, 2, None]), n_rows), "Int64"),
        }
    )
    risk = (age - 50) / 8 + dose.codes - 1 + X["smoker"] + rng.logistic(size=n_rows)
    return X, pd.Series(np.where(risk > 0.5, "ill", "well"), name="status")


def every_setting(X):
    values = [sorted(X[name].dropna().unique()) for name in X]
    return pd.DataFrame(itertools.product(*values), columns=X.columns)


def worst_fall(model, X, monotone):
    """The most by which any P(class > j) moves against a sign, over every setting of X's values."""
    order = [list(model.classes_).index(label) for label in model.class_order_]
    above = 1 - np.cumsum(model.predict_proba(every_setting(X))[:, order], axis=1)
    above = above.reshape(*X.nunique(), -1)
    return max(
        (np.diff(above, axis=X.columns.get_loc(name)) * (-1 if sign == "+" else 1)).max()
        for name, sign in monotone.items()
    )


def worst_fall_under_blanks(model, X, monotone, seed=0, n_rows=100, shown=()):
    """The most by which any P(class > j) moves against a sign, with other cells blank at random.

    Each cell is drawn from its column, so rows that never occur are tried too, and each row has its
    own chance of a blank outside the columns `shown`. A signed column runs through up to 40 values.
    """
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({name: X[name].array[rng.integers(len(X), size=n_rows)] for name in X})
    rows = rows.mask((rng.random(rows.shape) < rng.random((n_rows, 1))) & ~X.columns.isin(shown))
    order = [list(model.classes_).index(label) for label in model.class_order_]
    worst = 0.0
    for name, sign in monotone.items():
        values = X[name].dropna().drop_duplicates().sort_values().array
        places = np.linspace(0, len(values) - 1, min(len(values), 40)).astype(int)
        swept = rows.loc[rows.index.repeat(len(places))].reset_index(drop=True)
        swept[name] = values[np.tile(places, n_rows)]
        above = 1 - np.cumsum(model.predict_proba(swept)[:, order], axis=1)
        steps = np.diff(above.reshape(n_rows, len(places), -1), axis=1)
        worst = max(worst, (steps * (-1 if sign == "+" else 1)).max(initial=0))
    return worst


def pgmpy_posteriors(model, X):
    inference, name = VariableElimination(model.to_pgmpy()), model.class_name_
    answers = []
    for _, row in model.discretize(X).iterrows():
        factor = inference.query([name], row.dropna().to_dict(), show_progress=False)
        answers.append([factor.values[factor.state_names[name].index(k)] for k in model.classes_])
    return np.array(answers)


def cancelling(n_rows, seed=0):
    """The class follows the small difference of two numbers that are nearly the same."""
    rng = np.random.default_rng(seed)
    size, gap, other, noise = rng.normal(size=(4, n_rows))
    X = pd.DataFrame({"a": size + 0.3 * gap, "b": size - 0.3 * gap, "c": other, "d": noise})
    return X, pd.Series(rng.logistic(size=n_rows) < 3 * gap + other, name="class").astype(int)
