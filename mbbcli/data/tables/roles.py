"""Columns that are no features: row ids, dates and constants."""

import re

from mbbcli.data.tables.columns import Column, is_text

INDEX_NAME = re.compile(r"|Unnamed: 0(\.\d+)?|rownames")
ID_NAME = re.compile(r"(?i:id|index|idx|row|no\.?|nr\.?|#|.*[ _.-]id)|.*[a-z]I[dD]")
SOME_ROWS = 10  # in fewer rows, a real feature often runs 1, 2, 3


def why_useless(values: Column) -> str | None:
    """The reason why nothing can be learned from a column."""
    if values.iloc[:100].nunique() > 1:  # which spares most columns a full pass
        return None
    if is_text(values) and values.nunique() == 1 and values.hasnans:
        return None  # a tick box: marked or empty
    return {0: "empty", 1: "constant"}.get(values.nunique())


def why_an_id(values: Column, name: str | None, first: bool) -> str | None:
    """The reason to take a column for a row id. `name` is None in a table without a header."""
    if is_text(values):
        counts = values.value_counts()
        singles = (counts == 1).sum()
        if singles == counts.sum():
            return "all different"
        return "mostly different" if singles > max(counts.sum() / 2, SOME_ROWS) else None

    if name is not None and first and INDEX_NAME.fullmatch(name):
        reason = "an index"
    elif name and ID_NAME.fullmatch(name) and 2 * values.nunique() >= len(values):
        reason = "an id"
    elif _is_running(values, first):
        reason = "a running number"
    else:
        return None
    return None if (values % 1).any() else reason


def _is_running(values: Column, first: bool) -> bool:
    """Consecutive numbers in any order, or a first column that counts upwards with some gaps."""
    start = values.to_numpy()[:100]  # which rules out most columns without a full pass
    if len(values) < SOME_ROWS or (start % 1).any() or len(set(start)) < len(start):
        return False
    span = float(values.max()) - float(values.min()) + 1
    if not len(values) <= span <= 3 * len(values):
        return False
    counts_up = first and len(values) >= 3 * SOME_ROWS and values.is_monotonic_increasing
    return bool(span == len(values) or counts_up) and values.is_unique
