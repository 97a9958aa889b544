"""Model selection against the estimate, which needs no held-out labels."""

from collections.abc import Callable, Iterable, Sequence
from math import inf, log, sqrt
from typing import NamedTuple

import numpy as np

from mbbcli.engine.embedding import Embedding
from mbbcli.engine.models.base import Model
from mbbcli.engine.numerics.arrays import Floats, Ints
from mbbcli.engine.posteriors.estimate import Estimate, regrets
from mbbcli.engine.rows import Rows
from mbbcli.engine.training.augmentation import Points, points_like
from mbbcli.engine.training.loop import Path, end_of
from mbbcli.engine.training.objective import Objective

LEAST_POINTS, MOST_POINTS = 1000, 6000
NEGLIGIBLE = 0.45  # standard errors; a model this near the estimate may take its place
OUT_OF_REACH = 2.5  # times that, which the next kind of model would not make up
GROWTH = 3  # the factor on a model's effort from one run to the next
DEARER = 1.5  # and so the factor on the regret that is put up with
STALLED = 0.8  # a larger model that keeps this share of the regret ends the search
LOST = 0.25  # of the majority rule's regret; such a model has yet to find the boundary's shape


class Judge(NamedTuple):
    """Measures a model's regret: how much more than the plug-in rule it would cost on new rows."""

    points: Points  # their posteriors are weighted by the costs
    standard_error: float  # of the estimate's own error

    def regret(self, predicted: Ints) -> float:
        return float(np.mean(self.points.weights * regrets(self.points.posteriors, predicted)))

    @property
    def majority_regret(self) -> float:
        _, _, weights, posteriors = self.points
        return self.regret(np.full(len(weights), (weights @ posteriors).argmax()))


def judge_of(
    rows: Rows, estimate: Estimate, costs: Floats, noise: float | None, rng: np.random.Generator
) -> Judge:
    count = int(np.clip(len(rows), LEAST_POINTS, MOST_POINTS))
    points = points_like(rows, estimate.posteriors, count, noise, rng, 0.5)
    weighted = points._replace(posteriors=points.posteriors * costs)
    if not len(rows.held):
        return Judge(weighted, 0.0)
    labels = rows.labels[rows.held]
    losses = costs[labels] * ((estimate.held_out * costs).argmax(axis=1) != labels)
    # One error more keeps a flawless count from promising a flawless rule.
    variance = float(losses.var()) + 1 / len(labels)
    return Judge(weighted, sqrt(variance / len(rows)))


class Run(NamedTuple):
    """One training of one model."""

    embedding: Embedding
    objective: Objective
    path: Path
    regret: float = inf  # until it is judged

    @property
    def model(self) -> Model:
        return end_of(self.path)


Trainer = Callable[[int], Run]  # from the growth: each step is a larger model, trained for longer


def judged(run: Run, judge: Judge) -> Run:
    """The run with its regret. MBB never leaves a model worse than it was: then the start stays."""
    x, start = run.embedding(judge.points.x), run.path[0]
    before, after = (judge.regret(each.scores(x).argmax(axis=1)) for each in (start, run.model))
    if before < after:
        return run._replace(path=run.path | {max(run.path): start}, regret=before)
    return run._replace(regret=after)


def _first_runs(trainers: Sequence[Trainer], judge: Judge, tolerance: float) -> tuple[Run, Trainer]:
    """The first run within the tolerance, or else the best."""
    tried = []
    for trainer in trainers:
        tried.append((judged(trainer(0), judge), trainer))
        if tried[-1][0].regret <= tolerance:
            break
    return min(tried, key=lambda pair: pair[0].regret)


def grown(trainers: Sequence[Trainer], judge: Judge, tolerance: float, most_effort: float) -> Run:
    """Larger and longer runs, until the regret is within so many standard errors or stalls."""
    tolerance *= judge.standard_error
    best, trainer = _first_runs(trainers, judge, tolerance)
    for growth in range(1, 1 + int(log(most_effort, GROWTH) + 1e-9)):
        if best.regret <= tolerance * DEARER ** (growth - 1):
            break
        run, before = judged(trainer(growth), judge), best.regret
        best = min(best, run, key=lambda each: each.regret)
        if STALLED * before < run.regret < LOST * judge.majority_regret:
            break
    return best


def smallest(kinds: Iterable[Sequence[Trainer]], judge: Judge) -> tuple[int, Run] | None:
    """The place and the run of the first kind of model whose regret is negligible, if any."""
    tolerance = NEGLIGIBLE * judge.standard_error
    for place, trainers in enumerate(kinds):
        run, _ = _first_runs(trainers, judge, tolerance)
        if run.regret <= tolerance:
            return place, run
        if place and run.regret > OUT_OF_REACH * tolerance:  # the first is too plain to tell
            break
    return None
