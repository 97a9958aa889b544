"""What `train` and `evaluate` say about one classifier."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mbbcli.classifier import Classifier
from mbbcli.data.dataset import Dataset
from mbbcli.engine.arrays import Ints
from mbbcli.engine.intervals import wilson_interval
from mbbcli.messages import counted
from mbbcli.report.tables import Grid

SIZE_NOUNS = {"rows": "row", "features": "feature", "classes": "class"}
CONFUSION_CLASSES = 30  # past this, a list of the commonest mistakes reads better than a matrix


def training_facts(classifier: Classifier, rows: Dataset) -> dict[str, Any]:
    curve = classifier.history.boundaryness if classifier.history else np.array([np.nan])
    before, after = (None if np.isnan(h) else float(h) for h in curve[[0, -1]])
    return {
        "rows": len(rows),
        "features": rows.features.shape[1],
        "classes": len(rows.classes),
        "labels": rows.classes,
        "train_error": float(np.mean(classifier.predict(rows.features) != rows.labels)),
        "boundaryness": {"before": before, "after": after},
        "seconds": classifier.seconds,
    }


def training_grid(classifier: Classifier, name: str, facts: dict[str, Any]) -> Grid:
    settings = classifier.settings
    before, after = ("none" if h is None else f"{h:.3f}" for h in facts["boundaryness"].values())
    beta = "" if settings.penalty is None else f", beta {settings.penalty:g}"
    sizes = (counted(facts[key], noun) for key, noun in SIZE_NOUNS.items())
    return Grid(
        f"Trained on {name}: {', '.join(sizes)}",
        ["model", "objective", "training error", "boundary-ness", "seconds"],
        [
            [
                settings.model,
                f"{settings.objective}{beta}",
                f"{facts['train_error']:.3f}",
                f"{before} to {after}",
                f"{facts['seconds']:.2f}",
            ]
        ],
        ["Boundary-ness, before and after training, is 1 on the Bayes boundary."],
    )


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
