"""`bnlearn-clr validate`"""

import sys
from argparse import Namespace

import pandas as pd

from bnlearn_clr._cli.inputs import model_and_rows
from bnlearn_clr._cli.paths import VALIDATION_PAGE, VALIDATION_TABLES
from bnlearn_clr._io.tables import write_csv
from bnlearn_clr._validation.subgroups import refuse_outcome


def main(options: Namespace) -> None:
    model, frame, y, weights, follow_up = model_and_rows(options)
    if y is None and model.class_name_ in frame:
        print(f"To use the outcomes, add --target {model.class_name_!r}.", file=sys.stderr)
    subgroups = options.subgroups or None
    for column in subgroups or ():
        refuse_outcome(column, options.target, getattr(follow_up, "name", None))
    found = model.validate(frame, y, weights, subgroups, options.thresholds, follow_up=follow_up)
    options.out.mkdir(parents=True, exist_ok=True)
    found.export(options.out / VALIDATION_PAGE)  # first, since it marks the tables as ours
    for name in VALIDATION_TABLES:
        table = getattr(found, name)
        table = pd.DataFrame([table]) if isinstance(table, pd.Series) else table
        write_csv(table, options.out / f"{name}.csv")
    print(f"{found}\nReport: {options.out / VALIDATION_PAGE}")
