"""The `TermModel` of each kind of classifier, against its network."""

import itertools
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from bnlearn_clr import BNCClassifier, CLRClassifier, load
from bnlearn_clr._core.running import running
from bnlearn_clr._cpd_factory.logistic_cpd import between_curves
from bnlearn_clr._cpd_factory.losses import Multinomial
from bnlearn_clr._terms.fitting.fit import fit_terms
from bnlearn_clr._terms.fitting.triangulation import GrowingTriangulation
from tests.network.test_damaged_files import DAMAGED, places, write
from tests.problems import random_problem
from tests.terms.test_default import encoded

SIGNED = {"monotone": {"a": "+"}}


def interacting(n_classes):
    X, _ = random_problem(0, 400, 3)
    noise = np.random.default_rng(0).random(len(X)) < 0.2
    return X, (X["a"] + X["b"] + noise) % n_classes


@pytest.mark.filterwarnings("ignore:The data clearly contradict")
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "make",
    [
        BNCClassifier,
        lambda: BNCClassifier(**SIGNED),
        lambda: BNCClassifier.from_preset("tan"),
        CLRClassifier,
        lambda: CLRClassifier(**SIGNED),
    ],
)
def test_the_sum_of_the_terms_gives_the_networks_posterior(make, n_classes):
    X, y = interacting(n_classes)
    prior = np.arange(1, n_classes + 1)
    classifier = make().set_params(class_prior=prior / prior.sum()).fit(X, y)
    model, codes = classifier._effects.model, classifier._encode(X)[0]
    logits = sum(term.table()[tuple(codes[list(term.nodes)])] for term in model.terms)
    weights = between_curves(logits) if model.link.cumulative else softmax(logits, axis=1)
    weights *= 1 if model.link.tilt is None else model.link.tilt
    found = weights / weights.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(found, classifier.predict_proba(X), rtol=0, atol=1e-12)


def test_a_signed_column_that_is_a_parent_of_the_class_keeps_its_sign_when_saved(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(3, size=(1500, 2)), columns=["a", "b"])
    X["b"] = X["b"].mask(rng.random(1500) < 0.5, X["a"])
    y = X["a"] * X["b"] + rng.logistic(size=1500) > 1.5
    search = {"tables": "smooth", "criterion": "bdeu", "start": "empty"}
    model = BNCClassifier(monotone={"a": "+", "b": "+"}, **search).fit(X, y)
    assert model.dag_.edges["a", "class"] == {"sign": 1, "sign_on": "prediction"}
    model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(load(tmp_path / "model").effects(), model.effects())
    assert "a * b" in set(model.effects()["term"])


def test_the_fitter_follows_the_loss_that_it_is_given():
    """With a known offset in the loss, the terms make up only the rest of the logit."""

    class Offset(Multinomial):
        def __call__(self, block, logits):
            logits += block.codes[0, :, None]
            return super().__call__(block, logits)

        def hessian(self, block, logits):
            return super().hessian(block, logits + block.codes[0, :, None])

    data = encoded(2, 20_000).sorted()
    limits = GrowingTriangulation(data.sizes, 1, 1, 4, frozenset())
    with running() as runner:
        plain, offset = (
            fit_terms(data, 4, loss, {}, limits, runner).model.tables()[0,][:, 0]
            for loss in (Multinomial(4), Offset(4))
        )
    np.testing.assert_allclose(np.diff(plain - offset), 1, atol=0.06)


def test_any_edit_to_the_saved_terms_is_refused_or_gives_effects(tmp_path):
    path, n_refused = tmp_path / "model", 0
    BNCClassifier().fit(*interacting(2)).save(path)
    with zipfile.ZipFile(path) as archive:
        text, arrays = archive.read("model.json"), archive.read("arrays.bin")
    assert any(term["bases"] for term in json.loads(text)["terms"])
    n_places = len(list(places(json.loads(text)["terms"])))
    for place, value in itertools.product(range(n_places), [None, -1, 2, []]):
        document = json.loads(text)
        container, key = list(places(document["terms"]))[place]
        container[key] = value
        try:
            model = load(write(path, document, arrays))
        except ValueError as error:
            assert DAMAGED in str(error)
            n_refused += 1
        else:
            assert np.isfinite(model.feature_importances_).all()
    assert n_refused > 3 * n_places
