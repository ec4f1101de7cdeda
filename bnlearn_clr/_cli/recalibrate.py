"""`bnlearn-clr recalibrate`"""

import sys
from argparse import Namespace

from bnlearn_clr._cli.inputs import model_and_rows


def main(options: Namespace) -> None:
    model, frame, y, weights, follow_up = model_and_rows(options)
    revised = model.recalibrate(frame, y, not options.intercept_only, weights, follow_up=follow_up)
    revised.save(options.out)
    print(f"Saved {options.out}.", file=sys.stderr)
    for revision, detail in revised.history_.itertuples(index=False):
        print(f"{revision}: {detail}")
