"""Write a network file, and put it in place only when it reads back as what was meant."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from bnlearn_clr._base.files import FilePath, replacing, write_text
from bnlearn_clr._io.networks import bif, dot, xmlbif
from bnlearn_clr._io.networks.checks import check_graph, check_tables, table_of
from bnlearn_clr._io.networks.portable import make_portable, sidecar_text
from bnlearn_clr._io.plain import PlainNode

_FORMATS = {".bif": bif, ".xmlbif": xmlbif, ".xml": xmlbif, ".dot": dot, ".gv": dot}


def needs_tables(path: FilePath) -> bool:
    """Say whether the format that `path` names holds tables, or only the graph."""
    suffix = Path(path).suffix.lower()
    if suffix not in _FORMATS:
        raise ValueError(
            f"Cannot tell the format of {path} from its ending. "
            "Use .bif for BIF, .xmlbif or .xml for XMLBIF, or .dot or .gv for DOT."
        )
    return _FORMATS[suffix] is not dot


def export_network(nodes: Sequence[PlainNode], path: FilePath) -> None:
    """Write the format that the suffix names; beside BIF and XMLBIF, also `<path>.json`."""
    if not needs_tables(path):
        check_graph(nodes)
        write_text(path, dot.write(nodes))
        return
    check_tables(nodes)
    path, portable = Path(path), make_portable(nodes)
    file_format = _FORMATS[path.suffix.lower()]
    with replacing(path) as scratch:
        scratch.write_text(file_format.write(portable), encoding="ascii", newline="")
        text = scratch.read_text(encoding="ascii")
        if fault := _read_back(text, file_format.read, portable):
            raise ValueError(f"{path} was not written, as it does not read back: {fault}.")
        write_text(path.with_name(f"{path.name}.json"), sidecar_text(nodes, portable, text))


def _read_back(
    text: str, read: Callable[[str], list[PlainNode]], meant: Sequence[PlainNode]
) -> str | None:
    """Describe the first way in which `text` differs from what was meant."""
    try:
        found = read(text)
    except (ValueError, LookupError, AttributeError, SyntaxError) as error:
        return f"{type(error).__name__}: {error}"
    if [node.name for node in found] != [node.name for node in meant]:
        return "the nodes differ"
    for got, wanted in zip(found, meant, strict=True):
        if (got.states, got.parents) != (wanted.states, wanted.parents):
            return f"the states or parents of {wanted.name!r} differ"
        if not np.array_equal(table_of(got), table_of(wanted)):
            return f"the table of {wanted.name!r} differs"
    return None
