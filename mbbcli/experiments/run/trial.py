"""What a worker does: train each arm on one split, and measure it on the test rows."""

import platform
import sys
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from mbbcli.data.splits import twin_share
from mbbcli.engine.numerics.arrays import Ints
from mbbcli.engine.scoring import Metric, class_errors, decided, measured
from mbbcli.errors import MbbError
from mbbcli.experiments.methods import method_named
from mbbcli.experiments.methods.fitting import Prediction, Split
from mbbcli.experiments.methods.revisions import revision
from mbbcli.experiments.records import Outcome, Trial
from mbbcli.experiments.results.statistics import pseudo_values
from mbbcli.experiments.run.splitting import Problem
from mbbcli.threads import use_one_thread

PACKAGES = ("mbbcli", "numpy", "pandas", "scipy", "sklearn", "lightgbm", "catboost")
JACKKNIFE_BLOCKS = 30  # enough that Student's quantile is near the normal one

Job = tuple[Problem, list[Trial]]  # the trials of one split, which share its estimate
Message = tuple[str, Outcome | None]  # a trial's key; with None as it begins


def run_job(problem: Problem, trials: list[Trial]) -> Iterator[Message]:
    use_one_thread()
    prepared = cache(_prepared)  # called in each trial, so that its fault is stored with each
    for trial in trials:
        yield trial.key, None
        try:
            outcome = _outcome(trial, *prepared(problem, trial.seed))
        except (Exception, SystemExit) as error:
            cause = "" if isinstance(error, MbbError) else f"{type(error).__name__}: "
            outcome = Outcome(error=None, failure=f"{cause}{error}", versions=_versions())
        yield trial.key, outcome


def _prepared(problem: Problem, seed: int) -> tuple[Split, dict[str, Any]]:
    """The split, and the fields of an outcome that no method changes."""
    split = problem.split(seed)
    train, rows = split.train, len(split.test)
    if not rows or np.count_nonzero(train.class_counts()) < 2:
        raise MbbError(
            "The split has no test rows, or one class alone in training. Try another "
            "--train-share, or fewer --splits."
        )
    priors = train.class_counts() / len(train)
    blind = Prediction(np.full(rows, decided(priors, split.costs)), np.tile(priors, (rows, 1)))
    twins = 0 if problem.source.mixture else twin_share(train, split.test)
    return split, {"twins": twins, "majority": _metrics(split, blind)}


def _outcome(trial: Trial, split: Split, shared: dict[str, Any]) -> Outcome:
    arm, labels = trial.arm, split.test.labels
    if revision(arm.method, arm.settings, arm.folder) != arm.revision:
        raise MbbError(
            f"The worker has another version of the code of {arm.method}. Install the same "
            "versions everywhere, and restart the workers."
        )
    method = method_named(arm.method, arm.folder)
    prediction = method.predict(split, arm.settings | {"beta": arm.beta})
    metrics, given = _metrics(split, prediction), trial.dataset.splitting == "given"
    return Outcome(
        error=metrics["error"],
        seconds=prediction.seconds,
        bytes=prediction.bytes,
        missed=np.flatnonzero(prediction.labels != labels).tolist() if given else [],
        metrics=metrics,
        jackknife=_jackknife(split, prediction, metrics) if given else {},
        class_errors=class_errors(labels, prediction.labels, len(trial.dataset.labels)),
        versions=_versions(),
        **shared,
    )


def _metrics(
    split: Split, prediction: Prediction, rows: Ints | slice = slice(None)
) -> dict[Metric, float]:
    probabilities = None if prediction.probabilities is None else prediction.probabilities[rows]
    found = measured(split.test.labels[rows], prediction.labels[rows], probabilities, split.costs)
    return {metric: value for metric, value in found.items() if value is not None}


def _jackknife(
    split: Split, prediction: Prediction, whole: dict[Metric, float]
) -> dict[Metric, list[float]]:
    """Seeds share a given test table, so its uncertainty comes from leaving out parts of it."""
    units = np.arange(len(split.test)) if split.test.groups is None else split.test.groups
    distinct, unit = np.unique(units, return_inverse=True)
    if len(distinct) < 2:
        return {}
    blocks = np.random.default_rng(0).permutation(len(distinct))[unit] % JACKKNIFE_BLOCKS
    rests = [_metrics(split, prediction, np.flatnonzero(blocks != k)) for k in np.unique(blocks)]
    return {
        metric: pseudo_values(value, [rest[metric] for rest in rests]).tolist()
        for metric, value in whole.items()
        if all(metric in rest for rest in rests)
    }


def _versions() -> dict[str, str]:
    loaded = {name: sys.modules[name].__version__ for name in PACKAGES if name in sys.modules}
    return {"python": platform.python_version(), **loaded}
