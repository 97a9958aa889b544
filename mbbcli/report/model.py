"""What `show` says about a saved classifier."""

from typing import Any

import numpy as np

from mbbcli.classifier import Classifier
from mbbcli.engine.embedding import GapFlags, Lookup, Scores
from mbbcli.engine.numerics.arrays import Floats
from mbbcli.engine.numerics.distances import squared_distances
from mbbcli.messages import counted, listed, quoted
from mbbcli.report.tables import Grid
from mbbcli.report.training import model_lines, outlook_lines

Facts = dict[str, Any]


def model_facts(classifier: Classifier) -> Facts:
    trained, outlook, origin = classifier.trained, classifier.outlook, classifier.origin
    return {
        "model": classifier.kind,
        "parameters": trained.size if trained else None,
        "bytes": classifier.size,
        "settings": classifier.settings.model_dump(exclude_none=True),
        "label": classifier.schema.label,
        "labels": classifier.classes,
        "counts": classifier.counts,
        "costs": [float(f"{cost:.7g}") for cost in classifier.costs],
        "expected_error": outlook and outlook.expected_error,
        "majority_error": outlook and outlook.majority_error,
        "expected_cost": outlook and outlook.expected_cost,
        "constant_cost": outlook and outlook.constant_cost,
        "columns": [_column(classifier, name) for name in classifier.encoder.columns],
        "origin": {
            "data": origin and origin.name,
            "fingerprint": origin and origin.fingerprint,
            "seed": classifier.seed,
            "program": classifier.program,
        },
        "prototypes": _prototypes(classifier),
    }


def model_grids(classifier: Classifier, name: str, facts: Facts) -> list[Grid]:
    data = facts["origin"]["data"] or "rows from Python"
    rows = f", {counted(sum(classifier.counts), 'row')}" if classifier.counts else ""
    lines = [
        *model_lines(classifier),
        *outlook_lines(classifier),
        ["trained on", f"{data}{rows}"],
        ["trained by", f"{classifier.program}, seed {classifier.seed}"],
    ]
    counts = (
        map("{:,}".format, classifier.counts)
        if classifier.counts
        else "-" * len(classifier.classes)
    )
    classes = zip(classifier.classes, counts, map("{:.3g}".format, classifier.costs), strict=True)
    grids = [
        Grid(f"The model {name}", ["figure", "value"], lines, flush_left=True),
        Grid(
            f"The classes of {quoted(facts['label'])}",
            ["class", "training rows", "cost of a miss"],
            list(classes),
        ),
        Grid(
            "The columns that it needs",
            ["column", "type", "values in training"],
            [[column["name"], column["type"], _values(column)] for column in facts["columns"]],
            flush_left=True,
        ),
    ]
    return [*grids, _prototypes_grid(classifier, facts)] if facts["prototypes"] else grids


def _column(classifier: Classifier, name: str) -> Facts:
    if name in classifier.encoder.categories:
        return {"name": name, "type": "category", "categories": _categories(classifier, name)}
    return {"name": name, "type": "number", "range": classifier.schema.ranges.get(name)}


def _values(column: Facts) -> str:
    if column["type"] == "category":
        return listed(column["categories"])
    return "{:g} to {:g}".format(*column["range"]) if column["range"] else "not saved"


def _categories(classifier: Classifier, name: str) -> list[str]:
    typed = classifier.schema.spellings.get(name, {})
    return [typed.get(category, category) for category in classifier.encoder.categories[name]]


def _prototypes(classifier: Classifier) -> list[Facts] | None:
    """Each plain prototype's class, and its place in the table's own units."""
    trained = classifier.trained
    if classifier.kind != "prototypes" or not trained or not (found := trained.prototypes()):
        return None
    (centres, owners), encoder = found, classifier.encoder
    columns: dict[str, list[Any]] = {}
    for block in trained.embedding.blocks:
        assert isinstance(block, Scores | GapFlags | Lookup)
        width = block.vectors.shape[1] if isinstance(block, Lookup) else len(block.columns)
        own, centres = centres[:, :width], centres[:, width:]
        if isinstance(block, Lookup):
            name = encoder.columns[block.column]
            columns[name] = _nearest_categories(own, block, _categories(classifier, name))
        elif isinstance(block, Scores):
            places = np.searchsorted(np.flatnonzero(encoder.levels == 0), block.columns)
            values = own * encoder.scaling.deviation[places] + encoder.scaling.mean[places]
            columns |= zip(
                (encoder.columns[c] for c in block.columns), values.T.tolist(), strict=True
            )
        else:
            for column, gaps in zip(block.columns, own.T > 0.5, strict=True):
                if (name := encoder.columns[column]) in columns:
                    columns[name] = np.where(gaps, np.array(None), columns[name]).tolist()
    names = [name for name in encoder.columns if name in columns]
    return [
        {"label": classifier.classes[owner], "values": {n: columns[n][place] for n in names}}
        for place, owner in enumerate(owners)
    ]


def _nearest_categories(centres: Floats, block: Lookup, known: list[str]) -> list[str | None]:
    seen = np.flatnonzero(block.vectors[:-1].any(axis=1))
    if not len(seen):
        return [None] * len(centres)
    names = [*known, None]
    return [names[code] for code in seen[squared_distances(centres, block.vectors[seen]).argmin(1)]]


def _prototypes_grid(classifier: Classifier, facts: Facts) -> Grid:
    def cell(value: object) -> str:
        return f"{value:.5g}" if isinstance(value, float) else str(value or "-")

    prototypes = facts["prototypes"]
    notes = ["A row gets the class of the prototype that is nearest in standardised units."]
    if classifier.trained and (directions := classifier.trained.embedding.directions) is not None:
        notes.append(f"Distances count along {counted(directions.shape[1], 'direction')} only.")
    if classifier.encoder.categories:
        notes.append("A prototype lies between categories, and the nearest one is shown.")
    if any(None in each["values"].values() for each in prototypes):
        notes.append("A dash stands for a missing cell.")
    return Grid(
        "Its prototypes",
        ["class", *prototypes[0]["values"]],
        [[each["label"], *map(cell, each["values"].values())] for each in prototypes],
        notes,
    )
