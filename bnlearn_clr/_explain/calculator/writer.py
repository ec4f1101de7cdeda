"""A calculator in one page: the files in `page/`, inlined around a model's `Payload`."""

import base64
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from bnlearn_clr._core.version import __version__
from bnlearn_clr._core.wording import as_suffix
from bnlearn_clr._explain.calculator.field import Field
from bnlearn_clr._explain.calculator.payload import LEVEL, Payload
from bnlearn_clr._explain.effects import Effects
from bnlearn_clr._network.bayes_net import BayesNet

_STYLES = ("common", "screen", "print")
_SCRIPTS = (
    "unpack", "factors", "elimination", "logistic", "posterior", "intervals", "reasons",
    "numerals", "reading", "figures", "fields", "summary", "details", "printing", "form",
)  # fmt: skip
_STOCK_NAMES = ("class", "label", "target", "y")  # these do not say what is predicted
_MOST_CLASSES_IN_TITLE = 5


@dataclass(frozen=True)
class Wording:
    """What the page calls the kind of model, itself, and any of the columns or the class."""

    kind: str
    title: str | None
    labels: Mapping[str, str]


def write_calculator(effects: Effects, network: BayesNet, wording: Wording) -> str:
    numbers, labels = network.numbers, wording.labels
    fields = [
        Field(numbers[name], network.nodes[numbers[name]].variable, labels.get(name, name))
        for name in effects.columns
    ]
    shown = [field for field in fields if not field.variable.ignored]
    target = network.nodes[effects.model.target].variable
    classes = [str(state) for state in target.states]
    when = as_suffix(target.horizon)
    name = "Outcome" if target.name.lower() in _STOCK_NAMES else target.name
    subject = labels.get(target.name, name) + when
    model = Payload(effects, network).record()
    script = '"use strict";\n' + "\n".join(_source(f"{name}.js") for name in _SCRIPTS)
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(_source("calculator.html")).render(
        title=wording.title or f"{subject}: {_alternatives(classes)}",
        subject=subject,
        kind=wording.kind,
        fingerprint=_fingerprint(model["network"]),
        classes=classes,
        fields=shown,
        ignored=[field.label for field in fields if field.variable.ignored],
        lacks_ranges=any(f.variable.edges and not f.variable.training_range for f in shown),
        history=effects.model.history,
        level=f"{LEVEL:.0%}",
        model=model | {"classes": classes, "when": when, "fields": [f.record() for f in shown]},
        styles={name: Markup(_source(f"{name}.css")) for name in _STYLES},
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=__version__,
    )


def _source(name: str) -> str:
    return files(__package__).joinpath("page", name).read_text("utf-8")


def _alternatives(classes: list[str]) -> str:
    if len(classes) > _MOST_CLASSES_IN_TITLE:
        return f"one of {len(classes)} classes"
    return " or ".join(filter(None, [", ".join(classes[:-1]), classes[-1]]))


def _fingerprint(tables: dict[str, Any]) -> str:
    """It tells one fit or revision from another, whatever the page's wording."""
    return hashlib.sha256(json.dumps(tables).encode()).hexdigest()[:8]
