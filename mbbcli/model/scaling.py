"""Numbers in any unit to standard scores."""

import numpy as np

from mbbcli.engine.numerics.arrays import Floats, in_blocks, sum_of_blocks
from mbbcli.engine.numerics.columns import LARGE_SAMPLE, WILD, median_and_fences, some_rows
from mbbcli.engine.parts import Part

FARTHEST_SCORE = 1e12  # deviations; the square still fits a float32
COARSEST_STEP, FINEST_STEP = 2.0**-10, 2.0**-40


class Scaling(Part):
    """(x − mean) / deviation, rounded to steps well below the distance between a column's values.

    The rounding leaves the scores the same to the last bit after a change of unit.
    """

    mean: Floats
    deviation: Floats
    step: Floats

    def __call__(self, x: Floats) -> Floats:
        @np.errstate(over="ignore")
        def scores(block: Floats) -> Floats:
            block = block - self.mean
            block /= self.deviation
            block.clip(-FARTHEST_SCORE, FARTHEST_SCORE, out=block)
            block /= self.step
            np.rint(block, out=block)
            block *= self.step
            return block.astype(np.float32, order="C")

        return in_blocks(scores, x, 4 * x.shape[1] + 1)


def fitted_scaling(x: Floats) -> Scaling:
    """The mean and deviation are of values within their fences, so a wild cell flattens nothing."""
    median, low, high = median_and_fences(x)
    # Measured from the median in spans, no unit overflows and no offset cancels digits.
    span = np.where(high > low, high - low, 1.0)
    reach = WILD / 10 * span  # a value beyond it is wild, and counts as a gap does

    def in_spans(block: Floats) -> Floats:
        spans: Floats = (np.minimum(np.maximum(block, low), high) - median) / span
        return spans

    def sums(block: Floats) -> Floats:
        spans = in_spans(block)
        np.copyto(spans, 0, where=~(np.abs(block - median) < reach))
        return np.array([np.einsum("ij->j", spans), np.einsum("ij,ij->j", spans, spans)])

    mean, square = sum_of_blocks(sums, x, 4 * x.shape[1] + 1) / len(x)
    deviation = np.sqrt((square - mean**2).clip(0))
    deviation[deviation == 0] = 1.0
    steps = _steps(in_spans(some_rows(x, LARGE_SAMPLE)) / deviation)
    fields = median + span * mean, span * deviation, steps
    return Scaling(*(field.astype(np.float64) for field in fields))  # x may be wider


def _steps(scores: Floats) -> Floats:
    """A power of two below the distance between neighbouring values, in nine cases of ten."""
    distances = np.diff(np.sort(scores, axis=0), axis=0, append=np.inf)
    distances[~(distances > 0)] = np.inf
    distances.sort(axis=0)
    usual = distances[np.isfinite(distances).sum(axis=0) // 10, np.arange(scores.shape[1])]
    steps: Floats = 2 ** np.floor(np.log2(usual.clip(FINEST_STEP, COARSEST_STEP)))
    return steps
