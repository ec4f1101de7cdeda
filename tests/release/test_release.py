"""What a release offered is still there, and its presets still give the same models."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.release import observed

RECORDED = json.loads((Path(__file__).parent / "0.1.0.json").read_text())


def test_every_released_name_flag_and_key_remains():
    assert not set(RECORDED["names"]) - set(observed.names())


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
