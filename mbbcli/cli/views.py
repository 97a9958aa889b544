"""How `compare`, `run` and `report` print their results."""

import sys
from collections.abc import Collection
from typing import NamedTuple

import click

from mbbcli.cli.options import passed_as, single_option, stacked, table_format_option
from mbbcli.engine.scoring import METRICS, Metric
from mbbcli.errors import MbbError, WrongCallError
from mbbcli.experiments.methods import METHODS
from mbbcli.experiments.records import grouped
from mbbcli.experiments.results.comparison import Comparison
from mbbcli.messages import counted, listed, quoted
from mbbcli.report.studies import TABLES, study_grids
from mbbcli.report.study_data import failures, study_csv, study_json
from mbbcli.report.tables import printable, show, show_json

CAUSES_SHOWN = 5
NUMBERED = {str(number): name for number, name in enumerate(TABLES, start=1)}


class View(NamedTuple):
    output_format: str
    metric: Metric | None
    against: str | None
    asked: str | None  # a table's name or number

    @property
    def table(self) -> str | None:
        return NUMBERED.get(self.asked or "", self.asked)

    def check(self, results: Collection[Comparison]) -> None:
        """Refuse, before any trial runs, what could not be shown afterwards."""
        if self.table and self.output_format in ("json", "csv"):
            raise WrongCallError(f"--format {self.output_format} has one form; leave out --table.")
        if self.against and not any(one.baselines for one in results):
            labels = list(dict.fromkeys(label for one in results for label in one.labels))
            raise WrongCallError(
                f"--against {quoted(self.against)} names no one column to set the others against. "
                f"The columns are {listed(labels)}; beta may stand for β."
            )
        if all(needs := [_unmet_need(self.table, one) for one in results]):
            raise WrongCallError(f"There is no table {self.asked}: that needs {needs[0]}.")

    def present(self, results: Collection[Comparison]) -> None:
        """Print the results, and then raise the failures among them."""
        if self.output_format == "json":
            show_json(study_json(results))
        elif self.output_format == "csv":
            sys.stdout.write(study_csv(results))
        elif grids := list(study_grids(results, self.output_format != "latex", self.table)):
            show(grids, self.output_format)
        elif any(one.finished for one in results):
            raise MbbError(
                f"These results have no table {self.asked}. Its trials have not finished, or an "
                "older mbb ran them: repeat their command."
            )
        if failed := failures(results):
            count = counted(len(failed), "trial")
            lines = [f"{count} failed. Mend the cause and repeat the command."]
            for cause, (first, *rest) in grouped(failed, lambda failure: failure["cause"]).items():
                more = f", and {len(rest)} more" if rest else ""
                lines.append(printable(f"{first['label']} on {first['dataset']}{more}: {cause}"))
            raise MbbError("\n  ".join(lines[: 1 + CAUSES_SHOWN]))


view_options = stacked(
    table_format_option,
    single_option(
        "--metric",
        type=click.Choice(METRICS),
        help="What is tabled and tested.  [default: error, or as --balance and --cost imply]",
    ),
    single_option(
        "--against",
        metavar="COLUMN",
        help="The baseline of paired differences, such as cv.  [default: beta=0]",
    ),
    single_option(
        "--table",
        "asked",
        type=click.Choice([*TABLES, *NUMBERED]),
        metavar="NAME",
        help=f"Just this table, by name or number: {', '.join(TABLES)}.",
    ),
    passed_as("view", View, View._fields),
)


def _unmet_need(table: str | None, comparison: Comparison) -> str | None:
    """What an experiment lacks for the `table`, however its trials end."""
    datasets = {cell.dataset.name for cell in comparison.cells}
    if table == "ranks" and min(len(datasets), len(comparison.labels)) < 2:
        return "two data sets and two methods"
    if table == "differences" and not comparison.baselines:
        return "a baseline, which --against names"
    if table == "sizes" and not any(cell.arm.method in METHODS for cell in comparison.cells):
        return "one of mbb's own methods"
    return None
