"""mbb's own methods at work on a split. Experiments reach the engine's fitting only from here."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from mbbcli.classifier import Classifier, EstimatedRows
from mbbcli.data.dataset import Dataset
from mbbcli.engine.fit import supervised
from mbbcli.engine.folds.splitters import cross_validation_folds
from mbbcli.engine.numerics.arrays import Floats, Ints, stream
from mbbcli.engine.rows import Rows
from mbbcli.engine.scoring import relative_costs
from mbbcli.engine.settings import AUTO, OF_AUTO, Settings, checked_settings, idle_settings, implied
from mbbcli.engine.training.cross_validation import cross_validated
from mbbcli.engine.training.runs import Task
from mbbcli.model.preparation import Prepared

PROTOTYPE_COUNTS = (1, 2, 3, 5, 10, 20)


class Prediction(NamedTuple):
    labels: Ints
    probabilities: Floats | None  # (rows, training classes), if the method gives any
    seconds: float = 0  # of the fit
    bytes: int | None = None  # of the model, if it is one of mbb's


class Split:
    """One seed's training and test rows, and the work on them that methods share."""

    def __init__(
        self,
        train: Dataset,
        test: Dataset,
        seed: int,
        costs: Floats | None = None,
        independent: bool = False,
    ) -> None:
        self.train, self.test, self.seed, self.independent = train, test, seed, independent
        self.costs = np.ones(len(train.classes)) if costs is None else costs
        self._estimated: dict[tuple[str, int | None], EstimatedRows] = {}

    @cached_property
    def encoded(self) -> tuple[Rows, Floats]:
        """The training rows and the test rows' features, as numbers."""
        encoder, _, rows = Prepared.of(self.train, self.seed, self.independent, pooled=False)
        return self._folded(rows), encoder.transform(self.test.features)

    def fit(self, method: "MbbMethod", settings: Settings) -> Classifier:
        """Fits with the same estimator share its estimate, and each is charged its time."""
        key = settings.estimator, settings.neighbours
        if key not in self._estimated:
            np.random.seed(self.seed % 2**32)  # noqa: NPY002 (a user's code may draw from it)
            self._estimated[key] = EstimatedRows.of(
                self.train, settings, self.seed, self.independent
            )
        shared = self._estimated[key]
        rows = self._folded(shared.prepared.rows)
        task, began = Task(rows, relative_costs(self.costs, rows.counts), self.seed), perf_counter()
        settings = method.settle(task, settings)
        shared = shared._replace(seconds=shared.seconds + perf_counter() - began)
        return Classifier.fit(self.train, settings, self.seed, costs=self.costs, shared=shared)

    def by_classifier(self, classifier: Classifier) -> Prediction:
        probabilities = classifier.probabilities(self.test.features)
        labels = classifier.decide(probabilities)
        return Prediction(labels, probabilities, classifier.seconds or 0, classifier.size)

    def _folded(self, rows: Rows) -> Rows:
        """A method that cross-validates gets every fold, though the estimator may use fewer."""
        return replace(rows, folds=cross_validation_folds(rows, stream(self.seed, "folds")))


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
        if values["model"] == AUTO and values.get("objective") not in OF_AUTO:
            values.pop("objective", None)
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
        predicted: Ints = run.scores(x).argmax(axis=1)
        return predicted

    candidates = [settings.model_copy(update={"prototypes": count}) for count in PROTOTYPE_COUNTS]
    return cross_validated(candidates, predict, task.rows, task.costs)
