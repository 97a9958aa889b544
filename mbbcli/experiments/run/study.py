"""Experiments with their data open: the one path that `compare` and `run` take."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from time import time_ns
from typing import Any

from mbbcli.data.catalog import find
from mbbcli.data.dataset import digest
from mbbcli.data.sources import Reading, Source, open_source
from mbbcli.errors import MbbError
from mbbcli.experiments.plan.file import DataSpec, Experiment
from mbbcli.experiments.records import Design, Facts, Outcome, Row, Trial
from mbbcli.experiments.results.store import Store
from mbbcli.experiments.results.tidy import grouped
from mbbcli.experiments.run.runner import Workers, run_trials
from mbbcli.experiments.run.splitting import Problem


class Study:
    def __init__(self, experiments: Sequence[Experiment], store: Store | None) -> None:
        self.store = store
        self._sources: dict[tuple[str, Reading], Source] = {}
        self._problems: dict[str, Problem] = {}
        self.designs = [self._design(experiment) for experiment in experiments]
        self._trials = [(design, trial) for design in self.designs for trial in design.trials()]
        self._outcomes = {
            trial.key: store.outcome(trial) if store else None for _, trial in self._trials
        }

    @property
    def size(self) -> int:
        return len(self._outcomes)

    def missing(self) -> list[Trial]:
        """The trials that have not run or have failed, once each though experiments share some."""
        trials = {trial.key: trial for _, trial in self._trials}
        return [trials[key] for key, old in self._outcomes.items() if not old or old.failure]

    def work(self) -> list[dict[str, Any]]:
        """How many trials each method has on each data set, and how many are missing."""
        missing = {trial.key for trial in self.missing()}
        groups = grouped(
            self.rows(), lambda row: (row.experiment, row.trial.facts.origin, row.trial.arm.method)
        )
        return [
            {
                "experiment": experiment,
                "dataset": rows[0].trial.facts.name,
                "method": method,
                "trials": len(rows),
                "to_do": sum(row.trial.key in missing for row in rows),
            }
            for (experiment, _, method), rows in groups.items()
        ]

    @contextmanager
    def recorded(self, plan: Path | None) -> Iterator[None]:
        """Enter the experiments in the store, and update results.csv however the block ends."""
        if not self.store:
            yield
            return
        self.store.register(self.designs, plan)
        try:
            yield
        except BaseException:
            with suppress(MbbError):  # the first fault is the one to report
                self.store.export()
            raise
        self.store.export()

    def run(self, workers: Workers) -> Generator[Outcome]:
        """Run what is missing, and yield each outcome once it is stored."""
        with closing(run_trials(self.missing(), self._problems, workers)) as finished:
            for trial, outcome in finished:
                if self.store:
                    self.store.save(trial, outcome)
                self._outcomes[trial.key] = outcome
                yield outcome

    def rows(self) -> list[Row]:
        return [
            Row(design.name, trial, self._outcomes[trial.key], design.metric)
            for design, trial in self._trials
        ]

    def _design(self, experiment: Experiment) -> Design:
        posed = [self._pose(data, experiment.seeds) for data in experiment.datasets]
        datasets = {facts.origin: facts for facts in posed}  # `german` and `German` are one
        return Design(
            name=experiment.name,
            datasets=list(datasets.values()),
            arms=experiment.arms,
            seeds=list(experiment.seeds),
            metric=experiment.metric,
            started=time_ns(),
        )

    def _pose(self, data: DataSpec, seeds: range) -> Facts:
        key = data.path, data.reading
        if key not in self._sources:
            self._sources[key] = open_source(*key)
        problem = Problem(self._sources[key], data, seeds)
        if problem.fingerprint not in self._problems:
            self._problems[problem.fingerprint] = problem
            problem.warn_of_series()
        return problem.facts(self._origin(data, problem.source))

    def _origin(self, data: DataSpec, source: Source) -> str:
        """What stays the same when a file is edited. A pipe has nothing but its content."""

        def place(path: str | None) -> str | None:
            if path and self.store and not find(path) and Path(path).is_file():
                return self.store.place(Path(path))
            return path and source.fingerprint

        places = {"path": place(data.path), "test": place(data.test)}
        return digest(repr(data.model_dump(exclude_defaults=True) | places).encode())
