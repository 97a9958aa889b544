"""What a worker does: train each arm on one split, and measure it on the test rows."""

import platform
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mbbcli.data.splits import twin_share
from mbbcli.engine.numerics.arrays import Ints
from mbbcli.engine.scoring import Metric, class_errors, measured
from mbbcli.errors import MbbError
from mbbcli.experiments.methods import method_named
from mbbcli.experiments.methods.fitting import Prediction, Split
from mbbcli.experiments.methods.revisions import revision
from mbbcli.experiments.records import Outcome, Trial
from mbbcli.experiments.results.statistics import pseudo_values
from mbbcli.experiments.run.splitting import Problem
from mbbcli.threads import use_one_thread

LIBRARIES = ("mbbcli", "numpy", "pandas", "scipy", "sklearn", "lightgbm", "catboost")
JACKKNIFE_BLOCKS = 30  # enough that Student's quantile is near the normal one

Report = tuple[str, Outcome | None]  # a trial's key; with None as it begins


@dataclass(frozen=True)
class SplitTask:
    """Trials on one split, which share its estimate of the posteriors."""

    problem: Problem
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

    def _outcome(self, trial: Trial) -> Outcome:
        arm, labels = trial.arm, self._split.test.labels
        if revision(arm.method, arm.settings, arm.folder) != arm.revision:
            raise MbbError(
                f"The worker has another version of the code of {arm.method}. Install the same "
                "versions everywhere, and restart the workers."
            )
        method = method_named(arm.method, arm.folder)
        prediction = method.predict(self._split, arm.settings | {"beta": arm.beta})
        metrics, given = self._metrics(prediction), trial.facts.splitting == "given"
        return Outcome(
            error=metrics["error"],
            seconds=prediction.seconds,
            twins=self._twins,
            missed=np.flatnonzero(prediction.labels != labels).tolist() if given else [],
            metrics=metrics,
            jackknife=self._jackknife(prediction, metrics) if given else {},
            majority=self._majority,
            class_errors=class_errors(labels, prediction.labels, len(trial.facts.labels)),
            versions=_versions(),
        )

    @cached_property
    def _split(self) -> Split:
        seed = self.trials[0].seed
        train, test = self.problem.split(seed)
        if not len(test) or np.count_nonzero(train.class_counts()) < 2:
            raise MbbError(
                "The split has no test rows, or one class alone in training. Try another "
                "--train-share, or fewer --splits."
            )
        return Split(train, test, seed, self.problem.data.costs.weights(train))

    @cached_property
    def _twins(self) -> float:
        drawn = self.problem.source.mixture
        return 0.0 if drawn else twin_share(self._split.train, self._split.test)

    @cached_property
    def _majority(self) -> dict[Metric, float]:
        """The metrics of the best rule that ignores the features."""
        train, rows = self._split.train, len(self._split.test)
        priors = train.class_counts() / len(train)
        label = (priors * self._split.costs).argmax()
        return self._metrics(Prediction(np.full(rows, label), np.tile(priors, (rows, 1)), 0))

    def _metrics(
        self, prediction: Prediction, rows: Ints | slice = slice(None)
    ) -> dict[Metric, float]:
        predicted, probabilities, *_ = prediction
        found = measured(
            self._split.test.labels[rows],
            predicted[rows],
            None if probabilities is None else probabilities[rows],
            self._split.costs,
        )
        return {metric: value for metric, value in found.items() if value is not None}

    def _jackknife(
        self, prediction: Prediction, whole: dict[Metric, float]
    ) -> dict[Metric, list[float]]:
        """Seeds share a given test table, so its uncertainty comes from leaving out parts of it."""
        test = self._split.test
        units = np.arange(len(test)) if test.groups is None else test.groups
        distinct, unit = np.unique(units, return_inverse=True)
        blocks = np.random.default_rng(0).permutation(len(distinct))[unit] % JACKKNIFE_BLOCKS
        if len(distinct) < 2:
            return {}
        rests = [self._metrics(prediction, np.flatnonzero(blocks != k)) for k in np.unique(blocks)]
        return {
            metric: pseudo_values(value, [rest[metric] for rest in rests]).tolist()
            for metric, value in whole.items()
            if all(metric in rest for rest in rests)
        }


def _versions() -> dict[str, str]:
    loaded = {name: sys.modules[name].__version__ for name in LIBRARIES if name in sys.modules}
    return {"python": platform.python_version(), **loaded}
