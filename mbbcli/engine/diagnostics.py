"""Measuring a fit afterwards, on anchors that training never saw."""

from typing import NamedTuple

import numpy as np

from mbbcli.engine.arrays import Floats, Ints, some
from mbbcli.engine.boundary import entropy, find_anchors
from mbbcli.engine.fitting import Fit
from mbbcli.engine.models import Model
from mbbcli.engine.objectives import OBJECTIVES
from mbbcli.engine.sample import Sample
from mbbcli.engine.settings import Settings

ANCHORS = 500
ERROR_ROWS = 5000


class History(NamedTuple):
    """From the start to the end of training. NaN where the model has no boundary."""

    round: Ints
    loss: Floats
    boundaryness: Floats
    error: Floats


def history(fit: Fit, sample: Sample, settings: Settings) -> History:
    rows = some(len(sample.x), ERROR_ROWS, sample.rng("diagnostics"))
    x, y, models = sample.x[rows], sample.y[rows], fit.path.values()
    return History(
        np.array(list(fit.path)),
        np.array([_loss(model, sample, settings) for model in models]),
        np.array([_mean_boundaryness(model, sample, settings) for model in models]),
        np.array([np.mean(model.predict(x) != y) for model in models]),
    )


def boundaryness(posteriors: Floats) -> Floats:
    """H of each row's two likeliest classes: (n, C) → (n,)."""
    return _pair_entropy(*np.sort(posteriors, axis=1)[:, -2:].T)


def fresh_anchors(model: Model, sample: Sample, settings: Settings) -> tuple[Floats, Floats]:
    """Points on the boundary, and H there of the two classes that meet."""
    points, entropies, _ = _measured_anchors(model, sample, settings)
    return points, entropies


def _measured_anchors(
    model: Model, sample: Sample, settings: Settings
) -> tuple[Floats, Floats, Floats]:
    rng = sample.rng("diagnostics")
    x = sample.scatter.around(sample.draw(2 * ANCHORS, rng), rng, settings.noise)
    anchors = find_anchors(x, model.forward(x), ANCHORS)
    if anchors is None:
        return x[:0], np.empty(0), np.empty(0)
    posteriors = sample.estimator(settings.estimator).posteriors(anchors.points)
    entropies = _pair_entropy(posteriors[anchors.signs > 0], posteriors[anchors.signs < 0])
    return anchors.points, entropies, anchors.weights


def _pair_entropy(first: Floats, second: Floats) -> Floats:
    first, second = first.clip(1e-6), second.clip(1e-6)
    return entropy(first / (first + second))


def _mean_boundaryness(model: Model, sample: Sample, settings: Settings) -> float:
    _, entropies, weights = _measured_anchors(model, sample, settings)
    return float(weights @ entropies) if len(weights) else np.nan


def _loss(model: Model, sample: Sample, settings: Settings) -> float:
    """The objective on one large batch, drawn alike for every model."""
    large = settings.model_copy(update={"batch_size": ERROR_ROWS, "epochs": 1, "anchors": ANCHORS})
    objective = OBJECTIVES[settings.objective](sample, large, model, sample.rng("diagnostics"))
    batch = next(objective.round(model), None)
    return batch.loss(model.forward(batch.x))[0] if batch else np.nan
