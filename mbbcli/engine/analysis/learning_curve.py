"""How the error falls with the rows, and what twice as many would gain."""

from math import hypot, sqrt
from typing import NamedTuple

import numpy as np

from mbbcli.engine.analysis.answers import Answers
from mbbcli.engine.analysis.bayes_error import BayesError
from mbbcli.engine.numerics.arrays import Floats, Ints

# Chosen on other draws of rows than benchmarks/diagnose.py reports, and on further tables.
GAIN_PER_REGRET, GAIN_PER_FALL = 0.5, 0.15
DOUBT = 0.8  # in the gain, as a multiple of it
LUCK = 0.8  # in which rows are drawn, as a multiple of the doubt in a counted error
SLIGHT = 0.0005  # less than this prints as 0.000


class Smaller(NamedTuple):
    """The posteriors learned from fewer rows, at those held-out rows that were not among them."""

    rows: int
    places: Ints
    posteriors: Floats


class Gain(NamedTuple):
    expected: float
    interval: tuple[float, float]  # below 0, the further rows happen to do harm


def fall(answers: Answers, from_all: Floats, smaller: Smaller) -> float:
    """How much lower the error is with all rows. Both are counted on the same rows."""
    shared = answers.take(smaller.places)
    return float(
        np.mean(shared.losses(smaller.posteriors) - shared.losses(from_all[smaller.places]))
    )


def gain_from_more_rows(
    answers: Answers, from_all: Floats, smaller: list[Smaller], floor: BayesError
) -> Gain:
    """From the regret of half the rows, and the fall since a quarter; `smaller` starts with these.

    The regret is steady, but cannot tell learning from noise. The fall can, but is noisy.
    """
    if not len(answers.labels):
        return Gain(0.0, (0.0, floor.majority_error))
    half, quarter = smaller[0], smaller[min(1, len(smaller) - 1)]
    gain = GAIN_PER_REGRET * answers.regret(from_all, half.posteriors)
    gain += GAIN_PER_FALL * fall(answers, from_all, quarter)
    now = min(floor.held_out_error, floor.majority_error)
    gain = float(np.clip(gain, 0, now - floor.interval[0]))
    low, high = answers.interval(from_all, now)
    luck = LUCK * (high - low) / 2 * sqrt(len(from_all) / max(2 * half.rows, len(from_all)))
    doubt = hypot(DOUBT * gain, luck)
    return Gain(gain, (gain - doubt, min(gain + doubt, now)))
