"""What the plots draw, read back from the axes."""

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.patches import StepPatch
from sklearn.calibration import calibration_curve

from bnlearn_clr import BNCClassifier, CLRClassifier, plots
from bnlearn_clr.datasets import load_dataset
from tests.plots.support import patches, texts, ticks


def test_risk_is_the_mean_prediction(ax, signed):
    model, X = signed
    plots.plot_risk(model, X, "dose", ax=ax)
    states = [label.get_text() for label in ax.get_xticklabels()]
    expected = [model.predict_proba(X.assign(dose=state))[:, 1].mean() for state in states]
    assert states == ["high", "mid", "low"]
    np.testing.assert_allclose(ax.lines[0].get_ydata(), expected)


def test_risk_of_a_binned_column_of_an_array(ax):
    X, y = load_dataset("iris")
    X, order = X.to_numpy(), sorted(set(y))
    model = CLRClassifier(monotone={2: "+"}, class_order=order).fit(X, y)
    plots.plot_risk(model, X, "x2", ax=ax)
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    assert names == [f"above {label}" for label in order[:2]]
    X[:, 2] = 0
    lowest = [patch.get_data().values[0] for patch in ax.patches]
    shares = model.predict_proba(X).mean(axis=0)
    np.testing.assert_allclose(lowest, [shares[1:].sum(), shares[2]])


def test_risk_goes_by_integer_labels_as_prediction_does(ax):
    X, y = load_dataset("iris")
    X = X.set_axis(range(4), axis=1)
    model = BNCClassifier.from_preset("nb").fit(X, y)
    for given in (X, X.iloc[:, ::-1]):
        plots.plot_risk(model, given, "x0", label=y.iloc[0], ax=ax)
    first, second = (patch.get_data().values for patch in patches(ax, StepPatch))
    np.testing.assert_array_equal(first, second)


def test_risk_lies_on_the_real_axis(ax, lender):
    model, X = lender
    plots.plot_risk(model, X.iloc[:200], "debt", ax=ax)
    values, edges, _ = patches(ax, StepPatch)[0].get_data()
    for debt in (300, 3000, 30_000):
        expected = model.predict_proba(X.iloc[:200].assign(debt=debt))[:, 1].mean()
        assert values[np.searchsorted(edges, debt) - 1] == pytest.approx(expected)
    assert edges[-1] < ticks(ax.xaxis)["-9"] < ticks(ax.xaxis)["missing"]


def test_trace(ax):
    X, y = load_dataset("iris")
    model = BNCClassifier.from_preset("bnc-mdl").fit(X, y)
    plots.plot_trace(model, ax=ax)
    np.testing.assert_allclose(np.diff(ax.lines[0].get_xdata()), model.trace_["gain"])
    ax.clear()
    plots.plot_trace(BNCClassifier.from_preset("nb").fit(X, y), ax=ax)
    assert texts(ax) == ["No move was taken."]


def test_calibration_equals_scikit_learns(ax):
    rng = np.random.default_rng(0)
    p = rng.random(500)
    y = np.where(rng.random(500) < p**2, "b", "a")
    plots.plot_calibration(y, np.c_[1 - p, p], ["a", "b"], ax=ax)
    observed, predicted = calibration_curve(y == "b", p, n_bins=10, strategy="quantile")
    np.testing.assert_allclose(ax.lines[-1].get_xydata(), np.c_[predicted, observed])


def test_learning_curves_keep_odd_names(ax):
    rows = [(name, n, 1 / n + k) for name in ("_a", "$^$") for n in (1, 10) for k in (0, 1)]
    scores = pd.DataFrame(rows, columns=["model", "train_rows", "error"])
    plots.plot_learning_curves(scores, "error", ax=ax).figure.canvas.draw()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_a", r"\$^\$"]
    np.testing.assert_allclose(ax.lines[0].get_xydata(), [[1, 1.5], [10, 0.6]])


@pytest.mark.parametrize(("higher", "expected"), [(False, (2, 1)), (True, (1, 2))])
def test_comparison_counts_wins(ax, higher, expected):
    scores = pd.DataFrame({"a": [2, 2, 2, 2, 2], "b": [1, 1, 2, 3, np.nan]})
    plots.plot_comparison(scores, "a", "b", higher_is_better=higher, ax=ax)
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    assert names == [f"b better: {expected[0]}", f"a better: {expected[1]}"]


def test_without_axes_a_figure_is_made_and_mistakes_are_named(signed):
    matplotlib.use("agg")
    from matplotlib import pyplot

    model, X = signed
    for made in (plots.plot_network(model.network_), plots.plot_risk(model, X, "age")):
        assert pyplot.fignum_exists(made.figure.number)
        pyplot.close(made.figure)
    with pytest.raises(ValueError, match="Did you mean 'age'"):
        plots.plot_risk(model, X, "aeg")
    with pytest.raises(ValueError, match="Did you mean 'ill'"):
        plots.plot_network(model.network_, target="Ill")
    with pytest.raises(TypeError, match="fitted"):
        plots.plot_network(BNCClassifier())


def test_calibration_is_of_the_event(ax):
    plots.plot_calibration(["bad", "good", "good"], [[0.3, 0.7]] * 3, ["bad", "good"], ax=ax)
    assert ax.get_xlabel() == "predicted chance of bad"
