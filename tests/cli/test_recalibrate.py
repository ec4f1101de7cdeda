"""`bnlearn-clr recalibrate`"""

from pathlib import Path

import numpy as np
import pytest

from bnlearn_clr import BNCClassifier, load
from tests.estimators.test_revising import blanked, fitted, site


@pytest.fixture
def rows(command):
    X, y = site("clr", 300)
    X, weights = blanked(X.round(4), 0.1), 1 + y.index % 2
    X.assign(id=X.index, outcome=y, n=weights).to_csv("site.csv", index=False)
    return X, y, weights


@pytest.mark.parametrize("name", ["default", "clr"])
def test_it_saves_what_python_gives(command, rows, name):
    (X, y, weights), model = rows, fitted(name)
    model.save("old.bnc")
    common = "site.csv", "--target", "outcome", "--out"
    assert "On 300 rows" in command("recalibrate", "old.bnc", *common, "new.bnc").out
    options = "--intercept-only", "--weight", "n", "--weighting", "counts"
    printed = command("recalibrate", "new.bnc", *common, "newer.bnc", *options)
    assert printed.out.count("recalibrate:") == 2 and "300 rows, counted as 450" in printed.out
    expected = model.recalibrate(X, y).set_params(weighting="counts")
    expected = expected.recalibrate(X, y, slope=False, sample_weight=weights)
    found = load("newer.bnc").predict_proba(X)
    np.testing.assert_allclose(found, expected.predict_proba(X), atol=1e-6)
    assert len(command("predict", "newer.bnc", "site.csv", "--interval").out.splitlines()) == 301


@pytest.mark.parametrize(
    ("model", "target", "out", "message"),
    [
        ("old.bnc", "outcome", "old.bnc", "would destroy an input"),
        ("old.bnc", "outcomes", "new.bnc", "Did you mean 'outcome'"),
        ("old.bnc", "id", "new.bnc", "the model's classes are"),
        ("nb.bnc", "outcome", "new.bnc", "cannot be revised"),
        ("network.bnc", "outcome", "new.bnc", "no class"),
    ],
)
def test_it_says_what_is_wrong_and_writes_nothing(command, rows, model, target, out, message):
    fitted("clr").save("old.bnc")
    fitted("clr").network_.save("network.bnc")
    BNCClassifier.from_preset("nb").fit(*rows[:2]).save("nb.bnc")
    printed = command("recalibrate", model, "site.csv", "--target", target, "--out", out, status=1)
    assert message in printed.err
    assert not Path("new.bnc").exists() and load("old.bnc").history_.empty
