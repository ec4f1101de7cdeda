"""The experts' files of a run, whose nodes give the columns their spelling."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bnlearn_clr._core.messages import listing, warn
from bnlearn_clr._data.knowledge.names import named_in
from bnlearn_clr._data.spelling import node_spellings
from bnlearn_clr._network.network import Network
from bnlearn_clr._network.reading import read_network
from bnlearn_clr._runs.data import RunData
from bnlearn_clr._runs.paths import existing, sha256
from bnlearn_clr._runs.problems import at
from bnlearn_clr._runs.schema import DatasetSpec, ModelSpec

_BY_COLUMN = ("monotone", "levels", "bins", "missing_values", "special_values")


def with_experts(dataset: RunData, models: Mapping[str, ModelSpec], base: Path) -> RunData:
    """Read each file once. Its hash joins the data's, so that an edited file is another run."""
    experts, hashes = {}, dict(dataset.hashes)
    for name, spec in models.items():
        if spec.expert is None and spec.type != "expert":
            continue
        with at("models", name, "expert"):
            if not isinstance(spec.expert, str):
                raise TypeError("Give the path of a .bif, .xmlbif, .net or .xdsl file.")
            if spec.expert in experts:
                continue
            path = existing(spec.expert, base)
            experts[spec.expert] = read_network(path)
            hashes[f"expert of {name}"] = sha256(path)
    if spellings := _column_spellings(dataset.columns, models.values(), experts.values()):
        dataset = replace(
            dataset,
            spec=_respelled(dataset.spec, spellings),
            frame=dataset.frame.rename(columns={c: spellings.get(c, c) for c in dataset.columns}),
            columns=[spellings.get(column, column) for column in dataset.columns],
        )
    for name, spec in models.items():
        if spec.expert in experts:
            with at("models", name, "expert"):
                _check_nodes(dataset.columns, experts[spec.expert], spec)
    return replace(dataset, experts=experts, hashes=hashes)


def _check_nodes(columns: list[str], expert: Network, spec: ModelSpec) -> None:
    if (others := [column for column in columns if column not in expert.nodes]) == columns:
        raise ValueError(f"No column is named like its nodes, {listing(expert.nodes)}.")
    if others and "arcs" not in spec.arguments:
        warn(
            f"{Path(spec.expert).name} has no node for {listing(others)}, so each is a node with "
            "no arcs. Check the spelling, or ignore the column."
        )


def _column_spellings(
    columns: list[str], models: Iterable[ModelSpec], experts: Iterable[Network]
) -> dict[str, str]:
    lists = (model.arguments.get("arcs") for model in models if model.type == "network")
    arcs = [arc for given in lists if isinstance(given, list) for arc in given]
    try:
        drawn = named_in(arcs)
    except ValueError:  # the model will refuse it, and say where it stands
        drawn = []
    return node_spellings(columns, drawn, [name for expert in experts for name in expert.nodes])


def _respelled(spec: DatasetSpec, spellings: Mapping[str, str]) -> DatasetSpec:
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
