"""`bnlearn-clr export`"""

import sys
from argparse import Namespace

from bnlearn_clr._cli.outputs import check_destination
from bnlearn_clr._estimators.loading import load
from bnlearn_clr._io.networks import needs_tables


def main(options: Namespace) -> None:
    check_destination(options.out, options.model)
    beside = f", and its bins and names in {options.out}.json" if needs_tables(options.out) else ""
    load(options.model).export(options.out)
    print(f"Wrote {options.out}{beside}.", file=sys.stderr)
