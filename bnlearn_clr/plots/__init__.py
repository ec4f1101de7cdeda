"""Pictures of models and of their scores.

Each function draws on the matplotlib axes `ax`, or on a new figure, and returns the axes.
"""

from bnlearn_clr.plots._graph import plot_network
from bnlearn_clr.plots._models import plot_risk, plot_trace
from bnlearn_clr.plots._scores import plot_calibration, plot_comparison, plot_learning_curves

__all__ = [
    "plot_calibration",
    "plot_comparison",
    "plot_learning_curves",
    "plot_network",
    "plot_risk",
    "plot_trace",
]
