"""Which rows are of one subject: by the column that --group names, or by an id that recurs."""

import logging
import re

import numpy as np
import pandas as pd

from mbbcli.data.tables.categories import as_categories
from mbbcli.data.tables.columns import Column, is_text
from mbbcli.data.tables.spellings import identity
from mbbcli.data.tables.typed import as_typed
from mbbcli.engine.numerics.arrays import Ints
from mbbcli.messages import counted, quoted

log = logging.getLogger(__name__)

SUBJECT_NAME = re.compile(r".*[a-z]I[dD]|(?i:(.*[ _.-])?(uu)?id|id[ _.-].*)")
PERSON_NAME = re.compile(
    r"(id[ _.-]?)?(subj|subject|patient|participant|person|user|customer|client|student|employee"
    r"|respondent|speaker)[ _.-]?(id|no\.?|nr\.?|num|number|code|name|#)?",
    re.IGNORECASE,
)
SOME_PEOPLE = 10
MANY_GROUPS = 30  # fewer ids, such as five stores, are a feature
SMALL_GROUP = 200  # rows


def as_groups(cells: Column, decimal: str) -> tuple[Ints, frozenset[str]]:
    """Each row's group number, and the groups' ids. A row without one is a group of its own."""
    groups, ids = pd.factorize(_subjects(cells, decimal))
    if len(ids) and (alone := int((groups < 0).sum())):
        column = quoted(str(cells.name))
        log.warning(f"Took {counted(alone, 'row')} with no {column} as a group each.")
    groups[groups < 0] = len(ids) + np.arange((groups < 0).sum())
    return groups, frozenset(identity(as_typed(each)) for each in ids)


def likely_group(cells: pd.DataFrame, names: list[str], decimal: str) -> str | None:
    """The first of these columns that names people who recur, or else ids of many small groups."""
    people = list(filter(PERSON_NAME.fullmatch, names))
    for name in dict.fromkeys([*people, *filter(SUBJECT_NAME.fullmatch, names)]):
        subjects = _subjects(cells[name], decimal).dropna()
        if not is_text(subjects) and (subjects % 1).any():
            continue
        sizes = np.bincount(pd.factorize(subjects)[0])
        many = MANY_GROUPS <= len(sizes) < len(subjects)
        recur = name in people and (sizes > 1).sum() >= SOME_PEOPLE
        if recur or (many and np.median(sizes) <= SMALL_GROUP):
            log.warning(
                f"Took {quoted(name)} for the group, as its {len(sizes):,} ids recur: the rows of "
                "one are held out together. To use it as a feature, give --keep."
            )
            return name
        if many:
            log.warning(f"If {quoted(name)} tells subjects apart, name it with --group.")
    return None


def _subjects(cells: Column, decimal: str) -> Column:
    return as_categories(cells, decimal) if is_text(cells) else cells
