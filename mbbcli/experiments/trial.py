"""What a worker does: train one arm on one split, and count its test errors."""

import platform
import sys
import warnings
from collections.abc import Hashable
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from mbbcli.data.encoding import Encoder
from mbbcli.data.sources import Source
from mbbcli.data.splits import twin_share
from mbbcli.engine.methods import METHODS
from mbbcli.engine.sample import Sample
from mbbcli.engine.settings import Settings
from mbbcli.errors import MbbError
from mbbcli.experiments.arms import revision
from mbbcli.experiments.imported import imported
from mbbcli.experiments.peers import PEERS, random_state
from mbbcli.experiments.records import Arm, Outcome, Trial
from mbbcli.threads import use_one_thread

LIBRARIES = ("mbbcli", "numpy", "pandas", "scipy", "sklearn")


class Split:
    """Encoded training and test rows. All trials on them share the sample, hence its estimator."""

    def __init__(self, source: Source, seed: int) -> None:
        train, test = source.split(seed)
        encoder = Encoder.fit(train.features)
        x = encoder.transform(train.features)
        self.sample = Sample(x, train.labels, len(train.classes), seed)
        self.test_x, self.test_y = encoder.transform(test.features), test.labels
        self.twins = 0.0 if source.mixture else twin_share(train, test)
        self.fingerprint = source.fingerprint

    def serves(self, trial: Trial) -> bool:
        return (self.fingerprint, self.sample.seed) == (trial.facts.fingerprint, trial.seed)


# A worker keeps the latest split of each of its seats; a Dask worker has a seat for each thread.
held_splits: dict[Hashable, Split] = {}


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

    def _split(self) -> Split | None:
        if self.source:
            use_one_thread()
            held_splits.pop(self.seat, None)  # frees its memory first
            held_splits[self.seat] = Split(self.source, self.trial.seed)
        split = held_splits.get(self.seat)
        return split if split and split.serves(self.trial) else None


def _outcome(trial: Trial, split: Split) -> Outcome:
    arm = trial.arm
    if revision(arm.method, arm.folder) != arm.revision:
        raise MbbError(
            f"The worker has another version of the code of {arm.method}. Install the same "
            "versions everywhere, and restart the workers."
        )
    predicted, seconds = (_own if arm.method in METHODS else _foreign)(arm, split)
    missed = np.flatnonzero(predicted != split.test_y)
    return Outcome(
        error=len(missed) / len(split.test_y),
        seconds=seconds,
        twins=split.twins,
        missed=missed.tolist() if trial.facts.splitting == "given" else [],
        versions=_versions(),
    )


def _own(arm: Arm, split: Split) -> tuple[Any, float]:
    fit = METHODS[arm.method].fit(split.sample, Settings(**arm.settings, beta=arm.beta))
    return fit.model.predict(split.test_x), fit.seconds


def _foreign(arm: Arm, split: Split) -> tuple[Any, float]:
    sample = split.sample
    if arm.method in PEERS:
        estimator = PEERS[arm.method](sample)
    else:
        estimator = imported(arm.method, arm.folder).build(random_state(sample))
    use_one_thread()  # building it may have loaded more libraries
    with warnings.catch_warnings(action="ignore"):  # or each split would repeat them
        began = perf_counter()
        # Copies, since an estimator may write into its input, which the next trial shares.
        estimator.fit(sample.x.copy(), sample.y.copy())
        seconds = perf_counter() - began
        predicted = np.ravel(estimator.predict(split.test_x.copy()))
    if predicted.shape != split.test_y.shape or not np.isin(predicted, sample.y).all():
        raise MbbError("Its `predict` must give, for each row, one of the labels that `fit` got.")
    return predicted, seconds


def _versions() -> dict[str, str]:
    loaded = {name: sys.modules[name].__version__ for name in LIBRARIES if name in sys.modules}
    return {"python": platform.python_version(), **loaded}
