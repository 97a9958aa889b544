"""How training went, measured on points that it never saw."""

from typing import NamedTuple

import numpy as np

from mbbcli.engine.models.base import Model
from mbbcli.engine.numerics.arrays import Floats, Ints, sigmoid, some
from mbbcli.engine.numerics.columns import SMALL_SAMPLE
from mbbcli.engine.rows import Rows
from mbbcli.engine.training.augmentation import Points
from mbbcli.engine.training.boundary import entropy, find_anchors
from mbbcli.engine.training.runs import Run

NARROW_BAND = 0.05  # the quantile of σ; the nearer a point, the surer its step to the boundary


class History(NamedTuple):
    """From the start to the end of training. NaN where the model has no boundary."""

    round: Ints
    loss: Floats
    boundaryness: Floats
    error: Floats

    @property
    def returned_to_start(self) -> bool:
        """Whether training moved the model, and model selection then preferred the start."""
        return len(self.round) > 2 and self.loss[0] == self.loss[-1] != self.loss[-2]


def history(run: Run, rows: Rows, fresh: Points) -> History:
    few = rows.take(some(len(rows), SMALL_SAMPLE, np.random.default_rng(0)))
    x, labels = run.blueprint.embedding(few.x), few.labels
    points, _, _, posteriors = fresh.first(SMALL_SAMPLE)
    points = run.blueprint.embedding(points)

    def loss(model: Model) -> float:
        """On one large batch, drawn alike for every model."""
        schedule = run.objective.schedule._replace(batch_size=SMALL_SAMPLE, epochs=1)
        objective = type(run.objective)(run.objective.examples, schedule, np.random.default_rng(0))
        batch = next(objective.round(model), None)
        return batch.loss(model.forward(batch.x))[0] if batch else np.nan

    def mean_boundaryness(model: Model) -> float:
        _, entropies, weights = measured_anchors(model.scores(points), posteriors)
        return float(weights @ entropies) if len(weights) else np.nan

    models = run.path.values()
    return History(
        np.array(list(run.path)),
        np.array([loss(model) for model in models]),
        np.array([mean_boundaryness(model) for model in models]),
        np.array([np.mean(model.scores(x).argmax(axis=1) != labels) for model in models]),
    )


def measured_anchors(scores: Floats, posteriors: Floats) -> tuple[Ints, Floats, Floats]:
    """The points nearest the boundary, H on the boundary beside each, and their weights."""
    predicted = scores.argmax(axis=1)
    anchors = find_anchors(scores, posteriors, len(scores), NARROW_BAND)
    if anchors is None or predicted.min() == predicted.max():
        return np.empty(0, np.intp), np.empty(0), np.empty(0)
    return anchors.places, entropy(sigmoid(anchors.log_odds)), anchors.weights


def boundaryness(posteriors: Floats) -> Floats:
    """H of each row's two likeliest classes: (n, C) → (n,)."""
    second, first = np.sort(posteriors, axis=1)[:, -2:].clip(1e-6).T
    return entropy(first / (first + second))
