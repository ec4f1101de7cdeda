"""A frame as a temporary table, with its values bound and never spelled out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

_TYPES = {
    "floating": "FLOAT8",
    "mixed-integer-float": "FLOAT8",
    "integer": "BIGINT",
    "boolean": "BOOLEAN",
    "timedelta64": "INTERVAL",
}
TABLE = 'new "rows".v2'


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


@dataclass
class Database:
    dialect: str
    connection: Any

    def load(self, rows, types=None, table=TABLE, keep_nan=False):
        kinds = {name: _TYPES.get(pd.api.types.infer_dtype(rows[name]), "TEXT") for name in rows}
        columns = ", ".join(f"{quoted(n)} {kind}" for n, kind in (kinds | (types or {})).items())
        self.connection.execute(f"CREATE TEMP TABLE {quoted(table)} (id INTEGER, {columns})")
        cells = rows.astype(object) if keep_nan else rows.astype(object).where(rows.notna(), None)
        marks = ", ".join(["%s" if self.dialect == "postgres" else "?"] * (1 + rows.shape[1]))
        values = [own for i, row in enumerate(cells.to_numpy().tolist()) for own in (i, *row)]
        insert = f"INSERT INTO {quoted(table)} VALUES " + ", ".join([f"({marks})"] * len(rows))
        self.connection.execute(insert, values)

    def probabilities(self, model, rows, **options):
        """NULL comes back as NaN."""
        self.load(rows, **options)
        query = model.to_sql(TABLE, self.dialect, keep=["id"])
        return np.array(sorted(self.connection.execute(query).fetchall()), float)[:, 1:]
