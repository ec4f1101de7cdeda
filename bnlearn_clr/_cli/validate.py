"""`bnlearn-clr validate`"""

import sys
from argparse import Namespace

import pandas as pd

from bnlearn_clr._cli.inputs import read_new_rows
from bnlearn_clr._cli.paths import VALIDATION_PAGE, VALIDATION_TABLES
from bnlearn_clr._estimators.loading import load
from bnlearn_clr._io.tables import write_csv
from bnlearn_clr._network.network import Network


def main(options: Namespace) -> None:
    model = load(options.model)
    if isinstance(model, Network):
        raise ValueError(f"{options.model} holds a network with no class, so it predicts no risk.")
    frame, y, weights, follow_up = read_new_rows(model, options)
    if y is None and model.class_name_ in frame:
        print(f"To use the outcomes, add --target {model.class_name_!r}.", file=sys.stderr)
    model.set_params(weighting=options.weighting or model.weighting)
    subgroups = options.subgroups or None
    found = model.validate(frame, y, weights, subgroups, options.thresholds, follow_up=follow_up)
    options.out.mkdir(parents=True, exist_ok=True)
    found.export(options.out / VALIDATION_PAGE)  # first, since it marks the tables as ours
    for name in VALIDATION_TABLES:
        table = getattr(found, name)
        table = pd.DataFrame([table]) if isinstance(table, pd.Series) else table
        write_csv(table, options.out / f"{name}.csv")
    print(f"{found}\nReport: {options.out / VALIDATION_PAGE}")
