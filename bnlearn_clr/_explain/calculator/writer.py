"""A calculator in one page: the files in `page/`, inlined around a model's `Payload`."""

import base64
import hashlib
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from bnlearn_clr._core.version import __version__
from bnlearn_clr._data.special import FLAGS
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._explain.calculator import packing
from bnlearn_clr._explain.calculator.payload import LEVEL, Payload
from bnlearn_clr._explain.effects import Effects
from bnlearn_clr._network.bayes_net import BayesNet

_SCRIPTS = (
    "unpack", "reading", "factors", "elimination", "logistic", "posterior", "intervals", "reasons",
    "results", "form",
)  # fmt: skip


@dataclass(frozen=True)
class Field:
    """One column, as the form shows it and as its scripts read it."""

    node: int
    variable: Variable

    @property
    def name(self) -> str:
        return self.variable.name

    @property
    def choices(self) -> list[tuple[str, int]] | None:
        """The values to choose from, with their codes, or None for a number that is typed."""
        variable = self.variable
        is_flag = variable.snaps and variable.states[: variable.n_levels] in FLAGS
        if variable.coding.cuts is not None and not is_flag:
            return None
        codes = range(variable.size - variable.has_blank)
        return [(str(value), code) for code in codes for value in variable.values_of(code)]

    @property
    def keypad(self) -> str:
        """A phone's decimal keypad has no minus sign and no letters."""
        low, _ = self.variable.training_range or (-1, 0)
        codes = [low, *self.variable.special_values]
        return (
            "decimal" if all(not isinstance(code, str) and code >= 0 for code in codes) else "text"
        )

    @property
    def hint(self) -> str:
        variable, hints = self.variable, []
        if self.choices is not None:
            return ""
        if variable.training_range:
            low, high = map(_readable, variable.training_range)
            span = f"{low} to {high}{' days' * variable.duration}".replace(" ", "\N{NBSP}")
            hints.append(f"Training range: {span}.")
        elif variable.duration:
            hints.append("In days.")
        if variable.special_values:
            hints.append(f"Special codes: {', '.join(map(str, variable.special_values))}.")
        if variable.missing_values:
            hints.append(f"The same as empty: {', '.join(map(str, variable.missing_values))}.")
        return " ".join(hints)

    def record(self) -> dict[str, Any]:
        variable, coding = self.variable, self.variable.coding
        record = {"node": self.node, "name": self.name, "blank": coding.blank}
        record["results"] = variable.size - variable.has_blank
        if self.choices is not None:
            return record
        return record | {
            "levels": variable.n_levels,
            "range": _with_rounding(variable.training_range) if variable.training_range else None,
            "words": list(coding.folded.items()),
            "spots": packing.exactly(np.array(coding.spots, float)),
            "nines": coding.nines,
            "cuts": packing.exactly(np.array(coding.cuts, float)),
            "other": coding.other,
        }


def write_calculator(effects: Effects, network: BayesNet) -> str:
    target = effects.model.target
    numbers = [network.numbers[name] for name in effects.columns]
    fields = [Field(v, network.nodes[v].variable) for v in numbers]
    shown = [field for field in fields if not field.variable.ignored]
    classes = [str(state) for state in network.nodes[target].variable.states]
    horizon = network.nodes[target].variable.horizon
    when = f" {horizon}" if horizon else ""
    model = Payload(effects, network).record() | {"classes": classes, "when": when}
    script = '"use strict";\n' + "\n".join(_source(f"{name}.js") for name in _SCRIPTS)
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(_source("calculator.html")).render(
        class_name=network.names[target],
        classes=classes,
        fields=shown,
        ignored=[field.name for field in fields if field.variable.ignored],
        lacks_ranges=any(f.variable.edges and not f.variable.training_range for f in shown),
        history=effects.model.history,
        level=f"{LEVEL:.0%}",
        model=model | {"fields": [field.record() for field in shown]},
        style=Markup(_source("calculator.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=__version__,
    )


def _source(name: str) -> str:
    return files(__package__).joinpath("page", name).read_text("utf-8")


def _with_rounding(ends: tuple[float, float]) -> tuple[float, float]:
    """The range widened to what its hint shows, so that typing a shown end draws no flag."""
    both = [*ends, *(float(_readable(end)) for end in ends)]
    return min(both), max(both)


def _readable(number: float) -> str:
    if 1e-4 <= abs(number) < 1e15:
        return np.format_float_positional(number, 6, fractional=abs(number) >= 1e6, trim="-")
    return f"{number:g}"
