"""`mbb predict`."""

from pathlib import Path

import click
import numpy as np

from mbbcli.classifier import Classifier
from mbbcli.cli.completion import DATA
from mbbcli.cli.models import fitting, model_argument
from mbbcli.cli.options import (
    format_option,
    threads_option,
)
from mbbcli.cli.progress import working
from mbbcli.cli.reading import file_options, id_option
from mbbcli.data.csv_text import csv_text
from mbbcli.data.sources import Reading, is_table, open_source
from mbbcli.data.tables.matching import read_new_rows
from mbbcli.data.tables.names import distinct_names
from mbbcli.model.novelty import report_novelties
from mbbcli.report.tables import show_json

OUTPUT_ROWS = 20_000


@click.command()
@model_argument
@click.argument("data", type=DATA)
@click.option("--proba", is_flag=True, help="Add a column with each class's probability.")
@id_option("Copy this column, as typed, in front of the predictions.")
@threads_option
@file_options
@format_option("csv", "json")
def predict(model_file: Path, data: str, proba: bool, reading: Reading, output_format: str) -> None:
    """Write a saved classifier's predictions as CSV.

    There is a row for each row of DATA, in order. Columns are matched by name, and no label
    column is needed.
    """
    with working("Reading") as stage:
        classifier = Classifier.load(model_file)
        if is_table(data):
            features, ids = read_new_rows(data, reading, classifier.schema)
        else:
            rows = fitting(open_source(data, reading), classifier).whole(classifier.seed)
            features, ids = rows.features, rows.ids
        report_novelties(features, classifier.encoder, classifier.schema)
        stage("Predicting")
        shares = classifier.probabilities(features)

    columns = {"prediction": np.array(classifier.classes, object)[classifier.decide(shares)]}
    if proba:
        rounded = shares.round(9).T
        columns |= {f"p({name})": p for name, p in zip(classifier.classes, rounded, strict=True)}
    if ids is not None:
        names = distinct_names([*columns, *ids.columns])[len(columns) :]
        columns = dict(zip(names, ids.to_numpy().T, strict=True)) | columns
    if output_format == "json":
        show_json({name: column.tolist() for name, column in columns.items()})
        return
    # As bytes, so that labels come back as typed whatever the terminal's encoding.
    click.echo(csv_text([columns]).encode(), nl=False)
    for start in range(0, len(features), OUTPUT_ROWS):
        block = (column[start : start + OUTPUT_ROWS].tolist() for column in columns.values())
        click.echo(csv_text(zip(*block, strict=True)).encode(), nl=False)
