"""Maximum Bayes Boundary-ness: the loss that Step 2 of a round descends on."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from math import log
from typing import TYPE_CHECKING

import numpy as np

from mbbcli.engine.arrays import Floats, Ints, best_other, one_hot, row_dots, sigmoid, unit_rms
from mbbcli.engine.boundary import Anchors, entropy, find_anchors, log_odds
from mbbcli.engine.models import Model, Pass, Prototypes
from mbbcli.engine.objectives.base import Batch, Descent, Objective
from mbbcli.engine.objectives.imitation import Imitation
from mbbcli.engine.sample import Sample

if TYPE_CHECKING:
    from mbbcli.engine.settings import Settings

# At the paper's sizes: about a thousand rows, and thirty prototypes.
PAPER_ROWS, PAPER_PROTOTYPES = 1000, 30
ROUNDS, EPOCHS, ANCHORS = 20, 3, 200
MOST_ROUNDS, MOST_ANCHORS = 350, 1500
WIDEST_STEP = 2.0  # or a boundary that a large β drives away would speed up as it goes


class Mbb(Objective):
    def __init__(
        self, sample: Sample, settings: Settings, model: Model, rng: np.random.Generator
    ) -> None:
        super().__init__(sample, settings, model, rng)
        # More rows fix the boundary more exactly, and more prototypes each need their anchors.
        prototypes = len(model.owners) if isinstance(model, Prototypes) else 0
        by_rows = max(len(sample.x) / PAPER_ROWS, 1)
        by_size = max(prototypes / PAPER_PROTOTYPES, 1)
        rounds = min(round(ROUNDS * by_rows**0.4 * by_size**0.15), MOST_ROUNDS)
        anchors = min(round(ANCHORS * by_rows**0.2 * by_size**0.4), MOST_ANCHORS)
        self.rounds = (
            max(rounds, model.least_rounds) if settings.rounds is None else settings.rounds
        )
        self.updates, self.anchors = settings.epochs or EPOCHS, settings.anchors or anchors
        self._placing_parameters = prototypes * model.features

        pace = min(ROUNDS / max(self.rounds, 1), 1) ** 0.55  # more steps may be finer ones
        sgd, adam = Descent(0.4 * pace, 0.7), Descent(pace, 0.7)
        # The paper's setting keeps its steepest descent. Beyond it, Adam ends measurably lower.
        is_papers = type(model) is Prototypes and by_rows < 2
        self.descents = {"sgd": sgd, "adam": adam} if is_papers else {"adam": adam, "sgd": sgd}

    def round(self, model: Model) -> Iterator[Batch]:
        rows = self.sample.draw(3 * self.anchors // 2 + 1, self.rng)
        x = self.sample.scatter.around(rows, self.rng, self.settings.noise)
        forward = model.forward(x)
        anchors = find_anchors(x, forward, self.anchors)
        if anchors is None:
            return
        posteriors = self.sample.estimator(self.settings.estimator).posteriors(anchors.points)
        batch = Batch(
            anchors.points,
            loss=partial(boundary_loss, anchors=anchors, z0=log_odds(posteriors, anchors.signs)),
            penalty_gradient=self._penalty_gradient(forward, rows),
            steer=unit_rms,
            step_size=model.step_size(min(anchors.band_width, WIDEST_STEP)),
        )
        yield from [batch] * self.updates

    def warm_up(self, network: Model) -> Objective:
        return Imitation(self.sample, self.settings.for_warm_up(), network, self.rng)

    def _penalty_gradient(self, forward: Pass, rows: Ints) -> Floats | float:
        """Of the second term of S = L + β g_y*, the paper's equation 5."""
        if not self.settings.penalty:
            return 0.0
        # Up to the paper's sizes this is its sum over rows. Past them it fades, as a prior does.
        count = len(self.sample.x)
        weight = self.settings.penalty * min(count, PAPER_ROWS**2 / count)
        _, d_scores = rival_score(forward.scores, self.sample.y[rows])
        gradient = forward.pullback(weight * d_scores)
        gradient[self._placing_parameters :] = 0  # widths and offsets would sink without end
        return gradient


def shifts(scores: Floats, anchors: Anchors) -> Floats:
    """u = (g_i − g_j) / (ν σ): how far the boundary has moved past each anchor, in band widths."""
    return row_dots(scores, anchors.signs) / (anchors.slopes * anchors.band_width)


def boundary_loss(forward: Pass, anchors: Anchors, z0: Floats) -> tuple[float, Floats]:
    """L = Σ W U with U = 1 − H, the paper's equations 2 and 3, and ∂L/∂g.

    The log-odds on the moved boundary are z = z₀ − u, and ∂U/∂z = z p (1 − p) / ln 2.
    """
    z = z0 - shifts(forward.scores, anchors)
    p = sigmoid(z)
    d_z = anchors.weights * z * p * (1 - p) / log(2)
    d_gap = -d_z / (anchors.slopes * anchors.band_width)
    return float(anchors.weights @ (1 - entropy(p))), d_gap[:, None] * anchors.signs


def rival_score(scores: Floats, labels: Ints) -> tuple[float, Floats]:
    """The mean score g_y* of the best incorrect class, the paper's equation 4, and its gradient."""
    d_scores = one_hot(best_other(scores, labels), scores.shape[1]) / len(scores)
    return float(row_dots(scores, d_scores).sum()), d_scores
