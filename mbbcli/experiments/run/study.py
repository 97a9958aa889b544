"""Experiments with their data open: the one path that `compare` and `run` take."""

from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from functools import cache
from pathlib import Path
from time import time_ns

from mbbcli.data.catalog import find
from mbbcli.data.dataset import digest
from mbbcli.data.sources import open_source
from mbbcli.errors import MbbError
from mbbcli.experiments.plan.experiment import DataSpec, Experiment
from mbbcli.experiments.records import DatasetRecord, Design, Outcome, Trial, grouped
from mbbcli.experiments.results.store import Store
from mbbcli.experiments.run.splitting import Problem
from mbbcli.experiments.run.trial import Job, Message

Workers = Callable[[list[Job]], Generator[Message]]  # their messages end early if they die

DIED = "Its worker died, and again when it ran alone. Memory may have run out."


class Study:
    """Trials go by their keys, so one that several experiments share runs once."""

    def __init__(self, experiments: Mapping[str, Experiment], store: Store | None) -> None:
        self.store, self._open = store, cache(open_source)
        self._problems: dict[str, Problem] = {}  # by fingerprint
        self.designs = [self._design(name, experiment) for name, experiment in experiments.items()]
        trials = {trial.key: trial for design in self.designs for trial in design.trials}
        self.outcomes = {key: store.outcome(own) if store else None for key, own in trials.items()}
        self.to_do = {
            key: trials[key] for key, old in self.outcomes.items() if not old or old.failure
        }

    def outcome(self, trial: Trial) -> Outcome | None:
        return self.outcomes[trial.key]

    def run(self, workers: Workers, on_each: Callable[[], None]) -> None:
        """Run what is to do, and call `on_each` whenever an outcome has been stored."""
        while self.to_do:
            # A death takes the whole pool down, so only running alone shows which trial caused it.
            for key in self._attempt(set(self.to_do), workers, on_each):
                if self._attempt({key}, workers, on_each):
                    self._keep(key, Outcome(error=None, failure=DIED))
                    on_each()

    def _attempt(self, keys: set[str], workers: Workers, on_each: Callable[[], None]) -> set[str]:
        """Keep the outcomes that come, and return the trials that began but did not end."""
        begun = set()
        with closing(workers(self._jobs(keys))) as messages:
            for key, outcome in messages:
                begun.add(key)
                if outcome and key in keys:  # Dask repeats the job of a worker that it loses
                    keys.remove(key)
                    self._keep(key, outcome)
                    on_each()
                if not keys:
                    break
        if not begun:
            raise MbbError("The workers died before they began a trial. Try fewer --jobs.")
        return begun & keys

    def _keep(self, key: str, outcome: Outcome) -> None:
        trial, self.outcomes[key] = self.to_do.pop(key), outcome
        if self.store:
            self.store.save(trial, outcome)

    def _jobs(self, keys: set[str]) -> list[Job]:
        """The largest splits first, so that the workers end together."""
        trials = [trial for key, trial in self.to_do.items() if key in keys]
        trials.sort(key=lambda trial: -trial.dataset.train)
        splits = grouped(trials, lambda trial: (trial.dataset.fingerprint, trial.seed))
        return [(self._problems[fingerprint], own) for (fingerprint, _), own in splits.items()]

    def _design(self, name: str, experiment: Experiment) -> Design:
        posed = [self._pose(data, experiment.seeds) for data in experiment.datasets]
        return Design(
            name=name,
            datasets=list({each.origin: each for each in posed}.values()),  # `german` is `German`
            arms=experiment.arms,
            seeds=list(experiment.seeds),
            metric=experiment.metric or experiment.default_metric,
            started=time_ns(),
        )

    def _pose(self, data: DataSpec, seeds: range) -> DatasetRecord:
        problem = Problem(self._open(data.path, data.reading), data, seeds)
        self._problems.setdefault(problem.fingerprint, problem)

        def place(path: str | None) -> str | None:
            """What stays the same when a file is edited. A pipe has nothing but its content."""
            if path and self.store and not find(path) and Path(path).is_file():
                return self.store.place(Path(path))
            return path and problem.source.fingerprint

        places = {"path": place(data.path), "test": place(data.test)}
        origin = digest(repr(data.model_dump(exclude_defaults=True) | places).encode())
        return problem.record(origin)
