"""The picture of a network."""

import sys
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.patches import FancyBboxPatch, PathPatch

from bnlearn_clr import BNCClassifier, CLRClassifier, CPDFactory, plots
from bnlearn_clr.datasets import load_dataset
from bnlearn_clr.plots._graph import picture_of
from bnlearn_clr.plots._notebook import network_html
from bnlearn_clr.plots._picture import _track
from bnlearn_clr.plots._style import ROWS, percent_label
from tests.plots.support import MINUS, patches, texts
from tests.problems import cancelling


def given(arcs, **options):
    X = pd.DataFrame(np.random.default_rng(0).integers(2, size=(200, 5)), columns=[*"abcde"])
    y = pd.Series(X.a | X.b & X.c, name="y")
    return BNCClassifier(structure=arcs, tables="local", **options).fit(X, y)


def test_the_class_is_joined_to_its_drivers_strongest_first(lender):
    model, X = lender
    picture = picture_of(model)
    ranked = list(X.columns[np.argsort(-model.feature_importances_)])
    assert sorted(X, key=lambda v: picture.layout.boxes[v][0, 1]) == ranked
    widths = [picture.links["loan", v].width for v in ranked]
    assert (np.diff(widths) < 0).all()
    assert picture.importances == dict(zip(X, model.feature_importances_, strict=True))


def test_the_signs_are_those_of_the_fit():
    model = given([("a", "y"), ("b", "y")], monotone={"a": "+", ("b", "y"): "+"})
    before = picture_of(model)
    after = picture_of(model.set_params(monotone={"c": "-"}))
    assert (after.links, after.marked) == (before.links, before.marked)


def test_arcs_that_serve_only_the_joint_are_left_out_or_faded():
    model = BNCClassifier().fit(*cancelling(2000))
    terms = [{*columns} for columns in model.effects().attrs["columns"].values()]
    arcs = {*model.dag_.edges}
    idle = {arc for arc in arcs if not any({*arc} - {"class"} <= term for term in terms)}
    picture, whole = picture_of(model), picture_of(model, all_arcs=True)
    assert idle and {*picture.links} == arcs - idle
    assert picture.notes[-1].startswith(f"Left out: {len(idle)} arc")
    assert {*whole.links} == arcs
    assert {arc for arc, link in whole.links.items() if link.colour == ROWS} == idle


def test_an_effect_without_an_arc_is_dashed_and_an_idle_column_is_grey():
    model = given([("a", "y"), ("b", "y"), ("y", "c"), ("d", "c"), ("e", "a")])
    picture = picture_of(model)
    dashed = {frozenset(ends) for ends, link in picture.links.items() if not link.is_arc}
    assert dashed == {frozenset("ab"), frozenset("dy")}
    arcs = {ends for ends, link in picture.links.items() if link.is_arc}
    assert arcs == {*model.dag_.edges} - {("e", "a")}
    assert picture.muted == {"e"} and "e" in picture.layout.boxes


def test_a_signed_arc_stays_although_it_cannot_move_the_class():
    picture = picture_of(given([("a", "y"), ("e", "a")], monotone={("e", "a"): "-"}))
    assert (picture.links["e", "a"].sign, picture.links["e", "a"].colour) == (-1, ROWS)


def test_another_target_fades_the_arcs_of_tables_that_do_not_hold_it():
    model = given([("a", "y"), ("b", "y"), ("y", "c"), ("d", "c"), ("e", "a")])
    picture = picture_of(model.network_, "a")
    faded = {arc for arc, link in picture.links.items() if link.colour == ROWS}
    assert faded == {("y", "c"), ("d", "c")} and picture.muted == {"c", "d"}
    assert ROWS not in {link.colour for link in picture_of(model.network_).links.values()}


def test_a_column_that_moves_the_class_only_at_unseen_states_is_still_joined():
    X = pd.DataFrame({"a": [0, 1] * 20, "dose": 0})
    model = CLRClassifier(monotone={"dose": "+"}, levels={"dose": [0, 1]}).fit(X, X.a.to_numpy())
    picture = picture_of(model)
    assert ("dose", "class") in picture.links and not picture.muted
    assert picture.links["dose", "class"].colour != ROWS


