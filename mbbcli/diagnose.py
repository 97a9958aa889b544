"""What would lower a table's error: `diagnose`, and the work that it shares with `bayes-error`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mbbcli.data.costs import Costs
from mbbcli.data.dataset import Dataset
from mbbcli.data.frames import as_frame, training_rows
from mbbcli.engine.analysis.diagnosis import Diagnosis, Progress, Refits, diagnosed, refitted
from mbbcli.engine.analysis.labels import overlaps
from mbbcli.engine.fit import estimated
from mbbcli.engine.folds.splitters import cross_validation_folds
from mbbcli.engine.numerics.arrays import stream
from mbbcli.engine.settings import Settings, checked_settings
from mbbcli.errors import MbbError
from mbbcli.model.preparation import Prepared, refuse_interpolated
from mbbcli.threads import one_thread

__all__ = ["diagnose"]

MOST_NAMED = 100  # of a column's stand-ins


def diagnose(
    X: Any,  # noqa: N803
    y: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    estimator: Any = "stack",
    class_weight: Mapping[Any, float] | str | None = None,
    independent: bool = False,
    random_state: int = 0,
) -> dict[str, Any]:
    """What `mbb diagnose --format json` says, of rows as `MBBClassifier` takes them.

    The labels are given as text, and the suspects' rows are counted from 1.
    """
    frame, labels = as_frame(X), np.ravel(y)
    if len(labels) != len(frame) or (groups is not None and np.size(groups) != len(frame)):
        raise MbbError("y and groups must each have one entry for each row of X.")
    if pd.isna(labels).any() or (labels.dtype.kind == "f" and (labels % 1).any()):
        raise MbbError("y must name a class in every row, but holds gaps or continuous values.")
    if frame.isin([np.inf, -np.inf]).any(axis=None):
        raise MbbError("X holds an infinity. Mend the cell, or make it NaN.")
    data, _ = training_rows(frame, labels, groups)
    costs = Costs.of_class_weight(class_weight, np.unique(labels))
    settings = checked_settings(estimator=estimator)
    table = Examined.of(data, settings, costs, independent, random_state)
    return table.diagnosed("X").facts()


class Examined(NamedTuple):
    """A table whose rows were predicted in the folds that `train` uses for its error to expect."""

    data: Dataset
    prepared: Prepared
    measure: str  # error, balanced error or cost
    seed: int
    refits: Refits

    @classmethod
    def of(
        cls,
        data: Dataset,
        settings: Settings,
        costs: Costs,
        independent: bool,
        seed: int,
        progress: Progress = lambda stage: None,
    ) -> Self:
        weights = costs.weights(data)
        settings.lineup.load()
        progress("Looking for copies and series")
        _, folding, rows = prepared = Prepared.of(data, seed, independent)
        refuse_interpolated(folding)
        prepared.report(data)
        if weights is None:
            weights = np.ones(rows.classes)
        elif rows.times is None:  # a costly class may be rare, so every row counts
            rows = replace(rows, folds=cross_validation_folds(rows, stream(seed, "folds")))
        with one_thread():
            progress("Learning from all rows")
            from_all = estimated(rows, settings, seed)
            progress("Learning from half of them")
            refits = refitted(rows, weights, from_all, stream(seed, "evidence"))
        measure = "cost" if costs.of else "balanced error" if costs.balance else "error"
        return cls(data, prepared, measure, seed, refits)

    def shared_facts(self) -> dict[str, Any]:
        """Those that both commands give."""
        floor, gain = self.refits.floor, self.refits.gain
        return {
            "rows": len(self.data),
            "metric": self.measure.replace(" ", "-"),
            "held_out_error": floor.held_out_error,
            "majority_error": floor.majority_error,
            "still_falling": floor.still_falling,
            "gain_from_more_rows": gain.expected,
            "gain_interval": list(gain.interval),
        }

    def diagnosed(self, name: str, progress: Progress = lambda stage: None) -> "Diagnosed":
        if not len(self.refits.rows.held):
            raise MbbError(f"{name} has too few rows to hold any out. That takes ten rows.")
        with one_thread():
            rng = stream(self.seed, "diagnosis")
            return Diagnosed(self, diagnosed(self.refits, rng, progress))


@dataclass(frozen=True)
class Diagnosed:
    """A diagnosis in the table's own names."""

    table: Examined
    found: Diagnosis

    def facts(self) -> dict[str, Any]:
        found = self.found
        return self.table.shared_facts() | {
            "bayes_error": found.floor.estimate,
            "bayes_error_interval": list(found.floor.interval),
            "curve": [{"rows": size, "error": error} for size, error in found.curve],
            "columns": list(self._column_facts()),
            "giveaways": self.names(found.giveaways),
            "overlaps": [{"classes": pair, "error": part} for pair, part in self.overlaps()],
            "suspects": [
                {"row": row}
                | ({"id": ", ".join(ids)} if ids else {})
                | {"label": label, "suggested": suggested, "probability": probability}
                for row, ids, label, suggested, probability in self.suspects()
            ],
        }

    def names(self, columns: Sequence[int]) -> list[str]:
        return [self.table.prepared.encoder.columns[column] for column in columns]

    def suspects(self, most: int | None = None) -> Iterator[tuple[int, list[str], str, str, float]]:
        data, (places, suggested, probabilities) = self.table.data, self.found.suspects
        rows = places[:most]
        numbers = rows + 1 if data.row_numbers is None else data.row_numbers[rows]
        return zip(
            numbers.tolist(),
            [[]] * len(rows) if data.ids is None else data.ids.take(rows).to_numpy().tolist(),
            [data.classes[label] for label in data.labels[rows]],
            [data.classes[label] for label in suggested[:most]],
            probabilities[:most].round(6).tolist(),
            strict=True,
        )

    def overlaps(self) -> list[tuple[list[str], float]]:
        confusion, classes = self.found.confusion, self.table.data.classes
        return [
            ([classes[a], classes[b]], float(confusion[a, b] + confusion[b, a]))
            for a, b in overlaps(confusion)
        ]

    def _column_facts(self) -> Iterator[dict[str, Any]]:
        for each in self.found.columns:
            names = self.names(each.columns)
            for name in names:
                others = [other for other in names[: MOST_NAMED + 1] if other != name][:MOST_NAMED]
                yield {"name": name, "importance": each.importance, "stands_with": others}
