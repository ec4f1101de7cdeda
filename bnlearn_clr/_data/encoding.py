"""From a frame of new rows to their codes."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from bnlearn_clr._data.frames import with_categoricals
from bnlearn_clr._data.variable import Variable

_FEW_ROWS = 16


def encoded_columns(frame: pd.DataFrame, variables: Sequence[Variable]) -> list[Any]:
    """Each column's codes. In a few rows, pandas takes far longer over a column than its cells."""
    found: list[Any] = [(None,)] * len(variables)
    if 0 < len(frame) <= _FEW_ROWS:
        dtypes, rows = frame.dtypes.tolist(), frame.to_numpy(object).tolist()
        by_row = (map(Variable.familiar_code, variables, row, dtypes) for row in rows)
        found = list(zip(*by_row, strict=True))
    if others := [place for place, codes in enumerate(found) if None in codes]:
        frame = with_categoricals(frame)
    for place in others:
        found[place] = variables[place].encode(frame.iloc[:, place])
    return found
