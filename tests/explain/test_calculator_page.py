"""What the calculator's reader sees: entries, wording, small screens and the printed page."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest

from bnlearn_clr import BNCClassifier

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@cache
def loans():
    """Debts are from 0 to 30,000 and amounts from 100 to 5,000. A blank income or home tells."""
    rng, n = np.random.default_rng(0), 300
    bad = np.r_[False, rng.random(n - 1) < 0.3]
    X = pd.DataFrame(
        {
            "debt": np.r_[0, 30_000, rng.integers(15_000, size=n - 2) * (1 + bad[2:])],
            "amount": np.r_[100, 5_000, rng.integers(100, 2_500, n - 2) * (1 + bad[2:])],
            "income": np.where(bad & (rng.random(n) < 0.5), np.nan, np.linspace(-1e5, 2e6, n)),
            "home": np.where(bad & (rng.random(n) < 0.5), None, rng.choice(["own", "rent"], n)),
        }
    )
    y = pd.Series(np.where(bad, "bad", "good"), name="class")
    return BNCClassifier.from_preset("nb", bins={"income": [1e6]}).fit(X, y)


@cache
def crowded():
    """Nine classes and 24 columns, all with long names."""
    codes = np.arange(270) % 9
    X = pd.DataFrame(codes[:, None] >> np.arange(24) % 4 & 1).map("state {}".format)
    X = X.add_prefix("a_column_with_a_name_that_goes_on_and_on_for_more_than_a_line_")
    y = pd.Series([f"{'a very long diagnosis ' * 3}{code}" for code in codes], name="ward " * 20)
    return BNCClassifier.from_preset("nb").fit(X, y), X


@pytest.fixture(autouse=True)
def few_draws(monkeypatch):
    monkeypatch.setattr("bnlearn_clr._network.draws.N_DRAWS", 100)


def risk(**evidence):
    return pytest.approx(loans().network_.query("class", evidence)["bad"], abs=1e-9)


def test_an_empty_field_is_not_known_yet_and_not_recorded_is_a_choice(calculator):
    page = calculator(loans())
    assert page.risk == risk() and "base rate" in page.page.inner_text("#context")
    tick = page.page.get_by_role("checkbox", name="not recorded")
    page.enter("income", "7")
    tick.check()
    page.field("home").select_option("not recorded")
    assert page.risk == risk(income="missing", home="missing") != risk()
    assert "income = not recorded" in page.page.inner_text("#reasons")
    page.enter("income", "7")
    assert page.risk == risk(income=7, home="missing") and not tick.is_checked()
    tick.check()
    page.page.click("#clear")
    assert page.risk == risk()


def test_a_far_number_or_a_word_gives_no_result_until_it_is_settled(calculator):
    page = calculator(loans())
    for text, note in {"8.2": "8.2 is below", "-148": "-148 is below", "5001": "above"}.items():
        assert note in page.enter("amount", text)
        assert not page.has_result and page.page.is_hidden("#details")
        assert page.page.inner_text("#warning") == "Check amount."
    page.confirm(5001)
    assert page.page.evaluate("document.activeElement.name") == "amount"
    page.enter("debt", "30000")
    assert page.risk == risk(amount=5001, debt=30_000)
    assert page.page.inner_text("#warning") == "Outside the training range: amount."
    assert "above" in page.enter("amount", "50010") and not page.has_result
    for text in ("12 kg", "1,2,3", "45 00", "1.234.5", "-", ",", "e5", "0x10"):
        assert page.enter("amount", text).startswith("Write only a number")
    assert not page.has_result and not page.page.locator(".offers button").count()


ANYWHERE = {
    "33,6": "33.6",
    "33.6": "33.6",
    "0,125": "0.125",
    "\N{MINUS SIGN}8": "-8",
    "4\N{NARROW NO-BREAK SPACE}500": "4500",
    "4\N{RIGHT SINGLE QUOTATION MARK}500.5": "4500.5",
    "1.234,5": "1234.5",
    "1,234,567": "1 234 567",
    "1,00,000": "100 000",
}


@pytest.mark.parametrize(
    ("locale", "mark", "thousands", "foreign"),
    [
        ("en-IN", ".", "4,500", None),
        ("de-DE", ",", "4.500", None),
        ("fr-FR", ",", "4 500", "4.500"),
        ("de-CH", ".", "4'500", "4,500"),
    ],
)
def test_numbers_are_read_as_their_writer_means_them(calculator, locale, mark, thousands, foreign):
    page = calculator(loans(), locale=locale)
    assert page.enter("debt", thousands).startswith("Read as 4500")
    assert page.risk == risk(debt=4500)
    assert page.enter("debt", f"4{mark}500") == f"Read as 4{mark}5, not 4500."
    if foreign:
        assert page.enter("debt", foreign) == "Which number is this?" and not page.has_result
        page.confirm(4500)
        assert page.risk == risk(debt=4500)
    assert "below" in page.enter("amount", f"4{mark}500")
    page.confirm(4500)
    assert page.note("amount") == "Read as 4500."
    for text, number in ANYWHERE.items():
        note = page.enter("income", text).replace("\N{NARROW NO-BREAK SPACE}", " ")
        assert note == f"Read as {number.replace('.', mark)}."


def test_the_page_says_what_is_predicted_and_by_which_model_in_plain_text(calculator):
    plain = calculator(loans()).page
    source = plain.inner_text("#source")
    assert plain.title() == "Outcome: good or bad" and "with the preset nb" in source
    assert plain.inner_text("#outcome") == "Probability of “bad”"

    title = "</title><img src=x> {{ 1 }} & co"
    labels = {"class": "<u>Loan</u>", "debt": "</script><u>Debt_(€)", "amount": "<u>Sum"}
    page = calculator(loans(), title, labels)
    assert page.page.title() == page.page.inner_text("h1") == title
    assert page.page.inner_text(".subject") == labels["class"]
    assert page.page.inner_text("#source") == source
    page.enter(labels["debt"], "29000")
    assert labels["debt"] in page.page.inner_text("#reasons")
    assert labels["amount"] in page.page.inner_text("#next")
    assert not page.page.locator("img, u").count()


def test_of_several_classes_it_leads_with_the_most_likely_and_shows_no_empty_figure(calculator):
    model, X = crowded()
    page = calculator(model)
    page.answers(row := X[5:6].iloc[:, :20].reindex(columns=X.columns))
    assert page.page.inner_text("#outcome") == f"Most likely: {model.predict(row)[0]}"
    assert page.page.inner_text("#risk") == ">99.999%"
    assert page.page.locator("#classes tr:visible").count() == 8
    assert not re.search(r"(\S+%)\sto\s\1|at [<>]", page.page.inner_text("#results"))


def test_a_case_unlike_any_training_row_is_called_very_uncertain(calculator):
    X = pd.DataFrame({"a": [*"xxyy" * 50, "x"], "b": [*"uuuv" * 50, "u"]})
    y = pd.Series([*[0, 1, 1, 0] * 50, 0], name="y")
    model = BNCClassifier(structure=[("a", "y"), ("b", "y")], tables="local", cpd="table")
    page = calculator(model.fit(X, y))
    for b, is_uncertain in {"u": False, "v": True}.items():
        page.answers(pd.DataFrame({"a": ["x"], "b": [b]}))
        assert page.page.inner_text("#warning").startswith("Very uncertain") == is_uncertain


def test_a_reason_that_moves_nothing_is_left_out(calculator):
    X = pd.DataFrame({"a": [*"xy" * 500, "x"], "b": [*"uuvv" * 250, "u"]})
    page = calculator(BNCClassifier.from_preset("nb").fit(X, [*[0, 0, 1, 1] * 250, 1]))
    assert [name for name, _ in page.answers(X[:1])[0]["reasons"]] == ["b"]


@pytest.mark.parametrize("width", [320, 800, 1280])
def test_a_short_screen_keeps_the_risk_and_the_field_in_view(calculator, width):
    model, X = crowded()
    page = calculator(model, screen=(width, 400))
    for name in X.columns[[0, 23, 11]]:
        page.field(name).focus()
        for shown in (page.page.locator("#risk"), page.field(name)):
            assert shown.evaluate("""element => {
              const { x, top, bottom } = element.getBoundingClientRect();
              const isOnTop = y => document.elementFromPoint(x + 8, y) === element;
              return [top + 2, bottom - 2].every(isOnTop);
            }""")
    assert page.page.evaluate("document.documentElement.scrollWidth") == width


def n_pages(page, paper):
    return len(re.findall(rb"/Type /Page\b", page.pdf(format=paper)))


def test_a_result_prints_on_one_page_with_its_case_date_and_model(calculator):
    page = calculator(loans(), zone="Asia/Tokyo")
    page.enter("debt", "4,500")
    page.field("home").select_option("not recorded")
    page.page.evaluate("void (Date.now = () => Date.parse('2031-03-04T20:30Z'))")
    assert n_pages(page.page, "A4") == 1
    page.page.emulate_media(media="print")
    printed = " ".join(page.page.inner_text("body").split())
    for words in (
        "Calculated on 2031-03-05 05:30",
        "BNCClassifier with the preset nb",
        "debt 4500 home not recorded Not known yet: amount, income.",
        page.page.inner_text("#risk"),
    ):
        assert words in printed
    assert not page.page.locator("input:visible, button:visible").count()


def test_many_long_names_still_print_on_one_page(calculator):
    model, X = crowded()
    page = calculator(model)
    page.answers(X[:1])
    assert n_pages(page.page, "Letter") == 1 and page.page.is_visible("#clear")
