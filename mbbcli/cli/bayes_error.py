"""`mbb bayes-error`."""

import click

from mbbcli.cli.completion import DATA
from mbbcli.cli.costs import cost_options
from mbbcli.cli.options import estimator_option, seed_option, table_format_option, threads_option
from mbbcli.cli.progress import working
from mbbcli.cli.reading import reading_options
from mbbcli.data.costs import Costs
from mbbcli.data.sources import Reading, open_source
from mbbcli.diagnose import Examined
from mbbcli.engine.analysis.bayes_error import neighbour_bounds
from mbbcli.engine.numerics.arrays import stream
from mbbcli.engine.settings import Settings
from mbbcli.report.bayes_error import BayesErrorReport
from mbbcli.report.tables import show, show_json
from mbbcli.threads import one_thread


@click.command()
@click.argument("data", type=DATA)
@estimator_option
@seed_option
@threads_option
@cost_options
@reading_options
@table_format_option
def bayes_error(
    data: str, settings: Settings, seed: int, costs: Costs, reading: Reading, output_format: str
) -> None:
    """Estimate the least error that any classifier could reach.

    DATA is a table, - for standard input, a mixture's YAML file or a catalog name. With --balance
    or --cost, the figures are balanced errors or costs.
    """
    with working("Reading") as progress:
        source = open_source(data, reading)
        table = Examined.of(
            source.whole(seed), settings, costs, reading.independent, seed, progress
        )
        with one_thread():
            bounds = None if costs else neighbour_bounds(table.refits.rows, stream(seed, "bounds"))
    exact = source.mixture.bayes_error(costs.weights(table.data)) if source.mixture else None
    report = BayesErrorReport.of(table, bounds, exact)
    if output_format == "json":
        show_json(report.facts() | table.shared_facts())
    else:
        show([report.grid(source.name)], output_format)
