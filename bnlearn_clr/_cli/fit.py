"""`bnlearn-clr fit`"""

import csv
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from bnlearn_clr._cli.inputs import by_name
from bnlearn_clr._cli.outputs import arc_lines, event_line, expert_lines
from bnlearn_clr._cli.parser import reading_options
from bnlearn_clr._runs.config import read_change
from bnlearn_clr._runs.experts import with_experts
from bnlearn_clr._runs.models import checked_model
from bnlearn_clr._runs.reading import read_dataset
from bnlearn_clr._runs.schema import DatasetSpec, ModelSpec
from bnlearn_clr._runs.settling import with_codes
from bnlearn_clr._runs.strict_yaml import plain_value

_SIZES = ("max_columns", "max_bins")
_ONLY_CLASSIFIERS = (
    "preset",
    "clr",
    "class_order",
    "follow_up",
    "horizon",
    "jobs",
    "dask",
    *_SIZES,
)
_ONLY_NETWORKS = ("arcs", "expert", "confidence", "fixed")


def main(options: Namespace) -> None:
    model = checked_model("", _model(options))
    declared = _dataset(options)
    wants_cluster = options.dask is not None or options.jobs is not None or options.data.is_dir()
    fit = _fit_on_cluster if wants_cluster and not options.network else _fit_in_memory
    fitted, n_rows = fit(model, declared, options)
    fitted.save(options.out)
    event = ""
    if not options.network and len(fitted.classes_) == 2:
        event = " " + event_line(fitted.class_name_, fitted.class_order_, fitted._class_horizon())
    print(f"Saved {options.out}, fitted on {n_rows:,} rows.{event}", file=sys.stderr)
    print("Arcs", *arc_lines(fitted), *expert_lines(fitted) if options.network else (), sep="\n")


def _fit_in_memory(model: Any, declared: DatasetSpec, options: Namespace) -> tuple[Any, int]:
    dataset = with_experts(read_dataset(declared, options.data), {"": model.spec}, Path())
    dataset = with_codes(dataset, [model.spec])
    return model.fit(dataset, slice(None), {}, seed=0, progress=True), dataset.n_train


def _fit_on_cluster(model: Any, declared: DatasetSpec, options: Namespace) -> tuple[Any, int]:
    from bnlearn_clr._runs.parts import cluster_for, load_parts

    with cluster_for(options.data, options.dask, options.jobs) as each:
        parts = load_parts(declared, options.data, each)
        estimator = model.estimator(
            with_codes(parts.outline, [model.spec]), {}, seed=0, progress=True
        )
        return estimator.fit(*parts.training(), **parts.followed()), parts.n_train


def _model(options: Namespace) -> ModelSpec:
    for key in _ONLY_CLASSIFIERS if options.network else _ONLY_NETWORKS:
        if getattr(options, key):
            needed = (
                "--target, and not --network" if options.network else "--network, and not --target"
            )
            raise ValueError(f"--{key.replace('_', '-')} goes with {needed}.")
    if options.clr and options.preset is not None:
        raise ValueError("Give either --preset or --clr, not both.")
    sizes = {key: value for key in _SIZES if (value := getattr(options, key)) is not None}
    arguments = sizes | dict(map(read_change, options.set))
    for key in arguments.keys() & ModelSpec.model_fields:
        raise ValueError(f"--set takes the estimator's arguments, and {key!r} is not one.")
    if options.network:
        return ModelSpec(type="network", **_network_arguments(options) | arguments)
    return ModelSpec(type="clr" if options.clr else "bnc", preset=options.preset, **arguments)


def _network_arguments(options: Namespace) -> dict[str, Any]:
    given = {key: value for key in _ONLY_NETWORKS if (value := getattr(options, key))}
    if options.expert is not None:
        given["expert"] = str(options.expert)
    if options.confidence is not None:
        given["confidence"] = plain_value(options.confidence)
    return given


def _dataset(options: Namespace) -> DatasetSpec:
    return DatasetSpec(
        path=str(options.data),
        target=options.target,
        follow_up=options.follow_up,
        horizon=None if options.horizon is None else plain_value(options.horizon),
        ignore=options.ignore,
        weight=options.weight,
        weighting=options.weighting,
        categorical=options.categorical,
        class_order=None if options.class_order is None else _values(options.class_order),
        monotone=dict(map(_sign, options.monotone)),
        levels=_by_column(options.levels, "--levels", "dose=low,mid,high"),
        bins=_by_column(options.bins, "--bins", "age=40,65"),
        missing_values=_by_column(options.missing_values, "--missing-values", "insulin=0"),
        special_values=_by_column(options.special_values, "--special-values", "debt=-9,-8"),
        **reading_options(options),
    )


def _sign(text: str) -> tuple[str, str]:
    column, _, sign = text.rpartition("=")
    if not column or "=+," in column or "=-," in column:
        raise ValueError(f"--monotone takes one column and its sign, as in age=+, not {text!r}.")
    return column, sign


def _by_column(given: list[str], flag: str, example: str) -> dict[str, list[Any]]:
    return {column: _values(text) for column, text in by_name(given, flag, example).items()}


def _values(text: str) -> list[Any]:
    """Values are separated, and may be quoted, as in CSV. Only numerals lose their spelling."""
    (fields,) = csv.reader([" ".join(text.splitlines())], skipinitialspace=True)
    return [
        plain_value(field) if type(plain_value(field)) in (int, float) else field
        for field in fields
    ]
