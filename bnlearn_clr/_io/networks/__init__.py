"""Networks in and out: pgmpy models, and BIF, XMLBIF, NET, XDSL and DOT files."""

from bnlearn_clr._io.networks.export import export_network, needs_tables
from bnlearn_clr._io.networks.pgmpy_bridge import from_pgmpy, to_pgmpy
from bnlearn_clr._io.networks.reading import read_file, with_sidecar

__all__ = ["export_network", "from_pgmpy", "needs_tables", "read_file", "to_pgmpy", "with_sidecar"]
