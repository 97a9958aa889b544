"""`mbb bayes-error`."""

import logging
from functools import partial

import click

from mbbcli.cli.completion import DATA
from mbbcli.cli.options import seed_option, table_format_option
from mbbcli.cli.reading import reading_options
from mbbcli.data.copies import without_copies
from mbbcli.data.encoding import Encoder
from mbbcli.data.sources import Reading, open_source
from mbbcli.engine.analysis.bayes_error import estimate_bayes_error, neighbour_bounds
from mbbcli.engine.fit import estimated
from mbbcli.engine.numerics.arrays import stream
from mbbcli.engine.settings import Settings
from mbbcli.messages import counted
from mbbcli.report.bayes_error import Findings
from mbbcli.report.tables import show, show_json
from mbbcli.threads import one_thread

log = logging.getLogger(__name__)


@click.command()
@click.argument("data", type=DATA)
@seed_option
@reading_options
@table_format_option
def bayes_error(data: str, seed: int, reading: Reading, output_format: str) -> None:
    """Estimate the least error that any classifier could reach.

    DATA is a table, - for standard input, a mixture's YAML file or a catalog name.
    """
    source = open_source(data, reading)
    everything = source.whole(seed)
    rows = everything if source.mixture else without_copies(everything)
    if len(rows) < len(everything):
        copies = counted(len(everything) - len(rows), "copied row")
        log.info(f"Left out {copies}: a row and its copy would predict each other.")
    encoded, rng = Encoder.fit(rows.features).rows(rows, seed), stream(seed, "bayes error")
    estimator = partial(estimated, settings=Settings(), seed=seed)
    exact = source.mixture.bayes_error() if source.mixture else None
    with one_thread():
        findings = Findings(
            len(rows),
            estimate_bayes_error(encoded, estimator, rng),
            neighbour_bounds(encoded, rng),
            exact,
        )
    if output_format == "json":
        show_json(findings.facts())
    else:
        show([findings.grid(source.name)], output_format)
