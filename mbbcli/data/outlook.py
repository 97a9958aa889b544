"""What to expect of a classifier on new rows."""

import logging

import numpy as np
from pydantic import BaseModel, ConfigDict

from mbbcli.data.dataset import Dataset
from mbbcli.engine.analysis.dependence import Folding, dependent_folds
from mbbcli.engine.analysis.held_out import Estimator, held_out
from mbbcli.engine.numerics.arrays import Floats, Ints, stream
from mbbcli.engine.posteriors.estimate import Estimate
from mbbcli.engine.rows import Rows

log = logging.getLogger(__name__)


class Outlook(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    expected_error: float | None  # None if the rows were too few to hold any out
    majority_error: float
    giveaways: tuple[str, ...] = ()  # the columns that nearly give the label away


def held_out_answers(
    data: Dataset,
    rows: Rows,
    estimate: Estimate,
    estimator: Estimator,
    seed: int,
    independent: bool,
) -> tuple[Floats, Ints]:
    """Posteriors and labels of held-out rows, on folds that allow an error to be stated.

    The estimate's own folds do, unless copies, a series or time order tie rows across them.
    """
    rng = stream(seed, "dependence")
    if folding := dependent_folds(rows, data.groups, data.times, rng, independent):
        report_folding(folding, data)
        if data.times is not None or _splits_units(rows.folds, folding.units):
            own = folding.rows
            return held_out(folding, estimator, rng).posteriors, own.labels[own.held]
    return estimate.held_out, rows.labels[rows.held]


def report_folding(folding: Folding, data: Dataset) -> None:
    if reason := folding.reason:
        is_ours = data.groups is None and data.times is None
        log.info(f"{reason} --independent turns that off." if is_ours else reason)


def _splits_units(folds: Ints, units: Ints) -> bool:
    _, firsts, places = np.unique(units, return_index=True, return_inverse=True)
    return bool((folds != folds[firsts][places]).any())
