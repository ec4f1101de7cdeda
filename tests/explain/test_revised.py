"""A revised model in SQL and in the calculator."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from tests.explain import cases
from tests.explain.cases import TOWN, TOWNS
from tests.explain.test_calculator import assert_reasons
from tests.explain.test_sql import assert_scores

pytestmark = [
    pytest.mark.filterwarnings("ignore::UserWarning"),
    pytest.mark.parametrize(
        "name", ["default", "default, three classes", "ordinal, interaction, class prior"]
    ),
]


@cache
def revised(name):
    model, X = cases.fitted(name)
    y = cases.MODELS[name]()[1][1]
    model = model.recalibrate(X, y.where(y.index % 3 > 0, y[0])).with_effect(TOWN, {TOWNS[1]: 0})
    return model, pd.concat([X[:4].astype(object), cases.with_blanks(X, 5)], ignore_index=True)


def test_the_query_gives_its_risks(database, name):
    assert_scores(database, *revised(name))


def test_the_calculator_gives_its_answers_and_its_history(calculator, name, monkeypatch):
    monkeypatch.setattr("bnlearn_clr._network.draws.N_DRAWS", 100)
    model, rows = revised(name)
    page = calculator(model)
    probabilities, *bounds = page.figures(page.answers(rows))
    np.testing.assert_allclose(probabilities, model.predict_proba(rows), rtol=0, atol=1e-9)
    closeness = 1e-9 if name.startswith("default") else 2e-4  # other draws are rounded
    np.testing.assert_allclose(bounds, model.predict_interval(rows), rtol=0, atol=closeness)
    assert_reasons(page, rows)
    assert "revised since the fit" in page.page.inner_text("#source")
    shown = page.page.locator("#history li").all_text_contents()
    assert shown == [" ".join(step) for step in model.history_.to_numpy()]
