"""The factors of each kind of classifier, against its posterior."""

import numpy as np
import pytest
from scipy.special import softmax

from bnlearn_clr._terms.log_joint import log_factors
from tests.explain import cases


@pytest.mark.parametrize(
    "name", ["default", "bnc-2p", "ordinal, interaction, class prior", "wide softmax"]
)
def test_they_add_up_to_the_posterior_of_a_complete_row(name):
    model, X = cases.fitted(name)
    terms, network = model._effects.model, model.network_._net
    codes, scores = model._codes(X), np.zeros((len(X), terms.link.n_classes))
    for nodes, table in log_factors(terms, network):
        for k in range(terms.link.n_classes) if terms.target in nodes else ():
            codes[terms.target] = k
            scores[:, k] += table[tuple(codes[list(nodes)])]
    np.testing.assert_allclose(softmax(scores, axis=1), network.posterior(codes, terms.target))
