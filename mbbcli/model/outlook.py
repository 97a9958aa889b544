"""What to expect of a classifier on new rows."""

from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from mbbcli.engine.analysis.answers import Answers
from mbbcli.engine.analysis.giveaways import giveaways
from mbbcli.engine.analysis.hidden_groups import hidden_group
from mbbcli.engine.numerics.arrays import Floats, stream
from mbbcli.engine.posteriors.estimate import Estimate
from mbbcli.engine.posteriors.stacking import restacked
from mbbcli.engine.rows import Rows
from mbbcli.engine.scoring import decided, majority_cost
from mbbcli.engine.training.exam import Marks
from mbbcli.model.preparation import Prepared


class UnseenGroup(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    column: str
    error: float  # on rows with a new value in that column


class Outlook(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    expected_error: float | None  # None if no rows could be held out fairly
    majority_error: float
    giveaways: tuple[str, ...] = ()  # the columns that nearly give the label away
    held_out_rows: int | None = None  # on which the expected error was counted
    # Only under costs: the mean cost of a row, and that of the best rule that names one class.
    expected_cost: float | None = None
    constant_cost: float | None = None
    unseen_group: UnseenGroup | None = None
    interpolated: bool = False  # whether rows were made from others, as by SMOTE

    @classmethod
    def of(
        cls,
        prepared: Prepared,
        estimate: Estimate,
        marks: Marks,
        costs: Floats,
        seed: int,
    ) -> Self:
        """What the plug-in rule loses on held-out rows, and the model beside that rule."""
        encoder, folding, rows = prepared
        has_costs, is_fair = (costs != 1).any(), len(rows.held) and not folding.interpolated
        known = cls(
            expected_error=None,
            majority_error=majority_cost(rows.counts, np.ones(rows.classes)),
            giveaways=tuple(encoder.columns[column] for column in giveaways(rows)),
            held_out_rows=len(rows.held) if is_fair else 0,
            constant_cost=majority_cost(rows.counts, costs) if has_costs else None,
            interpolated=folding.interpolated,
        )
        if not is_fair:
            return known
        found: dict[str, object] = {"expected_error": _error(rows, estimate, marks, costs)}
        if has_costs:
            unit = float(costs @ rows.counts) / len(rows)  # in which the regret is
            of_estimate = Answers.of(rows, costs).expected(estimate.held_out)
            found["expected_cost"] = of_estimate + unit * marks.regret
        if group := hidden_group(rows, stream(seed, "groups")):
            regrouped = folding.grouped_by(group[1]).applied(rows, stream(seed, "folds"))
            if len(regrouped.held):
                anew = restacked(estimate, regrouped, stream(seed, "regrouped"))
                error = _error(regrouped, anew, marks, costs)
                found["unseen_group"] = UnseenGroup(column=encoder.columns[group[0]], error=error)
        return known.model_copy(update=found)


def _error(rows: Rows, estimate: Estimate, marks: Marks, costs: Floats) -> float:
    decisions = np.eye(rows.classes, dtype=np.float32)[decided(estimate.held_out, costs)]
    error = Answers.of(rows, np.ones(rows.classes)).expected(decisions)
    return min(max(error + marks.excess, 0), 1)
