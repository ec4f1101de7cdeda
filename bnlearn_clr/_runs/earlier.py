"""Folders of releases up to 0.2.0, whose stored fits make sense only under their own rules.

Those sorted every text in the class column into a class, took a row of totals for a case, and split
the rows with no regard to ids.
"""

import json
from pathlib import Path

IDS_APART = (
    "An earlier release made these fits, and put rows with the same id on both sides of a split. "
    "The scores may be far too good. Run the config in a new folder."
)


def is_earlier(folder: Path | None) -> bool:
    try:
        return folder is not None and "classes" not in json.loads(
            (folder / "run.json").read_bytes()
        )
    except (OSError, ValueError, TypeError):  # claiming the folder says what is wrong
        return False
