"""`bnlearn-clr recalibrate`"""

import sys
from argparse import Namespace

from bnlearn_clr._cli.inputs import read_new_rows
from bnlearn_clr._estimators.loading import load
from bnlearn_clr._network.network import Network


def main(options: Namespace) -> None:
    model = load(options.model)
    if isinstance(model, Network):
        raise ValueError(
            f"{options.model} holds a network with no class, so it has no risks to recalibrate. "
            "Add rows to it with bnlearn-clr update."
        )
    frame, y, weights, follow_up = read_new_rows(model, options)
    model.set_params(weighting=options.weighting or model.weighting)
    revised = model.recalibrate(frame, y, not options.intercept_only, weights, follow_up=follow_up)
    revised.save(options.out)
    print(f"Saved {options.out}.", file=sys.stderr)
    for revision, detail in revised.history_.itertuples(index=False):
        print(f"{revision}: {detail}")
