"""`mbb show`."""

from pathlib import Path

import click

from mbbcli.classifier import Classifier
from mbbcli.cli.models import model_argument
from mbbcli.cli.options import table_format_option
from mbbcli.cli.progress import working
from mbbcli.report import tables
from mbbcli.report.model import model_facts, model_grids


@click.command()
@model_argument
@table_format_option
def show(model_file: Path, output_format: str) -> None:
    """Say what a saved classifier is.

    This gives its kind and size, its classes and costs, the columns that it needs, the error to
    expect and its origin; each column's mean effect; and the rows that each prototype wins.
    """
    with working("Reading"):
        classifier = Classifier.load(model_file)
        facts = model_facts(classifier)
    if output_format == "json":
        tables.show_json(facts)
    else:
        grids = model_grids(classifier, model_file.name, facts, whole=output_format == "csv")
        tables.show(grids[-1:] if output_format == "csv" else grids, output_format)
