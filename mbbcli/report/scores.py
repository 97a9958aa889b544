"""What `evaluate` says about one classifier."""

from functools import cached_property
from typing import Any

import numpy as np

from mbbcli.classifier import Classifier
from mbbcli.data.dataset import Dataset
from mbbcli.engine import scoring
from mbbcli.engine.numerics.arrays import Ints
from mbbcli.engine.numerics.intervals import wilson_interval
from mbbcli.report.tables import Grid

CONFUSION_CLASSES = 30  # past this, a list of the commonest mistakes reads better than a matrix
MEASURES = {
    "balanced_error": "balanced error",
    "cost": "cost",
    "auc": "AUC",
    "log_loss": "log loss",
}


class Evaluation:
    def __init__(self, classifier: Classifier, rows: Dataset) -> None:
        probabilities, costs = classifier.probabilities(rows.features), classifier.costs
        self.rows, self.classes = rows, rows.classes
        self.predicted = classifier.decide(probabilities)
        self.wrong = rows.labels != self.predicted
        self.has_costs = bool((costs != 1).any())
        found = scoring.measured(rows.labels, self.predicted, probabilities, costs)
        self.measures = {name.replace("-", "_"): value for name, value in found.items()}

    @cached_property
    def confusion(self) -> Ints:
        """Its rows are true classes."""
        size = len(self.classes)
        pairs = np.bincount(self.rows.labels * size + self.predicted, minlength=size * size)
        return pairs.reshape(size, size)

    def facts(self) -> dict[str, Any]:
        answers = self.rows.labels, self.predicted, len(self.classes)
        return {
            "rows": len(self.rows),
            **self.measures,
            "interval": self._interval(np.arange(len(self.rows))),
            "labels": self.classes,
            "class_errors": scoring.class_errors(*answers),
            "precisions": scoring.precisions(*answers),
            "confusion": self.confusion.tolist(),
        }

    def grids(self, name: str) -> list[Grid]:
        precisions = scoring.precisions(self.rows.labels, self.predicted, len(self.classes))
        lines = [
            [*self._line(label, np.flatnonzero(self.rows.labels == place)), _rounded(precision)]
            for place, (label, precision) in enumerate(zip(self.classes, precisions, strict=True))
        ]
        errors = Grid(
            f"Error on {name}: {_rounded(self.measures['error'])}",
            ["class", "rows", "wrong", "error", "95% interval", "precision"],
            [*lines, [*self._line("(all)", np.arange(len(self.rows))), "-"]],
            [] if self.rows.groups is None else ["The intervals count groups, not rows."],
        )
        shown = [key for key in MEASURES if key != "cost" or self.has_costs]
        measures = Grid(
            "Other measures",
            ["measure", "value"],
            [[MEASURES[key], _rounded(self.measures[key])] for key in shown],
        )
        few = len(self.classes) <= CONFUSION_CLASSES
        return [errors, measures, self._matrix() if few else self._commonest_mistakes()]

    def _line(self, label: str, own: Ints) -> list[str]:
        if not len(own):
            return [label, "0", "0", "-", "-"]
        wrong = int(self.wrong[own].sum())
        interval = " to ".join(map(_rounded, self._interval(own)))
        return [label, str(len(own)), str(wrong), _rounded(wrong / len(own)), interval]

    def _interval(self, own: Ints) -> tuple[float, float]:
        wrong, rows = self.wrong[own], float(len(own))
        if self.rows.groups is not None:
            rows = scoring.effective_rows(1.0 * wrong, np.ones(len(own)), self.rows.groups[own])
        return wilson_interval(float(wrong.mean() * rows), rows)

    def _matrix(self) -> Grid:
        pairs = zip(self.classes, self.confusion, strict=True)
        return Grid(
            "Confusion: true classes down, predicted ones across",
            ["class", *self.classes],
            [[label, *map(str, counts)] for label, counts in pairs],
        )

    def _commonest_mistakes(self) -> Grid:
        mistakes = self.confusion - np.diag(self.confusion.diagonal())
        worst = np.argsort(-mistakes, axis=None, kind="stable")[:CONFUSION_CLASSES]
        pairs = zip(*np.unravel_index(worst, mistakes.shape), strict=True)
        return Grid(
            "The commonest mistakes",
            ["class", "predicted", "rows"],
            [
                [self.classes[i], self.classes[j], str(mistakes[i, j])]
                for i, j in pairs
                if mistakes[i, j]
            ],
            ["--format json gives the whole confusion matrix."],
            keys=2,
        )


def _rounded(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
