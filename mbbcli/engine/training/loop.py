"""The one training loop."""

from typing import NamedTuple

import numpy as np

from mbbcli.engine.models.base import Model
from mbbcli.engine.numerics.arrays import unit_rms
from mbbcli.engine.training.objective import Objective
from mbbcli.engine.training.optimizers import Optimizer
from mbbcli.errors import MbbError

BRISK_ROUNDS = 60  # past these, steps shorten as a random walk lengthens
MOST_SNAPSHOTS = 12
LARGEST_PARAMETER = 1e8  # whose square is still far from overflowing

Path = dict[int, Model]  # the model after so many rounds


class Descent(NamedTuple):
    optimizer: Optimizer
    rate: float
    momentum: float
    relative: bool = False  # the gradient gives the direction alone, and the model the pace
    slows_down: bool = True  # the rate falls evenly to zero
    paces: tuple[float, ...] = ()  # a factor on the rate for each array of parameters
    shrink: float = 0.0  # the share of each parameter that a step of rate 1 takes away
    decay: float = 0.0  # the weight of an L2 penalty on the parameters, times the count of rows


@np.errstate(all="ignore")  # an overflow is reported below, with its remedy
def train(
    model: Model, objective: Objective, descent: Descent, span: tuple[float, float] = (0, 1)
) -> Path:
    """Descend on the objective. The path holds the start, the end and some rounds between.

    `span` is the part of a whole run that this is, over which the rate falls and a model hardens.
    """
    directions = [descent.optimizer(descent.momentum) for _ in model.parameters]
    paces = descent.paces or (1.0,) * len(directions)
    if descent.relative:  # or the noise of a long run would carry the parameters far away
        brisk = min(BRISK_ROUNDS / max(objective.rounds, 1), 1) ** 0.5
        paces = tuple(pace * brisk for pace in model.paces())
    first, length = span[0], span[1] - span[0]
    decay = descent.decay / objective.examples.rows
    path = {0: model}
    for t in range(objective.rounds):
        for update, batch in enumerate(objective.round(model)):
            progress = first + length * (t + update / objective.updates) / objective.rounds
            gradient = batch.gradient(model.at(progress))
            if decay:
                gradient = [g + decay * p for g, p in zip(gradient, model.parameters, strict=True)]
            if descent.relative:
                gradient = [unit_rms(each) for each in gradient]
            rate = descent.rate * (1 - progress * descent.slows_down)
            kept = 1 - rate * descent.shrink
            steps = zip(model.parameters, paces, directions, gradient, strict=True)
            model = model.with_parameters(
                [kept * p - rate * pace * way(g) for p, pace, way, g in steps]
            )
        if (objective.rounds - 1 - t) % (1 + objective.rounds // MOST_SNAPSHOTS):
            continue
        if not all(np.abs(array).max() < LARGEST_PARAMETER for array in model.parameters):
            raise MbbError(f"Training diverged at a rate of {descent.rate:g}. Give a lower --rate.")
        path[t + 1] = model
    return path


def end_of(path: Path) -> Model:
    return path[max(path)]
