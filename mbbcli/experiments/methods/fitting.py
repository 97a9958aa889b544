"""mbb's own methods at work on a split. Experiments reach the engine's fitting only from here."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from mbbcli.classifier import Classifier, Groundwork
from mbbcli.data.dataset import Dataset
from mbbcli.engine.fit import Task, supervised
from mbbcli.engine.numerics.arrays import Floats, Ints, stream
from mbbcli.engine.rows import Rows, cross_validation_folds
from mbbcli.engine.settings import Settings, checked_settings, idle_settings, implied
from mbbcli.engine.training.cross_validation import cross_validated
from mbbcli.model.encoding import Encoder

PROTOTYPE_COUNTS = (1, 2, 3, 5, 10, 20)


class Prediction(NamedTuple):
    labels: Ints
    probabilities: Floats | None  # (rows, training classes), if the method gives any
    seconds: float = 0  # of the fit
    bytes: int | None = None  # of the model, if it is one of mbb's


class Split:
    """One seed's training and test rows, and the work on them that methods share."""

    def __init__(
        self, train: Dataset, test: Dataset, seed: int, costs: Floats | None = None
    ) -> None:
        self.train, self.test, self.seed = train, test, seed
        self.costs = np.ones(len(train.classes)) if costs is None else costs
        self._groundworks: dict[tuple[str, int | None], Groundwork] = {}

    @cached_property
    def encoded(self) -> tuple[Rows, Floats]:
        """The training rows and the test rows' features, as numbers."""
        encoder = Encoder.fit(self.train.features)
        rows = self._folded(encoder.rows(self.train, self.seed))
        return rows, encoder.transform(self.test.features)

    def fit(self, method: "MbbMethod", settings: Settings) -> Classifier:
        """Fits with the same estimator share its estimate, and each is charged its time."""
        key = settings.estimator, settings.neighbours
        if key not in self._groundworks:
            self._groundworks[key] = Groundwork.of(self.train, settings, self.seed)
        groundwork = self._groundworks[key]
        task, began = Task(self._folded(groundwork.rows), self.costs, self.seed), perf_counter()
        settings = method.settle(task, settings)
        groundwork = groundwork._replace(seconds=groundwork.seconds + perf_counter() - began)
        return Classifier.fit(
            self.train, settings, self.seed, costs=self.costs, groundwork=groundwork
        )

    def by_classifier(self, classifier: Classifier) -> Prediction:
        probabilities = classifier.probabilities(self.test.features)
        labels = classifier.decide(probabilities)
        return Prediction(labels, probabilities, classifier.seconds or 0, classifier.size)

    def by_peer(self, peer: Any) -> Any:
        """What benchmarks/common.py keeps of a peer's prediction."""
        return peer.predict(self, {})[:3]

    def _folded(self, rows: Rows) -> Rows:
        """A method that cross-validates gets every fold, though the estimator may use fewer."""
        rng, train = stream(self.seed, "folds"), self.train
        folds = cross_validation_folds(rows.labels, rng, train.groups, train.times)
        return replace(rows, folds=folds)


@dataclass(frozen=True)
class MbbMethod:
    """A `Method` that is mbb's classifier with some of its settings fixed."""

    fixed: Mapping[str, Any] = field(default_factory=dict)
    takes: Collection[str] = tuple(Settings.model_fields)
    settle: Callable[[Task, Settings], Settings] = lambda _, given: given  # chooses from the rows
    library: str = "numpy"

    def settings(self, given: Mapping[str, Any]) -> Settings:
        values = {name: given[name] for name in given if name in self.takes}
        values = implied(values) | {"model": "prototypes"} | values | dict(self.fixed)
        model, objective = values["model"], values.get("objective", "mbb")
        if not checked_settings(objective=objective).objective_type.follows_estimate:
            values["estimator"] = "kernel"  # it only calibrates the probabilities
        idle = idle_settings(model, objective, values.get("estimator", "stack"))
        return checked_settings(**{name: values[name] for name in values if name not in idle})

    def predict(self, split: Split, settings: Mapping[str, Any]) -> Prediction:
        return split.by_classifier(split.fit(self, Settings(**settings)))


def untrained(task: Task, settings: Settings) -> Settings:
    return settings.model_copy(update={"epochs": 0})


def count_by_cross_validation(task: Task, settings: Settings) -> Settings:
    def predict(candidate: Settings, rows: Rows, x: Floats) -> Ints:
        run = supervised(task._replace(rows=rows), candidate)
        predicted: Ints = run.model.scores(run.embedding(x)).argmax(axis=1)
        return predicted

    candidates = [settings.model_copy(update={"prototypes": count}) for count in PROTOTYPE_COUNTS]
    return cross_validated(candidates, predict, task.rows, task.costs)
