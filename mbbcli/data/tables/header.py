"""Which of a table's first rows names the columns, if any does."""

import re
from collections import Counter
from itertools import pairwise, takewhile

from mbbcli.data.tables.names import loose
from mbbcli.data.tables.spellings import MISSING_NUMBER, is_number, is_word, number

Row = list[str]

JUDGED_COLUMNS = 30  # from each end of a wide table
MANY_ROWS = 20
QUALTRICS = re.compile(r"""\{["']ImportId["']""")


def row_with_names(head: list[Row], names: tuple[str, ...]) -> int | None:
    """The first row with most of these names. Numbers count only if all the names are there."""
    wanted = {loose(name) for name in names}

    def matches(row: Row) -> int:
        found = wanted.intersection(map(loose, row))
        return len(found) if found == wanted or any(map(is_word, found)) else 0

    # Below a row of numbers, cells that equal the names are data.
    above = len(list(takewhile(lambda row: not _is_mostly_numbers(row), head[:MANY_ROWS])))
    best = max(head[: above + 1], key=matches)
    return head.index(best) if matches(best) else None


def title_rows(head: list[Row], width: int) -> int:
    """How many rows stand above the header or, if there is none, above the first data row."""

    def is_title(row: Row) -> bool:
        lone_word = not any(row[1:]) and is_word(row[0]) and width > 2
        return lone_word or len(row) < max(width - 1, min(width, 2))

    top = next((place for place, row in enumerate(head) if not is_title(row)), 0)
    # Export details and group names may be as wide as the table, but the header below is fuller.
    for place, row in enumerate(head[top : top + MANY_ROWS], top):
        is_full = _fullness(head[top]) >= width - (width > 3)
        if is_full or _is_mostly_numbers(row) or survey_rows(head[top:]):
            break
        if _fullness(row) > _fullness(head[top]) and is_header(row, head[place + 1 :]):
            top = place
    return top


def is_header(first: Row, body: list[Row]) -> bool | None:
    """Whether `first` holds names and not values like those below it. None if it may be either."""
    if not body:
        return not any(map(is_number, first))
    # Over numeric columns, `first` has words or numbers; over text, values seen below or not.
    words = numbers = texts = familiar = foreign = 0
    for cell, below in _columns(first, body):
        if 2 * sum(map(is_number, below)) > len(below):
            words, numbers = words + is_word(cell), numbers + is_number(cell)
        else:
            texts, familiar = texts + 1, familiar + (cell in below)
            foreign += cell not in below and _is_closed_set(below)
    if not numbers:
        return bool(words) or 2 * familiar < texts
    if familiar:
        return False
    if words >= numbers or _is_column_numbering(first, body, named=bool(words or texts)):
        return True
    return None if words or foreign else False


def survey_rows(rows: list[Row]) -> int:
    """How many rows under the first bear the marks of a survey's further headers."""
    for count, row in enumerate(rows[1:3], 1):
        if any(map(QUALTRICS.match, row)):
            return count
    questions, kinds, body = rows[0], rows[1] if rows[1:] else [], rows[2:]
    marks = [kind for question, kind in zip(questions, kinds, strict=False) if question]
    # SurveyMonkey's bare "Response" could also be a value, or a name under a row of group names.
    is_value = any(map(is_number, kinds)) or any("Response" in row for row in body)
    doubtful = is_value or _fullness(questions) < _fullness(kinds) == len(kinds)
    return int("Open-Ended Response" in marks or ("Response" in marks and not doubtful))


def is_units(first: Row, body: list[Row]) -> bool:
    """Whether the row under the header has words over the numbers, and nothing like a value."""
    if any(map(is_number, first)):
        return False
    units: Row = []
    others: list[bool] = []  # for each other cell, whether those below it are few and recur
    for cell, below in _columns(first, body):
        if cell in below:
            return False
        if 2 * sum(map(is_number, below)) > len(below):
            units.append(cell)
        else:
            others.append(2 * len(set(below)) <= len(below))
    # One word beside what could be a record's other values is more likely a typo.
    is_no_record = len(first) > 1 and (any(others) or not others)
    return len(units) > 1 or any(unit[0] in "[(" or is_no_record for unit in units)


def _columns(first: Row, body: list[Row]) -> list[tuple[str, list[str]]]:
    """Each value of `first` with those below it. R leaves out the index's name, at the left."""
    width = len(first)
    shift = int(all(len(row) > width and row[-1] for row in body[:MANY_ROWS]))
    judged = [c for c in range(width) if c < JUDGED_COLUMNS or c >= width - JUDGED_COLUMNS]
    columns = []
    for column in judged:
        below = [row[column + shift] for row in body if column + shift < len(row)]
        below = [cell for cell in below if cell not in MISSING_NUMBER]
        if below and first[column] not in MISSING_NUMBER:
            columns.append((first[column], below))
    return columns


def _fullness(row: Row) -> int:
    return len(set(row) - {""})


def _is_mostly_numbers(row: Row) -> bool:
    return 2 * sum(map(is_number, row)) > sum(map(bool, row)) and not _is_numbering(row)


def _is_closed_set(values: list[str]) -> bool:
    """Whether a new value would be a surprise, since nearly all of these recur."""
    singles = sum(count == 1 for count in Counter(values).values())
    return len(values) >= MANY_ROWS and singles < 0.02 * len(values)


def _is_numbering(row: Row) -> bool:
    """Whether the row's numbers rise by equal whole steps, like pandas' 0, 1, 2 or years."""
    values = [value for cell in row if (value := number(cell, ".")) is not None]
    steps = {after - before for before, after in pairwise(values)}
    return values == [0, 1] or (len(values) > 2 and len(steps) == 1 and min(steps) >= 1)


def _is_column_numbering(first: Row, body: list[Row], named: bool) -> bool:
    """Whether a numbering is too long or too unlike the values below it to be chance."""
    if not _is_numbering(first) or not (named or "0" in first[:2]):
        return False
    novel = [cell not in below for cell, below in _columns(first, body) if is_number(cell)]
    return len(novel) > 5 or 2 * sum(novel) > len(novel)
