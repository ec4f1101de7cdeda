"""What a run settles once, from all the rows, so that every fold and model reads them alike."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from bnlearn_clr._core.messages import warn
from bnlearn_clr._data import cells
from bnlearn_clr._data.numerals import is_amount
from bnlearn_clr._runs.data import RunData
from bnlearn_clr._runs.declared import declared_columns
from bnlearn_clr._runs.identifiers import names_people
from bnlearn_clr._runs.problems import ConfigError
from bnlearn_clr._runs.schema import KnowledgeKeys, ModelSpec


def with_codes(dataset: RunData, models: Iterable[ModelSpec]) -> RunData:
    """Make the numerals that are marked as text categorical, unless something orders them."""
    spec = dataset.spec
    said = [spec.part(KnowledgeKeys), *(keys for m in models for keys in (m.arguments, m.grid))]
    ordered = declared_columns(*said) | dataset.expert_nodes
    codes = [
        name
        for name in dataset.columns
        if name in spec.text_columns and name not in ordered
        if any(map(is_amount, dataset.frame[name].dropna().unique()))
    ]
    return replace(
        dataset, spec=spec.model_copy(update={"categorical": [*spec.categorical, *codes]})
    )


def without_names(dataset: RunData) -> RunData:
    """Leave out the texts that belong to one id each, however many rows that id has."""
    if dataset.ids is None:
        return dataset
    declared, columns = declared_columns(dataset.spec.part(KnowledgeKeys)), []
    for name in dataset.columns:
        if names_people(dataset.frame[name], dataset.ids) and name not in declared:
            warn(f"Column {name!r} is ignored: its texts belong to one {dataset.spec.id!r} each.")
        else:
            columns.append(name)
    if not columns:
        raise ValueError("No column is left to predict from: each names its rows' id again.")
    return replace(dataset, columns=columns)


def with_event(dataset: RunData, models: Mapping[str, ModelSpec]) -> RunData:
    """Fix the order of two classes, since the rarer may differ between folds.

    If the data set declares none, a model's `class_order` decides. With a follow-up all must agree,
    since the other class as the event is another outcome altogether.
    """
    if len(dataset.classes) != 2:
        return dataset
    specs = (dataset.spec.class_order, *(m.arguments.get("class_order") for m in models.values()))
    if cells.positions(next(filter(None, specs), ()), dataset.classes) == [1, 0]:
        dataset = replace(dataset, classes=dataset.classes[::-1], codes=1 - dataset.codes)
    for name, model in models.items() if dataset.horizon else ():
        for order in filter(
            None, model.grid.get("class_order", [model.arguments.get("class_order")])
        ):
            if cells.positions(order, dataset.classes) != [0, 1]:
                message = f"The run's event is {dataset.classes[1]!r}, so list it last."
                raise ConfigError(("models", name, "class_order"), message)
    return replace(dataset, ordered=True)
