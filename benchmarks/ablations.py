"""The default classifier with one ingredient taken out. Each value is a context to fit in."""

from functools import partial
from unittest.mock import patch

from bnlearn_clr._estimators import methods
from bnlearn_clr._estimators.learners.bins import mdl_bins
from bnlearn_clr._terms.fitting import averaging, fit

ABLATIONS = {
    "no-interactions": partial(patch.object, fit, "_CLIMBS", 0),
    "mdl-bins": partial(patch.object, methods, "fine_bins", mdl_bins),
    "fixed-scales": partial(patch.object, fit, "_UPDATES", (0, 0, 0)),
    "one-width": partial(patch.object, averaging, "_rescalings", lambda *_: [averaging._PLAIN] * 2),
}
