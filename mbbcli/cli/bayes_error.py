"""`mbb bayes-error`."""

import click

from mbbcli.cli.completion import DATA
from mbbcli.cli.costs import cost_options
from mbbcli.cli.options import seed_option, table_format_option, threads_option
from mbbcli.cli.progress import working
from mbbcli.cli.reading import reading_options
from mbbcli.data.costs import Costs
from mbbcli.data.sources import Reading, open_source
from mbbcli.diagnose import evidence_on
from mbbcli.engine.analysis.bayes_error import neighbour_bounds
from mbbcli.engine.numerics.arrays import stream
from mbbcli.model.preparation import report_folding
from mbbcli.report.bayes_error import Findings
from mbbcli.report.tables import show, show_json
from mbbcli.threads import one_thread


@click.command()
@click.argument("data", type=DATA)
@seed_option
@threads_option
@cost_options
@reading_options
@table_format_option
def bayes_error(data: str, seed: int, costs: Costs, reading: Reading, output_format: str) -> None:
    """Estimate the least error that any classifier could reach.

    DATA is a table, - for standard input, a mixture's YAML file or a catalog name. With --balance
    or --cost, the figures are balanced errors or costs.
    """
    with working("Reading") as progress, one_thread():
        source = open_source(data, reading)
        rows = source.whole(seed)
        evidence, folding = evidence_on(rows, costs, reading.independent, seed, progress)
        bounds = None if costs else neighbour_bounds(evidence.rows, stream(seed, "bounds"))
    report_folding(folding)
    exact = source.mixture.bayes_error(costs.weights(rows)) if source.mixture else None
    findings = Findings.of(evidence, costs, bounds, exact)
    if output_format == "json":
        show_json(findings.facts())
    else:
        show([findings.grid(source.name)], output_format)
