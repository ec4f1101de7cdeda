"""What a user can see of the package: its names, its flags and its presets' probabilities.

`python -m tests.release.observed FILE` records them for a new release. Never record over a file.
"""

import inspect
import json
import sys
import warnings
from importlib import import_module
from pathlib import Path

import numpy as np

import bnlearn_clr
from bnlearn_clr import BNCClassifier, CLRClassifier, CPDFactory
from bnlearn_clr._cli.parser import make_parser
from bnlearn_clr._runs.schema import Config
from bnlearn_clr.datasets import load_dataset
from tests.problems import mixed_problem

COUNTED = ["bnc-1p", "bnc-2p", "bnc-3p", "bnc-mdl", "nb", "tan", "hgc", "ml-mdl", "ml-2p"]
TUNED = ["bnc-full", "nb-elr", "tan-elr"]
SIGNED = {"monotone": {"age": "+", "dose": "+"}, "class_order": ["well", "ill"]}
VARIANTS = {
    "glass": {},
    "pima": {},
    "vote": {},
    "mixed": {},
    "mixed, summed out": {"missing": "marginalize"},
    "mixed, signed": SIGNED,
}
CASES = [
    (preset, variant)
    for preset in COUNTED + TUNED
    for variant in VARIANTS
    if "signed" not in variant or preset not in ("nb", "tan", "bnc-full")
]


def probabilities(preset, variant):
    X, y = mixed_problem(300) if "mixed" in variant else load_dataset(variant)
    held = np.arange(len(y)) % (len(y) // 6) == 1
    with warnings.catch_warnings(action="ignore"):
        model = BNCClassifier.from_preset(preset, **VARIANTS[variant]).fit(X[~held], y[~held])
    return model.predict_proba(X[held]).tolist()


def names():
    """A line for each public name, argument with its default, fitted attribute, flag and key."""
    found = [*_config_keys(), *_flags(), *_fitted_attributes()]
    for module in ("bnlearn_clr", "bnlearn_clr.datasets", "bnlearn_clr.plots"):
        for name in import_module(module).__all__:
            found += _members(f"{module}.{name}", getattr(import_module(module), name))
    return sorted(set(found))


def _members(path, thing):
    yield path
    if inspect.isclass(thing):
        own = [base for base in thing.__mro__ if base.__module__.startswith("bnlearn_clr")]
        for name in {name for base in own for name in vars(base)}:
            if not name.startswith(("_", "set_")):
                yield from _members(f"{path}.{name}", getattr(thing, name))
    if callable(thing) and not (inspect.isclass(thing) and issubclass(thing, Warning)):
        for place, argument in enumerate(inspect.signature(thing).parameters.values()):
            if not argument.name.startswith("_"):
                position = "*" if argument.kind is argument.KEYWORD_ONLY else place
                default = "" if argument.default is argument.empty else f"={argument.default!r}"
                yield f"{path}({position}: {argument.name}{default})"


def _fitted_attributes():
    X, y = mixed_problem(40)
    estimator = CPDFactory().pgmpy_estimator()
    estimator.fit(CPDFactory().fit_network([], X).to_pgmpy(), X)
    for model in (BNCClassifier().fit(X, y), CLRClassifier().fit(X, y), estimator):
        owner = "pgmpy_estimator()" if model is estimator else type(model).__name__
        yield from (f"{owner}.{name}" for name in vars(model) if name[0] != "_" == name[-1])


def _flags():
    for command, parser in make_parser()._subparsers._group_actions[0].choices.items():
        for action in parser._actions:
            yield from (f"{command} {flag}" for flag in action.option_strings or [action.metavar])


def _config_keys():
    schema = Config.model_json_schema()
    for section in (schema, *schema["$defs"].values()):
        for key, field in section["properties"].items():
            for value in field.get("items", field).get("enum", [""]):
                yield f"config {section['title']}.{key} {value}".strip()


if __name__ == "__main__":
    lines = [json.dumps({"version": bnlearn_clr.__version__, "names": names()}, indent=0)[:-2]]
    lines += [f"{json.dumps(': '.join(case))}: {probabilities(*case)}" for case in CASES]
    with Path(sys.argv[1]).open("x") as file:
        file.write(",\n".join(lines) + "\n}\n")
