"""Before any fit: read the experts' files, settle the states, and check each model."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from bnlearn_clr._core.messages import listing, unknown, warn
from bnlearn_clr._core.running import running
from bnlearn_clr._data.knowledge.names import Names, as_mapping
from bnlearn_clr._network.network import Network
from bnlearn_clr._network.reading import read_network
from bnlearn_clr._runs.data import Dataset, sha256
from bnlearn_clr._runs.models import blame, tried_choices
from bnlearn_clr._runs.networks.fitting import LEARNED, SEARCH_KEYS, TABLE_KEYS, Fitter
from bnlearn_clr._runs.notes import collecting
from bnlearn_clr._runs.paths import existing
from bnlearn_clr._runs.problems import ConfigError, at
from bnlearn_clr._runs.schema import Knowledge, ModelSpec

_KEYS = {"network": ("arcs", *TABLE_KEYS, *SEARCH_KEYS), "expert": ("expert",), "independent": ()}
_STATE_KEYS = {*Knowledge.model_fields} - {"monotone", "levels"}
_SHARED = "Likelihoods compare only where the columns have the same states in every model."


def check_names(name: str, spec: ModelSpec) -> None:
    """Refuse a key that does not exist, or that this model would not use."""
    known, given = _KEYS[spec.type], {**spec.grid, **spec.arguments}
    is_learned = given.get("arcs", [] if spec.expert else LEARNED) == LEARNED
    for key in given:
        with at("models", name, *["grid"] * (key in spec.grid), key):
            if key == "structure":
                raise ValueError("The type 'network' calls this arcs.")
            if key not in known:
                raise unknown("key", key, ["type", "grid", *known])
            if key in _STATE_KEYS:
                raise ValueError(f"{_SHARED} Give this key to the data set.")
            if key in ("expert", "arcs", "levels", "missing") and key in spec.grid:
                raise ValueError("This cannot be in a grid. Write a model for each value.")
            if key in ("confidence", "fixed") and spec.expert is None:
                raise ValueError(f"{key} is about an expert's tables, and there is no expert.")
            if key in SEARCH_KEYS and not is_learned:
                raise ValueError(
                    f"This steers a search, but the arcs are given. Use arcs: {LEARNED}."
                )
    if not isinstance(spec.expert, str) and (spec.expert is not None or spec.type == "expert"):
        message = "Give the path of a .bif, .xmlbif, .net or .xdsl file."
        raise ConfigError(("models", name, "expert"), message)
    if not is_learned and not isinstance(given.get("arcs", []), list):
        message = f"Give a list such as [a -> b], or the word {LEARNED}. A file goes in expert."
        raise ConfigError(("models", name, "arcs"), message)


def prepare(
    dataset: Dataset, specs: Mapping[str, ModelSpec], base: Path
) -> tuple[Dataset, dict[str, Network]]:
    """Give the data set its experts and shared states. Also return each model's `_outline`."""
    dataset, outlines = with_experts(dataset, specs, base), {}
    _refuse_own_states(dataset, specs)
    dataset = replace(dataset, missing=_missing(specs))
    claimed: set[str] = set()
    # An expert's states come first, since the expert's numbers are about those.
    for name, spec in sorted(specs.items(), key=lambda entry: entry[1].expert is None):
        drawn = {*dataset.experts[spec.expert].nodes} if spec.expert else set()
        others = {key: own for key, own in dataset.variables.items() if key not in drawn}
        if spec.type == "network":
            _check_graph(name, spec, dataset)
        outlines[name] = _outline(name, spec, replace(dataset, variables=others))
        variables = {key: outlines[name]._net.node(key).variable for key in dataset.columns}
        for key in sorted(claimed & drawn & variables.keys()):
            ours, theirs = variables[key], dataset.variables[key]
            if (ours.states, ours.edges) != (theirs.states, theirs.edges):
                message = f"Another expert gives {key!r} other states or bounds. {_SHARED}"
                raise ConfigError(("models", name, "expert"), message)
        dataset, claimed = replace(dataset, variables=variables), claimed | drawn
    return dataset, outlines


