"""A table to train on: the reader settles each column's role and type."""

import logging
from collections import defaultdict

import pandas as pd

from mbbcli.data.dataset import Dataset
from mbbcli.data.tables.categories import as_inferred, usual_spellings
from mbbcli.data.tables.columns import Column, as_features, as_ids, holds_dates, is_text, why_an_id
from mbbcli.data.tables.dates import OfferedParts, as_times, offered_parts
from mbbcli.data.tables.groups import as_groups, likely_group
from mbbcli.data.tables.labels import REMEDY, class_summary, labelled_rows, training_labels
from mbbcli.data.tables.reading import Reading, Schema
from mbbcli.data.tables.spellings import PADDED
from mbbcli.data.tables.table import Table, open_table
from mbbcli.errors import MbbError, WrongCallError
from mbbcli.messages import listed, quoted

log = logging.getLogger(__name__)

STRAY_WORD = "Mend the cell or delete the row, or name the column with --text or --drop."
OF_NO_USE = ("empty", "constant", "all different")  # even with --keep


def read_training_table(spec: str, reading: Reading) -> tuple[Dataset, Schema]:
    table = open_table(spec, reading)
    label, flags = _with_names(table, reading)
    group, time, decimal = flags.group, flags.time, table.decimal
    verbatim = {*flags.text, *table.declared.text}
    as_text = {*verbatim, *flags.id, *filter(None, [label, group, time])}
    cells = table.cells(as_text)
    subject = f"The label column {quoted(label)} of {table.name}"
    if label not in flags.text and holds_dates(cells[label]):
        raise MbbError(f"{subject} holds dates. {REMEDY} If these are the classes, give --text.")
    labels, classes = training_labels(cells[label], subject, decimal, label in verbatim)
    cells, labels, row_numbers = labelled_rows(cells, labels)

    if not group and not flags.independent:
        taken = {label, time, *flags.drop, *flags.keep, *flags.text}
        group = likely_group(cells, [name for name in table.columns if name not in taken], decimal)
    groups, subjects = as_groups(cells[group], decimal) if group else (None, frozenset())
    if group and len(subjects) < 2:
        raise MbbError(
            f"{table.name} has {'a single' if subjects else 'no'} group in {quoted(group)}, "
            "so none can be held out. Check --group."
        )
    times = as_times(cells[time], decimal, table.name, flags.day_is_first) if time else None
    features, parts = _features(table, cells, label, flags.model_copy(update={"group": group}))
    text = tuple(name for name in features if is_text(features[name]))
    features |= parts.features
    ids = as_ids({name: cells[name] for name in flags.id})
    rows = Dataset(
        as_features(features), labels, classes, groups, times, row_numbers, ids, parts.turns
    )
    table.announce(features, class_summary(label, rows))
    if text:
        log.info(f"Read as categories: {listed(text)}.")
    _warn_of_codes(table, features)
    return rows, Schema(
        columns=table.columns,
        features=tuple(features),
        label=label,
        text=(*text, *parts.features),
        verbatim=tuple(sorted(verbatim)),
        date_parts=parts.sources,
        group=group,
        time=time,
        header=bool(table.header),
        encoding=table.encoding,
        sep=table.sep,
        decimal=decimal,
        spellings={name: usual_spellings(cells[name], features[name]) for name in text},
        subjects=subjects,
        categories={name: tuple(features[name].cat.categories.tolist()) for name in text},
    )


def _with_names(table: Table, reading: Reading) -> tuple[str, Reading]:
    """The label column, and the flags with each column named as the table names it."""
    if len(table.columns) < 2:
        raise MbbError(
            f"{table.name} has one column, and a feature and a label are needed. "
            "If it has more, name their separator with --sep."
        )
    lists = {f: tuple(map(table.find, getattr(reading, f))) for f in ("drop", "keep", "text", "id")}
    group, time = (flag and table.find(flag) for flag in (reading.group, reading.time))
    flags = reading.model_copy(update={**lists, "group": group, "time": time})

    taken = {*flags.drop, group, time, *flags.id, *table.declared.unused}
    last = next((name for name in reversed(table.columns) if name not in taken), table.columns[-1])
    label = table.find(reading.label) if reading.label else table.declared.label or last
    if clash := set(flags.drop) & {label, *flags.keep, *flags.text}:
        raise WrongCallError(f"The column {quoted(min(clash))} is both used and named with --drop.")
    if label in (group, time):
        raise WrongCallError(f"The label {quoted(label)} cannot be the --group or --time as well.")
    return label, flags


def _features(
    table: Table, cells: pd.DataFrame, label: str, flags: Reading
) -> tuple[dict[str, Column], OfferedParts]:
    time, group = flags.time, flags.group
    roles = dict.fromkeys(flags.id, "an --id") | {time: "the --time", group: "the --group"}
    uses = {name: use for name, use in roles.items() if name and name not in flags.keep}
    uses[label] = "the label"
    names = [name for name in table.columns if name not in uses and name not in flags.drop]
    typed_names = dict(zip(table.columns, table.header, strict=False))
    wanted, verbatim = {*flags.keep, *flags.text}, {*flags.text, *table.declared.text}
    features: dict[str, Column] = {}
    left_out, dates = defaultdict(list), {}
    if time and time not in {*flags.keep, *flags.drop} and holds_dates(cells[time]):
        dates[time] = cells[time]
    if ids := [name for name in uses if uses[name] == "an --id" and name not in flags.drop]:
        left_out["named with --id"] = ids
    for name in names:
        if name in table.declared.unused and name not in wanted:
            left_out["no input, as the file declares"].append(name)
            continue
        if name not in wanted and is_text(cells[name]) and holds_dates(cells[name]):
            dates[name] = cells[name]
            continue
        values = as_inferred(cells[name], table.decimal, table.name, name in verbatim, STRAY_WORD)
        reason = _why_useless(values)
        # A lone column of numbers is the feature, even if it runs 1, 2, 3.
        if not reason and name not in wanted and (len(names) > 1 or is_text(values)):
            reason = why_an_id(values, typed_names.get(name), name == table.columns[0])
        if reason:
            left_out[reason].append(name)
        else:
            features[name] = values

    for reason, columns in left_out.items():
        remedy = "" if reason in OF_NO_USE else " To use a column, give --keep."
        log.warning(f"Left out {listed(columns)}: {reason}.{remedy}")
    parts = offered_parts(dates, table.columns, table.name, flags.day_is_first)
    if not features and not parts.features:
        used = ", ".join(f"{quoted(name)} is {use}" for name, use in uses.items())
        raise MbbError(f"{table.name} has no feature left: {used}. Check --label and --drop.")
    return features, parts


def _why_useless(values: Column) -> str | None:
    """One value beside gaps is of use: it is a tick box, marked or empty."""
    if values.iloc[:100].nunique() > 1:  # which spares most columns a full pass
        return None
    return None if values.nunique(dropna=False) > 1 else "constant" if values.count() else "empty"


def _warn_of_codes(table: Table, features: dict[str, Column]) -> None:
    """A leading zero is lost in parsing, so only the first rows can still show one."""
    cells = (pair for row in table.first_rows for pair in zip(table.columns, row, strict=False))
    padded = {name: cell for name, cell in cells if PADDED.fullmatch(cell)}
    if names := [name for name in features if name in padded and not is_text(features[name])]:
        log.warning(
            f"Read {listed(names)} as numbers, despite leading zeros as in "
            f"{quoted(padded[names[0]])}. To read a column of codes as categories, give --text."
        )
