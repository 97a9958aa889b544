"""Runs trials as one task a split, and tries again after a worker's death."""

from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing

from mbbcli.errors import MbbError
from mbbcli.experiments.records import Outcome, Trial
from mbbcli.experiments.results.tidy import grouped
from mbbcli.experiments.run.splitting import Problem
from mbbcli.experiments.run.trial import Report, SplitTask

# Runs the tasks and yields their reports. It ends early if workers die.
Workers = Callable[[list[SplitTask]], Generator[Report]]

DIED = Outcome(failure="Its worker died, and again when it ran alone. Memory may have run out.")


def run_trials(
    trials: Iterable[Trial], problems: Mapping[str, Problem], workers: Workers
) -> Generator[tuple[Trial, Outcome]]:
    """Run `trials`, whose data are in `problems` under their fingerprints."""
    left = {trial.key: trial for trial in trials}

    def attempt(keys: set[str]) -> Generator[tuple[Trial, Outcome], None, set[str]]:
        """Yield the outcomes that come, and return the trials that began but did not end."""
        begun = set()
        with closing(workers(_tasks([left[key] for key in left if key in keys], problems))) as sent:
            for key, outcome in sent:
                begun.add(key)
                if outcome and key in keys:  # Dask repeats the task of a worker that it loses
                    keys.remove(key)
                    yield left.pop(key), outcome
                if not keys:
                    break
        if not begun:
            raise MbbError("The workers died before they began a trial. Try fewer --jobs.")
        return begun & keys

    while left:
        # A death takes the whole pool down, so only running alone shows which trial caused it.
        for key in (yield from attempt(set(left))):
            if (yield from attempt({key})):
                yield left.pop(key), DIED


def _tasks(trials: list[Trial], problems: Mapping[str, Problem]) -> list[SplitTask]:
    """The largest splits first, so that the workers end together."""
    trials.sort(key=lambda trial: -trial.facts.train)
    splits = grouped(trials, lambda trial: (trial.facts.fingerprint, trial.seed))
    return [SplitTask(problems[fingerprint], own) for (fingerprint, _), own in splits.items()]
