"""The scores that the climber can follow, by the names that users give as `criterion`."""

from bnlearn_clr._hill_climber.scores.cll import CLL, LeaveOneOutCLL, PenalisedCLL
from bnlearn_clr._hill_climber.scores.criterion import Criterion
from bnlearn_clr._hill_climber.scores.joint import MDL, BDeu, Likelihood
from bnlearn_clr._hill_climber.scores.tuned_cll import TunedCLL

CRITERIA: dict[str, type[Criterion]] = {
    "cll": CLL,
    "cll-mdl": PenalisedCLL,
    "loo-cll": LeaveOneOutCLL,
    "tuned-cll": TunedCLL,
    "likelihood": Likelihood,
    "mdl": MDL,
    "bdeu": BDeu,
}
