"""Hands trials to workers, split by split, and yields each outcome as it comes."""

from collections import deque
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from mbbcli.data.sources import Source
from mbbcli.experiments.records import Outcome, Trial
from mbbcli.experiments.trial import Job
from mbbcli.experiments.workers import Death, Reply, Workers


@dataclass
class Batch:
    """The trials left on one split. The first is under way."""

    source: Source
    trials: deque[Trial] = field(default_factory=deque)
    retried: Trial | None = None

    def settle(self, reply: Reply) -> list[tuple[Trial, Outcome]]:
        """The trial that `reply` finishes, if any. A trial outlives one death of its worker."""
        if isinstance(reply, Death):
            twice, self.retried = self.retried is self.trials[0], self.trials[0]
            failure = f"{reply.cause}, twice. If memory ran out, use fewer --jobs."
            reply = Outcome(failure=failure) if twice else None
        return [(self.trials.popleft(), reply)] if reply else []


def run_trials(
    trials: Iterable[Trial], sources: Mapping[str, Source], workers: Workers
) -> Iterator[tuple[Trial, Outcome]]:
    """Run `trials`, whose data are in `sources` under their fingerprints."""
    waiting = _batches(trials, sources)
    busy: dict[Hashable, Batch] = {}
    replies: dict[Hashable, Reply] = {}
    while waiting or busy:
        finished = [pair for seat, reply in replies.items() for pair in busy[seat].settle(reply)]
        try:
            _keep_busy(workers, replies, busy, waiting)
        finally:
            yield from finished  # only now, so that no worker waits for the disk
        replies = workers.replies() if waiting or busy else {}


def _keep_busy(
    workers: Workers,
    replies: Mapping[Hashable, Reply],
    busy: dict[Hashable, Batch],
    waiting: deque[Batch],
) -> None:
    seats = workers.seats()
    for seat, reply in replies.items():
        batch = busy[seat]
        if batch.trials and seat in seats and isinstance(reply, Outcome):
            workers.send(Job(seat, batch.trials[0], source=None))
        elif busy.pop(seat).trials:
            waiting.appendleft(batch)
    for seat in seats:
        if waiting and seat not in busy:
            batch = busy[seat] = waiting.popleft()
            workers.send(Job(seat, batch.trials[0], batch.source))


def _batches(trials: Iterable[Trial], sources: Mapping[str, Source]) -> deque[Batch]:
    """The largest splits first, so that the workers end together."""
    batches: dict[tuple[str, int], Batch] = {}
    for trial in sorted(trials, key=lambda trial: -trial.facts.train):
        fingerprint = trial.facts.fingerprint
        batch = batches.setdefault((fingerprint, trial.seed), Batch(sources[fingerprint]))
        batch.trials.append(trial)
    return deque(batches.values())
