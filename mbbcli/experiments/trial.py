"""What a worker does: train each arm on one split, and count its test errors."""

import platform
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mbbcli.data.sources import Source
from mbbcli.data.splits import twin_share
from mbbcli.errors import MbbError
from mbbcli.experiments.arms import revision
from mbbcli.experiments.records import Outcome, Trial
from mbbcli.experiments.split import Split
from mbbcli.threads import use_one_thread

LIBRARIES = ("mbbcli", "numpy", "pandas", "scipy", "sklearn")

Report = tuple[str, Outcome | None]  # a trial's key; with None as it begins


@dataclass(frozen=True)
class Task:
    """Trials on one split, which share its estimate of the posteriors."""

    source: Source
    trials: list[Trial]

    def reports(self) -> Iterator[Report]:
        use_one_thread()
        for trial in self.trials:
            yield trial.key, None
            try:
                outcome = self._outcome(trial)
            except (Exception, SystemExit) as error:
                cause = "" if isinstance(error, MbbError) else f"{type(error).__name__}: "
                outcome = Outcome(failure=f"{cause}{error}", versions=_versions())
            yield trial.key, outcome

    @cached_property
    def _split(self) -> Split:
        seed = self.trials[0].seed
        return Split(*self.source.split(seed), seed)

    @cached_property
    def _twins(self) -> float:
        return 0.0 if self.source.mixture else twin_share(self._split.train, self._split.test)

    def _outcome(self, trial: Trial) -> Outcome:
        arm, test = trial.arm, self._split.test
        if revision(arm.method, arm.folder) != arm.revision:
            raise MbbError(
                f"The worker has another version of the code of {arm.method}. Install the same "
                "versions everywhere, and restart the workers."
            )
        predicted, _, seconds = self._split.predict(arm)
        missed = np.flatnonzero(predicted != test.labels)
        return Outcome(
            error=len(missed) / len(test),
            seconds=seconds,
            twins=self._twins,
            missed=missed.tolist() if trial.facts.splitting == "given" else [],
            versions=_versions(),
        )


def _versions() -> dict[str, str]:
    loaded = {name: sys.modules[name].__version__ for name in LIBRARIES if name in sys.modules}
    return {"python": platform.python_version(), **loaded}
