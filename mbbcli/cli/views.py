"""How `compare`, `run` and `report` print their results."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import wraps
from typing import Any

import click

from mbbcli.cli.options import Command, once, table_format_option
from mbbcli.engine.scoring import METRICS, Metric
from mbbcli.errors import MbbError, WrongCallError
from mbbcli.experiments.records import Row
from mbbcli.experiments.results.baselines import refuse_unknown_baseline
from mbbcli.experiments.results.summaries import Comparison, comparisons
from mbbcli.experiments.results.tidy import grouped
from mbbcli.messages import counted
from mbbcli.report.studies import TABLES, study_grids, unmet_need
from mbbcli.report.study_data import failures, study_csv, study_json
from mbbcli.report.tables import printable, show, show_json

CAUSES_SHOWN = 5


@dataclass(frozen=True)
class View:
    output_format: str
    metric: Metric | None
    against: str | None
    table: str | None

    def check(self, rows: Sequence[Row]) -> None:
        """Refuse, before any trial runs, what could not be shown afterwards."""
        if self.table and self.output_format in ("json", "csv"):
            raise WrongCallError(f"--format {self.output_format} has one form; leave out --table.")
        if self.against:
            refuse_unknown_baseline(rows, self.against)
        if self.table and (need := unmet_need(self.table, rows, self.against)):
            raise WrongCallError(f"There is no table {self.table}: that needs {need}.")

    def results(self, rows: Sequence[Row]) -> list[Comparison]:
        by_metric = (replace(row, metric=self.metric or row.metric) for row in rows)
        return comparisons(by_metric, self.against)

    def present(self, results: Sequence[Comparison]) -> None:
        """Print the results, and then raise the failures among them."""
        if self.output_format == "json":
            show_json(study_json(results))
        elif self.output_format == "csv":
            sys.stdout.write(study_csv(results))
        elif grids := list(study_grids(results, self.output_format != "latex", self.table)):
            show(grids, self.output_format)
        elif any(one.summaries for one in results):
            raise MbbError(
                f"These results have no table {self.table}. Ranks and differences need trials that "
                "have finished, and classes need trials newer than 0.1.0."
            )
        _raise_failures(results)


def view_options(command: Command) -> Command:
    """Add the flags of a `View`; the command gets them as `view`."""

    @table_format_option
    @click.option(
        "--metric",
        multiple=True,
        callback=once,
        type=click.Choice(METRICS),
        help="What is tabled and tested.  [default: error, or as --balance and --cost imply]",
    )
    @click.option(
        "--against",
        multiple=True,
        callback=once,
        metavar="COLUMN",
        help="The baseline of paired differences, such as cv.  [default: beta=0]",
    )
    @click.option(
        "--table",
        multiple=True,
        callback=once,
        type=click.Choice([*TABLES, *map(str, range(1, len(TABLES) + 1))]),
        metavar="NAME",
        help=f"Just this table, by name or number: {', '.join(TABLES)}.",
    )
    @wraps(command)
    def gather(**options: Any) -> Any:
        view = View(**{field.name: options.pop(field.name) for field in fields(View)})
        return command(view=view, **options)

    return gather


def _raise_failures(results: Sequence[Comparison]) -> None:
    failed = [failure for comparison in results for failure in failures(comparison)]
    if not failed:
        return
    lines = [f"{counted(len(failed), 'trial')} failed. Mend the cause and repeat the command."]
    for cause, (first, *rest) in grouped(failed, lambda failure: failure["cause"]).items():
        more = f", and {len(rest)} more" if rest else ""
        lines.append(printable(f"{first['label']} on {first['dataset']}{more}: {cause}"))
    raise MbbError("\n  ".join(lines[: 1 + CAUSES_SHOWN]))
