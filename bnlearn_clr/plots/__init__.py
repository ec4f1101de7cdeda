"""Pictures of models and of their scores.

Each function draws on the matplotlib axes `ax`, or on a new figure, and returns the axes. Only
`plot_effects`, which has several panels, makes and returns a figure.
"""

from bnlearn_clr.plots._calibration import plot_calibration
from bnlearn_clr.plots._effects import plot_effect, plot_effects
from bnlearn_clr.plots._graph import plot_network
from bnlearn_clr.plots._importances import plot_importances
from bnlearn_clr.plots._models import plot_risk, plot_trace
from bnlearn_clr.plots._scores import plot_comparison, plot_learning_curves
from bnlearn_clr.plots._waterfall import plot_waterfall

__all__ = [
    "plot_calibration",
    "plot_comparison",
    "plot_effect",
    "plot_effects",
    "plot_importances",
    "plot_learning_curves",
    "plot_network",
    "plot_risk",
    "plot_trace",
    "plot_waterfall",
]
