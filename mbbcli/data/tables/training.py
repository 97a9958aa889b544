"""A table to train on: the reader settles each column's role and type."""

import logging
from collections import defaultdict
from dataclasses import dataclass, replace

import pandas as pd

from mbbcli.data.dataset import Dataset
from mbbcli.data.limits import check_limit
from mbbcli.data.tables.columns import (
    Column,
    as_features,
    as_ids,
    as_inferred,
    first_spellings,
    holds_dates,
    is_text,
    why_an_id,
    why_useless,
)
from mbbcli.data.tables.dates import as_times
from mbbcli.data.tables.groups import as_groups, likely_group
from mbbcli.data.tables.labels import class_summary, labelled_rows, refuse_dates, training_labels
from mbbcli.data.tables.reading import Reading, Schema
from mbbcli.data.tables.spellings import PADDED
from mbbcli.data.tables.table import Table, open_table
from mbbcli.data.tables.totals import without_total
from mbbcli.errors import MbbError, WrongCallError
from mbbcli.messages import listed, quoted

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Roles:
    """The columns that the flags and the file's own declarations name."""

    label: str
    group: str | None
    time: str | None
    ids: list[str]
    drop: set[str]
    keep: set[str]
    text: set[str]

    def is_feature(self, name: str) -> bool:
        serves_otherwise = name in (self.group, self.time, *self.ids) and name not in self.keep
        return name != self.label and name not in self.drop and not serves_otherwise

    def uses(self) -> str:
        """The columns that are no features because they have another use."""
        named = [(name, "an --id") for name in self.ids]
        named += [(self.time or "", "the --time"), (self.group or "", "the --group")]
        uses = {name: use for name, use in named if name and name not in self.keep}
        uses[self.label] = "the label"
        return ", ".join(f"{quoted(name)} is {use}" for name, use in uses.items())


def read_training_table(spec: str, reading: Reading) -> tuple[Dataset, Schema]:
    table = open_table(spec, reading)
    roles, decimal = _roles(table, reading), table.decimal
    verbatim = {*roles.text, *table.declared.text}
    as_text = {*verbatim, *roles.ids, *filter(None, [roles.label, roles.group, roles.time])}
    cells = without_total(table.cells(as_text), decimal)
    if roles.label not in roles.text:
        refuse_dates(cells[roles.label], table.name)
    labels, classes = training_labels(
        cells[roles.label], table.name, decimal, roles.label in verbatim
    )
    cells, labels, row_numbers = labelled_rows(cells, labels)

    if not roles.group and not reading.independent:
        taken = {roles.label, roles.time, *roles.drop, *roles.keep, *roles.text}
        free = (name for name in table.columns if name not in taken)
        roles = replace(roles, group=likely_group(cells, free, decimal))
    groups, subjects = (
        as_groups(cells[roles.group], decimal) if roles.group else (None, frozenset())
    )
    if roles.group and len(subjects) < 2:
        raise MbbError(
            f"{table.name} has {'a single' if subjects else 'no'} group in {quoted(roles.group)}, "
            "so none can be held out. Check --group."
        )
    features = _features(table, cells, roles, verbatim)
    rows = Dataset(
        as_features(features),
        labels,
        classes,
        groups=groups,
        times=as_times(cells[roles.time], decimal, table.name, reading) if roles.time else None,
        row_numbers=row_numbers,
        ids=as_ids(cells, roles.ids),
    )
    table.announce(features, class_summary(roles.label, rows))
    text = tuple(name for name in features if is_text(features[name]))
    if text:
        log.info(f"Read as categories: {listed(text)}.")
    _warn_of_codes(table, features)
    return rows, Schema(
        columns=table.columns,
        features=tuple(features),
        label=roles.label,
        text=text,
        verbatim=tuple(sorted(verbatim)),
        group=roles.group,
        time=roles.time,
        header=bool(table.header),
        sep=table.sep,
        decimal=decimal,
        spellings={name: first_spellings(cells[name], features[name]) for name in text},
        subjects=subjects,
        categories={name: tuple(features[name].cat.categories) for name in text},
    )


def _roles(table: Table, reading: Reading) -> Roles:
    if len(table.columns) < 2:
        raise MbbError(
            f"{table.name} has one column, and a feature and a label are needed. "
            "If it has more, name their separator with --sep."
        )
    if reading.day_first + reading.month_first > bool(reading.time):
        raise WrongCallError("Give one of --day-first and --month-first, together with --time.")
    drop, keep, text = (set(map(table.find, f)) for f in (reading.drop, reading.keep, reading.text))
    group, time = (flag and table.find(flag) for flag in (reading.group, reading.time))
    ids = [table.find(flag) for flag in reading.id]

    taken = {*drop, group, time, *ids, *table.declared.unused}
    last = next((name for name in reversed(table.columns) if name not in taken), table.columns[-1])
    label = table.find(reading.label) if reading.label else table.declared.label or last
    if clash := drop & {label, *keep, *text}:
        raise WrongCallError(f"The column {quoted(min(clash))} is both used and named with --drop.")
    if label in (group, time):
        raise WrongCallError(f"The label {quoted(label)} cannot be the --group or --time as well.")
    return Roles(label, group, time, ids, drop, keep, text)


def _features(
    table: Table, cells: pd.DataFrame, roles: Roles, verbatim: set[str]
) -> dict[str, Column]:
    names = list(filter(roles.is_feature, table.columns))
    typed_names = dict(zip(table.columns, table.header, strict=False))
    wanted = roles.keep | roles.text
    features: dict[str, Column] = {}
    left_out = defaultdict(list)
    for name in dict.fromkeys(roles.ids):
        if name not in roles.keep and replace(roles, ids=[]).is_feature(name):
            left_out["named with --id"].append(name)
    for name in names:
        if name in table.declared.unused and name not in wanted:
            left_out["no input, as the file declares"].append(name)
            continue
        values = as_inferred(cells[name], table.decimal, table.name, name in verbatim)
        reason = why_useless(values)
        # A lone column of numbers is the feature, even if it runs 1, 2, 3.
        if not reason and name not in wanted and (len(names) > 1 or is_text(values)):
            dates = is_text(values) and holds_dates(cells[name])
            first = name == table.columns[0]
            reason = "dates" if dates else why_an_id(values, typed_names.get(name), first)
        if reason:
            left_out[reason].append(name)
            continue
        if is_text(values):
            subject = f"The column {quoted(name)}"
            check_limit("categories", values.nunique(), subject, "Leave it out with --drop.")
        features[name] = values

    for reason, columns in left_out.items():
        remedy = "" if reason in ("empty", "constant") else " To use a column, give --keep."
        log.warning(f"Left out {listed(columns)}: {reason}.{remedy}")
    if not features:
        raise MbbError(
            f"{table.name} has no feature left: {roles.uses()}. Check --label, --drop and --keep."
        )
    return features


def _warn_of_codes(table: Table, features: dict[str, Column]) -> None:
    """A leading zero is lost in parsing, so only the first rows can still show one."""
    padded = {
        name: cell.strip()
        for row in table.first_rows
        for name, cell in zip(table.columns, row, strict=False)
        if PADDED.fullmatch(cell.strip())
    }
    if names := [name for name in features if name in padded and not is_text(features[name])]:
        log.warning(
            f"Read {listed(names)} as numbers, despite leading zeros as in "
            f"{quoted(padded[names[0]])}. To read a column of codes as categories, give --text."
        )
