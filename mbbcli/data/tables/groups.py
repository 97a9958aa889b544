"""Which rows are of one subject: by the column that --group names, or by an id that recurs."""

import logging
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from mbbcli.data.tables.columns import Column, as_categories, is_text
from mbbcli.engine.arrays import Ints
from mbbcli.errors import MbbError
from mbbcli.messages import counted, quoted

log = logging.getLogger(__name__)

SUBJECT_NAME = re.compile(
    r".*[a-z]I[dD]|(?i:(.*[ _.-])?(uu)?id|id[ _.-].*"
    r"|(subject|subj|patient|participant)[ _.-]?(id|no|nr|number|#)?)"
)
MANY_GROUPS = 30  # fewer values, such as five stores, are a feature
SMALL_GROUP = 200  # rows


def as_groups(cells: Column, decimal: str, file: str) -> Ints:
    """Each row's group number. A row without a value is a group of its own."""
    groups, names = pd.factorize(_subjects(cells, decimal))
    column = quoted(str(cells.name))
    if len(names) < 2:
        raise MbbError(
            f"{file} has {'a single' if len(names) else 'no'} group in {column}, so none can be "
            "held out. Check --group."
        )
    if alone := int((groups < 0).sum()):
        log.warning(f"Took {counted(alone, 'row')} with no {column} as a group each.")
        groups[groups < 0] = len(names) + np.arange(alone)
    return groups


def likely_group(cells: pd.DataFrame, names: Iterable[str], decimal: str) -> str | None:
    """The first of these columns that is named like an id and forms many small groups."""
    for name in filter(SUBJECT_NAME.fullmatch, names):
        subjects = _subjects(cells[name], decimal).dropna()
        sizes = np.bincount(pd.factorize(subjects)[0])
        measured = not is_text(subjects) and (subjects % 1).any()
        if measured or not MANY_GROUPS <= len(sizes) < len(subjects):
            continue
        if np.median(sizes) <= SMALL_GROUP:
            log.warning(
                f"Took {quoted(name)} for the group, as its {len(sizes):,} ids recur: the rows of "
                "one are held out together. To use it as a feature, give --keep."
            )
            return name
        log.warning(f"If the rows of one {quoted(name)} are of one subject, name it with --group.")
    return None


def _subjects(cells: Column, decimal: str) -> Column:
    return as_categories(cells, decimal) if is_text(cells) else cells
