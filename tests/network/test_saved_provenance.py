"""A file of version 2 that holds an expert's tables: one fixed, one of frequencies, one a blend."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest

from bnlearn_clr import check_monotone, load, read_network
from tests.cpd_factory.experts import SIGNS, river
from tests.network.test_damaged_files import DAMAGED, SAVED, parts_of, places, write

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:.*See expert_report")
RECORDED = json.loads((SAVED / "v2-expert.json").read_text(encoding="utf-8"))
ROWS, QUESTION = pd.DataFrame(RECORDED["rows"]), ("rain", {"flood": "bad"})


def test_it_gives_its_recorded_answers():
    network, expert = load(SAVED / "v2-expert.model"), read_network(river())
    assert network.fit_report().model.tolist() == ["fixed", "blend", "table"]
    assert all(network.expert_table(name).equals(expert.table(name)) for name in expert.nodes)
    assert network.expert_report().confidence.to_dict() == RECORDED["confidence"] | {"dam": np.inf}
    np.testing.assert_allclose(network.query(*QUESTION), RECORDED["query"], rtol=0, atol=1e-12)
    # NumPy may change its random streams, which moves the ends within the draws' noise.
    np.testing.assert_allclose(network.query_interval(*QUESTION), RECORDED["interval"], atol=0.03)


def test_it_goes_on_learning_under_its_signs():
    later = load(SAVED / "v2-expert.model").update(ROWS)
    np.testing.assert_allclose(later.query(*QUESTION), RECORDED["updated"], rtol=0, atol=1e-6)
    assert later.table("dam").equals(read_network(river()).table("dam"))
    assert check_monotone(later, SIGNS).empty


@pytest.mark.parametrize(
    ("node", "field", "value"),
    [
        (0, "is_judged", True),  # a fixed table has no confidence to judge
        (1, "confidence", 0),
        (1, "confidence", "auto"),
        (1, "sharing", -1),
        (2, "replaces_prior", 1),
    ],
)
def test_a_damaged_elicited_table_is_refused_by_name(node, field, value, tmp_path):
    document, arrays = parts_of("expert", 2)
    document["recipe"]["specs"][node]["expert"][field] = value
    with pytest.raises(ValueError, match=f"what was asked of '{document['nodes'][node]['name']}'"):
        load(write(tmp_path / "model", document, arrays))


def test_an_elicited_setting_that_is_listed_twice_is_refused(tmp_path):
    document, arrays = parts_of("expert", 2)
    at = document["recipe"]["specs"][1]["expert"]["shares"]["settings"]["$array"]["offset"]
    arrays[at : at + 4] = arrays[at + 4 : at + 8]
    with pytest.raises(ValueError, match="what was asked of 'flood'"):
        load(write(tmp_path / "model", document, arrays))


def test_any_edit_to_the_provenance_is_refused_or_gives_a_working_network(tmp_path, monkeypatch):
    monkeypatch.setattr("bnlearn_clr._network.draws.N_DRAWS", 2)
    n_places, n_refused = len(list(places(parts_of("expert", 2)[0]["recipe"]))), 0
    for place, value in itertools.product(range(n_places), [None, -1, float("nan"), "m3", []]):
        document, arrays = parts_of("expert", 2)
        container, key = list(places(document["recipe"]))[place]
        if container[key] == value:
            continue
        container[key] = value
        try:
            network = load(write(tmp_path / "model", document, arrays))
        except ValueError as error:
            assert DAMAGED in str(error)
            n_refused += 1
        else:
            assert np.isfinite(network.update(ROWS).table_interval("flood")).all()
    assert n_refused > 4 * n_places
