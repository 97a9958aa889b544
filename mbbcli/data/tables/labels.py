"""Labels as typed, to class numbers."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd

from mbbcli.data.dataset import Dataset
from mbbcli.data.limits import check_limit
from mbbcli.data.tables.categories import report_merges
from mbbcli.data.tables.columns import Column
from mbbcli.data.tables.spellings import (
    ERRORS,
    MISSING_NUMBER,
    PLAIN_NUMBER,
    code,
    identity,
    number,
)
from mbbcli.engine.numerics.arrays import Ints
from mbbcli.errors import MbbError
from mbbcli.messages import counted, first_place, quoted, shortened

log = logging.getLogger(__name__)

NO_LABEL = -1
MANY_CLASSES = 20
STRAY_ROWS = 2  # a class of no more rows may be a slip
REMEDY = "Name the column of classes with --label."


def training_labels(
    cells: Column, subject: str, decimal: str, verbatim: bool
) -> tuple[Ints, tuple[str, ...]]:
    """Refuse labels that no classifier can learn. `verbatim` says that they are classes."""
    labels, classes = encode_labels(cells, (), decimal, verbatim)
    counts = np.bincount(labels[labels != NO_LABEL])
    if len(classes) < 2:
        content = f"holds one class only, {quoted(classes[0])}" if classes else "is empty"
        raise MbbError(f"{subject} {content}, and two classes are needed. {REMEDY}")
    if not verbatim and _looks_continuous(classes, counts, decimal):
        raise MbbError(
            f"{subject} looks continuous, with {counted(len(classes), 'different number')}. "
            f"{REMEDY} If these are the classes, name it with --text."
        )
    singles = (counts == 1).sum()
    if singles == len(classes) or (not verbatim and singles > max(MANY_CLASSES, counts.sum() / 2)):
        raise MbbError(f"{subject} differs from row to row, like an id. {REMEDY}")
    check_limit("classes", len(classes), subject, REMEDY)
    report_typos(classes, counts)
    return labels, classes


def report_typos(classes: Sequence[str], counts: Ints) -> None:
    """Name the stray labels that resemble a common one. Labels with digits are meant to."""
    words = {name: n for name, n in zip(classes, counts, strict=True) if not re.search(r"\d", name)}
    common = [name for name, n in words.items() if n >= 5 * STRAY_ROWS]
    near = {name: get_close_matches(name, common) for name, n in words.items() if n <= STRAY_ROWS}
    if typos := [f"{quoted(name)} for {quoted(near[name][0])}" for name in near if near[name]]:
        log.warning(f"Labels of a row or two may be typos: {shortened(typos)}. If so, mend them.")


def encode_labels(
    cells: Column, known: Sequence[str] = (), decimal: str = ".", verbatim: bool = False
) -> tuple[Ints, tuple[str, ...]]:
    """Each row's class number or NO_LABEL, and the classes: known ones, then others in order."""
    codes, found = pd.factorize(cells)
    # With ten spellings to a class, measurements and ids are refused before time is spent on them.
    check_limit("classes", len(found) // 10, f"The label {quoted(str(cells.name))}", REMEDY)
    spellings = [unicodedata.normalize("NFC", cell).strip() for cell in found]
    counts = np.bincount(codes[codes >= 0], minlength=len(found))
    missing = _missing_marks(spellings, known, verbatim)

    def key(label: str) -> str:
        return code(label) if verbatim else identity(label, decimal)

    # A class goes by the model's spelling, or else by its commonest.
    by_count = [spellings[place] for place in np.argsort(-counts, kind="stable")]
    names: dict[str, str] = {}
    for label in [*known, *(label for label in by_count if label not in missing)]:
        names.setdefault(key(label), label)
    name_of = {label: names[key(label)] for label in spellings if label not in missing}
    name_of |= {label: label for label in known}
    report_merges(name_of, str(cells.name))

    new = sorted(set(name_of.values()) - set(known), key=lambda label: _rank(label, decimal))
    numbers = {name: place for place, name in enumerate([*known, *new])}
    table = [numbers[name_of[label]] if label in name_of else NO_LABEL for label in spellings]
    return np.array([*table, NO_LABEL], np.intp)[codes], tuple(numbers)


def labelled_rows(cells: pd.DataFrame, labels: Ints) -> tuple[pd.DataFrame, Ints, Ints]:
    """The rows that have a label, their labels, and their numbers among the data rows, from 1."""
    kept = labels != NO_LABEL
    if not kept.all():
        rows = cells.index[~kept]
        place = first_place(rows[0], len(rows))
        log.warning(f"Left out {counted(len(rows), 'row')} with no label, {place}.")
        cells = cells[kept]
    return cells, labels[kept], np.flatnonzero(kept) + 1


def class_summary(label: str, rows: Dataset) -> str:
    pairs = zip(rows.classes, rows.class_counts(), strict=True)
    counts = [f"{quoted(name)} ({count:,})" for name, count in pairs if count]
    return f", label column {quoted(label)} with {shortened(counts)}"


def _looks_continuous(classes: Sequence[str], counts: Ints, decimal: str) -> bool:
    values = np.array([number(label, decimal) for label in classes], float)
    values = values[~np.isnan(values)]
    if len(values) < max(0.9 * len(classes), 3):
        return False
    if (values % 1).any():
        return bool(len(values) > min(MANY_CLASSES, counts.sum() / 2))
    # Many whole numbers are classes if they recur, or are numbered with few gaps.
    scattered = np.ptp(values) > 1.25 * len(values) and (counts == 1).sum() > 0.1 * counts.sum()
    return bool(len(values) > MANY_CLASSES and scattered)


def _missing_marks(spellings: list[str], known: Sequence[str], verbatim: bool) -> frozenset[str]:
    """`NA` is a label among words and codes, but a gap among numbers or to a model without it."""
    labels = set(spellings) - MISSING_NUMBER
    numbers = len(labels) > 1 and all(map(PLAIN_NUMBER.fullmatch, labels))
    if known or (numbers and not verbatim):
        return MISSING_NUMBER - set(known)
    return ERRORS | ({""} if verbatim else {"", "?"})


def _rank(label: str, decimal: str) -> tuple[bool, float, str]:
    value = number(label, decimal)
    return value is None, value or 0, label.casefold() + label
