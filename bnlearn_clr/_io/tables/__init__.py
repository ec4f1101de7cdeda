"""Data files in, and CSV out.

A reader finds the header and the raw cells. Every cell is surveyed before any is converted, so a
column is read one way from top to bottom, whether the file comes whole or in chunks.
"""

from bnlearn_clr._io.tables.reading import read_chunks, read_table
from bnlearn_clr._io.tables.writing import write_csv

__all__ = ["read_chunks", "read_table", "write_csv"]
