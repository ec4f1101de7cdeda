"""What the plots draw, read back from the axes."""

from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, PathPatch
from sklearn.calibration import calibration_curve

from bnlearn_clr import BNCClassifier, CLRClassifier, CPDFactory, plots
from bnlearn_clr.datasets import load_dataset
from bnlearn_clr.plots._graph import Picture, _track
from bnlearn_clr.plots._notebook import network_html
from tests.runs.support import patients

MINUS = "\N{MINUS SIGN}"


@pytest.fixture
def ax():
    return FigureCanvasAgg(Figure((9, 7), layout="constrained")).figure.add_subplot()


@pytest.fixture(scope="module")
def signed():
    frame = patients(300)
    model = BNCClassifier.from_preset(
        "bnc-2p",
        monotone={"age": "+", "dose": "-"},
        levels={"dose": ["high", "mid", "low"]},
        class_order=["no", "yes"],
    )
    return model.fit(frame.drop(columns="ill"), frame["ill"]), frame.drop(columns="ill")


def texts(ax):
    return [text.get_text() for text in ax.texts]


def patches(ax, kind):
    return [patch for patch in ax.patches if isinstance(patch, kind)]


def test_a_small_network_shows_every_arc_and_sign(ax, signed):
    model, _ = signed
    assert plots.plot_network(model, ax=ax) is ax
    assert sorted(texts(ax)) == sorted([*model.dag_, "+", MINUS])
    assert len(patches(ax, PathPatch)) == len(model.dag_.edges)


@pytest.mark.parametrize("preset", ["nb", "tan", "bnc-2p", "ml-2p"])
def test_37_nodes_are_readable(ax, preset):
    model = BNCClassifier.from_preset(preset).fit(*load_dataset("chess"))
    picture = Picture.of(model, None)
    hidden = {("class", child) for child in picture.shades}
    assert {*picture.layout.routes, *hidden} == {*model.dag_.edges}
    for arc, route in picture.layout.routes.items():
        for node, (centre, size) in picture.layout.boxes.items():
            assert node in arc or not (abs(_track(route) - centre) < size / 2).all(axis=1).any()
    ax.figure.set_size_inches(np.array(picture.inches) + 0.1)
    picture.draw(ax)
    ax.figure.canvas.draw()
    boxes = [box.get_window_extent() for box in patches(ax, FancyBboxPatch)]
    labels = [text for text in ax.texts if text.get_text() in model.dag_]
    assert len(boxes) == 37 and not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    for box, label in zip(boxes, labels, strict=True):
        assert label.get_fontsize() > 9 and box.width > label.get_window_extent().width
    assert max(picture.inches) < 18


def test_each_arrow_runs_from_its_parents_edge_to_its_childs(capfd):
    model = BNCClassifier.from_preset("tan").fit(*load_dataset("pima"))
    for aspect in (0.2, 5):  # down, and to the right
        layout = Picture.of(model, None, aspect).layout
        for arc, route in layout.routes.items():
            for node, end in zip(arc, route[[0, -1]], strict=True):
                centre, size = layout.boxes[node]
                assert abs(max(abs(end - centre) - size / 2)) < 2
    assert capfd.readouterr().err == ""


def test_many_parents_are_shaded_and_keep_their_signs(ax):
    X = np.random.default_rng(0).integers(2, size=(30, 40))
    plots.plot_network(CLRClassifier(monotone={0: 1, 1: -1}).fit(X, X[:, 0]), ax=ax)
    assert not patches(ax, PathPatch) and len(patches(ax, FancyBboxPatch)) == 41
    assert texts(ax).count("+") == texts(ax).count(MINUS) == 1
    assert any(text.startswith("Green: parents of class") for text in texts(ax))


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
    observed, predicted = calibration_curve(y == "b", p, n_bins=10)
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


def test_notebook_html_keeps_names_as_text():
    names = ["<b>x</b>", "$\\frac$", "a--b\x00", "年齢"]
    network = CPDFactory().fit_network(
        [names[:2]], pd.DataFrame(np.eye(4, dtype=int), columns=names)
    )
    html = network_html(network, "<b>x</b>")
    page = ElementTree.fromstring(html)
    shown = {text.text for text in page.iter("{http://www.w3.org/2000/svg}text")}
    assert shown == {name.replace("\x00", " ") for name in names}
    summary = "A network of 4 nodes and 1 arc. <b>x</b> has 0 parents and 1 child."
    assert "".join(page[0].itertext()) == summary
    assert html == network_html(network, "<b>x</b>")
