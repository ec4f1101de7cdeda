"""What several commands do with their results."""

from pathlib import Path
from typing import Any


def check_destination(out: Path, *inputs: Path) -> None:
    """Refuse, before any work, a file that cannot be written or that is an input."""
    if not out.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {out}: the folder {out.parent} does not exist.")
    if out.is_dir():
        raise IsADirectoryError(f"Cannot write {out}: it is a folder.")
    if out.exists() and any(own.exists() and out.samefile(own) for own in inputs):
        raise ValueError(f"Writing {out} would destroy an input. Choose another file.")


def arc_lines(model: Any) -> list[str]:
    marks = {1: "  (+)", -1: "  (-)", 0: ""}
    arcs = sorted(model.dag_.edges(data="sign"))
    return [f"  {parent} -> {child}{marks[sign]}" for parent, child, sign in arcs] or ["  (none)"]
