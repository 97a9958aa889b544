"""The fits that the analyses share, and the analyses put together."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mbbcli.engine.analysis.answers import Answers
from mbbcli.engine.analysis.bayes_error import BayesError, estimate_bayes_error
from mbbcli.engine.analysis.giveaways import giveaways
from mbbcli.engine.analysis.importance import Importance, importances
from mbbcli.engine.analysis.labels import Suspects, confusion, suspects
from mbbcli.engine.analysis.learning_curve import Gain, Smaller, fall, gain_from_more_rows
from mbbcli.engine.analysis.subsets import (
    Estimator,
    Learned,
    learned,
    mean_learning_rows,
    parts,
    unseen_posteriors,
)
from mbbcli.engine.numerics.arrays import Floats, Ints
from mbbcli.engine.posteriors.estimate import Estimate
from mbbcli.engine.rows import Rows

LEAST_ROWS, LEAST_UNITS = 20, 3  # that give the learning curve a further point
Progress = Callable[[str], None]  # is told each stage as it begins


class Evidence(NamedTuple):
    """What all rows teach about the held-out ones, and what half of them teach."""

    rows: Rows
    answers: Answers
    from_all: Estimate
    from_half: Floats
    halves: list[Learned]
    parts: Ints

    def bayes_error(self) -> BayesError:
        return estimate_bayes_error(self.answers, self.from_all, self.from_half, self.rows.counts)


class Diagnosis(NamedTuple):
    floor: BayesError
    curve: list[tuple[int, float]]  # rows learned from, and the error
    gain: Gain
    columns: list[Importance]
    giveaways: list[int]
    suspects: Suspects
    confusion: Floats


def gathered(
    rows: Rows,
    costs: Floats,
    estimator: Estimator,
    rng: np.random.Generator,
    progress: Progress = lambda stage: None,
) -> Evidence:
    progress("Learning from all rows")
    from_all, part = estimator(rows), parts(rows, rng)
    progress("Learning from half of them")
    halves = [learned(rows, part % 2 == half, estimator, rng) for half in (0, 1)]
    answers = Answers.of(rows, costs)
    from_half = unseen_posteriors(rows, halves, rows.held)
    return Evidence(rows, answers, from_all, from_half, halves, part)


def diagnosed(
    evidence: Evidence,
    estimator: Estimator,
    rng: np.random.Generator,
    progress: Progress = lambda stage: None,
) -> Diagnosis:
    """Some rows must be held out."""
    rows, answers, from_all = evidence.rows, evidence.answers, evidence.from_all.held_out
    floor = evidence.bayes_error()

    progress("Learning from fewer still")
    smaller = _smaller(evidence, estimator, rng)
    falls = {each.rows: fall(answers, from_all, each) for each in smaller}
    falls[mean_learning_rows(rows)] = 0
    curve = [(size, max(floor.held_out_error + falls[size], 0)) for size in sorted(falls)]

    progress("Shuffling the columns")
    fair = np.arange(len(rows)) if rows.times is None else rows.held
    unseen = [(np.intersect1d(half.unseen, fair), half) for half in evidence.halves]
    examiners = [(rows.take(places), half.posteriors) for places, half in unseen if len(places)]
    columns = importances(rows, examiners, answers.costs, rng)

    progress("Checking the labels")
    posteriors = np.empty((len(rows), rows.classes), np.float32)
    others = np.setdiff1d(np.arange(len(rows)), rows.held, assume_unique=True)
    posteriors[others] = unseen_posteriors(rows, evidence.halves, others)
    posteriors[rows.held] = from_all
    return Diagnosis(
        floor,
        curve,
        gain_from_more_rows(answers, from_all, smaller, floor),
        columns,
        giveaways(rows),
        suspects(rows.labels, posteriors),
        confusion(answers, from_all),
    )


def _smaller(evidence: Evidence, estimator: Estimator, rng: np.random.Generator) -> list[Smaller]:
    """From a half, a quarter and an eighth of the rows, as long as enough are left."""
    rows = evidence.rows
    size = round(np.mean([half.size for half in evidence.halves]))
    smaller = [Smaller(size, np.arange(len(rows.held)), evidence.from_half)]
    for count in (4, 8):
        learns = evidence.parts % count == 0
        places = np.flatnonzero(~learns[rows.held])
        few = learns.sum() < LEAST_ROWS or len(np.unique(rows.units[learns])) < LEAST_UNITS
        if few or not len(places):
            break
        found = learned(rows, learns, estimator, rng)
        smaller.append(Smaller(found.size, places, found.posteriors(rows.take(rows.held[places]))))
    return smaller
