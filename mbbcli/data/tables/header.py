"""Which of a table's first rows names the columns, if any does."""

from collections import Counter
from itertools import dropwhile, pairwise, takewhile

from mbbcli.data.tables.names import loose
from mbbcli.data.tables.records import Record
from mbbcli.data.tables.spellings import MISSING, is_number, is_word, number

JUDGED_COLUMNS = 30  # from each end of a wide table
MANY_ROWS = 20


def row_with_names(head: list[Record], names: tuple[str, ...]) -> Record | None:
    """The first row with most of these names. Numbers count only if all the names are there."""
    wanted = {loose(name) for name in names}

    def matches(record: Record) -> int:
        found = wanted.intersection(map(loose, record.cells))
        return len(found) if found == wanted or any(map(is_word, found)) else 0

    # Below a row of numbers, cells that equal the names are data.
    above = len(list(takewhile(lambda record: not _is_mostly_numbers(record), head[:MANY_ROWS])))
    best = max(head[: above + 1], key=matches)
    return best if matches(best) else None


def without_titles(head: list[Record], width: int) -> list[Record]:
    """The rows from the header on or, if there is none, from the first data row on."""

    def is_title(record: Record) -> bool:
        lone_word = record.filled == 1 and is_word(record.cells[0]) and width > 2
        return lone_word or len(record.cells) < max(width - 1, min(width, 2))

    rows = list(dropwhile(is_title, head)) or head
    # Export details and group names may be as wide as the table, but the header below is fuller.
    top = 0
    for place, record in enumerate(rows[:MANY_ROWS]):
        if _is_mostly_numbers(record) or _fullness(rows[top]) >= width - (width > 3):
            break
        if _fullness(record) > _fullness(rows[top]) and is_header(record, rows[place + 1 :]):
            top = place
    return rows[top:]


def is_header(first: Record, body: list[Record]) -> bool | None:
    """Whether `first` holds names and not values like those below it. None if it may be either."""
    if not body:
        return not any(map(is_number, first.cells))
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
    if words >= numbers or _numbers_columns(first, body, named=bool(words or texts)):
        return True
    return None if words or foreign else False


def _columns(first: Record, body: list[Record]) -> list[tuple[str, list[str]]]:
    """Each value of `first` with those below it. R leaves out the index's name, at the left."""
    width = len(first.cells)
    shift = int(all(len(record.cells) > width and record.cells[-1] for record in body[:MANY_ROWS]))
    judged = [c for c in range(width) if c < JUDGED_COLUMNS or c >= width - JUDGED_COLUMNS]
    columns = []
    for column in judged:
        below = [r.cells[column + shift] for r in body if column + shift < len(r.cells)]
        below = [cell for cell in below if cell not in MISSING]
        if below and first.cells[column] not in MISSING:
            columns.append((first.cells[column], below))
    return columns


def _fullness(record: Record) -> int:
    return len(set(record.cells) - {""})


def _is_mostly_numbers(record: Record) -> bool:
    return 2 * sum(map(is_number, record.cells)) > record.filled and not _is_numbering(record)


def _is_closed_set(values: list[str]) -> bool:
    """Whether a new value would be a surprise, since nearly all of these recur."""
    singles = sum(count == 1 for count in Counter(values).values())
    return len(values) >= MANY_ROWS and singles < 0.02 * len(values)


def _is_numbering(record: Record) -> bool:
    """Whether the row's numbers rise by equal whole steps, like pandas' 0, 1, 2 or years."""
    values = [value for cell in record.cells if (value := number(cell, ".")) is not None]
    steps = {after - before for before, after in pairwise(values)}
    return values == [0, 1] or (len(values) > 2 and len(steps) == 1 and min(steps) >= 1)


def _numbers_columns(first: Record, body: list[Record], named: bool) -> bool:
    """Whether a numbering is too long or too unlike the values below it to be chance."""
    if not _is_numbering(first) or not (named or "0" in first.cells[:2]):
        return False
    novel = [cell not in below for cell, below in _columns(first, body) if is_number(cell)]
    return len(novel) > 5 or 2 * sum(novel) > len(novel)
