"""From the user's knowledge and choice of models to what is asked of each node."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from bnlearn_clr._core.messages import InputError, blaming
from bnlearn_clr._cpd_factory.family import Family, NodeSpec
from bnlearn_clr._cpd_factory.models import MODELS
from bnlearn_clr._data.data import Dataset
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.knowledge.interactions import read_interactions
from bnlearn_clr._data.knowledge.knowledge import Knowledge
from bnlearn_clr._data.knowledge.margins import read_margins
from bnlearn_clr._data.knowledge.names import Names


def read_models(model: Any, names: Names, where: str) -> dict[str, str]:
    """Return the name of every node's model."""
    if not isinstance(model, Mapping):
        return dict.fromkeys(names.nodes, checks.choice(model, where, MODELS))
    given = names.mapping(model, where, lambda _, value: checks.choice(value, where, MODELS))
    return dict.fromkeys(names.nodes, "auto") | given


def node_specs(
    data: Dataset,
    knowledge: Knowledge,
    models: Mapping[str, str],
    prior: float | None,
    parents: Mapping[str, set[str]],
    logistic: Collection[str] = (),
) -> list[NodeSpec]:
    """Under "auto", a node gets frequencies unless it is signed, interacts or is `logistic`.

    An interaction that names no node goes to each node of `parents` that has all its members.
    """
    names, signs, specs = knowledge.names, knowledge.arc_signs, []
    with blaming("interactions"):
        interactions = read_interactions(knowledge.interactions, data, names, signs, parents)
    with blaming("margin"):
        margins = read_margins(knowledge.margin, data, names, signs)
    for variable in data.variables:
        name = variable.name
        signed = {parent: sign for (parent, child), sign in signs.items() if child == name}
        spec = NodeSpec(
            models[name], prior, signed, margins.get(name, {}), interactions.get(name, ())
        )
        if spec.model == "auto" and not (signed or spec.interactions or name in logistic):
            spec = replace(spec, model="table")
        may_saturate = spec.model == "auto" and prior is not None
        if knowledge.is_additive and may_saturate and (signed or name == names.target):
            spec = replace(spec, model="m2")
        MODELS[spec.model].check(name, spec)
        if signed and name == names.target and knowledge.class_prior is not None:
            spec = _fit_for_reweighting(spec, variable.size)
        specs.append(spec)
    return specs


def spec_for_rows(family: Family, n_rows: float) -> NodeSpec:
    """With no class, "auto" is logistic only for signs, interactions, or many parents and fewer
    rows than configurations, unless an expert has given them all."""
    spec = family.spec
    # Summed counts may fall short of their rows by rounding.
    few_rows = math.prod(family.shape[:-1]) > n_rows * (1 + 1e-9)
    sparse = len(family.parents) >= 3 and few_rows and not family.is_wholly_elicited
    if spec.model == "auto" and not (spec.signs or spec.interactions or sparse):
        return replace(spec, model="table")
    return spec


def _fit_for_reweighting(spec: NodeSpec, n_classes: int) -> NodeSpec:
    """Reweighting three classes or more keeps a sign only under a monotone likelihood ratio."""
    many = n_classes > 2
    if "probability" in spec.margins or (many and not MODELS[spec.model].takes_likelihood_ratio):
        other = "a probability margin" if spec.margins else f"{spec.model!r} and these classes"
        message = f"class_prior cannot combine with {other}. Use sample_weight instead."
        raise InputError(message, "class_prior")
    return replace(spec, monotone_likelihood_ratio=many)
