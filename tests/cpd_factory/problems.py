"""Seeded random families, and rows for them."""

import itertools
from dataclasses import replace

import numpy as np
from scipy.special import expit

from bnlearn_clr._cpd_factory.family import Family, NodeSpec
from bnlearn_clr._data.data import Counts
from bnlearn_clr._data.knowledge.interactions import Interaction
from bnlearn_clr._data.variable import Variable

CUMULATIVE = ("m2", "m2b", "m3")


def variable(name, n_levels, *, ordered=True, blank=False):
    return Variable(name, (*range(n_levels), *["missing"] * blank), ordered, has_blank=blank)


def rising_family(model, sizes, n_levels, **spec):
    parents = tuple(variable(f"x{i:02}", size) for i, size in enumerate(sizes))
    signs = {parent.name: 1 for parent in parents}
    return Family(variable("y", n_levels), parents, NodeSpec(model, signs=signs, **spec))


def with_spec(family, **changes):
    return replace(family, spec=replace(family.spec, **changes))


def with_margin(family, kind, size):
    """The same margin on every step of every signed parent."""
    n_curves = family.child.n_levels - 1
    signed = [parent for parent in family.parents if parent.name in family.spec.signs]
    own = {parent.name: np.full((parent.n_levels - 1, n_curves), size) for parent in signed}
    return with_spec(family, margins={kind: own})


def random_family(
    rng, model, *, prior=None, margins=(), interacts=False, monotone_likelihood_ratio=False
):
    """The first parent is signed, unless the model is "softmax"."""
    parents, signs = [], {}
    for i in range(rng.integers(1 + interacts, 4)):
        kind = rng.choice(["+", "-", "unsigned", "unordered"][: 4 if i else 2])
        blank, ordered = bool(rng.random() < 0.2), kind != "unordered"
        parents.append(variable(f"x{i}", rng.integers(2, 5 - blank), ordered=ordered, blank=blank))
        if kind in "+-" and model != "softmax":
            signs[f"x{i}"] = 1 if kind == "+" else -1
    n_levels = 2 if model == "m2a" else rng.integers(2 + (model == "softmax"), 5)
    spec = NodeSpec(
        "m2" if model == "softmax" else model,
        prior,
        signs,
        {kind: _random_margins(rng, kind, parents, signs, n_levels, model) for kind in margins},
        _random_interactions(rng, parents, signed=model != "softmax") if interacts else (),
        monotone_likelihood_ratio,
    )
    return Family(variable("y", n_levels, ordered=model != "softmax"), tuple(parents), spec)


def _random_margins(rng, kind, parents, signs, n_levels, model):
    """One size for all, or one by parent, by step, or by step and curve."""
    top = {"probability": 0.02, "difference": 1.0, "ratio": 0.4}[kind]
    form, uniform = rng.integers(3 if model == "monotone-table" else 4), rng.uniform(0, top)
    margins = {}
    for parent in (parent for parent in parents if parent.name in signs):
        shape = (parent.n_levels - 1, n_levels - 1)
        drawn = [(), (), (shape[0], 1), shape][form]
        sizes = rng.uniform(0, top, drawn) * (rng.random(drawn) < 0.8)
        margins[parent.name] = np.zeros(shape) + (sizes if form else uniform)
    return margins


def _random_interactions(rng, parents, *, signed):
    if rng.random() < 0.25:
        return (Interaction((), None, 0),)
    pairs, terms = list(itertools.combinations(parents, 2)), []
    for index in rng.permutation(len(pairs))[: rng.integers(1, 3)]:
        pair = pairs[index]
        by_level = rng.random() < 0.5 and all(parent.n_levels > 2 for parent in pair)
        sign = int(rng.integers(-1, 2)) * (signed and (by_level or all(p.ordered for p in pair)))
        terms.append(Interaction(tuple(p.name for p in pair), (1, 1) if by_level else None, sign))
    return tuple(terms)


def random_counts(rng, family, n_rows, *, strength=1.0, honest=False):
    """Rows from a cumulative model. Unless `honest`, some of its steps go against the signs."""
    *sizes, n_levels = family.shape
    configurations = np.column_stack([rng.integers(size, size=n_rows) for size in sizes])
    logits = np.zeros(n_rows)
    for codes, size, sign in zip(configurations.T, sizes, family.signs, strict=True):
        steps = rng.normal(0.4, 0.7, size)
        effects = (sign or 1) * np.cumsum(np.abs(steps) if honest and sign else steps)
        logits += strength * (effects - effects.mean())[codes]
    tails = expit(logits[:, None] + np.linspace(1, -1, n_levels + 1)[1:-1] * 2)
    classes = (rng.random((n_rows, 1)) < tails).sum(axis=1)
    distinct, group = np.unique(configurations, axis=0, return_inverse=True)
    weights = np.zeros((len(distinct), n_levels))
    np.add.at(weights, (group.ravel(), classes), 1)
    return Counts(distinct.astype(np.int16), weights)


def full_counts(rng, family, n_rows):
    """Every cell has some weight, so the likelihood has a finite optimum."""
    table = random_counts(rng, family, n_rows).table(family.shape)
    return Counts.from_table(table + rng.uniform(0.02, 0.3, table.shape))
