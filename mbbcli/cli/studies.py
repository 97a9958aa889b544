"""`compare`, `run` and `report`. `compare` is a plan built from flags."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import click

from mbbcli.cli.costs import cost_options
from mbbcli.cli.options import (
    DATA,
    FILE,
    FOLDER,
    JOBS,
    Decorator,
    passed_as,
    seed_option,
    single_option,
    stacked,
)
from mbbcli.cli.progress import working
from mbbcli.cli.reading import reading_options, test_option
from mbbcli.cli.settings import flag_of, help_of, naming_flags
from mbbcli.cli.views import View, view_options
from mbbcli.data.catalog import PAPER_SETS
from mbbcli.data.costs import Costs
from mbbcli.data.sources import Reading
from mbbcli.data.splits import HALF
from mbbcli.engine.settings import Settings
from mbbcli.errors import WrongCallError
from mbbcli.experiments.methods import METHOD_NAMES
from mbbcli.experiments.plan.experiment import (
    DEFAULT_SPLITS,
    MAX_TRIALS,
    PAPER_BETA,
    DataSpec,
    Experiment,
    Sweeps,
    checked_value,
)
from mbbcli.experiments.plan.file import SHIPPED_PLAN, picked, read_plan
from mbbcli.experiments.results.comparison import comparisons
from mbbcli.experiments.results.store import Store
from mbbcli.experiments.run.cluster import on_cluster
from mbbcli.experiments.run.study import Study
from mbbcli.experiments.run.workers import on_processes
from mbbcli.messages import counted
from mbbcli.report.studies import work_grid
from mbbcli.report.study_data import work
from mbbcli.report.tables import show, show_json
from mbbcli.threads import cores

USUAL = {"model": "prototypes", "estimator": "kernel in the paper's columns, else stack"}
BETA_HELP = (
    "Weight β of MBB's penalty on prototypes.  "
    f"[default: {PAPER_BETA:g} and 0 in the paper's columns, else 0]"
)

log = logging.getLogger(__name__)

jobs_option = click.option(
    "--jobs", type=JOBS, metavar="N", help="Worker processes.  [default: one for each core]"
)
only_option = click.option(
    "--only", multiple=True, metavar="NAME", help="Just this experiment. Repeatable."
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster instead."
)


def _sweep_flag(setting: str) -> Decorator:
    shown = help_of(setting, USUAL.get(setting))
    if setting == "beta":
        shown["help"] = BETA_HELP
    return click.option(flag_of(setting), multiple=True, **shown)


def _sweeps(**typed: Sequence[str]) -> Sweeps:
    """The checked values of each setting that has any."""
    with naming_flags():
        return {
            name: [checked_value(name, value, str(Path.cwd())) for value in values]
            for name, values in typed.items()
            if values
        }


sweep_options = stacked(
    *map(_sweep_flag, Settings.model_fields), passed_as("sweeps", _sweeps, Settings.model_fields)
)


@click.command()
@click.argument("data", nargs=-1, type=DATA)
@click.option(
    "--method",
    "methods",
    multiple=True,
    metavar="NAME",
    shell_complete=lambda ctx, param, typed: [n for n in METHOD_NAMES if n.startswith(typed)],
    help=f"One of {', '.join(METHOD_NAMES)}; or your own estimator, as module:name. Repeatable.",
)
@single_option(
    "--splits",
    type=click.IntRange(1, MAX_TRIALS),
    default=[DEFAULT_SPLITS],
    metavar="N",
    help="How many splits; split k has the seed --seed + k.",
)
@single_option(
    "--train-share",
    type=float,
    default=[HALF],
    metavar="F",
    help="The share of the rows that trains.",
)
@seed_option
@jobs_option
@scheduler_option
@click.option("--out", type=FOLDER, help="Keep the trials here, and reuse those already kept.")
@view_options
@cost_options
@sweep_options
@test_option
@reading_options
def compare(
    data: Sequence[str],
    methods: Sequence[str],
    splits: int,
    train_share: float,
    seed: int,
    jobs: int | None,
    scheduler: str | None,
    out: Path | None,
    view: View,
    costs: Costs,
    sweeps: Sweeps,
    reading: Reading,
) -> None:
    """Print the test error of several methods on the same splits.

    DATA are catalog names or tables; by default the paper's four. Without --method, the paper's
    sets, and any data with --beta, get the paper's columns: mbb at each --beta, mbb at β = 0, and
    cv, with the kernel estimator. Other data get auto, mbb, lightgbm and majority.

    A setting that is repeated, as in --prototypes 2 --prototypes 5, is swept.
    """
    if reading.test and len(data) != 1:
        raise WrongCallError("--test goes with exactly one DATA, the table to train on.")
    if not 0 < train_share < 1:
        raise WrongCallError("--train-share must lie between 0 and 1, such as 0.8.")
    terms = dict(reading, train_share=train_share, balance=costs.balance, cost=costs.of)
    datasets = [DataSpec.model_validate(terms | {"path": path}) for path in data or PAPER_SETS]
    seeds = range(seed, seed + splits)
    with working("Reading"):
        experiment = Experiment(datasets, methods, sweeps, seeds, view.metric, str(Path.cwd()))
        experiment.refuse_unused(sweeps)
        study = Study({"compare": experiment}, Store(out) if out else None)
    _carry_out(study, jobs, scheduler, view, plan=None)


@click.command()
@click.argument("plan", type=FILE, required=False)
@only_option
@click.option(
    "--out", type=FOLDER, default="results", show_default=True, help="Where the trials are kept."
)
@jobs_option
@scheduler_option
@click.option("--dry-run", is_flag=True, help="Check the plan and list the work, but do none.")
@view_options
def run(
    plan: Path | None,
    only: Sequence[str],
    out: Path,
    jobs: int | None,
    scheduler: str | None,
    dry_run: bool,
    view: View,
) -> None:
    """Run the trials of a YAML plan that --out lacks, and print the tables.

    PLAN is by default ./experiments.yaml, or else the shipped plan, which reproduces the paper.
    """
    local = Path(SHIPPED_PLAN.name)
    plan = plan or (local if local.exists() else SHIPPED_PLAN)
    with working("Reading"):
        study = Study(read_plan(plan, only), Store(out))
    if not dry_run:
        _carry_out(study, jobs, scheduler, view, plan)
        return
    results = comparisons(study.designs, study.outcome).values()
    if view.output_format == "json":
        show_json({"to_do": len(study.to_do), "work": work(results)})
    else:
        show([work_grid(results, len(study.to_do))], view.output_format)


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@only_option
@click.option(
    "--html", type=FILE, help="Also write the tables and figures to one self-contained page."
)
@view_options
def report(folder: Path, only: Sequence[str], html: Path | None, view: View) -> None:
    """Print the tables of the results that `run` or `compare --out` kept in DIR."""
    with working("Reading"):
        stored = Store(folder).results(view.metric, view.against)
    results = picked(only, stored, folder).values()
    view.check(results)
    trials = [each for one in results for cell in one.cells for each in cell.outcomes.values()]
    if waiting := trials.count(None):
        log.warning(
            f"{waiting} of {len(trials)} trials have not run. Repeat the command to finish."
        )
    if html:
        from mbbcli.report.study_page import write_study

        write_study(html, results, view.table, f"Results in {folder.resolve().name}")
    view.present(results)


def _carry_out(
    study: Study, jobs: int | None, scheduler: str | None, view: View, plan: Path | None
) -> None:
    if jobs and scheduler:
        raise WrongCallError("--jobs counts local processes; leave it out with --scheduler.")
    results = partial(comparisons, study.designs, study.outcome, view.metric, view.against)
    view.check(results().values())
    store, to_do = study.store, len(study.to_do)
    if store:
        kept = len(study.outcomes) - to_do
        log.info(
            f"{counted(to_do, 'trial')} to do; {kept:,} {'is' if kept == 1 else 'are'} already in "
            f"{store.folder}."
        )
    local = partial(on_processes, jobs or cores())
    workers = partial(on_cluster, scheduler) if scheduler else local
    # The tables come before results.csv is written, so that they show even if that fails.
    with store.recording(study.designs, plan) if store else nullcontext():
        with working("Trials", to_do) as stage:
            study.run(workers, lambda: stage("Trials", to_do - len(study.to_do)))
        view.present(results().values())
