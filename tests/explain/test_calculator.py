"""The calculator, driven in Chromium, against the library."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy

from bnlearn_clr import BNCClassifier, FitWarning, load
from tests.explain import cases
from tests.explain.cases import DOSE, LABELS, TOWNS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SAVED = Path(__file__).parents[1] / "network/saved"


@pytest.fixture(autouse=True)
def few_draws(monkeypatch):
    """The page and the library agree draw by draw, so the fewest that a page keeps will do."""
    monkeypatch.setattr("bnlearn_clr._network.draws.N_DRAWS", 100)


@pytest.mark.parametrize("name", cases.MODELS)
def test_it_gives_the_librarys_risks_intervals_and_reasons(calculator, name):
    model, X = cases.fitted(name)
    page = calculator(model)
    rows = pd.concat([X[:4].astype(object), cases.with_blanks(X, 5)], ignore_index=True)
    answers = page.answers(rows)
    probabilities, *bounds = page.figures(answers)
    np.testing.assert_allclose(probabilities, model.predict_proba(rows), rtol=0, atol=1e-9)
    closeness = 1e-9 if name.startswith("default") else 2e-4  # other draws are rounded
    np.testing.assert_allclose(bounds, model.predict_interval(rows), rtol=0, atol=closeness)
    for answer in answers:
        risks = [risk for risk, *_ in answer["classes"]]
        assert answer["risk"] == (risks[-1] if len(risks) == 2 else max(risks))
    assert ("Approximate" in answers[4]["context"]) == (name in cases.SAMPLED)
    assert_reasons(page, rows)
    assert type(model).__name__ in page.page.inner_text("#source")


def test_it_draws_dependent_parents_of_the_class_as_the_library_does(calculator):
    X, y = cases.wide_rows(2)
    arcs = [("c18", "c00"), ("c00", "c01"), *((column, "y") for column in X.columns[:18])]
    model = BNCClassifier(structure=arcs, tables="local", cpd={"y": "m2"}).fit(X, y)
    page, rows = calculator(model), cases.with_blanks(X, 4)
    answers = page.answers(rows)
    probabilities, *bounds = page.figures(answers)
    assert ["Approximate" in answer["context"] for answer in answers] == [True, True, False, False]
    np.testing.assert_allclose(probabilities, model.predict_proba(rows), rtol=0, atol=1e-9)
    np.testing.assert_allclose(bounds, model.predict_interval(rows), rtol=0, atol=2e-4)


def assert_reasons(page, rows, label=None):
    """They are the library's, but for those so weak that they would read as a factor of 1.00."""
    label = page.model.class_order_[-1] if label is None else label
    page.page.select_option("#label", label=str(label))
    answers, n_shown = page.answers(rows), 0
    expected = page.model.reasons(rows, n=6, label=label).filter(regex="reason_|size_")
    for answer, (_, row) in zip(answers, expected.iterrows(), strict=True):
        sizes = row.iloc[1::2].dropna()
        raising = [(name, size) for name, size in answer["reasons"] if size > 0]
        assert [name for name, _ in raising] == list(row.iloc[::2][: len(raising)])
        assert [size for _, size in raising] == pytest.approx(list(sizes[: len(raising)]))
        assert len(answer["reasons"]) == 6 or len(raising) == (sizes > np.log(1.005)).sum()
        n_shown += len(raising)
    assert n_shown >= len(answers) // 2


