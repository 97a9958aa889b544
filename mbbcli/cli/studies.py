"""`compare`, `run` and `report`. `compare` is a plan built from flags."""

import logging
import sys
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import click

from mbbcli.cli.completion import DATA
from mbbcli.cli.options import seed_option, settings_options, table_format_option
from mbbcli.cli.reading import reading_options, test_option
from mbbcli.data.catalog import PAPER_SETS
from mbbcli.data.sources import Reading
from mbbcli.errors import MbbError, WrongCallError
from mbbcli.experiments.arms import METHOD_NAMES, checked_value, refuse_unused
from mbbcli.experiments.cluster import on_cluster
from mbbcli.experiments.plan import (
    DEFAULT_SPLITS,
    MAX_TRIALS,
    SHIPPED_PLAN,
    Data,
    Experiment,
    read_plan,
)
from mbbcli.experiments.records import Row
from mbbcli.experiments.store import Store
from mbbcli.experiments.study import Study
from mbbcli.experiments.summaries import Comparison, comparisons
from mbbcli.experiments.tidy import grouped
from mbbcli.experiments.workers import cores, on_processes
from mbbcli.messages import counted
from mbbcli.report.studies import study_grids, work_grid
from mbbcli.report.study_data import failures, study_csv, study_json
from mbbcli.report.tables import printable, show, show_json

CAUSES_SHOWN = 5
FOLDER = click.Path(file_okay=False, path_type=Path)

log = logging.getLogger(__name__)

jobs_option = click.option(
    "--jobs",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="Worker processes.  [default: one a core]",
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster instead."
)


def complete_method(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    return [name for name in METHOD_NAMES if name.startswith(typed)]


@click.command()
@click.argument("data", nargs=-1, type=DATA)
@click.option(
    "--method",
    "methods",
    multiple=True,
    metavar="NAME",
    shell_complete=complete_method,
    help=f"One of {', '.join(METHOD_NAMES)}; or your own estimator, as module:name. Repeatable.",
)
@click.option(
    "--beta", "betas", multiple=True, metavar="B", help="MBB's penalty; 1e-5 if none. Repeatable."
)
@click.option(
    "--splits",
    type=click.IntRange(1, MAX_TRIALS),
    default=DEFAULT_SPLITS,
    show_default=True,
    metavar="N",
    help="Random splits; split k has the seed --seed + k.",
)
@seed_option
@jobs_option
@scheduler_option
@click.option("--out", type=FOLDER, help="Keep the trials here, and reuse those already kept.")
@table_format_option
@settings_options(skip=("beta",))
@test_option
@reading_options
def compare(
    data: Sequence[str],
    methods: Sequence[str],
    betas: Sequence[str],
    splits: int,
    seed: int,
    jobs: int | None,
    scheduler: str | None,
    out: Path | None,
    output_format: str,
    given: dict[str, Any],
    reading: Reading,
) -> None:
    """Print the test error of several methods on the same splits.

    DATA are catalog names or tables; by default the paper's four. Without --method, the columns
    are the paper's: mbb at each --beta, mbb at β = 0, and cv.
    """
    if reading.test and len(data) != 1:
        raise WrongCallError("--test goes with exactly one DATA, the table to train on.")
    typed = {name: [value] for name, value in given.items()} | ({"beta": betas} if betas else {})
    sweeps = {name: [checked_value(name, value) for value in typed[name]] for name in typed}
    datasets = [Data(path=path, **reading.model_dump()) for path in data or PAPER_SETS]
    seeds = range(seed, seed + splits)
    experiment = Experiment.of("compare", datasets, methods, sweeps, seeds, Path.cwd())
    refuse_unused(sweeps, experiment.arms)
    study = Study([experiment], Store(out) if out else None)
    _carry_out(study, jobs, scheduler, plan=None)
    _present(study.rows(), output_format)


@click.command()
@click.argument("plan", type=click.Path(dir_okay=False, path_type=Path), required=False)
@click.option("--only", multiple=True, metavar="NAME", help="Just this experiment. Repeatable.")
@click.option(
    "--out", type=FOLDER, default="results", show_default=True, help="Where the trials are kept."
)
@jobs_option
@scheduler_option
@click.option("--dry-run", is_flag=True, help="Check the plan and list the work, but do none.")
@table_format_option
def run(
    plan: Path | None,
    only: Sequence[str],
    out: Path,
    jobs: int | None,
    scheduler: str | None,
    dry_run: bool,
    output_format: str,
) -> None:
    """Run the trials of a YAML plan that --out lacks, and print the tables.

    PLAN is by default ./experiments.yaml, or else the shipped plan, which reproduces the paper.
    """
    local = Path(SHIPPED_PLAN.name)
    plan = plan or (local if local.exists() else SHIPPED_PLAN)
    study = Study(read_plan(plan, only), Store(out))
    if not dry_run:
        _carry_out(study, jobs, scheduler, plan)
        _present(study.rows(), output_format)
    elif output_format == "json":
        show_json({"to_do": len(study.missing()), "work": study.work()})
    else:
        show([work_grid(study.work(), len(study.missing()))], output_format)


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@click.option(
    "--html",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write the tables and figures to one self-contained page.",
)
@table_format_option
def report(folder: Path, html: Path | None, output_format: str) -> None:
    """Print the tables of the results that `run` or `compare --out` kept in DIR."""
    rows = Store(folder).rows()
    if waiting := sum(row.outcome is None for row in rows):
        log.warning(
            "%d of %d trials have not run. Repeat the command to finish.", waiting, len(rows)
        )
    if html:
        from mbbcli.report.page import write_page

        write_page(html, study_grids(comparisons(rows)), folder)
    _present(rows, output_format)


def _carry_out(study: Study, jobs: int | None, scheduler: str | None, plan: Path | None) -> None:
    if jobs and scheduler:
        raise WrongCallError("--jobs counts local processes; leave it out with --scheduler.")
    to_do = len(study.missing())
    if study.store:
        log.info(
            f"{counted(to_do, 'trial')} to do; {study.store.folder} has {study.size - to_do:,}."
        )
    local = partial(on_processes, jobs or cores())
    outcomes = study.run(partial(on_cluster, scheduler) if scheduler else local)
    hidden = not (to_do and sys.stderr.isatty())
    progress = click.progressbar(
        outcomes, to_do, "Trials", show_pos=True, file=sys.stderr, hidden=hidden
    )
    with study.recorded(plan), closing(outcomes), progress:
        for _ in progress:
            pass


def _present(rows: Sequence[Row], output_format: str) -> None:
    results = comparisons(rows)
    if output_format == "json":
        show_json(study_json(results))
    elif output_format == "csv":
        sys.stdout.write(study_csv(results))
    else:
        show(study_grids(results, numbered=output_format != "latex"), output_format)
    _raise_failures(results)


def _raise_failures(results: Sequence[Comparison]) -> None:
    failed = [failure for comparison in results for failure in failures(comparison)]
    if not failed:
        return
    lines = [f"{counted(len(failed), 'trial')} failed. Mend the cause and repeat the command."]
    for cause, (first, *rest) in grouped(failed, lambda failure: failure["cause"]).items():
        more = f", and {len(rest)} more" if rest else ""
        lines.append(printable(f"{first['label']} on {first['dataset']}{more}: {cause}"))
    raise MbbError("\n  ".join(lines[: 1 + CAUSES_SHOWN]))
