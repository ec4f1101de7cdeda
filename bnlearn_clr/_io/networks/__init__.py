"""Networks out: to pgmpy in memory, and to BIF, XMLBIF and DOT files."""

from bnlearn_clr._io.networks.export import export_network, needs_tables
from bnlearn_clr._io.networks.pgmpy_bridge import from_pgmpy, to_pgmpy

__all__ = ["export_network", "from_pgmpy", "needs_tables", "to_pgmpy"]