@pytest.mark.parametrize("name", ["default", "bnc-2p"])
def test_it_gives_predict_proba_at_edges_and_special_values(calculator, name):
    model, X = cases.fitted(name)
    page, rows = calculator(model), cases.at_edges(model, X)
    probabilities = page.figures(page.answers(rows))[0]
    np.testing.assert_allclose(probabilities, model.predict_proba(rows), rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", ["default, three classes", "ordinal, interaction, class prior"])
def test_any_class_can_be_the_outcome(calculator, name):
    model, X = cases.fitted(name)
    page = calculator(model)
    for label in LABELS[:2]:
        page.page.select_option("#label", label=label)
        answers = page.answers(X[:3])
        expected = model.predict_proba(X[:3])[:, list(model.classes_).index(label)]
        assert [answer["risk"] for answer in answers] == pytest.approx(expected, abs=1e-9)
        assert_reasons(page, X[:3], label)


def information(model, evidence, column):
    """Mutual information with the class, over the results that a measurement can have."""
    network, target = model.network_, model.class_name_
    chances = network.query(column, evidence).drop("missing", errors="ignore")
    after = np.array([network.query(target, evidence | {column: s}) for s in chances.index])
    chances = chances.to_numpy() / chances.sum()
    return entropy(chances @ after) - chances @ entropy(after, axis=1)


@pytest.mark.parametrize(
    ("name", "n_known", "closeness"),
    [
        ("default, three classes", 1, 1e-9),
        ("bnc-2p, signs", 0, 1e-9),
        ("wide, class prior", 0, 1e-9),
        ("wide ordinal, interaction", 0, 1e-9),
        ("wide softmax", 4, 1e-9),
        ("wide softmax, five classes", 0, 5e-3),
    ],
)
def test_it_suggests_the_most_informative_fields(calculator, name, n_known, closeness):
    model, X = cases.fitted(name)
    evidence = X.iloc[0, :n_known].to_dict()
    [answer] = calculator(model).answers(pd.DataFrame([evidence], columns=X.columns), blank=False)
    if name.startswith("wide"):  # the parents are independent, so their own tables are at hand
        tables = {column: model.network_.table(column).to_numpy()[0] for column in X}
        nats = {}
        for column in X.columns[n_known:]:
            after = model.predict_proba(
                pd.DataFrame(evidence | {column: [0, 1]}, columns=X.columns)
            )
            nats[column] = entropy(tables[column] @ after) - tables[column] @ entropy(after, axis=1)
    else:
        nats = {column: information(model, evidence, column) for column in X.columns[n_known:]}
    shown = [size for _, size in answer["next"]]
    assert shown == pytest.approx([nats[column] for column, _ in answer["next"]], abs=closeness)
    assert shown == pytest.approx(sorted(nats.values())[:-4:-1], abs=closeness)


def test_it_works_by_keyboard_alone_and_text_stays_text(calculator):
    model, X = cases.fitted("default")
    page = calculator(model)
    keyboard = page.page.keyboard
    for typed in ["7.5", "-8", "", "<img", "T", "3"]:
        keyboard.press("Tab")
        keyboard.type(typed)
    row = pd.DataFrame([[7.5, -8, TOWNS[1], True, 3]], columns=X.columns)
    expected = model.predict_proba(row)[0, list(model.classes_).index(model.class_order_[-1])]
    assert page.risk == pytest.approx(expected, abs=1e-9)
    assert f"{expected:.1%}" in page.page.get_by_role("status").inner_text()
    assert TOWNS[1] in page.page.inner_text("#reasons")
    assert page.page.locator(".field > label").all_text_contents() == list(X)
    assert not page.page.locator("img, u, .field b").count()
    keyboard.press("Tab")
    keyboard.press("Enter")
    assert "0 of 5 fields" in page.page.inner_text("#context")
    assert page.page.evaluate("document.activeElement.name") == DOSE
    page.page.locator("#next a").first.press("Enter")
    assert page.page.evaluate("document.activeElement.name") in list(X)


def test_undeclared_codes_are_read_as_python_reads_them(calculator):
    model, rows = cases.with_undeclared_codes()
    page = calculator(model)
    probabilities = page.figures(page.answers(rows))[0]
    np.testing.assert_allclose(probabilities, model.predict_proba(rows), rtol=0, atol=1e-9)
    assert page.enter("dose", "9999").startswith("9999 counts as a code") and not page.has_result


@pytest.mark.parametrize(
    ("prior", "shown"), [(0.0073, ["0.73%", "99.27%"]), (0.00041, ["0.041%", "99.959%"])]
)
def test_a_rare_outcome_shows_two_digits(calculator, prior, shown):
    model = BNCClassifier.from_preset("nb", class_prior=[prior, 1 - prior])
    page = calculator(model.fit(pd.DataFrame({"a": list("xyxy")}), [0, 0, 1, 1])).page
    for label, text in enumerate(shown):
        page.select_option("#label", index=[label])
        assert page.inner_text("#risk") == text


def test_tables_with_zeros_give_exact_risks_or_none(calculator):
    X = pd.DataFrame({"a": list("xxyyy"), "b": list("ppqqq"), "c": list("uvuvv")})
    model = BNCClassifier.from_preset("nb", prior=None).fit(X, [0, 0, 1, 1, 1])
    with pytest.warns(FitWarning, match="no reasons"):
        page = calculator(model)
    rows = X[:3].assign(a=None, b=[None, "p", "q"])
    np.testing.assert_allclose(page.figures(page.answers(rows))[0], model.predict_proba(rows))
    page.field("a").select_option("x")
    assert "impossible" in page.page.inner_text("#warning")
    assert page.page.inner_text("#risk") == "No result" and page.page.is_hidden("#details")


@pytest.mark.parametrize("y", [[0, 1, 0, 1], [7, 7, 7, 7]])
def test_columns_that_say_nothing_and_a_single_class_still_give_a_page(calculator, y):
    X = pd.DataFrame(
        {"a": 1, "b": None, "day": pd.date_range("2020", periods=4), "c": [0, 1, 1, 1]}
    )
    model = BNCClassifier().fit(X, y)
    page, rows = calculator(model), X[:2].assign(c=pd.array([None, 1]))
    expected = [model.predict_proba(rows), *model.predict_interval(rows)]
    np.testing.assert_allclose(page.figures(page.answers(rows.drop(columns="day"))), expected)
    assert "does not use day" in page.page.inner_text("footer")


def test_a_model_of_format_1_gives_risks_without_intervals(calculator):
    model = load(SAVED / "v1-default.model")
    with pytest.warns(FitWarning, match="no intervals.*Refit"):
        page = calculator(model)
    assert page.risk == pytest.approx(model.network_.query(model.class_name_).max(), abs=1e-9)
    assert page.page.inner_text("#interval") == ""
