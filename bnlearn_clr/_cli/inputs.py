"""What several commands do with their arguments."""

from pathlib import Path
from typing import Any

from bnlearn_clr._data.variable import Variable
from bnlearn_clr._estimators.loading import load

_NETWORK_FILES = (".bif", ".xmlbif", ".bifxml", ".xml", ".net", ".xdsl")


def open_model(path: Path) -> Any:
    """A saved model, or another program's network."""
    from bnlearn_clr._network.reading import read_network

    with path.open("rb") as file:  # a model may have been saved under any ending
        is_saved = file.read(2) == b"PK"
    return (
        read_network(path) if path.suffix.lower() in _NETWORK_FILES and not is_saved else load(path)
    )


def check_confidence(network: Any, path: Path, data: Any = "DATA", out: Any = "MODEL") -> None:
    """Intervals and updates need to know how many rows each table is worth."""
    if (
        any(node.cpd.report.model == "given" for node in network._net.nodes)
        and not network._net.provenance
    ):
        expert = path if path.suffix.lower() in _NETWORK_FILES else "FILE"
        raise ValueError(
            f"{path} has only probabilities, and nothing says how sure they are. Start from it "
            f"with: bnlearn-clr fit {data} --network --expert {expert} --out {out}"
        )


def by_name(given: list[str], flag: str, example: str) -> dict[str, str]:
    """Split each NAME=VALUE of a repeated option."""
    found = {}
    for text in given:
        name, _, value = text.partition("=")
        if not value:
            raise ValueError(f"{flag} takes a name, = and a value, as in {example}, not {text!r}.")
        if name in found:
            raise ValueError(f"{flag} names {name!r} twice.")
        found[name] = value
    return found


def holds_text(variable: Variable) -> bool:
    levels = variable.states[: variable.n_levels]
    is_number = variable.edges is not None or not any(isinstance(level, str) for level in levels)
    return not (variable.ignored or is_number)
