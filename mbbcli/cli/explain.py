"""`mbb explain`."""

import json
import logging
from pathlib import Path

import click
import numpy as np
import pandas as pd

from mbbcli.classifier import Classifier
from mbbcli.cli.options import DATA, format_option, model_argument, threads_option
from mbbcli.cli.predict import new_rows, spans
from mbbcli.cli.progress import working
from mbbcli.cli.reading import file_options, id_option
from mbbcli.data.csv_text import csv_text
from mbbcli.data.sources import Reading, is_table
from mbbcli.data.tables.names import find_name
from mbbcli.errors import WrongCallError
from mbbcli.messages import counted
from mbbcli.report import tables
from mbbcli.report.reasons import TypedRows, explained_rows, flat_rows, reasons_grid

log = logging.getLogger(__name__)

SHOWN_ROWS = 5


@click.command()
@model_argument
@click.argument("data", type=DATA)
@click.option(
    "--row",
    "wanted",
    type=click.IntRange(1),
    multiple=True,
    metavar="N",
    help="Just this data row, counted from 1. Repeatable.",
)
@id_option("Name each row by this column, as typed.")
@threads_option
@file_options
@format_option("table", "csv", "json")
def explain(
    model_file: Path, data: str, wanted: tuple[int, ...], reading: Reading, output_format: str
) -> None:
    """Say how much each column moved each prediction.

    The parts add up to the log-odds of the predicted class against the runner-up. The table has
    the first rows' strongest reasons; CSV and JSON have all.
    """
    with working("Reading"):
        classifier = Classifier.load(model_file)
        table = _read(classifier, data, reading)
    columns, count = classifier.encoder.columns, len(table.features)
    if wanted and max(wanted) > count:
        raise WrongCallError(f"--row {max(wanted)} is past DATA's {counted(count, 'row')}.")
    if not classifier.profile:
        log.warning(
            "This model is of an earlier mbb, so rows are set against the training means and no "
            "known category. Train it again to set them against typical rows."
        )
    first = min(count, SHOWN_ROWS) if output_format == "table" else count
    places = np.array(wanted) - 1 if wanted else np.arange(first)
    blocks = (places[span] for span in spans(len(places), 8 * len(columns)))
    rows = (row for block in blocks for row in explained_rows(classifier, table, block))
    if output_format == "csv":
        for line in flat_rows(rows, columns, list(table.ids.columns)):
            click.echo(csv_text([line]).encode(), nl=False)
    elif output_format == "json":
        print(f'{{"columns": {json.dumps(columns)}, "rows": [', end="")
        for number, row in enumerate(rows):
            print("," if number else "", json.dumps(row), sep="\n", end="")
        print("\n]}")
    else:
        tables.show([reasons_grid(row, columns) for row in rows])
        if first < count and not wanted:
            log.info("These are the first rows. --row N gives another, and --format csv all.")


def _read(classifier: Classifier, data: str, reading: Reading) -> TypedRows:
    """Features are also read as ids are, which keeps them as typed."""
    schema = classifier.schema
    typed = [name for name in schema.features if name in schema.columns]
    typed = typed if is_table(data) and schema.header else []
    both = reading.model_copy(update={"id": (*reading.id, *typed)})
    features, copied = new_rows(classifier, data, both)
    if copied is None:
        return TypedRows(features, features, features[[]])
    names = list(copied.columns)
    cells = {name: copied[find_name(name, names, data)] for name in typed}
    cells = {name: cells.get(name, features[name]) for name in schema.features}
    return TypedRows(features, pd.DataFrame(cells), copied[names[: len(set(reading.id))]])
