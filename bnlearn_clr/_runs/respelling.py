"""A data set's columns under the names that the config's networks give their nodes."""

from collections.abc import Iterable, Mapping
from typing import Any

from bnlearn_clr._data.knowledge.names import named_in
from bnlearn_clr._data.spelling import node_spellings
from bnlearn_clr._network.network import Network
from bnlearn_clr._runs.schema import DatasetSpec, ModelSpec

_BY_COLUMN = ("monotone", "levels", "bins", "missing_values", "special_values")


def column_spellings(
    columns: list[str], models: Iterable[ModelSpec], experts: Iterable[Network]
) -> dict[str, str]:
    lists = (model.arguments.get("arcs") for model in models if model.type == "network")
    arcs = [arc for given in lists if isinstance(given, list) for arc in given]
    try:
        drawn = named_in(arcs)
    except ValueError:  # the model will refuse it, and say where it stands
        drawn = []
    return node_spellings(columns, drawn, [name for expert in experts for name in expert.nodes])


def respelled_spec(spec: DatasetSpec, spellings: Mapping[str, str]) -> DatasetSpec:
    def spelled(key: str) -> str:
        ends = [end.strip() for end in key.split("->")]
        if key in spellings or spellings.keys().isdisjoint(ends):
            return spellings.get(key, key)
        return " -> ".join(spellings.get(end, end) for end in ends)

    changes: dict[str, Any] = {
        key: {spelled(name): value for name, value in getattr(spec, key).items()}
        for key in _BY_COLUMN
    }
    for key in ("categorical", "subgroups"):
        changes[key] = (names := getattr(spec, key)) and list(map(spelled, names))
    return spec.model_copy(update=changes)
