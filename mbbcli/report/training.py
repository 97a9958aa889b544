"""What `train` says about the classifier that it made."""

from typing import Any

import numpy as np

from mbbcli.classifier import Classifier
from mbbcli.data.dataset import Dataset
from mbbcli.engine.numerics.arrays import some
from mbbcli.messages import counted, listed
from mbbcli.report.tables import Grid

SIZE_NOUNS = {"rows": "row", "features": "feature", "classes": "class"}
MOST_CHECKED_ROWS = 20_000  # asking a plug-in about every row can take longer than its fit


def training_facts(classifier: Classifier, rows: Dataset) -> dict[str, Any]:
    curve = classifier.history.boundaryness if classifier.history else np.array([np.nan])
    before, after = (None if np.isnan(h) else float(h) for h in curve[[0, -1]])
    checked = rows.take(some(len(rows), MOST_CHECKED_ROWS, np.random.default_rng(0)))
    predicted, trained = classifier.predict(checked.features), classifier.trained
    return {
        "rows": len(rows),
        "features": rows.features.shape[1],
        "classes": len(rows.classes),
        "labels": rows.classes,
        "model": classifier.kind,
        "parameters": trained.size if trained else None,
        "bytes": classifier.size,
        **(classifier.outlook.model_dump() if classifier.outlook else {}),
        "train_error": float(np.mean(predicted != checked.labels)),
        "never_predicted": _never_predicted(classifier, rows, set(predicted.tolist())),
        "boundaryness": {"before": before, "after": after},
        "seconds": classifier.seconds,
    }


def _never_predicted(classifier: Classifier, rows: Dataset, predicted: set[int]) -> list[str]:
    """A rare class may have missed the sample, so its own rows are asked too."""
    missing = np.flatnonzero(~np.isin(rows.labels, list(predicted)))[:MOST_CHECKED_ROWS]
    if len(missing):
        predicted |= set(classifier.predict(rows.take(missing).features).tolist())
    return [name for label, name in enumerate(rows.classes) if label not in predicted]


def training_grid(classifier: Classifier, name: str, facts: dict[str, Any]) -> Grid:
    lines = [
        ["model", model_line(classifier)],
        *outlook_lines(classifier),
        ["error on the training rows", f"{facts['train_error']:.3f}"],
    ]
    notes = []
    if classifier.trained:
        before, after = (
            "none" if h is None else f"{h:.3f}" for h in facts["boundaryness"].values()
        )
        lines.append(["boundary-ness", f"{before} at the start, {after} at the end"])
        notes.append("Boundary-ness is 1 where the estimated posteriors on the boundary are equal.")
    lines.append(["seconds", f"{facts['seconds']:.2f}"])
    if never := facts["never_predicted"]:
        notes.append(
            f"The model never predicts {listed(never)}, not even on the training rows. If that "
            "matters, give --balance or --cost."
        )
    sizes = (counted(facts[key], noun) for key, noun in SIZE_NOUNS.items())
    title = f"Trained on {name}: {', '.join(sizes)}"
    return Grid(title, ["figure", "value"], lines, notes, flush_left=True)


def outlook_lines(classifier: Classifier) -> list[list[str]]:
    if not (outlook := classifier.outlook):
        return []
    error = outlook.expected_error
    expected = "too few rows to tell" if error is None else f"{error:.3f}"
    return [
        [
            "error to expect on new rows",
            expected,
        ],
        ["error of always naming the largest class", f"{outlook.majority_error:.3f}"],
    ]


def model_line(classifier: Classifier) -> str:
    """The kind of model, its size and how it was trained."""
    if not classifier.trained:
        return f"{classifier.kind} rule, {max(classifier.size // 1000, 1):,} kB"
    beta = "" if classifier.beta is None else f", β = {classifier.beta:g}"
    size = counted(classifier.trained.size, "parameter")
    return f"{classifier.kind}, {size}, by {classifier.settings.objective}{beta}"
