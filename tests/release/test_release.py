"""What a release offered is still there, and its presets still give the same models."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.release import observed

RELEASES = {
    path.stem: json.loads(path.read_text()) for path in Path(__file__).parent.glob("*.json")
}
# The classifiers judge each column's blanks. The presets keep the released default.
CHANGED_DEFAULTS = {
    f"bnlearn_clr.{name}(*: missing='state')": f"bnlearn_clr.{name}(*: missing='auto')"
    for name in ("BNCClassifier", "CLRClassifier")
}


@pytest.mark.parametrize("version", sorted(RELEASES))
def test_every_released_name_flag_and_key_remains(version):
    expected = {CHANGED_DEFAULTS.get(name, name) for name in RELEASES[version]["names"]}
    assert not expected - set(observed.names())


@pytest.mark.parametrize(("preset", "variant"), observed.CASES)
def test_presets_give_their_released_probabilities(preset, variant):
    # An optimiser's path follows the machine's rounding, which counting does not.
    solved = preset in observed.TUNED or "signed" in variant
    found = observed.probabilities(preset, variant)
    for recorded in RELEASES.values():
        expected = recorded[f"{preset}: {variant}"]
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-6 if solved else 1e-9)
