"""What a worker does: train one arm on one split, and count its test errors."""

import platform
import sys
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mbbcli.data.sources import Source
from mbbcli.data.splits import twin_share
from mbbcli.errors import MbbError
from mbbcli.experiments.arms import revision
from mbbcli.experiments.records import Outcome, Trial
from mbbcli.experiments.split import Split
from mbbcli.threads import use_one_thread

LIBRARIES = ("mbbcli", "numpy", "pandas", "scipy", "sklearn")


class HeldSplit(Split):
    def __init__(self, source: Source, seed: int) -> None:
        train, test = source.split(seed)
        super().__init__(train, test, seed)
        self.twins = 0.0 if source.mixture else twin_share(train, test)
        self.fingerprint = source.fingerprint

    def serves(self, trial: Trial) -> bool:
        return (self.fingerprint, self.seed) == (trial.facts.fingerprint, trial.seed)


# A worker keeps the latest split of each of its seats; a Dask worker has a seat for each thread.
held_splits: dict[Hashable, HeldSplit] = {}


@dataclass(frozen=True)
class Job:
    """A trial for a seat. Only the first on a split carries the data."""

    seat: Any
    trial: Trial
    source: Source | None

    def run(self) -> Outcome | None:
        """The outcome, or None if the job must come again with its data."""
        try:
            split = self._split()
            return _outcome(self.trial, split) if split else None
        except (Exception, SystemExit) as error:
            cause = "" if isinstance(error, MbbError) else f"{type(error).__name__}: "
            return Outcome(failure=f"{cause}{error}", versions=_versions())

    def _split(self) -> HeldSplit | None:
        if self.source:
            use_one_thread()
            held_splits.pop(self.seat, None)  # frees its memory first
            held_splits[self.seat] = HeldSplit(self.source, self.trial.seed)
        split = held_splits.get(self.seat)
        return split if split and split.serves(self.trial) else None


def _outcome(trial: Trial, split: HeldSplit) -> Outcome:
    arm = trial.arm
    if revision(arm.method, arm.folder) != arm.revision:
        raise MbbError(
            f"The worker has another version of the code of {arm.method}. Install the same "
            "versions everywhere, and restart the workers."
        )
    predicted, _, seconds = split.predict(arm)
    missed = np.flatnonzero(predicted != split.test.labels)
    return Outcome(
        error=len(missed) / len(split.test.labels),
        seconds=seconds,
        twins=split.twins,
        missed=missed.tolist() if trial.facts.splitting == "given" else [],
        versions=_versions(),
    )


def _versions() -> dict[str, str]:
    loaded = {name: sys.modules[name].__version__ for name in LIBRARIES if name in sys.modules}
    return {"python": platform.python_version(), **loaded}
