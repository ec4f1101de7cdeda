"""`bnlearn-clr export`"""

import sys
from argparse import Namespace

from bnlearn_clr._cli.inputs import by_name, open_model
from bnlearn_clr._estimators.exporting import PAGES, SQL
from bnlearn_clr._io.networks import needs_tables
from bnlearn_clr._network.network import Network


def main(options: Namespace) -> None:
    model, scores = open_model(options.model), options.out.suffix.lower() in (SQL, *PAGES)
    given = {key: getattr(options, key) for key in ("table", "dialect", "keep", "title")}
    given["labels"] = by_name(options.labels, "--labels", "mass=BMI")
    given = {key: value for key, value in given.items() if value}
    if isinstance(model, Network) and (scores or given):
        raise ValueError(
            f"{options.model} is a network with no class, and SQL and the calculator need a "
            "classifier. Export it as a network file, such as .bif."
        )
    model.export(options.out, compact=options.compact, strict_names=options.strict_names, **given)
    has_sidecar = not scores and needs_tables(options.out)
    beside = f", and its bins and names in {options.out}.json" if has_sidecar else ""
    print(f"Wrote {options.out}{beside}.", file=sys.stderr)
