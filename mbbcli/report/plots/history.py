"""How training went."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mbbcli.classifier import Classifier
from mbbcli.engine.settings import OBJECTIVES
from mbbcli.errors import MbbError
from mbbcli.report.plots.canvas import colour, panels


def draw_history(figure: Figure, classifier: Classifier, title: str) -> None:
    """Loss, boundary-ness and training error, from the start to the last round."""
    history = classifier.history
    if history is None:
        if classifier.trained:
            raise MbbError("This model holds no history. `mbb train` records one.")
        raise MbbError(
            f"This is the {classifier.kind} rule, which has no rounds. Train with --model "
            "prototypes, scaled-prototypes or mlp to see some."
        )
    objective = OBJECTIVES.get(classifier.settings.objective)
    step = "epoch" if objective and not objective.follows_estimate else "round"
    curves = {
        "loss": history.loss,
        "boundary-ness H": history.boundaryness,
        "training error": history.error,
    }
    for axes, (name, values) in zip(panels(figure, 3, (2.3, 2.3)), curves.items(), strict=True):
        axes.plot(history.round, values, color=colour(0), marker="o", markersize=2)
        axes.set(xlabel=step, ylabel=name)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
        axes.ticklabel_format(useOffset=False)
        if np.isnan(values).all():
            axes.text(0.5, 0.5, "no boundary", ha="center", transform=axes.transAxes)
    figure.suptitle(title)
