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
from mbbcli.engine.training.augmentation import Augmenter, Points
from mbbcli.engine.training.loop import Path, end_of
from mbbcli.engine.training.objective import Objective

LEAST_POINTS, MOST_POINTS = 750, 6000
LIKE_NEW_ROWS = 0.7  # the strength of augmentation at which regret matches that on real test rows
OUT_OF_REACH = 2.2  # times the last kind's allowance, which that kind would not make up
GROWTH = 3  # the factor on a model's effort from one run to the next
DEARER = 1.5  # and so the factor on the regret that is put up with
STALLED = 0.9  # a larger model that keeps this share of the regret ends the search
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
    rows: Rows, estimate: Estimate, costs: Floats, augmenter: Augmenter, rng: np.random.Generator
) -> Judge:
    count = int(np.clip(len(rows), LEAST_POINTS, MOST_POINTS))
    points = augmenter.points(estimate.posteriors, count, rng, LIKE_NEW_ROWS)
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


def smallest(
    kinds: Iterable[Sequence[Trainer]], allowances: Sequence[float], judge: Judge
) -> tuple[int, Run] | None:
    """The place and the run of the first kind of model whose regret is within its allowance.

    The allowances are in standard errors. They rise from kind to kind, as the next try costs more.
    If the last kind misses too, the best of the others may have its allowance.
    """
    runs = []
    for place, trainers in enumerate(kinds):
        allowed = allowances[place] * judge.standard_error
        runs.append(_first_runs(trainers, judge, allowed)[0])
        if runs[-1].regret <= allowed:
            return place, runs[-1]
        # The first kind is too plain to tell how near the others would come.
        if place and runs[-1].regret > OUT_OF_REACH * allowances[-1] * judge.standard_error:
            break
    place, best = min(enumerate(runs), key=lambda pair: pair[1].regret)
    return (place, best) if best.regret <= allowances[-1] * judge.standard_error else None
