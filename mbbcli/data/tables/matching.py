"""A table for a trained model: its columns and their types are the model's, not guessed."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from mbbcli.data.dataset import Dataset
from mbbcli.data.limits import check_limit
from mbbcli.data.tables.categories import as_categories
from mbbcli.data.tables.columns import Column, as_features, as_ids, as_numbers
from mbbcli.data.tables.dates import parts_of
from mbbcli.data.tables.groups import as_groups
from mbbcli.data.tables.labels import class_summary, encode_labels, labelled_rows
from mbbcli.data.tables.names import loose
from mbbcli.data.tables.reading import Reading, Schema
from mbbcli.data.tables.table import Table, open_table
from mbbcli.data.tables.totals import TOTAL
from mbbcli.errors import MbbError
from mbbcli.messages import counted, listed, plural, quoted

log = logging.getLogger(__name__)

STRAY_WORD = "The model takes numbers here: mend the cell or delete the row."


class NewRows(NamedTuple):
    features: pd.DataFrame
    ids: pd.DataFrame | None  # the columns that --id names, as typed


def read_new_rows(spec: str, reading: Reading, schema: Schema) -> NewRows:
    """The model's features, for every record of the file."""
    table = open_table(spec, reading, schema)
    places = _places(table, schema, schema.inputs)
    # A file without names has the training table's.
    renamed = {} if table.header else places
    ids = {
        n if n in renamed else table.find(n): renamed.get(n) or table.find(n) for n in reading.id
    }
    totals = [name for name, known in schema.categories.items() if any(map(TOTAL.fullmatch, known))]
    brands = [places[name] for name in totals if name in places]
    cells = table.cells({*ids.values(), *(places[name] for name in schema.worded)}, brands)
    inputs = {name: cells[place] for name, place in places.items()}
    features = as_in_training(inputs, schema, table.decimal, table.name, reading.day_is_first)
    table.announce(features)
    return NewRows(as_features(features), as_ids({name: cells[ids[name]] for name in ids}))


def read_test_table(spec: str, reading: Reading, schema: Schema, known: Sequence[str]) -> Dataset:
    """The labelled rows. Their classes are the known ones, then any that are new."""
    table = open_table(spec, reading, schema)
    if reading.label:
        places = _places(table, schema, schema.inputs)
        label = table.find(reading.label)
    else:
        places = _places(table, schema, (*schema.inputs, schema.label))
        label = places[schema.label]
    decimal = table.decimal
    group = _group_column(table, schema, places)
    as_text = {label, group or label, *(places[name] for name in schema.worded)}
    cells = table.cells(as_text)

    labels, classes = encode_labels(cells[label], known, decimal, schema.label in schema.verbatim)
    check_limit("classes", len(classes) - len(known), table.name, "Check --label.")
    cells, labels, row_numbers = labelled_rows(cells, labels)
    if not len(labels):
        raise MbbError(f"{table.name} has no label in {quoted(label)}. Use `mbb predict`.")

    inputs = {name: cells[place] for name, place in places.items()}
    features = as_in_training(inputs, schema, decimal, table.name, reading.day_is_first)
    groups, subjects = as_groups(cells[group], decimal) if group else (None, frozenset())
    rows = Dataset(as_features(features), labels, classes, groups, row_numbers=row_numbers)
    table.announce(features, class_summary(label, rows))
    if shared := subjects & schema.subjects:
        count = counted(len(shared), "group")
        log.warning(f"{table.name} shares {count} with the training rows, which flatters a model.")
    if new := classes[len(known) :]:
        count = counted((labels >= len(known)).sum(), "row")
        log.warning(f"Counted as errors: {count} with a label unseen in training, {listed(new)}.")
    return rows


def as_in_training(
    inputs: dict[str, Column], schema: Schema, decimal: str, file: str, day_first: bool | None
) -> dict[str, Column]:
    """The model's features, from the cells of its inputs, which go by the model's names."""
    text, parts = set(schema.text), dict[str, Column]()
    verbatim = {*schema.verbatim, *schema.date_parts}
    lacking = {name: part for name, part in schema.date_parts.items() if name not in inputs}
    for column in dict.fromkeys(part.column for part in lacking.values()):
        wanted = {name: part for name, part in lacking.items() if part.column == column}
        parts |= parts_of(inputs[column], wanted, file, day_first)

    def feature(name: str) -> Column:
        if name in parts:
            return parts[name]
        if name not in text:
            return as_numbers(inputs[name], decimal, file, STRAY_WORD)
        known = schema.categories.get(name, ())
        return as_categories(inputs[name], decimal, name in verbatim, known)

    return {name: feature(name) for name in schema.features}


def _group_column(table: Table, schema: Schema, places: dict[str, str]) -> str | None:
    """The column of the training table's groups, if this one has it too."""
    by_name = {loose(name): name for name in table.columns if schema.header}
    return schema.group and (places.get(schema.group) or by_name.get(loose(schema.group)))


def _places(table: Table, schema: Schema, needed: Sequence[str]) -> dict[str, str]:
    """The file's name for each of the model's columns."""
    if not schema.header or not table.header:
        return _by_position(table, schema, needed)
    exact, trained = set(table.columns), set(schema.columns)
    others = {loose(name): name for name in table.columns if name not in trained}
    places = {name: name if name in exact else others.get(loose(name), "") for name in needed}
    if missing := [name for name in needed if not places[name]]:
        remedy = "Name it with --label" if missing == [schema.label] else "Add what is missing"
        if len(missing) == len(needed):
            remedy = "If its first row is data, give --no-header"
        raise MbbError(
            f"{table.name} lacks the {plural('column', len(missing))} {listed(missing)}, which the "
            f"model was trained with. {remedy}; the file has {listed(table.columns)}."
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
            if schema.header or table.header:
                log.info(f"Matched the columns by position, as {listed(order)}.")
            return dict(zip(order, table.columns, strict=True))
    widths = " or ".join(map(str, sorted({len(order) for order in orders}, reverse=True)))
    raise MbbError(
        f"{table.name} has {counted(len(table.columns), 'column')}, and without names to go by, "
        f"the model needs {widths}. Give the columns of the training table, in its order."
    )
