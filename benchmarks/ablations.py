"""The default classifier with one ingredient taken out. Each value is a context to fit in."""

from functools import partial
from unittest.mock import patch

import numpy as np

from bnlearn_clr._estimators import methods
from bnlearn_clr._learners.bins import mdl_bins
from bnlearn_clr._loglinear import bases, calibration, discovery, selection

ABLATIONS = {
    "no-interactions": partial(patch.object, selection, "_ROUNDS", 0),
    "pairs-only": partial(patch.object, discovery, "_MOST_ORDER", 2),
    "mdl-bins": partial(patch.object, methods, "fine_bins", mdl_bins),
    "unshared-bins": partial(
        patch.object, bases, "_ordered_covariance", lambda _, shares: np.eye(len(shares))
    ),
    "no-relevance": partial(patch.object, selection, "_adapt", lambda state: state),
    "no-calibration": partial(patch.object, calibration, "_PRECISION", 1e12),
}
