"""The published methods and the small scorecard, as constructor arguments."""

import re
from collections.abc import Mapping
from typing import Any

from bnlearn_clr._core.messages import unknown

_BLANKS = {"missing": "state"}  # as in the published studies
_SEARCH = {"structure": "search", "start": "empty", "tables": "local"}
PRESETS: dict[str, dict[str, Any]] = {
    **{f"bnc-{n}p": {**_SEARCH, "criterion": "cll", "max_parents": n} for n in (1, 2, 3)},
    "bnc-mdl": {**_SEARCH, "criterion": "cll-mdl"},
    "bnc-full": {
        **_SEARCH,
        "criterion": "tuned-cll",
        "tables": "tuned",
        "max_parents": 2,
        "tuning_candidates": 10,
    },
    "nb": {"structure": "nb", "tables": "local"},
    "tan": {"structure": "tan", "tables": "local"},
    "hgc": {**_SEARCH, "criterion": "bdeu"},
    "ml-mdl": {**_SEARCH, "criterion": "mdl"},
    "ml-2p": {**_SEARCH, "criterion": "likelihood", "max_parents": 2},
    "nb-elr": {"structure": "nb", "tables": "tuned"},
    "tan-elr": {"structure": "tan", "tables": "tuned"},
}


def preset_name(arguments: Mapping[str, Any]) -> str | None:
    """The preset that these arguments follow, whatever they add to it or do with blanks."""
    for name in (*PRESETS, "scorecard"):
        preset = preset_arguments(name)
        if all(arguments.get(key) == preset[key] for key in preset.keys() - _BLANKS.keys()):
            return name
    return None


def preset_arguments(name: str) -> dict[str, Any]:
    key = name.casefold() if isinstance(name, str) else ""
    if found := re.fullmatch(r"bnc-([1-9][0-9]{0,5})p", key):
        return {**PRESETS["bnc-2p"], **_BLANKS, "max_parents": int(found[1])}
    if key == "scorecard":
        return {"interactions": {}, "max_bins": 6, "max_columns": 8}
    if key not in PRESETS:
        raise unknown("preset", name, [*PRESETS, "scorecard"])
    return PRESETS[key] | _BLANKS
