"""What to expect of a classifier on new rows."""

import logging
from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from mbbcli.data.dataset import Dataset
from mbbcli.engine.analysis.giveaways import giveaways
from mbbcli.engine.analysis.held_out import Estimator, held_out
from mbbcli.engine.fit import Fit
from mbbcli.engine.folds.folding import Folding, dependent_folds
from mbbcli.engine.numerics.arrays import Floats, Ints, stream
from mbbcli.engine.posteriors.estimate import Estimate
from mbbcli.engine.rows import Rows

log = logging.getLogger(__name__)

Answers = tuple[Floats, Ints]  # the posteriors of some rows, and their labels


class Outlook(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    expected_error: float | None  # None if the rows were too few to hold any out
    majority_error: float
    giveaways: tuple[str, ...] = ()  # the columns that nearly give the label away
    held_out_rows: int | None = None  # on which the expected error was counted
    # Only under costs: the mean cost of a row, and that of the best rule that names one class.
    expected_cost: float | None = None
    constant_cost: float | None = None

    @classmethod
    def of(
        cls, fit: Fit, rows: Rows, answers: Answers, costs: Floats, columns: Sequence[str]
    ) -> Self:
        """What the plug-in rule loses on held-out rows, and the model beside that rule."""
        posteriors, labels = answers
        wrong, has_costs = (posteriors * costs).argmax(axis=1) != labels, (costs != 1).any()

        def expected(losses: Floats, excess: float) -> float | None:
            """Half an error is added (Jeffreys' prior), or a few rows would promise perfection."""
            return (float(losses.sum()) + 0.5) / (len(losses) + 1) + excess if len(losses) else None

        error, stakes = expected(1.0 * wrong, fit.excess), costs * rows.counts / len(rows)
        return cls(
            expected_error=error and min(max(error, 0), 1),
            majority_error=1 - rows.counts.max() / len(rows),
            giveaways=tuple(columns[column] for column in giveaways(rows)),
            held_out_rows=len(labels),
            expected_cost=expected(costs[labels] * wrong, fit.regret) if has_costs else None,
            constant_cost=float(stakes.sum() - stakes.max()) if has_costs else None,
        )


def held_out_answers(
    data: Dataset,
    rows: Rows,
    estimate: Estimate,
    estimator: Estimator,
    seed: int,
    independent: bool,
) -> Answers:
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
