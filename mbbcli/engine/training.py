"""The one training loop."""

import numpy as np

from mbbcli.engine.models import Model
from mbbcli.engine.objectives import Objective
from mbbcli.engine.optimizers import OPTIMIZERS, Direction
from mbbcli.errors import MbbError

MOST_SNAPSHOTS = 40
LARGEST_PARAMETER = 1e8  # whose square is still far from overflowing

Path = dict[int, Model]  # the model after so many rounds


@np.errstate(all="ignore")  # an overflow is reported below, with its remedy
def train(model: Model, objective: Objective) -> Path:
    """Descend on the objective. The path holds the start, the end and some rounds between."""
    rate, direction = descent(objective)
    path = {0: model}
    for t in range(objective.rounds):
        for update, batch in enumerate(objective.round(model)):
            forward = model.forward(batch.x)
            _, d_scores = batch.loss(forward)
            gradient = batch.steer(forward.pullback(d_scores) + batch.penalty_gradient)
            progress = (t + update / objective.updates) / objective.rounds
            pace = rate * (1 - progress * objective.slows_down) * batch.step_size
            model = model.with_parameters(model.parameters - pace * direction(gradient))
        if not np.abs(model.parameters).max() < LARGEST_PARAMETER:
            raise MbbError(f"Training diverged at a rate of {rate:g}. Give a lower --rate.")
        if (objective.rounds - 1 - t) % (1 + objective.rounds // MOST_SNAPSHOTS) == 0:
            path[t + 1] = model
    return path


def descent(objective: Objective) -> tuple[float, Direction]:
    """The rate and the optimizer: the user's, or else the objective's defaults."""
    settings, usual = objective.settings, next(iter(objective.descents))
    optimizer = settings.optimizer or usual
    default = objective.descents.get(optimizer, objective.descents[usual])
    momentum = default.momentum if settings.momentum is None else settings.momentum
    return settings.rate or default.rate, OPTIMIZERS[optimizer](momentum)
