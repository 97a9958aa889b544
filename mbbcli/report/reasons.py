"""What `explain` says about each row."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mbbcli.classifier import Classifier
from mbbcli.data.tables.names import distinct_names
from mbbcli.data.tables.typed import as_typed
from mbbcli.engine.numerics.arrays import Ints
from mbbcli.messages import counted, quoted
from mbbcli.model.reasons import reasons
from mbbcli.report.tables import Grid

Row = dict[str, Any]

STRONGEST = 5
DECIMALS = 6
FIGURES = "row", "prediction", "runner_up", "log_odds", "base"


class TypedRows(NamedTuple):
    features: pd.DataFrame
    cells: pd.DataFrame  # the features as typed
    ids: pd.DataFrame


def explained_rows(classifier: Classifier, table: TypedRows, places: Ints) -> Iterator[Row]:
    encoder, profile = classifier.encoder, classifier.profile
    means = np.where(encoder.levels, np.nan, 0).astype(np.float32)[None]
    x = encoder.transform(table.features.take(places))
    classifier.posteriors(x)  # which refuses a damaged model
    found = reasons(classifier.rule, classifier.costs, profile.background if profile else means, x)
    cells, ids = (each.take(places).to_numpy(object) for each in (table.cells, table.ids))
    for number, (first, second, log_odds, base, parts) in enumerate(zip(*found, strict=True)):
        yield {
            "row": int(places[number]) + 1,
            "id": dict(zip(table.ids.columns, ids[number], strict=True)),
            "prediction": classifier.classes[first],
            "runner_up": classifier.classes[second],
            "log_odds": round(float(log_odds), DECIMALS),
            "base": round(float(base), DECIMALS),
            "contributions": (parts.round(DECIMALS) + 0).tolist(),
            "cells": [as_typed(cell) if cell == cell else "" for cell in cells[number]],
        }


def flat_rows(rows: Iterable[Row], columns: Sequence[str], ids: Sequence[str]) -> Iterator[Any]:
    """A header, and then the rows with each cell beside its contribution."""
    own = [*FIGURES, *(name for column in columns for name in (column, f"effect({column})"))]
    names = distinct_names([*own, *ids])  # where two are alike, the id gives way
    yield *names[len(own) :], *names[: len(own)]
    for row in rows:
        pairs = zip(row["cells"], row["contributions"], strict=True)
        yield *row["id"].values(), *(row[key] for key in FIGURES), *chain.from_iterable(pairs)


def reasons_grid(row: Row, columns: Sequence[str]) -> Grid:
    parts = np.array(row["contributions"])
    strongest, others = np.split(np.argsort(-np.abs(parts), kind="stable"), [STRONGEST])
    lines = [[columns[c], row["cells"][c] or "(blank)", parts[c]] for c in strongest]
    if len(others):
        lines.append([counted(len(others), "other column"), "", parts[others].sum()])
    lines += [["a typical row", "", row["base"]], ["in all", "", row["log_odds"]]]
    ids = "".join(f", {name} {cell}" for name, cell in row["id"].items())
    return Grid(
        f"Row {row['row']}{ids}: {quoted(row['prediction'])}, not {quoted(row['runner_up'])}",
        ["column", "cell", "log-odds"],
        [[name, cell, f"{value:+.2f}"] for name, cell, value in lines],
        ["The other class is likelier, but missing this one costs more."] * (row["log_odds"] < 0),
        keys=2,
    )
