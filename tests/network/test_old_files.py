"""Files that a release wrote, against what that release answered. Never write them again."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bnlearn_clr import load

SAVED = Path(__file__).parent / "saved"


def answers(model, rows):
    if not hasattr(model, "network_"):
        return {
            "updated": model.update(rows.dropna()).table("y").to_numpy(),
            "interval": np.array(model.table_interval("y")),
        }
    X = rows.drop(columns="y")
    if getattr(model, "horizon", None):
        model = model.with_horizon(2)
    return {
        "risks": model.predict_proba(X),
        "blanks": model.predict_proba(X.mask(np.eye(*X.shape, dtype=bool))),
        "terms": model.explain(X, by="term").to_numpy(),
        "rows": model.effects()["rows"].to_numpy(),
        "interval": np.array(model.predict_interval(X)),
    }


@pytest.mark.parametrize(
    ("version", "name"),
    [
        *((2, name) for name in ("signed-elr", "blanks", "network")),
        *(
            (3, name)
            for name in ("default", "hidden", "revised", "horizon", "blanks", "clr", "network")
        ),
    ],
)
def test_a_saved_file_gives_its_recorded_answers_also_when_saved_again(version, name, tmp_path):
    recorded = json.loads((SAVED / f"v{version}-answers.json").read_text(encoding="utf-8"))
    load(SAVED / f"v{version}-{name}.model").save(tmp_path / "again")
    found = answers(load(tmp_path / "again"), pd.DataFrame(recorded["rows"]))
    for key, expected in recorded[name].items():
        # NumPy may change its random streams, which moves the ends within the draws' noise.
        np.testing.assert_allclose(found[key], expected, atol=0.03 if key == "interval" else 1e-6)
