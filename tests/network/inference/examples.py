"""pgmpy's example networks. Each takes it seconds to parse, so they are shared."""

import warnings
from functools import cache

from pgmpy.utils import get_example_model

from bnlearn_clr import read_network


@cache
def example(name):
    with warnings.catch_warnings(action="ignore"):
        model = get_example_model(name)
    for cpd in model.cpds:  # some rows of ALARM sum to 0.9999999, and we scale ours to 1
        cpd.normalize()
    return model, read_network(model)
