from bnlearn_clr import BNCClassifier
from tests.problems import random_problem


def test_a_model_as_fitted_has_no_history():
    history = BNCClassifier.from_preset("nb").fit(*random_problem(0)).history_
    assert history.empty and list(history) == ["revision", "detail"]
