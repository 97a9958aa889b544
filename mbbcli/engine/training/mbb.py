"""Maximum Bayes Boundary-ness: the loss that Step 2 of a round descends on."""

from collections.abc import Iterator
from functools import partial
from math import log

import numpy as np

from mbbcli.engine.models.base import Gradient, Model, Pass
from mbbcli.engine.numerics.arrays import Floats, Ints, best_other, one_hot, row_dots, sigmoid
from mbbcli.engine.training.boundary import DAMPING, Anchors, entropy, find_anchors, moved_log_odds
from mbbcli.engine.training.objective import Batch, Examples, Objective, Schedule

ROUNDS, EPOCHS, ANCHORS = 30, 2, 300  # the rounds are for an effort of 1
FIRST_BAND, LAST_BAND = 0.6, 0.2  # the quantiles of the gaps that set σ
# The paper leaves the scale of L beside the penalty open. At this one, its βs act as it reports.
PENALTY_SCALE = 0.1
PAPER_ROWS = 1000


class Mbb(Objective):
    """S = L + β · penalty, the paper's equation 5. A new penalty overrides `penalty`."""

    takes = ("epochs", "rounds", "anchors", "noise", "beta")
    follows_estimate = moves_boundary = True

    def __init__(self, examples: Examples, schedule: Schedule, rng: np.random.Generator) -> None:
        super().__init__(examples, schedule, rng)
        usual = round(ROUNDS * schedule.effort)
        self.rounds = usual if schedule.rounds is None else schedule.rounds
        self.updates, self.anchors = schedule.epochs or EPOCHS, schedule.anchors or ANCHORS
        self.bands = iter(np.geomspace(FIRST_BAND, LAST_BAND, max(self.rounds, 1)).tolist())

    def round(self, model: Model) -> Iterator[Batch]:
        drawn = self.rng.integers(len(self.examples.x), size=3 * self.anchors // 2 + 1)
        x, labels = self.examples.x.take(drawn, axis=0), self.examples.labels[drawn]
        posteriors, band = self.examples.targets(drawn), next(self.bands)
        anchors = find_anchors(model.scores(x), posteriors, self.anchors, band)
        if anchors is None:
            return
        batch = Batch(x[anchors.places], partial(boundary_loss, anchors=anchors))
        if beta := self.schedule.beta:
            weight = beta * penalty_weight(self.examples.rows)
            _, gradient = self.penalty(model, x, labels)
            batch = batch._replace(penalty=[weight * each for each in gradient])
        yield from [batch] * self.updates

    def penalty(self, model: Model, x: Floats, labels: Ints) -> tuple[float, Gradient]:
        """The mean g_y* of points x with these labels, and its gradient in the prototypes."""
        forward = model.forward(x)
        value, d_scores = rival_score(forward.scores, labels)
        d_centres, *others = forward.pullback(d_scores)
        return value, [d_centres, *map(np.zeros_like, others)]  # offsets would sink without end


def penalty_weight(rows: int) -> float:
    """Up to the paper's sizes, the penalty is a sum over rows. Past them it fades, like a prior."""
    return PENALTY_SCALE * min(rows, PAPER_ROWS**2 / rows)


def boundary_loss(forward: Pass, anchors: Anchors) -> tuple[float, Floats]:
    """L = Σ W U with U = 1 − H, the paper's equations 2 and 3, and ∂L/∂g (m, C).

    The posteriors on the boundary are p = sigmoid(z) and 1 − p, and ∂U/∂z = z p (1 − p) / ln 2.
    """
    z = moved_log_odds(forward.scores, anchors)
    p = sigmoid(z)
    d_gap = anchors.weights * z * p * (1 - p) * (-DAMPING * anchors.slope / log(2))
    return float(anchors.weights @ (1 - entropy(p))), d_gap[:, None] * anchors.signs


def rival_score(scores: Floats, labels: Ints) -> tuple[float, Floats]:
    """The mean score g_y* of the best incorrect class, the paper's equation 4, and its gradient."""
    d_scores = one_hot(best_other(scores, labels), scores.shape[1]) / len(scores)
    return float(row_dots(scores, d_scores).sum()), d_scores
