"""What `show` says about a saved classifier."""

from typing import Any

import numpy as np

from mbbcli.classifier import Classifier
from mbbcli.engine.models.prototypes import Prototypes
from mbbcli.engine.numerics.arrays import Floats
from mbbcli.engine.settings import PLUG_IN
from mbbcli.messages import counted, listed, quoted
from mbbcli.model.encoding import typed_categories
from mbbcli.model.profile import ALL_DESCRIBED, LEAST_AGGREGATED
from mbbcli.model.reasons import mean_effects
from mbbcli.report.tables import Grid
from mbbcli.report.training import overview

Facts = dict[str, Any]

SHOWN_PROTOTYPES, SHOWN_COLUMNS = 30, 6
TOO_OLD = "It is of an earlier mbb: train it again to see how it decides."


def model_facts(classifier: Classifier) -> Facts:
    trained, outlook, origin = classifier.trained, classifier.outlook, classifier.origin
    return {
        "model": classifier.kind,
        "parameters": trained.size if trained else None,
        "bytes": classifier.size,
        "holds_rows": classifier.holds_rows,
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
        "effects": dict(zip(classifier.encoder.columns, _effects(classifier), strict=True)),
        "origin": {
            "data": origin and origin.name,
            "fingerprint": origin and origin.fingerprint,
            "seed": classifier.seed,
            "program": classifier.program,
        },
        "prototypes": _prototypes(classifier),
    }


def model_grids(classifier: Classifier, name: str, facts: Facts, whole: bool) -> list[Grid]:
    """Unless they are to be `whole`, only the main prototypes are listed."""
    data = facts["origin"]["data"] or "rows from Python"
    rows = f", {counted(sum(classifier.counts), 'row')}" if classifier.counts else ""
    origin = [
        ["trained on", f"{data}{rows}"],
        ["trained by", f"{classifier.program}, seed {classifier.seed}"],
    ]
    grids = [
        overview(classifier, f"The model {name}", origin, notes=[]),
        _classes_grid(classifier),
        _columns_grid(facts),
    ]
    return [*grids, _prototypes_grid(facts, whole)] if facts["prototypes"] else grids


def _classes_grid(classifier: Classifier) -> Grid:
    counts = [f"{count:,}" for count in classifier.counts or ()] or ["-"] * len(classifier.classes)
    costs = [f"{cost:.3g}" for cost in classifier.costs]
    rows = list(zip(classifier.classes, counts, costs, strict=True))
    title = f"The classes of {quoted(classifier.schema.label)}"
    return Grid(title, ["class", "training rows", "cost of a miss"], rows)


def _columns_grid(facts: Facts) -> Grid:
    header = ["column", "type", "values in training"]
    rows = [[column["name"], column["type"], _values(column)] for column in facts["columns"]]
    notes = []
    if None not in (effects := facts["effects"]).values():
        header.append("mean effect")
        rows = [[*row, f"{effects[row[0]]:.2f}"] for row in rows]
        notes.append("A mean effect is how far a column usually moves a prediction's log-odds.")
    return Grid("The columns that it needs", header, rows, notes, flush_left=True)


def _column(classifier: Classifier, name: str) -> Facts:
    if name in classifier.encoder.categories:
        categories = typed_categories(classifier.schema, name)
        return {"name": name, "type": "category", "categories": categories}
    return {"name": name, "type": "number", "range": classifier.schema.ranges.get(name)}


def _values(column: Facts) -> str:
    if column["type"] == "category":
        return listed(column["categories"])
    return "{:g} to {:g}".format(*column["range"]) if column["range"] else "not saved"


def _effects(classifier: Classifier) -> list[float | None]:
    profile, columns = classifier.profile, len(classifier.encoder.columns)
    is_slow = columns > ALL_DESCRIBED and classifier.kind == PLUG_IN  # it would take minutes
    if not profile or is_slow:
        return [None] * columns
    return list(mean_effects(classifier.rule, classifier.costs, profile.background).round(4))


def _prototypes(classifier: Classifier) -> list[Facts] | None:
    """Each prototype's class, how many training rows it wins, and their typical values."""
    trained, profile = classifier.trained, classifier.profile
    if not trained or not isinstance(trained.model, Prototypes):
        return None
    labels = [classifier.classes[owner] for owner in trained.model.owners]
    if not profile:
        return [{"label": label, "rows": None, "values": {}} for label in labels]
    columns = {
        classifier.encoder.columns[column]: _cells(classifier, column, values)
        for column, values in zip(profile.typical_columns.tolist(), profile.typical.T, strict=True)
    }
    return [
        {
            "label": label,
            "rows": rows,
            "values": {
                name: each[place] for name, each in columns.items() if rows >= LEAST_AGGREGATED
            },
        }
        for place, (label, rows) in enumerate(zip(labels, profile.wins.tolist(), strict=True))
    ]


def _cells(classifier: Classifier, column: int, encoded: Floats) -> list[Any]:
    """In the table's own terms, with None for a gap."""
    encoder, name = classifier.encoder, classifier.encoder.columns[column]
    if name in encoder.categories:
        names = [*typed_categories(classifier.schema, name), None, "(other)"]
        return [names[code] for code in np.nan_to_num(encoded, nan=-1).astype(int)]
    return [None if np.isnan(each) else each for each in encoder.raw(column, encoded).tolist()]


def _prototypes_grid(facts: Facts, whole: bool) -> Grid:
    def cell(values: Facts, name: str) -> str:
        value = values.get(name, "")
        return f"{value:.12g}" if isinstance(value, float) else "-" if value is None else value

    prototypes = facts["prototypes"]
    if prototypes[0]["rows"] is None:
        return Grid("Its prototypes", [], [], [f"It has {len(prototypes):,}. {TOO_OLD}"])
    strongest = sorted(facts["columns"], key=lambda column: -facts["effects"][column["name"]])
    described = {name for each in prototypes for name in each["values"]}
    names = [column["name"] for column in strongest if column["name"] in described]
    shown = sorted(prototypes, key=lambda each: -each["rows"])
    notes = [
        "A prototype wins the training rows at which it scores best. Shown are their medians and "
        f"commonest categories, if they are {LEAST_AGGREGATED} or more. A dash is mostly blank."
    ]
    if not whole:
        shown = [each for each in shown if each["rows"]][:SHOWN_PROTOTYPES]
        names = names[:SHOWN_COLUMNS]
    if len(shown) < len(prototypes) or len(names) < len(described):
        notes.append(
            f"These are the {len(shown)} of {len(prototypes):,} that win most rows, in the "
            "columns of the largest effect. --format csv gives more."
        )
    shown.sort(key=lambda each: facts["labels"].index(each["label"]))
    rows = [[p["label"], str(p["rows"]), *(cell(p["values"], n) for n in names)] for p in shown]
    return Grid("Its prototypes", ["class", "rows", *names], rows, notes, keys=2)
