"""The checks of a config's keys against each other, which need no data."""

import math

from bnlearn_clr._core.messages import unknown
from bnlearn_clr._runs.problems import ConfigError
from bnlearn_clr._runs.schema import Config, ModelSpec

SAME_STATES = "Likelihoods compare only where the columns have the same states in every model."
EXPERT_ALONE, ROWS_ALONE, INDEPENDENT = "expert-alone", "rows-alone", "independent"

_METRIC = "log_likelihood"
_NO_CLASS = "This needs a class, and models of the type 'network' have none."
_MOST_CANDIDATES = 1_000


def consistent(config: Config) -> Config:
    """Return the config with the defaults that depend on its models, or refuse it."""
    _check_kinds(config)
    if config.has_class:
        _refuse_network_keys(config)
    else:
        _refuse_class_keys(config)
        config = _with_network_defaults(config)
    _check_models(config)
    _check_evaluation(config)
    if config.parallel.n_jobs == 0:
        raise ConfigError(("parallel", "n_jobs"), "Give 1 or more, or -1 for every core.")
    return config


def _check_kinds(config: Config) -> None:
    first = next(iter(config.models))
    for name, model in config.models.items():
        if model.has_class != config.has_class:
            message = (
                f"Only one of {first!r} and {name!r} has a class, so their scores do not compare. "
                "Give each model type: network, or put them in two configs."
            )
            raise ConfigError(("models", name), message)


def _refuse_network_keys(config: Config) -> None:
    for name, dataset in config.datasets.items():
        if dataset.target is None:
            message = "This key is required, unless the models have type: network."
            raise ConfigError(("datasets", name, "target"), message)
    if _METRIC in config.evaluation.metrics:
        message = f"{_METRIC!r} is for models of the type 'network'. With a class, use 'cll'."
        raise ConfigError(("evaluation", "metrics"), message)
    if config.queries:
        message = "These are for models of the type 'network'. Ask others with bnlearn-clr query."
        raise ConfigError(("queries",), message)


def _refuse_class_keys(config: Config) -> None:
    for name, dataset in config.datasets.items():
        for key in ("target", "follow_up", "horizon", "class_order", "costs", "subgroups"):
            if getattr(dataset, key) is not None:
                raise ConfigError(("datasets", name, key), f"{_NO_CLASS} Remove it.")
    evaluation = config.evaluation
    for key, is_bad, remedy in (
        ("method", evaluation.method == "stratified", "Use kfold."),
        ("metrics", {*evaluation.metrics} != {_METRIC}, f"Use {_METRIC}."),
        ("thresholds", evaluation.thresholds, "Remove it."),
    ):
        if is_bad and key in evaluation.model_fields_set:
            raise ConfigError(("evaluation", key), f"{_NO_CLASS} {remedy}")
    for position, ending in enumerate(config.exports.formats):
        if ending in ("html", "sql"):
            raise ConfigError(("exports", "formats", position), f"{_NO_CLASS} Use net or xdsl.")
    for key in ("title", "labels"):
        if getattr(config.exports, key):
            raise ConfigError(("exports", key), f"It is for a calculator. {_NO_CLASS} Remove it.")


def _with_network_defaults(config: Config) -> Config:
    """Add the baselines, the metric and the method. Doing so twice changes nothing."""
    models, evaluation = dict(config.models), config.evaluation
    for name, baseline in _baselines(config).items():
        models.setdefault(name, baseline)
    method = "kfold" if evaluation.method == "stratified" else evaluation.method
    return config.model_copy(
        update={
            "models": models,
            "evaluation": evaluation.model_copy(update={"method": method, "metrics": [_METRIC]}),
            "exports": config.exports.model_copy(update={"models": config.exported}),
        }
    )


def _baselines(config: Config) -> dict[str, ModelSpec]:
    """Each expert's file is tried with no rows, and the first model that has it with no numbers."""
    users: dict[str, str] = {}
    for name, spec in config.models.items():
        if spec.type == "network" and isinstance(spec.expert, str):
            users.setdefault(spec.expert, name)
    found = {}
    for number, (file, name) in enumerate(users.items()):
        spec, suffix = config.models[name], f"-{name}" if number else ""
        trust = {"confidence": True, "fixed": True}
        kept = spec.model_dump(exclude={**trust, "grid": trust}, exclude_defaults=True)
        found[EXPERT_ALONE + suffix] = ModelSpec.model_validate({"type": "expert", "expert": file})
        found[ROWS_ALONE + suffix] = ModelSpec.model_validate(kept | {"confidence": 0})
    return found | {INDEPENDENT: ModelSpec(type="independent")}


def _check_models(config: Config) -> None:
    for name, model in config.models.items():
        if model.preset is not None and model.type != "bnc":
            raise ConfigError(("models", name, "preset"), "Only the type 'bnc' has presets.")
        if (size := math.prod(map(len, model.grid.values()))) > _MOST_CANDIDATES:
            count = f"{size:,}" if size < 10**12 else f"at least {10**12:,}"
            message = f"The grid has {count} combinations, and the limit is {_MOST_CANDIDATES:,}."
            raise ConfigError(("models", name, "grid"), message)
        for key in model.grid:
            if key in model.arguments:
                raise ConfigError(("models", name, key), "This is in the model's grid too.")
        if model.type == "network" and model.missing != config.missing:
            raise ConfigError(("models", name, "missing"), f"{SAME_STATES} Give them all the same.")
    for position, name in enumerate(config.exported):
        place = ("exports", "models", position)
        if name not in config.models:
            raise ConfigError(place, str(unknown("model", name, config.models)))
        if not config.models[name].can_be_saved:
            raise ConfigError(place, f"{name!r} is a baseline, so it has no network to export.")


def _check_evaluation(config: Config) -> None:
    evaluation, method = config.evaluation, config.evaluation.method
    for key in sorted(evaluation.unused & evaluation.model_fields_set):
        raise ConfigError(("evaluation", key), f"The method {method!r} does not use this key.")
    if method == "learning-curve" and not evaluation.sizes:
        message = "A learning curve needs the numbers of training rows, such as [10, 20, 50]."
        raise ConfigError(("evaluation", "sizes"), message)
    if config.reference not in config.models:
        message = str(unknown("model", config.reference, config.models))
        raise ConfigError(("evaluation", "reference"), message)
    for name, dataset in config.datasets.items():
        for key, user in {"group": "grouped", "time": "time", "test": "holdout"}.items():
            if method == user and getattr(dataset, key) is None:
                raise ConfigError(("datasets", name, key), f"The method {user!r} needs this key.")
            if method != user and getattr(dataset, key) is not None:
                message = f"Only the evaluation method {user!r} uses this, and it is {method!r}."
                raise ConfigError(("datasets", name, key), message)
        if "cost" in evaluation.metrics and dataset.costs is None:
            raise ConfigError(("datasets", name, "costs"), "The metric 'cost' needs this key.")
