"""The flags that say how to read a table."""

from functools import wraps
from typing import Any

import click

from mbbcli.cli.options import Command, Decorator
from mbbcli.data.tables.reading import Reading

FILE_FLAGS: list[Decorator] = [
    click.option(
        "--label", metavar="COLUMN", help="The label column: a name or a number. Default: the last."
    ),
    click.option(
        "--header/--no-header", default=None, help="Whether the table starts with column names."
    ),
    click.option("--encoding", metavar="NAME", help="The text encoding, such as cp1250."),
    click.option("--sep", metavar="CHAR", help="What separates cells: a character, tab or blank."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--sheet", metavar="NAME", help="A workbook's sheet: a name or a number."),
    click.option("--day-first", is_flag=True, help="Read the date 01/02/2024 as 1 February."),
    click.option("--month-first", is_flag=True, help="Read the date 01/02/2024 as January 2."),
]
COLUMN_FLAGS: list[Decorator] = [
    click.option("--drop", metavar="COLUMN", multiple=True, help="Leave a column out."),
    click.option("--keep", metavar="COLUMN", multiple=True, help="Use a column taken for an id."),
    click.option("--text", metavar="COLUMN", multiple=True, help="Read a column as categories."),
    click.option("--group", metavar="COLUMN", help="Hold out the rows of one subject together."),
    click.option("--time", metavar="COLUMN", help="Train on earlier rows, and test on later ones."),
    click.option("--independent", is_flag=True, help="Look for no groups, copies or series."),
    click.option("--drop-duplicates", is_flag=True, help="Keep one of each set of equal rows."),
]

# Goes beside `reading_options`, on the commands that test.
test_option = click.option("--test", metavar="FILE", help="Test on this table, train on all DATA.")


def id_option(effect: str) -> Decorator:
    """Goes beside either set of flags, on the commands that name rows."""
    return click.option("--id", metavar="COLUMN", multiple=True, help=effect)


def reading_options(command: Command) -> Command:
    """Add the flags for a table to train on; the command gets them as `reading`."""
    return _with_reading(command, FILE_FLAGS + COLUMN_FLAGS)


def file_options(command: Command) -> Command:
    """The same for a table whose columns a model has settled."""
    return _with_reading(command, FILE_FLAGS)


def _with_reading(command: Command, flags: list[Decorator]) -> Command:
    @wraps(command)
    def gather(*args: Any, **values: Any) -> None:
        given = {name: values.pop(name) for name in Reading.model_fields if name in values}
        command(*args, reading=Reading(**given), **values)

    flagged: Command = gather
    for flag in reversed(flags):
        flagged = flag(flagged)
    return flagged
