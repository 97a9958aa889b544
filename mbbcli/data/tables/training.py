"""A table to train on: the reader settles each column's role and type."""

import logging
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mbbcli.data.dataset import Dataset
from mbbcli.data.encoding import text_columns
from mbbcli.data.limits import check_limit
from mbbcli.data.tables.columns import (
    Column,
    as_categories,
    as_features,
    as_numbers,
    holds_dates,
    holds_numbers,
    is_text,
    why_an_id,
    why_useless,
)
from mbbcli.data.tables.labels import (
    NO_LABEL,
    check_class_count,
    check_classes,
    class_summary,
    encode_labels,
    labelled_rows,
)
from mbbcli.data.tables.names import find_name
from mbbcli.data.tables.reading import Reading, Schema
from mbbcli.data.tables.table import Table, open_table
from mbbcli.errors import MbbError, WrongCallError
from mbbcli.messages import listed, quoted

log = logging.getLogger(__name__)

STRAY_WORD = "Mend the cell or delete the row, or name the column with --text or --drop."


@dataclass(frozen=True)
class Choices:
    """The columns that the flags name."""

    label: str
    drop: set[str]
    keep: set[str]
    text: set[str]


def read_training_table(spec: str, reading: Reading) -> tuple[Dataset, Schema]:
    table = open_table(spec, reading)
    choices, decimal = _choices(table, reading), table.layout.decimal
    cells = table.cells({choices.label, *choices.text})

    subject = f"The label column {quoted(choices.label)} of {table.name}"
    verbatim = choices.label in choices.text
    check_class_count(cells[choices.label], subject, decimal)
    labels, classes = encode_labels(cells[choices.label], (), decimal, verbatim)
    check_classes(classes, np.bincount(labels[labels != NO_LABEL]), subject, decimal, verbatim)
    cells, labels = labelled_rows(cells, labels)

    rows = Dataset(_features(table, cells, choices), labels, classes)
    table.announce(rows.features, class_summary(choices.label, rows))
    text = tuple(text_columns(rows.features))
    if text:
        log.info(f"Read as categories: {listed(text)}.")
    schema = Schema(
        columns=table.columns,
        features=tuple(rows.features.columns),
        label=choices.label,
        text=text,
        verbatim=tuple(sorted(choices.text)),
        header=bool(table.layout.header),
        sep=table.layout.sep,
        decimal=decimal,
    )
    return rows, schema


def _choices(table: Table, reading: Reading) -> Choices:
    def named(flags: tuple[str, ...]) -> set[str]:
        return {find_name(flag, table.columns, table.name) for flag in flags}

    if len(table.columns) < 2:
        raise MbbError(
            f"{table.name} has one column, and a feature and a label are needed. "
            "If it has more, name their separator with --sep."
        )
    drop, keep, text = named(reading.drop), named(reading.keep), named(reading.text)
    remaining = [name for name in table.columns if name not in drop] or table.columns
    label = find_name(reading.label, table.columns, table.name) if reading.label else remaining[-1]
    if clash := drop & {label, *keep, *text}:
        raise WrongCallError(f"The column {quoted(min(clash))} is both used and named with --drop.")
    return Choices(label, drop, keep, text)


def _features(table: Table, cells: pd.DataFrame, choices: Choices) -> pd.DataFrame:
    names = [name for name in table.columns if name != choices.label and name not in choices.drop]
    typed_names = dict(zip(table.columns, table.layout.header, strict=False))
    features: dict[str, Column] = {}
    left_out = defaultdict(list)
    for name in names:
        values = _typed(table, cells[name], name in choices.text)
        reason = why_useless(values)
        # A lone column of numbers is the feature, even if it runs 1, 2, 3.
        wanted = name in choices.keep | choices.text or (len(names) == 1 and not is_text(values))
        if not reason and not wanted:
            dates = is_text(values) and holds_dates(cells[name])
            first = name == table.columns[0]
            reason = "dates" if dates else why_an_id(values, typed_names.get(name), first)
        if reason:
            left_out[reason].append(name)
        else:
            features[name] = _within_limit(values, name)

    for reason, columns in left_out.items():
        remedy = "" if reason in ("empty", "constant") else " To use a column, give --keep."
        log.warning(f"Left out {listed(columns)}: {reason}.{remedy}")
    if not features:
        raise MbbError(f"{table.name} has no feature left. Check --label, --drop and --keep.")
    return as_features(features)


def _typed(table: Table, cells: Column, verbatim: bool) -> Column:
    decimal = table.layout.decimal
    if not verbatim and holds_numbers(cells, decimal):
        return as_numbers(cells, decimal, table.name, STRAY_WORD)
    return as_categories(cells, decimal, verbatim)


def _within_limit(values: Column, name: str) -> Column:
    if is_text(values):
        subject = f"The column {quoted(name)}"
        check_limit("categories", values.nunique(), subject, "Leave it out with --drop.")
    return values
