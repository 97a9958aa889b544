"""A table for a trained model: its columns and their types are the model's, not guessed."""

import logging
from collections.abc import Sequence

import pandas as pd

from mbbcli.data.dataset import Dataset
from mbbcli.data.limits import check_limit
from mbbcli.data.tables.columns import Column, as_categories, as_features, as_numbers
from mbbcli.data.tables.labels import (
    REMEDY,
    check_class_count,
    class_summary,
    encode_labels,
    labelled_rows,
)
from mbbcli.data.tables.names import find_name, loose
from mbbcli.data.tables.reading import Reading, Schema
from mbbcli.data.tables.table import Table, open_table
from mbbcli.errors import MbbError
from mbbcli.messages import counted, listed, quoted

log = logging.getLogger(__name__)

STRAY_WORD = "The model takes numbers here: mend the cell or delete the row."


def read_features(spec: str, reading: Reading, schema: Schema) -> pd.DataFrame:
    """The model's features, for every row of the file."""
    table = open_table(spec, reading, schema)
    places = _places(table, schema, schema.features)
    features = _features(table, table.cells({places[name] for name in schema.text}), places, schema)
    table.announce(features)
    return features


def read_test_table(spec: str, reading: Reading, schema: Schema, known: Sequence[str]) -> Dataset:
    """The labelled rows. Their classes are the known ones, then any that are new."""
    table = open_table(spec, reading, schema)
    if reading.label:
        places = _places(table, schema, schema.features)
        label = find_name(reading.label, table.columns, table.name)
    else:
        places = _places(table, schema, (*schema.features, schema.label))
        label = places[schema.label]
    cells = table.cells({label, *(places[name] for name in schema.text)})

    subject, decimal = f"The label column {quoted(label)} of {table.name}", table.layout.decimal
    check_class_count(cells[label], subject, decimal)
    labels, classes = encode_labels(cells[label], known, decimal, schema.label in schema.verbatim)
    check_limit("classes", len(classes) - len(known), subject, REMEDY)
    cells, labels = labelled_rows(cells, labels)
    if not len(labels):
        raise MbbError(f"{subject} is empty. For rows without labels, use `mbb predict`.")

    rows = Dataset(_features(table, cells, places, schema), labels, classes)
    table.announce(rows.features, class_summary(label, rows))
    if new := classes[len(known) :]:
        count = counted((labels >= len(known)).sum(), "row")
        log.warning(f"Counted as errors: {count} with a label unseen in training, {listed(new)}.")
    return rows


def _features(
    table: Table, cells: pd.DataFrame, places: dict[str, str], schema: Schema
) -> pd.DataFrame:
    text, decimal = set(schema.text), table.layout.decimal

    def typed(name: str) -> Column:
        if name in text:
            return as_categories(cells[places[name]], decimal, name in schema.verbatim)
        return as_numbers(cells[places[name]], decimal, table.name, STRAY_WORD)

    return as_features({name: typed(name) for name in schema.features})


def _places(table: Table, schema: Schema, needed: Sequence[str]) -> dict[str, str]:
    """The file's name for each of the model's columns."""
    if not schema.header or not table.layout.header:
        return _by_position(table, schema, needed)
    exact, trained = set(table.columns), set(schema.columns)
    others = {loose(name): name for name in table.columns if name not in trained}
    places = {name: name if name in exact else others.get(loose(name), "") for name in needed}
    if missing := [name for name in needed if not places[name]]:
        remedy = "Name it with --label" if missing == [schema.label] else "Add what is missing"
        if len(missing) == len(needed):
            remedy = "If its first row is data, give --no-header"
        raise MbbError(
            f"{table.name} lacks the column {listed(missing)}, which the model was trained with. "
            f"{remedy}; the file has {listed(table.columns)}."
        )
    for name in needed:
        if loose(f"{name} (2)") in others:
            raise MbbError(f"{table.name} has two columns named {quoted(name)}. Rename one.")
    return places


def _by_position(table: Table, schema: Schema, needed: Sequence[str]) -> dict[str, str]:
    """Without names, a file has the training table's columns, or only those that are needed."""
    unlabelled = [name for name in schema.columns if name != schema.label or name in needed]
    wanted = set(needed)
    orders = [schema.columns, unlabelled, [name for name in schema.columns if name in wanted]]
    for order in orders:
        if len(order) == len(table.columns):
            if schema.header or table.layout.header:
                log.info(f"Matched the columns by position, as {listed(order)}.")
            return dict(zip(order, table.columns, strict=True))
    widths = " or ".join(map(str, sorted({len(order) for order in orders}, reverse=True)))
    raise MbbError(
        f"{table.name} has {counted(len(table.columns), 'column')}, and without names to go by, "
        f"the model needs {widths}. Give the columns of the training table, in its order."
    )
