"""What a user can see of the package: its names, its flags and its config keys.

At a release, `python -m tests.release.observed > tests/release/names.txt` records them.
"""

import inspect
from importlib import import_module

from bnlearn_clr import BNCClassifier, CLRClassifier, CPDFactory
from bnlearn_clr._cli.parser import make_parser
from bnlearn_clr._runs.schema import Config
from tests.problems import mixed_problem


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
        fitted = (name for name in dir(model) if name[0] != "_" == name[-1])
        yield from (f"{owner}.{name}" for name in fitted if hasattr(model, name))


def _flags():
    for command, parser in make_parser()._subparsers._group_actions[0].choices.items():
        for action in parser._actions:
            yield from (f"{command} {flag}" for flag in action.option_strings or [action.metavar])


def _config_keys():
    schema = Config.model_json_schema()
    for section in (schema, *schema["$defs"].values()):
        for key, field in section["properties"].items():
            choices = field.get("items", field).get("enum", ())
            for value in choices if choices[1:] else [""]:  # older pydantic lists a constant too
                yield f"config {section['title']}.{key} {value}".strip()


if __name__ == "__main__":
    print(*names(), sep="\n")