def test_a_model_without_finite_effects_shows_all_its_arcs(ax):
    model = given([("a", "y"), ("y", "c"), ("e", "a")], prior=None)
    assert len(patches(plots.plot_network(model, ax=ax), PathPatch)) == 3
    with pytest.raises(ValueError, match="Fit with a prior"):
        plots.plot_importances(model, ax=ax)


@pytest.mark.parametrize("all_arcs", [False, True])
def test_a_small_network_shows_every_node_and_sign(ax, signed, all_arcs):
    model, _ = signed
    assert plots.plot_network(model, all_arcs=all_arcs, ax=ax) is ax
    expected = sorted([*model.dag_, "+", MINUS])
    assert sorted(text for text in texts(ax) if text in expected) == expected
    if all_arcs:
        assert len(patches(ax, PathPatch)) == len(model.dag_.edges)


@pytest.mark.parametrize(
    ("preset", "all_arcs"), [("nb", False), ("tan", False), ("bnc-2p", True), ("ml-2p", True)]
)
def test_37_nodes_are_readable(ax, preset, all_arcs):
    model = BNCClassifier.from_preset(preset).fit(*load_dataset("chess"))
    picture = picture_of(model, all_arcs=all_arcs)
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
    for text in ax.texts:
        assert ax.figure.bbox.contains(*text.get_window_extent().p1)
    assert max(picture.inches) < 18


def test_each_arrow_runs_from_its_parents_edge_to_its_childs(capfd):
    model = BNCClassifier.from_preset("tan").fit(*load_dataset("pima"))
    for all_arcs, aspect in ((False, 1), (True, 0.2), (True, 5)):  # ranked, down and across
        layout = picture_of(model, None, all_arcs, aspect).layout
        for arc, route in layout.routes.items():
            for node, end in zip(arc, route[[0, -1]], strict=True):
                centre, size = layout.boxes[node]
                assert abs(max(abs(end - centre) - size / 2)) < 2
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("target", [None, "c"])
def test_without_graphviz_every_arc_is_drawn_beside_a_list(ax, monkeypatch, target):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    arcs = [("e", "d"), ("d", "c"), ("e", "c"), ("c", "b"), ("e", "b")]
    network = CPDFactory().fit_network(arcs, pd.DataFrame(np.eye(5, dtype=int), columns=[*"abcde"]))
    plots.plot_network(network, target=target, ax=ax)
    assert {*"abcde"} < {*texts(ax)} and any("extra graphviz" in text for text in texts(ax))
    layout = picture_of(network, target).layout
    assert {*layout.routes} == {*arcs}
    for arc, route in layout.routes.items():
        for node, (centre, size) in layout.boxes.items():
            assert node in arc or not (abs(_track(route) - centre) < size / 2).all(axis=1).any()


def test_beyond_thirty_columns_the_weak_are_named_and_keep_their_signs(ax):
    X = np.random.default_rng(0).integers(2, size=(60, 40))
    model = CLRClassifier(monotone=dict.fromkeys(range(40), 1) | {1: -1}).fit(X, X[:, 0])
    plots.plot_network(model, ax=ax)
    assert len(patches(ax, PathPatch)) == 30 and len(patches(ax, FancyBboxPatch)) == 41
    assert (texts(ax).count("+"), texts(ax).count(MINUS)) == (39, 1)
    weak = np.sort(model.feature_importances_)[:10].sum()
    assert any(
        text.startswith(f"Weaker columns, {percent_label(weak)} in all") for text in texts(ax)
    )


def test_notebook_html_keeps_names_as_text():
    names = ["<b>x</b>", "$\\frac$", "a--b\x00", "年齢"]
    rows = pd.DataFrame(np.eye(4, dtype=int), columns=names)
    network = CPDFactory().fit_network([names[:2]], rows)
    classifier = BNCClassifier(structure=[names[:2]], tables="local")
    summary = "A network of 4 nodes and 1 arc."
    for model, more in (
        (network, ""),
        (classifier.fit(rows[names[1:]], rows[names[0]]), " <b>x</b> has 0 parents and 1 child."),
    ):
        page = ElementTree.fromstring(html := network_html(model))
        shown = {text.text for text in page.iter("{http://www.w3.org/2000/svg}text")}
        assert shown >= {name.replace("\x00", " ") for name in names}
        assert "".join(page[0].itertext()) == summary + more
        assert html == network_html(model)
