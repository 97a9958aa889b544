"""From a training set and settings to a classifier: its start, its size and its training."""

from dataclasses import dataclass
from math import inf
from time import perf_counter

from mbbcli.engine.judge import Judge
from mbbcli.engine.models import MODELS, Model
from mbbcli.engine.objectives import OBJECTIVES
from mbbcli.engine.sample import Sample
from mbbcli.engine.settings import Settings
from mbbcli.engine.training import Path, train

LOST = 0.1  # a model with this much regret has yet to find the boundary's shape
STALLED = 0.7  # a larger model that keeps this share of the regret ends the search
DEARER = 1.6  # each size costs more than the last, so the tolerance grows by this factor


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
    if settings.objective != "mbb":
        stopwatch = Stopwatch(sample, None)
        return Fit(trained(sample, sizes(sample, settings)[0]), stopwatch.seconds())
    stopwatch = Stopwatch(sample, settings.estimator)
    path = grown(sample.focused(settings.estimator), settings)
    directions = sample.estimator(settings.estimator).directions
    if directions is not None:
        path = {t: model.lifted(directions) for t, model in path.items()}
    return Fit(path, stopwatch.seconds())


def sizes(sample: Sample, settings: Settings) -> list[Settings]:
    return MODELS[settings.model].sizes(sample, settings)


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
    least, tolerance = inf, judge.tolerance
    for size in sizes(sample, settings):
        path = trained(sample, size)
        if judge.prefers(path[0], path[max(path)]):  # MBB never leaves a model worse than it was
            path[max(path)] = path[0]
        at_end = judge.regret(path[max(path)])
        stalled = STALLED * least < at_end < LOST
        if at_end < least:
            best, least = path, at_end
        if least < tolerance or stalled:
            break
        tolerance *= DEARER
    return best
