"""Maximum Bayes Boundary-ness: the loss that Step 2 of a round descends on."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import repeat
from math import log
from typing import ClassVar

import numpy as np

from mbbcli.engine.models.base import Gradient, Model, Pass
from mbbcli.engine.numerics.arrays import Floats, Ints, best_other, one_hot, row_dots, sigmoid
from mbbcli.engine.training.boundary import DAMPING, Anchors, entropy, find_anchors, moved_log_odds
from mbbcli.engine.training.objective import Batch, Examples, Objective, Schedule
from mbbcli.engine.training.supervised import cross_entropy

ROUNDS, ROUND_EPOCHS, ANCHORS = 30, 2, 300  # the rounds are for an effort of 1
FIRST_BAND, LAST_BAND = 0.6, 0.2  # the quantiles of the gaps that set σ
AS_LOGISTIC = log(2) / DAMPING**2  # brings the slope of L to that of a logistic loss
# The paper leaves the scale of L beside the penalty open. At this one, its βs act as it reports.
PENALTY_SCALE = 0.1
PAPER_ROWS = 1000


class Mbb(Objective):
    """S = L + β · penalty, the paper's equation 5. A new penalty overrides `penalty`."""

    takes: ClassVar[tuple[str, ...]] = ("epochs", "rounds", "anchors", "noise", "beta")
    follows_estimate = moves_boundary = True

    def __init__(self, examples: Examples, schedule: Schedule, rng: np.random.Generator) -> None:
        super().__init__(examples, schedule, rng)
        usual = round(ROUNDS * schedule.effort)
        self.rounds = usual if schedule.rounds is None else schedule.rounds
        self.updates = schedule.epochs or (1 if schedule.away else ROUND_EPOCHS)
        self.anchors, self.away = schedule.anchors or ANCHORS, schedule.away
        first = 1 if schedule.away else FIRST_BAND  # a warm-up has had an endless band
        self.bands: Iterator[float] = iter(np.geomspace(first, LAST_BAND, max(self.rounds, 1)))

    def round(self, model: Model) -> Iterator[Batch]:
        drawn = self.rng.integers(len(self.examples.x), size=3 * self.anchors // 2 + 1)
        x, labels = self.examples.x.take(drawn, axis=0), self.examples.labels[drawn]
        posteriors, band = self.examples.targets(drawn), next(self.bands)
        find = partial(find_anchors, posteriors=posteriors, most=self.anchors, quantile=band)
        if self.away:
            batch = Batch(x, partial(mixed_loss, posteriors=posteriors, find=find, away=self.away))
        elif anchors := find(model.scores(x)):
            batch = Batch(x[anchors.places], lambda forward: boundary_loss(forward.scores, anchors))
        else:
            return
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


class Distillation(Mbb):
    """The control: the same estimate and the same steps as MBB, but no band."""

    takes = ("epochs", "rounds", "anchors", "noise")

    def __init__(self, examples: Examples, schedule: Schedule, rng: np.random.Generator) -> None:
        super().__init__(examples, schedule, rng)
        self.bands, self.away = repeat(1.0), float(schedule.away > 0)


def penalty_weight(rows: int) -> float:
    """Up to the paper's sizes, the penalty is a sum over rows. Past them it fades, like a prior."""
    return PENALTY_SCALE * min(rows, PAPER_ROWS**2 / rows)


def boundary_loss(scores: Floats, anchors: Anchors) -> tuple[float, Floats]:
    """L = Σ W U with U = 1 − H, the paper's equations 2 and 3, and ∂L/∂g (m, C).

    The posteriors on the boundary are p = sigmoid(z) and 1 − p, and ∂U/∂z = z p (1 − p) / ln 2.
    """
    z = moved_log_odds(scores, anchors)
    p = sigmoid(z)
    d_gap = anchors.weights * z * p * (1 - p) * (-DAMPING * anchors.slope / log(2))
    return float(anchors.weights @ (1 - entropy(p))), d_gap[:, None] * anchors.signs


def mixed_loss(
    forward: Pass, posteriors: Floats, find: Callable[[Floats], Anchors | None], away: float
) -> tuple[float, Floats]:
    """L at the anchors, and a share of cross-entropy everywhere, which keeps probabilities good."""
    everywhere, d_scores = cross_entropy(forward.scores, posteriors)
    if away == 1 or not (anchors := find(forward.scores)):
        return everywhere, d_scores
    near, d_near = boundary_loss(forward.scores[anchors.places], anchors)
    d_scores *= away
    d_scores[anchors.places] += (1 - away) * AS_LOGISTIC * d_near
    return away * everywhere + (1 - away) * AS_LOGISTIC * near, d_scores


def rival_score(scores: Floats, labels: Ints) -> tuple[float, Floats]:
    """The mean score g_y* of the best incorrect class, the paper's equation 4, and its gradient."""
    d_scores = one_hot(best_other(scores, labels), scores.shape[1]) / len(scores)
    return float(row_dots(scores, d_scores).sum()), d_scores
