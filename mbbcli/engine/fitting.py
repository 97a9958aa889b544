"""From a training set and settings to a classifier: its start, its size and its training."""

from dataclasses import dataclass
from math import sqrt
from time import perf_counter

import numpy as np

from mbbcli.engine.models import MODELS, Model
from mbbcli.engine.objectives import OBJECTIVES
from mbbcli.engine.posteriors.base import regret, sharpened
from mbbcli.engine.sample import Sample
from mbbcli.engine.settings import Settings
from mbbcli.engine.training import Path, train

PATIENCE = {"prototypes": 2.0, "scaled-prototypes": 1.0, "mlp": 1.0}
LOG = None


@dataclass(frozen=True)
class Fit:
    path: Path
    seconds: float

    @property
    def model(self) -> Model:
        return self.path[max(self.path)]


class Stopwatch:
    """Counts the estimator's time in each fit that uses it, though it is fitted only once."""

    def __init__(self, sample: Sample, estimator: str | None) -> None:
        earlier = sample.estimator_seconds.get(estimator, 0) if estimator else 0
        self._began = perf_counter() - earlier

    def seconds(self) -> float:
        return perf_counter() - self._began


def fit(sample: Sample, settings: Settings) -> Fit:
    consults = settings.objective == "mbb"
    stopwatch = Stopwatch(sample, settings.estimator if consults else None)
    if not consults:
        path = trained(sample, MODELS[settings.model].sizes(sample, settings)[0])
        return Fit(path, stopwatch.seconds())
    path = grown(sample.focused(settings.estimator), settings)
    directions = sample.estimator(settings.estimator).directions
    if directions is not None:
        path = {t: model.lifted(directions) for t, model in path.items()}
    return Fit(path, stopwatch.seconds())


def start(sample: Sample, settings: Settings) -> Model:
    return MODELS[settings.model].start(sample, settings, sample.rng("start"))


def trained(sample: Sample, settings: Settings) -> Path:
    """One run, of a model whose size is settled."""
    model = start(sample, settings)
    objective = OBJECTIVES[settings.objective](sample, settings, model, sample.rng("training"))
    if model.is_network and (warm_up := objective.warm_up(model)):
        model = train(model, warm_up)[warm_up.rounds]
    return train(model, objective)


def grown(sample: Sample, settings: Settings) -> Path:
    """Train ever larger models, until one follows the estimator as closely as is worth while."""
    judge = Judge(sample, settings)
    best: Path = {}
    least = np.inf
    for size in MODELS[settings.model].sizes(sample, settings):
        path = trained(sample, size)
        at_start, at_end = judge.regret(path[0]), judge.regret(path[max(path)])
        if LOG is not None:
            LOG.append(
                (
                    size.prototypes or size.hidden[0],
                    round(100 * at_start, 1),
                    round(100 * at_end, 1),
                    round(100 * judge.tolerance, 1),
                )
            )
        if at_start < at_end:  # MBB never leaves a model worse than it found it
            path[max(path)], at_end = path[0], at_start
        gain = least - at_end
        if gain > 0:
            best, least = path, at_end
        if least < judge.tolerance or gain < judge.tolerance / 2:
            break
    return best


class Judge:
    """Measures models against the estimator, on points like the rows to come."""

    def __init__(self, sample: Sample, settings: Settings) -> None:
        estimator, rng, rows = (
            sample.estimator(settings.estimator),
            sample.rng("judge"),
            len(sample.x),
        )
        self._points = sample.near(rng.integers(rows, size=min(max(rows, 800), 10_000)), rng)
        self._posteriors = sharpened(estimator.posteriors(self._points))
        left_out = estimator.left_out
        error = np.mean(left_out.posteriors.argmax(axis=1) != sample.y[left_out.rows])
        standard_error = sqrt(error * (1 - error) / rows)
        self.tolerance = max(PATIENCE[settings.model] * standard_error, 0.003)

    def regret(self, model: Model) -> float:
        return regret(self._posteriors, model.predict(self._points))
