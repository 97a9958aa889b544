"""The fits that the analyses share, and the analyses put together."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mbbcli.engine.analysis.answers import Answers
from mbbcli.engine.analysis.bayes_error import BayesError, estimate_bayes_error
from mbbcli.engine.analysis.giveaways import giveaways
from mbbcli.engine.analysis.importance import Importance, importances
from mbbcli.engine.analysis.labels import Suspects, confusion, suspects
from mbbcli.engine.analysis.learning_curve import SLIGHT, Gain, Smaller, fall, gain_from_more_rows
from mbbcli.engine.analysis.subsets import (
    Learned,
    learned,
    mean_learning_rows,
    parts,
    unseen_posteriors,
)
from mbbcli.engine.numerics.arrays import Floats, Ints
from mbbcli.engine.posteriors.estimate import Estimate
from mbbcli.engine.rows import Rows

LEAST_CURVE_ROWS, LEAST_UNITS = 20, 3  # that give the learning curve a further point
Progress = Callable[[str], None]  # is told each stage as it begins


class Refits(NamedTuple):
    """What all rows teach about the held-out ones, and what a half and a quarter of them teach."""

    rows: Rows
    answers: Answers
    from_all: Estimate
    halves: list[Learned]
    parts: Ints
    smaller: list[Smaller]
    floor: BayesError
    gain: Gain


class Diagnosis(NamedTuple):
    floor: BayesError
    curve: list[tuple[int, float]]  # rows learned from, and the error
    gain: Gain
    columns: list[Importance]
    giveaways: list[int]
    suspects: Suspects
    confusion: Floats


def refitted(
    rows: Rows,
    costs: Floats,
    from_all: Estimate,
    rng: np.random.Generator,
) -> Refits:
    part = parts(rows, rng)
    halves = [learned(rows, part % 2 == half, from_all, rng) for half in (0, 1)]
    answers = Answers.of(rows, costs)
    from_half = unseen_posteriors(rows, halves, rows.held)
    size = round(np.mean([half.size for half in halves]))
    smaller = [Smaller(size, np.arange(len(rows.held)), from_half)]
    smaller += _from_fewer(rows, part % 4 == 0, from_all, rng)
    floor = estimate_bayes_error(answers, from_all, from_half, rows.counts)
    gain = gain_from_more_rows(answers, from_all.held_out, smaller, floor)
    # Better posteriors that change no prediction are no fall in the error.
    floor = floor._replace(still_falling=floor.still_falling and gain.expected >= SLIGHT)
    return Refits(rows, answers, from_all, halves, part, smaller, floor, gain)


def diagnosed(
    refits: Refits,
    rng: np.random.Generator,
    progress: Progress = lambda stage: None,
) -> Diagnosis:
    """Some rows must be held out."""
    rows, answers, from_all = refits.rows, refits.answers, refits.from_all.held_out
    floor = refits.floor

    progress("Learning from fewer still")
    smaller = refits.smaller + _from_fewer(rows, refits.parts == 0, refits.from_all, rng)
    falls = {each.rows: fall(answers, from_all, each) for each in smaller}
    falls[mean_learning_rows(rows)] = 0
    curve = [(size, max(floor.held_out_error + falls[size], 0)) for size in sorted(falls)]

    progress("Shuffling the columns")
    fair = np.arange(len(rows)) if rows.times is None else rows.held
    unseen = [(np.intersect1d(half.unseen, fair), half) for half in refits.halves]
    examiners = [(rows.take(places), half.posteriors) for places, half in unseen if len(places)]
    columns = importances(rows, examiners, answers.costs, rng)

    progress("Checking the labels")
    posteriors = np.empty((len(rows), rows.classes), np.float32)
    others = np.setdiff1d(np.arange(len(rows)), rows.held, assume_unique=True)
    posteriors[others] = unseen_posteriors(rows, refits.halves, others)
    posteriors[rows.held] = from_all
    return Diagnosis(
        floor,
        curve,
        refits.gain,
        columns,
        giveaways(rows),
        suspects(rows.labels, posteriors),
        confusion(answers, from_all),
    )


def _from_fewer(
    rows: Rows, learns: NDArray[np.bool_], from_all: Estimate, rng: np.random.Generator
) -> list[Smaller]:
    """A point of the learning curve, if the rows that `learns` marks are enough for one."""
    places = np.flatnonzero(~learns[rows.held])
    few = learns.sum() < LEAST_CURVE_ROWS or len(np.unique(rows.units[learns])) < LEAST_UNITS
    if few or not len(places):
        return []
    found = learned(rows, learns, from_all, rng)
    return [Smaller(found.size, places, found.posteriors(rows.take(rows.held[places])))]
