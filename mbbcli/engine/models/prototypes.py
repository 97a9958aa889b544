"""The paper's multi-prototype classifier."""

from typing import NamedTuple

import numpy as np

from mbbcli.engine.models.base import Gradient, Model, Pass
from mbbcli.engine.numerics.arrays import (
    Floats,
    Ints,
    decay,
    narrowed,
    side_by_side,
    some,
    squared_norms,
)
from mbbcli.engine.numerics.distances import nearest, squared_distances
from mbbcli.engine.numerics.kmeans import kmeans

SPOILT = 0.08  # a rise in the start's error that shows a winding class
NO_PROTOTYPE = -1e18  # the score of a class that had no rows


class Contest(NamedTuple):
    """Every prototype's score at every row (K, n), and each class's best (C, n)."""

    candidates: Floats
    scores: Floats
    teams: Ints
    shares: Floats | None = None  # (K, n) of each prototype in a softened maximum

    def pulls(self, d_scores: Floats) -> Floats:
        """∂L/∂g of each prototype at each row, which is 0 but for the winners: (n, C) → (K, n)."""
        pulls = d_scores.T.repeat(self.teams, axis=0)
        if self.shares is None:
            pulls *= self.candidates == self.scores.repeat(self.teams, axis=0)
        else:
            pulls *= self.shares
        return pulls


def contest(
    x: Floats,
    centres: Floats,
    teams: Ints,
    widths: Floats | float = 1,
    offsets: Floats | float = 0,
    softness: float = 0,
) -> Contest:
    """Score every prototype by offset − ½ width ‖x − λ‖², in one product.

    A softened maximum needs teams of one size.
    """
    constants = offsets - 0.5 * widths * squared_norms(centres)
    planes = side_by_side((centres.T * widths).T, -0.5 * widths, constants)
    candidates = planes @ side_by_side(x, squared_norms(x), 1).T
    scores = np.full((len(teams), len(x)), NO_PROTOTYPE, candidates.dtype)
    present, size = np.flatnonzero(teams), int(teams.max())
    if len(centres) < size * len(present):
        for label, team in zip(
            present, np.split(candidates, teams[present].cumsum(dtype=int)), strict=False
        ):
            team.max(axis=0, out=scores[label])
        return Contest(candidates, scores, teams)

    by_class = candidates.reshape(len(present), size, len(x))
    best = scores[present] = by_class.max(axis=1)
    if not softness:
        return Contest(candidates, scores, teams)
    shares = decay(best[:, None] - by_class, 1 / softness)
    totals = shares.sum(axis=1)
    scores[present] += softness * np.log(totals)
    shares /= totals[:, None]
    return Contest(candidates, scores, teams, shares.reshape(candidates.shape))


class Prototypes(Model):
    """g_j(x) = max over class j's prototypes λ of −½‖x − λ‖². The parameters are λ (K, d)."""

    teams: Ints  # how many of the prototypes, in their order, each class has

    @property
    def centres(self) -> Floats:
        return self.parameters[0]

    @property
    def owners(self) -> Ints:
        """The class of each prototype."""
        return np.repeat(np.arange(len(self.teams)), self.teams)

    def as_points(self) -> tuple[Floats, Ints] | None:
        return self.centres, self.owners

    def paces(self) -> list[float]:
        """The usual distance, per feature, from a prototype to the nearest other one."""
        distances = np.sort(squared_distances(self.centres[:100], self.centres), axis=1)
        return [float(np.sqrt(distances[:, :2].max(axis=1).mean() / self.centres.shape[1]))]

    def forward(self, x: Floats) -> Pass:
        centres = self.centres
        best = contest(x, centres, self.teams)

        def pullback(d_scores: Floats) -> Gradient:
            """∂g/∂λ = x − λ."""
            pulls = best.pulls(d_scores)
            return [pulls @ x - np.einsum("kn->k", pulls)[:, None] * centres]

        def input_pullback(d_scores: Floats) -> Floats:
            """∂g/∂x = λ − x."""
            pulls = best.pulls(d_scores)
            d_x: Floats = pulls.T @ centres - np.einsum("kn->n", pulls)[:, None] * x
            return d_x

        return Pass(best.scores.T, pullback, input_pullback)


def first_prototypes(
    x: Floats, labels: Ints, classes: int, rng: np.random.Generator, prototypes: int
) -> Prototypes:
    """k-means within each class, for up to so many prototypes.

    Its outlying centres win few points near the boundary, and so would learn little. They are
    drawn halfway to their class's mean, unless that spoils a class that winds among the others.
    """
    by_class = (x[labels == label] for label in range(classes))
    teams = [kmeans(rows, prototypes, rng) if len(rows) else rows for rows in by_class]
    centres, sizes = np.concatenate(teams), np.array([len(team) for team in teams])
    drawn_in = np.concatenate([(team + team.mean(axis=0)) / 2 for team in teams if len(team)])
    owners, few = np.repeat(np.arange(classes), sizes), some(len(x), 1000, rng)
    errors = [np.mean(owners[nearest(x[few], each)] != labels[few]) for each in (centres, drawn_in)]
    centres = drawn_in if errors[1] < errors[0] + SPOILT else centres
    # On discrete data two classes would otherwise share a prototype, and have no boundary.
    return Prototypes(
        (centres + 0.01 * rng.standard_normal(centres.shape, np.float32),), narrowed(sizes)
    )
