"""`mbb plot`."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click

from mbbcli.classifier import Classifier
from mbbcli.cli.costs import cost_options
from mbbcli.cli.options import (
    DATA,
    FILE,
    FOLDER,
    Command,
    model_argument,
    passed_as,
    seed_option,
    stacked,
    threads_option,
)
from mbbcli.cli.progress import working
from mbbcli.cli.reading import reading_options
from mbbcli.cli.settings import settings_options
from mbbcli.cli.subjects import DRAWN_MODEL, Subject
from mbbcli.data.tables.names import find_name
from mbbcli.errors import MbbError
from mbbcli.experiments.results.cell import Cell
from mbbcli.experiments.results.store import Store
from mbbcli.messages import quoted
from mbbcli.report.plots import canvas
from mbbcli.report.plots.boundary import draw_boundary
from mbbcli.report.plots.boundaryness import draw_boundaryness
from mbbcli.report.plots.effects import draw_effects
from mbbcli.report.plots.history import draw_history
from mbbcli.report.plots.studies import count_betas, draw_beta, draw_errors, draw_size

log = logging.getLogger(__name__)


@click.group()
def plot() -> None:
    """Draw figures from stored results and models, as PNG, SVG or PDF."""


def figure_option(command: Command) -> Command:
    """Add --out, check it before any work, and save there the drawing that `command` returns."""

    @click.option(
        "--out",
        type=FILE,
        default=f"{command.__name__}.png",
        show_default=True,
        help="The figure's file: .png, .svg or .pdf.",
    )
    @wraps(command)
    def save(out: Path, **options: Any) -> None:
        canvas.checked_format(out)
        with working("Drawing"):
            canvas.save(command(**options), out)

    return save


study_options = stacked(
    click.argument("folder", metavar="DIR", type=FOLDER),
    click.option("--only", metavar="NAME", help="The experiment, if DIR holds several."),
    click.option(
        "--dataset", "datasets", multiple=True, metavar="NAME", help="Just this. Repeatable."
    ),
)
subject_options = stacked(  # MODEL [DATA], or DATA and train's flags
    click.argument("first", metavar="MODEL|DATA", type=DATA),
    click.argument("second", metavar="[DATA]", required=False, type=DATA),
    click.option("--title", help="In place of the data's and the method's name; '' for none."),
    settings_options(model=DRAWN_MODEL),
    cost_options,
    seed_option,
    threads_option,
    reading_options,
    passed_as("subject", Subject, [field.name for field in fields(Subject)]),
)


@plot.command()
@study_options
@figure_option
def beta(folder: Path, only: str | None, datasets: Sequence[str]) -> canvas.Drawing:
    """Test error against β: the paper's Figure 2.

    DIR is the --out of `run` or `compare`. By default the experiment with the most βs is drawn.
    """
    return partial(draw_beta, cells=_cells(folder, only, datasets, rank=count_betas))


@plot.command()
@study_options
@figure_option
def size(folder: Path, only: str | None, datasets: Sequence[str]) -> canvas.Drawing:
    """Test error against the model's size in bytes.

    DIR is the --out of `run` or `compare`. By default the experiment with the most sizes is drawn.
    """
    cells = _cells(folder, only, datasets, rank=lambda own: len({c.bytes for c in own} - {None}))
    return partial(draw_size, cells=cells)


@plot.command()
@study_options
@figure_option
def errors(folder: Path, only: str | None, datasets: Sequence[str]) -> canvas.Drawing:
    """Each method's test error, with its interval.

    DIR is the --out of `run` or `compare`. By default its first experiment is drawn.
    """
    return partial(draw_errors, cells=_cells(folder, only, datasets, rank=lambda own: 0))


@plot.command()
@click.option("--along", metavar="COLUMN", help="The axis. Default: where posteriors change most.")
@subject_options
@figure_option
def boundaryness(subject: Subject, along: str | None) -> canvas.Drawing:
    """Posteriors and H along an axis: the paper's Figure 1.

    Give DATA to train on, with the settings and costs of `train`; or a saved MODEL and its
    training table.
    """
    along = along and subject.column(along)
    return partial(draw_boundaryness, scene=subject.scene(), along=along)


@plot.command()
@click.option("--x", metavar="COLUMN", help="The horizontal axis.")
@click.option("--y", metavar="COLUMN", help="The vertical axis.")
@subject_options
@figure_option
def boundary(subject: Subject, x: str | None, y: str | None) -> canvas.Drawing:
    """Rows, prototypes, anchors and boundary in two features.

    Give DATA to train on, with the settings and costs of `train`; or a saved MODEL of two
    features and its training table. Of DATA with more features, only the columns --x and --y are
    trained on.
    """
    if (x is None) != (y is None):
        raise click.UsageError("Give both --x and --y, or neither.")
    scene, names = subject.plane([x, y] if x and y else [])
    return partial(draw_boundary, scene=scene, x=names[0], y=names[1])


@plot.command()
@model_argument
@click.option("--column", "wanted", multiple=True, metavar="NAME", help="Just this. Repeatable.")
@figure_option
def effects(model_file: Path, wanted: Sequence[str]) -> canvas.Drawing:
    """Each column's effect against its value.

    By default the nine columns of the largest mean effect are drawn.
    """
    classifier = Classifier.load(model_file)
    names = [find_name(name, classifier.encoder.columns, "The model") for name in wanted]
    return partial(draw_effects, classifier=classifier, names=names)


@plot.command()
@subject_options
@figure_option
def history(subject: Subject) -> canvas.Drawing:
    """Loss, boundary-ness and training error by round.

    Give a saved MODEL; or DATA to train on, with the settings and costs of `train`.
    """
    classifier, title = subject.traced()
    return partial(draw_history, classifier=classifier, title=title)


def _cells(
    folder: Path, only: str | None, datasets: Sequence[str], rank: Callable[[list[Cell]], int]
) -> list[Cell]:
    """Of the experiment named `only`, or else of the first of the highest `rank`."""
    stored = Store(folder).results()
    if not (names := [name for name in stored if stored[name].finished]):
        raise MbbError(f"No trial in {folder} has finished. Repeat the command that began them.")
    if only:
        name = find_name(only, names, str(folder), "experiment")
    else:
        name = max(names, key=lambda name: rank(stored[name].finished))
        if len(names) > 1:
            log.info("Drawing the experiment %s; --only chooses another.", quoted(name))
    by_dataset = stored[name].by_dataset
    wanted = [find_name(each, list(by_dataset), "The experiment", "data set") for each in datasets]
    return [cell for each in dict.fromkeys(wanted or by_dataset) for cell in by_dataset[each]]
