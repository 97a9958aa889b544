"""What `train` says about the classifier that it made."""

from functools import partial
from typing import Any

import numpy as np

from mbbcli.classifier import Classifier
from mbbcli.data.dataset import Dataset
from mbbcli.engine.numerics.arrays import some
from mbbcli.messages import counted, listed, quoted
from mbbcli.report.tables import Grid

SIZE_NOUNS = {"rows": "row", "features": "feature", "classes": "class"}
PLUG_IN_ROWS = 5000  # asking a plug-in about every row can take longer than its fit


def training_facts(classifier: Classifier, rows: Dataset) -> dict[str, Any]:
    curve = classifier.history.boundaryness if classifier.history else np.array([np.nan])
    before, after = (None if np.isnan(h) else float(h) for h in curve[[0, -1]])
    trained, rng = classifier.trained, np.random.default_rng(0)
    checked = rows if trained else rows.take(some(len(rows), PLUG_IN_ROWS, rng))
    predicted = classifier.predict(checked.features)
    return {
        "rows": len(rows),
        "features": len(classifier.encoder.columns),
        "classes": len(rows.classes),
        "labels": rows.classes,
        "model": classifier.kind,
        "parameters": trained.size if trained else None,
        "bytes": classifier.size,
        "holds_rows": classifier.holds_rows,
        **(classifier.outlook.model_dump() if classifier.outlook else {}),
        "train_error": float(np.mean(predicted != checked.labels)),
        "never_predicted": _never_predicted(classifier, rows, set(np.unique(predicted).tolist())),
        "boundaryness": {"before": before, "after": after},
        "seconds": classifier.seconds,
    }


def _never_predicted(classifier: Classifier, rows: Dataset, predicted: set[int]) -> list[str]:
    """A rare class may have missed the sample, so its own rows are asked too."""
    missing = np.flatnonzero(~np.isin(rows.labels, list(predicted)))[:PLUG_IN_ROWS]
    if len(missing):
        predicted |= set(classifier.predict(rows.take(missing).features).tolist())
    return [name for label, name in enumerate(rows.classes) if label not in predicted]


def training_grid(classifier: Classifier, name: str, facts: dict[str, Any]) -> Grid:
    lines = [["error on the training rows", f"{facts['train_error']:.3f}"]]
    notes = []
    if classifier.trained:
        before, after = (
            "none" if h is None else f"{h:.3f}" for h in facts["boundaryness"].values()
        )
        lines.append(["boundary-ness", f"{before} at the start, {after} at the end"])
        notes.append("Boundary-ness is 1 where the estimated posteriors on the boundary are equal.")
        if classifier.history and classifier.history.returned_to_start:
            notes.append("The rounds did not improve on the start, so the start was kept.")
    lines.append(["seconds", f"{facts['seconds']:.2f}"])
    if never := facts["never_predicted"]:
        notes.append(
            f"The model never predicts {listed(never)}, not even on the training rows. If that "
            "matters, give --balance or --cost."
        )
    sizes = (counted(facts[key], noun) for key, noun in SIZE_NOUNS.items())
    return overview(classifier, f"Trained on {name}: {', '.join(sizes)}", lines, notes)


def overview(classifier: Classifier, title: str, lines: list[list[str]], notes: list[str]) -> Grid:
    """What both `train` and `show` say first, and then the command's own `lines` and `notes`."""
    lines = [*_model_lines(classifier), *_outlook_lines(classifier), *lines]
    notes = [*_warnings(classifier), *notes]
    return Grid(title, ["figure", "value"], lines, notes, flush_left=True)


def _outlook_lines(classifier: Classifier) -> list[list[str]]:
    if not (outlook := classifier.outlook):
        return []
    unknown = "unknown" if outlook.interpolated else "too few rows to tell"
    text = partial(_loss_text, unknown=unknown)
    expected = text(outlook.expected_error)
    group = outlook.unseen_group
    if outlook.held_out_rows:
        expected += f", from {counted(outlook.held_out_rows, 'held-out row')}"
    lines = [
        ["error to expect on new rows", expected],
        *([[f"on rows with a new {quoted(group.column)}", text(group.error)]] if group else []),
        ["error of always naming the largest class", text(outlook.majority_error)],
    ]
    if outlook.constant_cost is None:
        return lines
    stakes = classifier.costs * np.array(classifier.counts)
    loss = "balanced error" if np.allclose(stakes[stakes > 0], stakes.max()) else "mean cost"
    return [
        [f"{loss} to expect", text(outlook.expected_cost)],
        [f"{loss} of naming one class", text(outlook.constant_cost)],
        *lines,
    ]


def _loss_text(loss: float | None, unknown: str) -> str:
    if loss is None:
        return unknown
    return f"{loss:.3f}" if loss == 0 or 0.0005 <= loss < 1e6 else f"{loss:.3g}"


def _warnings(classifier: Classifier) -> list[str]:
    """What whoever relies on the model, or passes it on, must know."""
    notes, outlook = [], classifier.outlook
    if outlook and outlook.expected_error is not None:
        notes.append("The error is for new rows like these, not for other subjects or times.")
    if outlook and (group := outlook.unseen_group):
        notes.append(
            f"Each value of {quoted(group.column)} nearly decides the label. If new rows bring new "
            "values, expect the second error, and train with --group."
        )
    if classifier.holds_rows:
        notes.append("This model holds training rows, and they can be read back from its file.")
    return notes


def _model_lines(classifier: Classifier) -> list[list[str]]:
    """The kind of model, its size and how it was trained."""
    size = ["size", counted(classifier.size, "byte")]
    if not classifier.trained:
        return [["model", f"{classifier.kind} rule"], size]
    beta = "" if classifier.beta is None else f", β = {classifier.beta:g}"
    return [
        ["model", f"{classifier.kind}, {counted(classifier.trained.size, 'parameter')}"],
        size,
        ["objective", f"{classifier.settings.objective}{beta}"],
    ]
