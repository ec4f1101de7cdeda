"""No label is cut or runs off, no key covers data, and a colour or a distance has one meaning."""

import re
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from bnlearn_clr import BNCClassifier, plots
from bnlearn_clr._validation.report import charts
from bnlearn_clr._validation.report.figures import SQUARE
from bnlearn_clr.plots import _effects, _svg
from bnlearn_clr.plots._importances import importances_inches
from bnlearn_clr.plots._style import literal, wrapped
from bnlearn_clr.plots._terms import ranked_terms, read_terms

COLUMNS = [
    "months_since_the_most_recent_missed_payment_of_any_kind",
    "Purpose, as the client told it",
]
MODELS = ["logistic-regression", "the-default-with-every-sign-and-margin-that-we-know", "nb"]


@pytest.fixture(scope="module")
def wordy():
    rng = np.random.default_rng(0)
    states = [f"to consolidate the debts of a household of {n}" for n in range(8)]
    X = pd.DataFrame({COLUMNS[0]: rng.choice([*"pqr"], 400), COLUMNS[1]: rng.choice(states, 400)})
    classes = [f"written off after {n} written reminders" for n in range(3)]
    y = pd.Series(rng.choice(classes, 400), name="outcome_of_the_loan_at_maturity")
    arcs = [(column, y.name) for column in X]
    return BNCClassifier(structure=arcs, tables="local", cpd="table").fit(X, y), X


def assert_legible(draw, inches, names):
    axes = []
    _svg.to_svg(lambda ax: (axes.append(ax), draw(ax=ax)), inches, "")
    [ax], figure = axes, axes[0].figure
    FigureCanvasAgg(figure).draw()
    labels = [ax.xaxis.label, ax.yaxis.label]
    labels += [t for t in ax.get_yticklabels() if any(map(str.isalpha, t.get_text()))]
    labels += [child for child in ax.get_children() if isinstance(child, Text)]
    if key := ax.get_legend():
        assert key.get_window_extent().y0 >= ax.bbox.y1 - 1
        labels += key.texts
    for label in (label for label in labels if label.get_text()):
        box = label.get_window_extent().padded(-2)
        assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max), label
    text = re.sub(r"\s", "", "|".join(label.get_text() for label in figure.findobj(Text)))
    assert "…" not in text and all(name.replace(" ", "") in text for name in names)
    boxes = sorted((t.get_window_extent() for t in ax.get_yticklabels()), key=lambda box: box.y0)
    assert all(low.y1 <= high.y0 + 1 for low, high in pairwise(boxes))
    assert min(ax.bbox.size) > 0.5 * figure.dpi


def test_long_names_are_whole_in_the_pictures_of_a_model(wordy):
    model, X = wordy
    assert_legible(partial(plots.plot_importances, model), importances_inches(model, 20), COLUMNS)
    for term in read_terms(model, ranked_terms(model)):
        names = [name for v in term.variables for name in (v.name, *v.states)]
        assert_legible(partial(_effects.draw_term, term=term), _effects.inches(term), names)
    assert_legible(partial(plots.plot_waterfall, model, X[:1]), (7, 6.6), COLUMNS)
    assert "…" not in _svg.network_svg(model)


@pytest.mark.parametrize(
    "draw", [charts.draw_roc, charts.draw_calibration, charts.draw_decision_curve]
)
def test_a_key_names_each_model_in_full_and_covers_no_line(draw):
    columns = "threshold sensitivity specificity predicted observed observed_lower observed_upper"
    numbers = dict.fromkeys([*columns.split(), "net_benefit", "net_benefit_all"], [0.1, 0.9] * 3)
    table = pd.DataFrame(numbers).assign(model=np.repeat(MODELS, 2), rows=50)
    assert_legible(partial(draw, table, MODELS), SQUARE, MODELS)


@pytest.mark.parametrize(
    ("name", "lines"),
    [("(-10.25, -3.5]", ["(-10.25,", "-3.5]"]), ("$" * 11, [r"\$" * 10, r"\$"]), ("", [""])],
)
def test_a_line_breaks_inside_no_number_or_escape(name, lines):
    assert wrapped(literal(name), 10).split("\n") == lines


def test_neighbouring_panels_show_the_same_classes():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.choice([*"pqr"], (600, 4)), columns=[*"abcd"])
    y = np.select([X["a"] == X["b"], X["c"] == X["d"]], [0, 1], rng.integers(2, 9, 600))
    arcs = [("class", column) for column in X] + [("a", "b"), ("c", "d")]
    model = BNCClassifier(structure=arcs, tables="local").fit(X, [f"kind {k}" for k in y])
    terms = read_terms(model, ranked_terms(model))
    assert len({term.strongest_curves(1).curves for term in terms if " * " in term.name}) > 1
    shown = {(len(term.variables), term.curves) for term in _effects.with_common_classes(terms)}
    assert sorted((n_columns, len(curves)) for n_columns, curves in shown) == [(1, 7), (2, 1)]


@pytest.mark.parametrize("side", [0, 1])
def test_a_miss_among_extreme_risks_lies_far_from_the_line_and_the_corner(ax, side):
    risk, y = np.repeat([1e-4, 0.1, 0.5, 0.9], 1000), np.zeros((4, 1000), int)
    for group, n_events in zip(y, (10, 100, 500, 900), strict=True):
        group[:n_events] = 1
    plots.plot_calibration(y.ravel(), np.c_[1 - risk, risk], [0, 1], label=side, n_bins=4, ax=ax)
    across, up = (ax.transData - ax.transAxes).transform(ax.lines[-1].get_xydata()).T
    assert np.sort(np.abs(up - across)) == pytest.approx([0, 0, 0, 1 / 3], abs=0.01)


def test_calibration_follows_a_declared_event_though_it_is_the_commoner(ax):
    X, y = pd.DataFrame({"x": [*"pqpq"]}), pd.Series(["bad", "good", "good", "good"])
    model = BNCClassifier.from_preset("nb", class_order=["bad", "good"]).fit(X, y)
    ordered = y.astype(pd.CategoricalDtype(["bad", "good"], ordered=True))
    for labels, classes in ((y, model), (ordered, model.classes_)):
        plots.plot_calibration(labels, model.predict_proba(X), classes, ax=ax)
        assert ax.get_xlabel() == "predicted chance of good"
