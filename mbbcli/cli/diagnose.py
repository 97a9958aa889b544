"""`mbb diagnose`."""

import sys
from pathlib import Path

import click

from mbbcli.cli.completion import DATA
from mbbcli.cli.costs import cost_options
from mbbcli.cli.options import estimator_option, seed_option, table_format_option, threads_option
from mbbcli.cli.progress import working
from mbbcli.cli.reading import id_option, reading_options
from mbbcli.data.costs import Costs
from mbbcli.data.sources import Reading, open_source
from mbbcli.diagnose import Examined
from mbbcli.engine.settings import Settings
from mbbcli.report.diagnosis import DiagnosisReport
from mbbcli.report.tables import show, show_json


@click.command()
@click.argument("data", type=DATA)
@click.option(
    "--html",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write one page with figures, which needs no other file.",
)
@estimator_option
@seed_option
@threads_option
@cost_options
@id_option("Show this column beside each suspect row. It is then no feature without --keep.")
@reading_options
@table_format_option
def diagnose(
    data: str,
    html: Path | None,
    settings: Settings,
    seed: int,
    costs: Costs,
    reading: Reading,
    output_format: str,
) -> None:
    """Say whether more rows, other columns or cleaner labels would lower the error.

    DATA is a table, - for standard input, a mixture's YAML file or a catalog name. The screen
    shows the first few columns and suspect labels. JSON has all of both, and CSV all suspects.
    """
    if html:  # matplotlib is slow to load
        from mbbcli.report.diagnosis_page import write_diagnosis
        from mbbcli.report.plots.canvas import refuse_foreign

        refuse_foreign(html)
    with working("Reading") as progress:
        source = open_source(data, reading)
        table = Examined.of(
            source.whole(seed), settings, costs, reading.independent, seed, progress
        )
        report = DiagnosisReport(table, table.diagnosed(source.name, progress).found, source.name)
    if output_format == "json":
        show_json(report.facts())
    elif output_format == "csv":
        sys.stdout.write(report.suspects_csv())
    else:
        show(report.screen(), output_format)
    if html:
        write_diagnosis(html, report)
