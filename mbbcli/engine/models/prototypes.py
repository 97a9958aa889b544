"""The paper's multi-prototype classifier."""

from __future__ import annotations

from math import sqrt
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from mbbcli.engine.arrays import Floats, Ints, side_by_side, some, squared_norms, sums_by
from mbbcli.engine.kmeans import kmeans
from mbbcli.engine.models.base import Arrays, Model, Pass, Tolerance
from mbbcli.engine.sample import Sample

if TYPE_CHECKING:
    from mbbcli.engine.settings import Settings

MOST_PROTOTYPES = 2500  # in all, unless the user asks for more
NO_PROTOTYPE = -1e18  # the score of a class that had no rows


class Pulls(NamedTuple):
    """Each score that the loss depends on: its row, its prototype and ∂L/∂g."""

    rows: Ints
    prototypes: Ints
    strengths: Floats


class Contest(NamedTuple):
    """For each row and class, the best prototype and its score."""

    winners: Ints
    scores: Floats

    def pulls(self, d_scores: Floats) -> Pulls:
        cells = np.flatnonzero(d_scores.T)
        rows = cells % len(d_scores)
        return Pulls(rows, self.winners.T.take(cells), d_scores.T.take(cells)[:, None])


class Prototypes(Model):
    """g_j(x) = max over class j's prototypes λ of −½‖x − λ‖²."""

    name = "prototypes"
    tolerance = Tolerance(standard_errors=2, least=0.004)

    def __init__(self, owners: Ints, classes: int, centres: Floats, *more: Floats) -> None:
        """`owners` is the class of each prototype, in rising order."""
        super().__init__(centres, *more)
        self.owners, self.classes, self.features = owners, classes, centres.shape[1]
        counts = np.bincount(owners, minlength=classes)
        ends = np.cumsum(counts)
        self._teams = [(c, slice(ends[c] - counts[c], ends[c])) for c in np.flatnonzero(counts)]
        self.width = int(counts.max()) + classes

    @property
    def centres(self) -> Floats:
        return self.parts()[0]

    @classmethod
    def sizes(cls, sample: Sample, settings: Settings) -> list[Settings]:
        counts = [settings.prototypes] if settings.prototypes else _counts(sample)
        return [settings.model_copy(update={"prototypes": count}) for count in counts]

    @classmethod
    def start(cls, sample: Sample, settings: Settings, rng: np.random.Generator) -> Self:
        centres, owners = kmeans_by_class(sample, settings.prototypes or 1, rng)
        return cls(owners, sample.classes, centres)

    def forward(self, x: Floats) -> Pass:
        centres = self.centres
        contest = self.contest(x, centres, widths=1, offsets=0)

        def tugs(pulls: Pulls) -> Floats:
            """∂L/∂g · ∂g/∂λ, where ∂g/∂λ = x − λ = −∂g/∂x."""
            return pulls.strengths * (x.take(pulls.rows, 0) - centres.take(pulls.prototypes, 0))

        def pullback(d_scores: Floats) -> Floats:
            pulls = contest.pulls(d_scores)
            return sums_by(pulls.prototypes, tugs(pulls), len(centres)).ravel()

        def input_pullback(d_scores: Floats) -> Floats:
            pulls = contest.pulls(d_scores)
            return -sums_by(pulls.rows, tugs(pulls), len(x))

        return Pass(contest.scores, pullback, input_pullback)

    def contest(
        self, x: Floats, centres: Floats, widths: Floats | float, offsets: Floats | float
    ) -> Contest:
        """Score every prototype by offset − ½ width ‖x − λ‖², as one product a class."""
        points = side_by_side(x, squared_norms(x), 1)
        constants = offsets - 0.5 * widths * squared_norms(centres)
        planes = side_by_side((centres.T * widths).T, -0.5 * widths, constants)
        winners = np.zeros((self.classes, len(x)), np.intp)
        scores = np.full(winners.shape, NO_PROTOTYPE, x.dtype)
        rows = np.arange(len(x))
        for label, team in self._teams:
            candidates = points @ planes[team].T
            best = candidates.argmax(axis=1)
            winners[label], scores[label] = team.start + best, candidates[rows, best]
        return Contest(winners.T, scores.T)

    def step_size(self, band_width: float) -> float:
        return band_width * min(0.3, 1.5 / sqrt(self.features))

    def lifted(self, directions: Floats) -> Self:
        return type(self)(self.owners, self.classes, self.centres @ directions.T)

    def arrays(self) -> Arrays:
        return {"owners": self.owners, "classes": np.array(self.classes), "centres": self.centres}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(*checked_teams(arrays), arrays["centres"])


def checked_teams(arrays: Arrays) -> tuple[Ints, int]:
    """The owners and the number of classes of a saved model."""
    owners, classes = arrays["owners"], int(arrays["classes"])
    if arrays["centres"].ndim != 2 or owners.shape != arrays["centres"].shape[:1]:
        raise ValueError("each prototype needs one class")
    if (np.diff(owners) < 0).any() or not 0 <= owners[0] <= owners[-1] < classes <= 10**6:
        raise ValueError("the prototypes' classes are out of order")
    return owners, classes


def kmeans_by_class(sample: Sample, count: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """Up to `count` centres for each class, and the class of each."""
    labels, teams = np.flatnonzero(sample.counts), []
    for rows in map(sample.rows_of, labels.tolist()):
        used = rows[some(len(rows), max(2000, 8 * count), rng)]
        teams.append(kmeans(sample.x[used], count, rng))
    centres = np.concatenate(teams)
    # On discrete data two classes would otherwise share a prototype, and have no boundary.
    centres += 0.01 * rng.standard_normal(centres.shape, np.float32)
    return centres, np.repeat(labels, [len(team) for team in teams])


def _counts(sample: Sample) -> list[int]:
    """Ten a class, or fewer if rows are few beside the features; then four times more each."""
    largest, features = int(sample.counts.max()), sample.x.shape[1]
    usual = 10 if len(sample.x) < 300_000 else 40  # so many rows always repay the larger size
    counts = [max(min(usual, largest // (2 * features), MOST_PROTOTYPES // sample.classes), 1)]
    while 2 * counts[-1] < largest:
        if np.minimum(sample.counts, 4 * counts[-1]).sum() > MOST_PROTOTYPES:
            break
        counts.append(4 * counts[-1])
    return counts
