"""What `evaluate` says about one classifier."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mbbcli.data.dataset import Dataset
from mbbcli.engine.numerics.arrays import Ints
from mbbcli.engine.numerics.intervals import wilson_interval
from mbbcli.report.tables import Grid

CONFUSION_CLASSES = 30  # past this, a list of the commonest mistakes reads better than a matrix


@dataclass(frozen=True)
class Evaluation:
    labels: tuple[str, ...]
    confusion: Ints  # rows are true classes

    @classmethod
    def of(cls, predicted: Ints, rows: Dataset) -> Self:
        size = len(rows.classes)
        pairs = np.bincount(rows.labels * size + predicted, minlength=size * size)
        return cls(rows.classes, pairs.reshape(size, size))

    def facts(self) -> dict[str, Any]:
        counts = self._counts()
        rows, wrong = map(sum, zip(*counts, strict=True))
        return {
            "rows": rows,
            "error": wrong / rows,
            "interval": wilson_interval(wrong, rows),
            "labels": self.labels,
            "class_errors": [wrong / rows if rows else None for rows, wrong in counts],
            "confusion": self.confusion.tolist(),
        }

    def grids(self, name: str) -> list[Grid]:
        counts = self._counts()
        rows, wrong = map(sum, zip(*counts, strict=True))
        lines = [_line(label, *count) for label, count in zip(self.labels, counts, strict=True)]
        errors = Grid(
            f"Error on {name}: {wrong / rows:.3f}",
            ["class", "rows", "wrong", "error", "95% interval"],
            [*lines, _line("(all)", rows, wrong)],
        )
        few = len(self.labels) <= CONFUSION_CLASSES
        return [errors, self._matrix() if few else self._commonest_mistakes()]

    def _counts(self) -> list[tuple[int, int]]:
        """Each class's rows, and how many of them went wrong."""
        rows = self.confusion.sum(axis=1)
        return list(zip(rows.tolist(), (rows - self.confusion.diagonal()).tolist(), strict=True))

    def _matrix(self) -> Grid:
        pairs = zip(self.labels, self.confusion, strict=True)
        return Grid(
            "Confusion: true classes down, predicted ones across",
            ["class", *self.labels],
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
                [self.labels[i], self.labels[j], str(mistakes[i, j])]
                for i, j in pairs
                if mistakes[i, j]
            ],
            ["--format json gives the whole confusion matrix."],
            keys=2,
        )


def _line(label: str, rows: int, wrong: int) -> list[str]:
    if not rows:
        return [label, "0", "0", "-", "-"]
    low, high = wilson_interval(wrong, rows)
    return [label, str(rows), str(wrong), f"{wrong / rows:.3f}", f"{low:.3f} to {high:.3f}"]
