"""The flags that say how to read a table. A command gets them as `reading`."""

import click

from mbbcli.cli.options import Decorator, passed_as, stacked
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
AS_READING = passed_as("reading", Reading, Reading.model_fields)

reading_options = stacked(*FILE_FLAGS, *COLUMN_FLAGS, AS_READING)  # for a table to train on
file_options = stacked(*FILE_FLAGS, AS_READING)  # for a table whose columns a model has settled

# Goes beside `reading_options`, on the commands that test.
test_option = click.option("--test", metavar="FILE", help="Test on this table, train on all DATA.")


def id_option(effect: str) -> Decorator:
    """Goes beside either set of flags, on the commands that name rows."""
    return click.option("--id", metavar="COLUMN", multiple=True, help=effect)
