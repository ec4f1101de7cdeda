"""Writing a network file, and the JSON beside it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bnlearn_clr._core.files import FilePath, replacing, write_text
from bnlearn_clr._io.networks import bif, dot, net, xdsl, xmlbif
from bnlearn_clr._io.networks.naming import Spelling
from bnlearn_clr._io.networks.portable import make_portable
from bnlearn_clr._io.networks.sidecar import sidecar_path, sidecar_text
from bnlearn_clr._io.plain import PlainNode

ENDINGS = (
    ".bif for BIF, .xmlbif, .bifxml or .xml for XMLBIF, .net for Hugin, .xdsl for GeNIe, "
    "or .dot or .gv for DOT"
)
FORMATS = {
    ".bif": bif,
    ".xmlbif": xmlbif,
    ".bifxml": xmlbif,
    ".xml": xmlbif,
    ".net": net,
    ".xdsl": xdsl,
}
_GRAPH_ONLY = (".dot", ".gv")


def needs_tables(path: FilePath) -> bool:
    """Say whether the format that `path` names holds tables, or only the graph."""
    suffix = Path(path).suffix.lower()
    if suffix not in (*FORMATS, *_GRAPH_ONLY):
        raise ValueError(f"Cannot tell the format of {path} from its ending. Use {ENDINGS}.")
    return suffix in FORMATS


def export_network(
    nodes: Sequence[PlainNode],
    path: FilePath,
    *,
    strict_names: bool = False,
    rewritten: Mapping[str, Any] | None = None,
) -> None:
    """Write the format that the suffix names; beside one with tables, also `<path>.json`.

    `rewritten` says, by node, what a compact export did to it.
    """
    if not needs_tables(path):
        write_text(path, dot.write(nodes))
        return
    path = Path(path)
    file_format = FORMATS[path.suffix.lower()]
    spelling = Spelling(
        strict_nodes=strict_names or file_format in (net, xdsl),
        strict_states=strict_names or file_format is xdsl,
        whole_numbers=file_format is not xdsl,
    )
    portable = make_portable(nodes, spelling)
    with replacing(path) as scratch:
        text = file_format.write(portable)
        scratch.write_text(text, encoding="ascii", newline="")
        beside = sidecar_text(nodes, portable, text, rewritten or {})
        write_text(sidecar_path(path), beside)
