"""What a release offered is still there, and its presets still give the same models."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.release import observed

RECORDED = json.loads((Path(__file__).parent / "0.1.0.json").read_text())
# The classifiers judge each column's blanks. The presets keep the released default.
CHANGED_DEFAULTS = {
    f"bnlearn_clr.{name}(*: missing='state')": f"bnlearn_clr.{name}(*: missing='auto')"
    for name in ("BNCClassifier", "CLRClassifier")
}


def test_every_released_name_flag_and_key_remains():
    expected = {CHANGED_DEFAULTS.get(name, name) for name in RECORDED["names"]}
    assert not expected - set(observed.names())


@pytest.mark.parametrize(("preset", "variant"), observed.CASES)
def test_presets_give_their_released_probabilities(preset, variant):
    # An optimiser's path follows the machine's rounding, which counting does not.
    solved = preset in observed.TUNED or "signed" in variant
    np.testing.assert_allclose(
        observed.probabilities(preset, variant),
        RECORDED[f"{preset}: {variant}"],
        rtol=0,
        atol=1e-6 if solved else 1e-9,
    )
