"""`mbb bayes-error` and `mbb diagnose`, which examine a table in the same way."""

import sys
from pathlib import Path

import click

from mbbcli.cli.costs import cost_options
from mbbcli.cli.options import DATA, FILE, seed_option, table_format_option, threads_option
from mbbcli.cli.progress import working
from mbbcli.cli.reading import id_option, reading_options
from mbbcli.cli.settings import settings_of, settings_options
from mbbcli.data.costs import Costs
from mbbcli.data.sources import Reading, open_source
from mbbcli.diagnose import Examined
from mbbcli.engine.analysis.bayes_error import neighbour_bounds
from mbbcli.engine.numerics.arrays import stream
from mbbcli.report.bayes_error import BayesErrorReport
from mbbcli.report.diagnosis import DiagnosisReport
from mbbcli.report.tables import show, show_json
from mbbcli.threads import one_thread


@click.command()
@click.argument("data", type=DATA)
@settings_options(["estimator"])
@seed_option
@threads_option
@cost_options
@reading_options
@table_format_option
def bayes_error(
    data: str, given: dict[str, str], seed: int, costs: Costs, reading: Reading, output_format: str
) -> None:
    """Estimate the least error that any classifier could reach.

    DATA is a table, - for standard input, a mixture's YAML file or a catalog name. With --balance
    or --cost, the figures are balanced errors or costs.
    """
    settings = settings_of(given)
    with working("Reading") as progress:
        source = open_source(data, reading)
        rows = source.whole(seed)
        table = Examined.of(rows, settings, costs, reading.independent, seed, progress)
        with one_thread():
            bounds = None if costs else neighbour_bounds(table.refits.rows, stream(seed, "bounds"))
    exact = source.mixture.bayes_error(costs.weights(rows)) if source.mixture else None
    report = BayesErrorReport.of(table, bounds, exact)
    if output_format == "json":
        show_json(report.facts() | table.shared_facts())
    else:
        show([report.grid(source.name)], output_format)


@click.command()
@click.argument("data", type=DATA)
@click.option(
    "--html", type=FILE, help="Also write one page with figures, which needs no other file."
)
@settings_options(["estimator"])
@seed_option
@threads_option
@cost_options
@id_option("Show this column beside each suspect row. It is then no feature without --keep.")
@reading_options
@table_format_option
def diagnose(
    data: str,
    html: Path | None,
    given: dict[str, str],
    seed: int,
    costs: Costs,
    reading: Reading,
    output_format: str,
) -> None:
    """Say whether more rows, other columns or cleaner labels would lower the error.

    DATA is a table, - for standard input, a mixture's YAML file or a catalog name. The screen
    shows the first few columns and suspect labels. JSON has all of both, and CSV all suspects.
    """
    settings = settings_of(given)
    if html:  # matplotlib is slow to load
        from mbbcli.report.diagnosis_page import write_diagnosis
        from mbbcli.report.plots.canvas import refuse_foreign

        refuse_foreign(html)
    with working("Reading") as progress:
        source = open_source(data, reading)
        rows = source.whole(seed)
        table = Examined.of(rows, settings, costs, reading.independent, seed, progress)
        report = DiagnosisReport(table, table.diagnosed(source.name, progress).found, source.name)
    if output_format == "json":
        show_json(report.facts())
    elif output_format == "csv":
        sys.stdout.write(report.suspects_csv())
    else:
        show(report.screen(), output_format)
    if html:
        write_diagnosis(html, report)
