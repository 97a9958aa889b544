"""What it costs to miss a row of each class."""

from collections.abc import Mapping
from numbers import Real
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from mbbcli.data.dataset import Dataset
from mbbcli.data.tables.labels import STRAY_ROWS
from mbbcli.engine.numerics.arrays import Floats
from mbbcli.errors import MbbError, WrongCallError
from mbbcli.messages import quoted, suggestion

Cost = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Costs(BaseModel):
    """A miss costs 1, times its label's entry in `of`; with `balance`, times n / (K n_k) too."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    balance: bool = False
    of: dict[str, Cost] = {}

    @classmethod
    def of_class_weight(
        cls, weight: Mapping[Any, float] | str | None, classes: NDArray[Any]
    ) -> Self:
        """From scikit-learn's parameter, whose keys are labels of any type."""
        if weight is None or (isinstance(weight, str) and weight == "balanced"):
            return cls(balance=weight is not None)
        if not isinstance(weight, Mapping):
            raise MbbError("class_weight must be 'balanced', a dict from label to cost, or None.")
        if not all(isinstance(c, Real) and 0 < float(c) < np.inf for c in weight.values()):
            raise MbbError("Each cost in class_weight must be a number above 0.")
        names = dict(zip(classes.tolist(), map(str, classes), strict=True))
        return cls(of={names.get(label, str(label)): cost for label, cost in weight.items()})

    def __bool__(self) -> bool:
        return self.balance or bool(self.of)

    def weights(self, rows: Dataset) -> Floats | None:
        """(classes,): the cost of missing one of `rows`, by its class. None if none was given."""
        if not self:
            return None
        for label in self.of:
            if label not in rows.classes:
                raise WrongCallError(
                    f"A cost is given for {quoted(label)}, but no class has that label. "
                    f"{suggestion(label, rows.classes)}"
                )
        weights: Floats = np.array([self.of.get(label, 1.0) for label in rows.classes])
        if self.balance:
            counts = rows.class_counts()
            # A stray label would otherwise weigh as much as all the rows of a real class.
            if (real := counts > STRAY_ROWS).any():
                weights[real] *= counts[real].mean() / counts[real]
        return weights
