"""`mbb train`, `mbb show` and `mbb evaluate`."""

import logging
from dataclasses import replace
from pathlib import Path

import click

from mbbcli.classifier import Classifier
from mbbcli.cli.costs import cost_options
from mbbcli.cli.options import (
    DATA,
    format_option,
    model_argument,
    seed_option,
    table_format_option,
    threads_option,
)
from mbbcli.cli.predict import matching
from mbbcli.cli.progress import working
from mbbcli.cli.reading import file_options, reading_options
from mbbcli.cli.settings import settings_of, settings_options
from mbbcli.data.costs import Costs
from mbbcli.data.dataset import Dataset, row_set_digest
from mbbcli.data.sources import Reading, is_table, open_source
from mbbcli.data.tables.matching import read_test_table
from mbbcli.errors import MbbError, WrongCallError
from mbbcli.messages import leak_notice, listed
from mbbcli.model.description import Origin
from mbbcli.model.file import check_replaceable
from mbbcli.model.novelty import report_novelties
from mbbcli.report import tables
from mbbcli.report.model import model_facts, model_grids
from mbbcli.report.scores import Evaluation
from mbbcli.report.training import training_facts, training_grid

log = logging.getLogger(__name__)


@click.command()
@click.argument("data", type=DATA)
@click.option("--out", type=click.Path(path_type=Path), metavar="FILE", help="Save the model here.")
@threads_option
@settings_options()
@cost_options
@seed_option
@reading_options
@format_option("table", "json")
def train(
    data: str,
    out: Path | None,
    given: dict[str, str],
    costs: Costs,
    seed: int,
    reading: Reading,
    output_format: str,
) -> None:
    """Train a classifier and save it.

    DATA is a table, - for standard input, or a catalog name. All of a table's rows are trained
    on; of a catalog set, the training half of the split --seed.
    """
    settings = settings_of(given)
    if out:
        check_replaceable(out)
    with working("Reading") as stage:
        source = open_source(data, reading)
        rows = source.training_rows(seed)
        stage("Training")
        classifier = Classifier.fit(
            rows,
            settings,
            seed,
            costs=costs.weights(rows),
            schema=source.schema,
            independent=reading.independent,
            traced=True,
        )
        if out:
            stage("Saving")
            origin = Origin(
                name=source.name,
                in_catalog=source.entry is not None,
                fingerprint=source.fingerprint,
                drop_duplicates=reading.drop_duplicates,
            )
            replace(classifier, origin=origin).save(out)
        facts = training_facts(classifier, rows)

    if facts["giveaways"]:
        log.warning(leak_notice(facts["giveaways"]))
    if output_format == "json":
        tables.show_json(facts)
    else:
        tables.show([training_grid(classifier, source.name, facts)])
    log.info(f"Saved {out}." if out else "The model is not saved: --out FILE does that.")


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


@click.command()
@model_argument
@click.argument("data", required=False, type=DATA)
@threads_option
@file_options
@table_format_option
def evaluate(model_file: Path, data: str | None, reading: Reading, output_format: str) -> None:
    """Measure a saved classifier's error.

    DATA is a table with labels. For a catalog set it may be left out: the test half of the
    model's own split is used.
    """
    with working("Reading") as stage:
        classifier = Classifier.load(model_file)
        name, rows = _test_rows(classifier, data, reading)
        report_novelties(rows.features, classifier.encoder, classifier.schema, classifier.profile)
        stage("Predicting")
        evaluation = Evaluation(classifier, rows)
    trained_on, share = _trained_on(classifier, rows)
    if trained_on:
        log.warning("These are the rows that the model trained on, so the error is too hopeful.")
    elif share:
        log.warning(
            f"The model trained on roughly {share:.0%} of these rows, so the error is too hopeful."
        )
    if output_format == "json":
        tables.show_json(evaluation.facts() | {"trained_on": trained_on, "trained_share": share})
    else:
        grids = evaluation.grids(name)
        tables.show(grids[:1] if output_format == "csv" else grids, output_format)


def _trained_on(classifier: Classifier, rows: Dataset) -> tuple[bool, float | None]:
    """Whether these are the training rows, and the share that was trained on, if it is known."""
    if classifier.sketch:
        return classifier.sketch.overlap(rows.features[list(classifier.encoder.columns)])
    origin = classifier.origin
    same = bool(origin and origin.training_rows == row_set_digest(rows.features))
    return same, 1.0 if same else None


def _test_rows(classifier: Classifier, data: str | None, reading: Reading) -> tuple[str, Dataset]:
    """A name for the rows to test on, and the rows, with the model's classes first."""
    origin = classifier.origin
    if data is None:
        if not (origin and origin.in_catalog):
            raise WrongCallError("This model is not of a catalog set. Give DATA to test it on.")
        data = origin.name
    if is_table(data):
        rows = read_test_table(data, reading, classifier.schema, classifier.classes)
        return "standard input" if data == "-" else Path(data).name, rows

    if origin and origin.drop_duplicates:  # or the split would differ from the model's
        reading = reading.model_copy(update={"drop_duplicates": True})
    source = matching(open_source(data, reading), classifier)
    if not source.mixture and not (origin and origin.fingerprint == source.fingerprint):
        raise MbbError(
            f"The model was not trained on this {source.name}, so it has no test half there. "
            "Give a table to test on."
        )
    rows = source.split(classifier.seed)[1]
    if rows.classes != classifier.classes:
        raise MbbError(f"{data} has other classes than the model's {listed(classifier.classes)}.")
    return f"the test half of {source.name}, split {classifier.seed}", rows