def with_experts(dataset: Dataset, specs: Mapping[str, ModelSpec], base: Path) -> Dataset:
    """Read each file once. Its hash joins the data's, so that an edited file is another run."""
    experts, hashes = {}, dict(dataset.hashes)
    with collecting() as notes:
        for name, spec in specs.items():
            if spec.expert is None or spec.expert in experts:
                continue
            with at("models", name, "expert"):
                path = existing(spec.expert, base)
                expert = experts[spec.expert] = read_network(path)
                hashes[f"expert of {name}"] = sha256(path)
                others = [column for column in dataset.columns if column not in expert.nodes]
                if others == dataset.columns:
                    raise ValueError(f"No column is named like its nodes, {listing(expert.nodes)}.")
            if others and "arcs" not in spec.arguments:
                warn(
                    f"{path.name} has no node for {listing(others)}, so each is a node with no "
                    "arcs. Check the spelling, or ignore the column."
                )
    return replace(dataset, experts=experts, hashes=hashes, warnings=[*dataset.warnings, *notes])


def _refuse_own_states(dataset: Dataset, specs: Mapping[str, ModelSpec]) -> None:
    for name, spec in specs.items():
        levels = spec.arguments.get("levels")
        for column in dataset.columns:
            if isinstance(levels, dict) and column in levels:
                message = f"{_SHARED} A model's own levels are for its hidden nodes."
                raise ConfigError(("models", name, "levels", column), message)


def _missing(specs: Mapping[str, ModelSpec]) -> str:
    """Whether a blank is a state is one more thing on which the models must agree."""
    networks = {name: spec for name, spec in specs.items() if spec.type == "network"}
    said = {name: spec.arguments.get("missing", "marginalize") for name, spec in networks.items()}
    first = next(iter(said.values()), "marginalize")
    for name in (name for name in said if said[name] != first):
        raise ConfigError(("models", name, "missing"), f"{_SHARED} Give them all the same.")
    return first


def _check_graph(name: str, spec: ModelSpec, dataset: Dataset) -> None:
    """Lay a bad arc or sign to its own line. A data set's sign may suit only some of the models."""
    with at("models", name, "levels"):
        fitter = Fitter.of(spec, dataset, {})
    factory = fitter.factory
    drawn = factory.expert.nodes if factory.expert else ()
    names = Names(tuple(dict.fromkeys([*dataset.columns, *drawn, *(factory.levels or ())])))
    with at("models", name, "arcs"):
        arcs = names.arcs(fitter.arcs, "arcs")
    is_own = "monotone" in spec.arguments
    place = ("models", name, "monotone") if is_own else ("datasets", dataset.entry, "monotone")
    remedy = "" if is_own else f" To fit {name!r} with other signs, give it its own monotone."
    with at(*place):
        signs = as_mapping(None if "monotone" in spec.grid else factory.monotone, "monotone")
    for key in signs:
        if not names.is_arc(key):
            raise ConfigError((*place, key), f"With no class, a sign is on an arc: {key} -> child.")
        try:
            if names.arc(key, "monotone") not in arcs and fitter.arcs is not None:
                raise ValueError("The graph lacks this arc.")
        except ValueError as error:
            raise ConfigError((*place, key), f"{error}{remedy}") from None


def _outline(name: str, spec: ModelSpec, dataset: Dataset) -> Network:
    """The model with no search: it has every node and state, and shows every mistake."""
    rows = slice(dataset.n_train)
    training = dataset.features(rows), dataset.given_weights(rows)
    try:
        with collecting(), running() as runner:  # the fits themselves give these warnings
            for choice in tried_choices(spec):
                fitter = Fitter.of(spec, dataset, choice)
                problem = fitter.factory._problem(fitter.arcs, *training)
                outline = problem.fit(problem.graph, runner)
                if fitter.arcs is None:  # one row is enough to check the search's options
                    variables = {key: outline._net.node(key).variable for key in dataset.columns}
                    settled = replace(dataset, variables=variables)
                    Fitter.of(spec, settled, choice).fit(settled, slice(1))
    except (ValueError, TypeError) as error:
        raise ConfigError(blame(error, name, spec, dataset), str(error)) from None
    return outline
