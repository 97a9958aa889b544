"""Experiments with their data open: the one path that `compare` and `run` take."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from time import time_ns
from typing import Any

from mbbcli.data.catalog import find
from mbbcli.data.dataset import digest
from mbbcli.data.sources import Source, open_source
from mbbcli.errors import MbbError
from mbbcli.experiments.plan import Data, Experiment
from mbbcli.experiments.records import Design, Facts, Outcome, Row, Trial
from mbbcli.experiments.runner import Workers, run_trials
from mbbcli.experiments.store import Store
from mbbcli.experiments.tidy import grouped


class Study:
    def __init__(self, experiments: Sequence[Experiment], store: Store | None) -> None:
        self.store = store
        self._sources: dict[str, Source] = {}
        self._facts: dict[Data, Facts] = {}
        self.designs = [self._design(experiment) for experiment in experiments]
        self._trials = [
            (design.name, trial) for design in self.designs for trial in design.trials()
        ]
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
            self.rows(), lambda row: (row.experiment, row.trial.facts, row.trial.arm.method)
        )
        return [
            {
                "experiment": experiment,
                "dataset": facts.name,
                "method": method,
                "trials": len(rows),
                "to_do": sum(row.trial.key in missing for row in rows),
            }
            for (experiment, facts, method), rows in groups.items()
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
        with closing(run_trials(self.missing(), self._sources, workers)) as finished:
            for trial, outcome in finished:
                if self.store:
                    self.store.save(trial, outcome)
                self._outcomes[trial.key] = outcome
                yield outcome

    def rows(self) -> list[Row]:
        return [Row(name, trial, self._outcomes[trial.key]) for name, trial in self._trials]

    def _design(self, experiment: Experiment) -> Design:
        for data in experiment.datasets:
            if data not in self._facts:
                source = open_source(data.path, data.reading)
                self._sources[source.fingerprint] = source
                self._facts[data] = _facts(data, source, self._origin(data, source))
        # `german` and `German` are one data set.
        datasets = {self._facts[data].origin: self._facts[data] for data in experiment.datasets}
        return Design(
            name=experiment.name,
            datasets=list(datasets.values()),
            arms=experiment.arms,
            seeds=list(experiment.seeds),
            started=time_ns(),
        )

    def _origin(self, data: Data, source: Source) -> str:
        """What stays the same when a file is edited. A pipe has nothing but its content."""

        def place(path: str | None) -> str | None:
            if path and self.store and not find(path) and Path(path).is_file():
                return self.store.place(Path(path))
            return path and source.fingerprint

        places = {"path": place(data.path), "test": place(data.test)}
        return digest(repr(data.model_dump(exclude_defaults=True) | places).encode())


def _facts(data: Data, source: Source, origin: str) -> Facts:
    train, test = source.split(0)
    if not len(test):
        raise MbbError(f"{source.name} leaves no row to test on: each class has a single row.")
    entry, mixture = source.entry, source.mixture
    as_published = entry and entry.paper and not (data.test or data.drop_duplicates or data.drop)
    return Facts(
        name=data.name or source.name,
        origin=origin,
        fingerprint=source.fingerprint,
        train=len(train),
        test=len(test),
        features=train.features.shape[1],
        classes=len(train.classes),
        splitting="given" if data.test else "generated" if mixture else "halves",
        bayes_error=mixture.bayes_error() if mixture else None,
        in_paper=source.name if as_published else None,
    )
