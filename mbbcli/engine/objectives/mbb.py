"""Maximum Bayes Boundary-ness: the loss that Step 2 of a round descends on."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from math import log
from typing import TYPE_CHECKING

import numpy as np

from mbbcli.engine.arrays import Floats, Ints, best_other, one_hot, row_dots, sigmoid
from mbbcli.engine.boundary import Anchors, entropy, find_anchors, log_odds
from mbbcli.engine.models import Model, Pass
from mbbcli.engine.objectives.base import Batch, Descent, Objective
from mbbcli.engine.objectives.imitation import Imitation
from mbbcli.engine.sample import Sample

if TYPE_CHECKING:
    from mbbcli.engine.settings import Settings

ROUNDS = 20
EPOCHS = 2
ANCHORS = 200
POINTS_AN_ANCHOR = 2
PAPER_ROWS = 1000
SGD = Descent(0.4, 0.7)
ADAM = Descent(1.0, 0.7)


class Mbb(Objective):
    def __init__(
        self, sample: Sample, settings: Settings, model: Model, rng: np.random.Generator
    ) -> None:
        super().__init__(sample, settings, model, rng)
        # More rows tell the boundary more exactly, and more parameters need more anchors.
        by_rows = float(np.clip(len(sample.x) / 1000, 1, 100)) ** 0.3
        by_size = float(np.clip(len(model.parameters) / model.features / 30, 1, 100))
        if model.is_network:
            by_size = 1
        rounds = round(ROUNDS * by_rows * by_size**0.25)
        self.rounds = rounds if settings.rounds is None else settings.rounds
        self.updates = settings.epochs or EPOCHS
        self.anchors = settings.anchors or round(ANCHORS * by_rows * by_size**0.45)
        # The paper's classifier descends steeply, as in the paper. Unlike parameters need Adam.
        steepest = settings.model == "prototypes"
        self.descents = {"sgd": SGD, "adam": ADAM} if steepest else {"adam": ADAM, "sgd": SGD}

    def round(self, model: Model) -> Iterator[Batch]:
        rows = self.sample.draw(POINTS_AN_ANCHOR * self.anchors, self.rng)
        x = self.sample.near(rows, self.rng, self.settings.noise)
        forward = model.forward(x)
        anchors = find_anchors(x, forward, self.anchors)
        if anchors is None:
            return
        posteriors = self.sample.estimator(self.settings.estimator).posteriors(anchors.points)
        unmoved = log_odds(posteriors, anchors.signs) + shifts(
            model.scores(anchors.points), anchors
        )
        loss = partial(boundary_loss, anchors=anchors, unmoved=unmoved)
        # A boundary driven far from the data by a large β must not speed up as it goes.
        step_size = model.step_size(min(anchors.band_width, 2.0))
        batch = Batch(anchors.points, loss, self._penalty_gradient(forward, rows), step_size)
        yield from [batch] * self.updates

    def warm_up(self, network: Model) -> Objective:
        return Imitation(self.sample, self.settings.for_warm_up(), network, self.rng)

    def _penalty_gradient(self, forward: Pass, rows: Ints) -> Floats | float:
        if not self.settings.penalty:
            return 0.0
        # The paper sums over its rows; the cap keeps that sum from outgrowing L on large data.
        weight = self.settings.penalty * min(len(self.sample.x), PAPER_ROWS)
        return forward.pullback(weight * penalty(forward.scores, self.sample.y[rows])[1])


def shifts(scores: Floats, anchors: Anchors) -> Floats:
    """u = (g_i − g_j) / (ν σ): how far the boundary is past each anchor, in band widths."""
    return row_dots(scores, anchors.signs) / (anchors.slopes * anchors.band_width)


def boundary_loss(forward: Pass, anchors: Anchors, unmoved: Floats) -> tuple[float, Floats]:
    """L = Σ W U with U = 1 − H, the paper's equations 2 and 3, and ∂L/∂g.

    The log-odds on the moved boundary are z = z₀ + u₀ − u, and `unmoved` is z₀ + u₀.
    """
    z = unmoved - shifts(forward.scores, anchors)
    p = sigmoid(z)
    d_z = anchors.weights * z * p * (1 - p) / log(2)
    d_gap = -d_z / (anchors.slopes * anchors.band_width)
    return float(anchors.weights @ (1 - entropy(p))), d_gap[:, None] * anchors.signs


def penalty(scores: Floats, labels: Ints) -> tuple[float, Floats]:
    """The mean g_y*, the best incorrect class's score (the paper's equation 4), and its gradient."""
    d_scores = one_hot(best_other(scores, labels), scores.shape[1]) / len(scores)
    return float(row_dots(scores, d_scores).sum()), d_scores
