"""`bnlearn-clr query`"""

import sys
from argparse import Namespace
from typing import Any

from bnlearn_clr._cli.inputs import by_name, check_confidence, open_model
from bnlearn_clr._cli.outputs import say_horizons
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._io.tables import write_csv
from bnlearn_clr._runs import queries
from bnlearn_clr._runs.schema import Query
from bnlearn_clr._runs.strict_yaml import plain_value

_SOFT = "test=pos:0.9,neg:0.2"


def main(options: Namespace) -> None:
    if options.interval is not None:
        checks.proportion(options.interval, "--interval")
    soft = by_name(options.likelihoods, "--likelihoods", _SOFT)
    query = Query(
        variable=options.nodes,
        evidence=by_name(options.evidence, "--evidence", "rain=heavy"),
        likelihoods={name: _likelihoods(text) for name, text in soft.items()},
        do=by_name(options.do, "--do", "drains=clear"),
        value_of_information=options.value_of_information,
    )
    model = open_model(options.model)
    network = getattr(model, "network_", model)
    if options.interval is not None:
        check_confidence(network, options.model)
    if options.value_of_information:
        table = queries.information(network, query).to_frame()
    else:
        table = queries.answer(network, query, options.interval)
    say_horizons(network)
    write_csv(table.reset_index(allow_duplicates=True), sys.stdout)


def _likelihoods(text: str) -> dict[str, Any]:
    """A comma ends an entry only after its number, so that a state may be "(1, 2]"."""
    found: dict[str, Any] = {}
    entry = ""
    for piece in text.split(","):
        entry += piece
        state, colon, number = entry.rpartition(":")
        if not colon or type(weight := plain_value(number.strip())) not in (int, float):
            entry += ","
        elif state.strip() in found:
            raise ValueError(f"--likelihoods gives the state {state.strip()!r} twice.")
        else:
            found[state.strip()], entry = weight, ""
    if entry:
        raise ValueError(
            f"--likelihoods takes a number for each state, as in {_SOFT}, not {text!r}."
        )
    return found
