"""Fitting any arm to a split's training rows, and predicting its test rows."""

import warnings
from dataclasses import replace
from functools import cached_property
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from mbbcli.classifier import Classifier, Groundwork
from mbbcli.data.dataset import Dataset
from mbbcli.engine.fit import Task
from mbbcli.engine.numerics.arrays import Floats, Ints, stream
from mbbcli.engine.rows import Rows, cross_validation_folds
from mbbcli.engine.settings import Settings
from mbbcli.errors import MbbError
from mbbcli.experiments.imported import imported
from mbbcli.experiments.methods import METHODS, Method
from mbbcli.experiments.peers import PEERS, Peer
from mbbcli.experiments.records import Arm
from mbbcli.model.encoding import Encoder
from mbbcli.threads import use_one_thread


class Prediction(NamedTuple):
    labels: Ints
    probabilities: Floats | None  # (rows, training classes), if the method gives any
    seconds: float  # of the fit


class Split:
    """Arms with the same estimator share its estimate, and each is charged its time."""

    def __init__(
        self, train: Dataset, test: Dataset, seed: int, costs: Floats | None = None
    ) -> None:
        self.train, self.test, self.seed = train, test, seed
        self.costs = np.ones(len(train.classes)) if costs is None else costs
        self._groundworks: dict[tuple[str, int | None], Groundwork] = {}

    def predict(self, arm: Arm) -> Prediction:
        if arm.method in PEERS:
            return self.by_peer(PEERS[arm.method])
        if arm.method not in METHODS:
            return self.by_peer(Peer(lambda _, seed: imported(arm.method, arm.folder).build(seed)))
        return self.by_classifier(
            self.fit(METHODS[arm.method], Settings(**arm.settings, beta=arm.beta))
        )

    def fit(self, method: Method, settings: Settings) -> Classifier:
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
        return Prediction(classifier.decide(probabilities), probabilities, classifier.seconds or 0)

    def by_peer(self, peer: Peer) -> Prediction:
        """Costs weigh a peer's probabilities, as they do ours; if it has none, its rows."""
        rows, test_x = self._encoded
        estimator, view = peer.build(rows, self.seed % 2**32), peer.view(rows)
        has_costs, has_probabilities = np.ptp(self.costs) > 0, hasattr(estimator, "predict_proba")
        weighs_rows = has_costs and not has_probabilities
        weights = {"sample_weight": self.costs[rows.labels]} if weighs_rows else {}
        use_one_thread()  # building it may have loaded more libraries
        with warnings.catch_warnings(action="ignore"):  # or each split would repeat them
            # Each view is a copy, since an estimator may write into its input.
            x, began = view(rows.x), perf_counter()
            estimator.fit(x, rows.labels.copy(), **weights)
            seconds = perf_counter() - began
            predicted = np.ravel(estimator.predict(view(test_x)))
            probabilities = (
                self._all_classes(estimator, view(test_x)) if has_probabilities else None
            )
        if predicted.shape != self.test.labels.shape or not np.isin(predicted, rows.labels).all():
            raise MbbError(
                "Its `predict` must give, for each row, one of the labels that `fit` got."
            )
        if has_costs and probabilities is not None:
            predicted = (probabilities * self.costs).argmax(axis=1)
        return Prediction(predicted.astype(np.intp), probabilities, seconds)

    def _all_classes(self, estimator: Any, x: Any) -> Floats:
        """Its probabilities, with zeros for any class that had no training rows."""
        probabilities = np.zeros((len(x), len(self.costs)))
        known = getattr(estimator, "classes_", np.unique(self.train.labels))
        probabilities[:, np.asarray(known, np.intp)] = estimator.predict_proba(x)
        return probabilities

    def _folded(self, rows: Rows) -> Rows:
        """A method that cross-validates gets every fold, though the estimator may use fewer."""
        rng, train = stream(self.seed, "folds"), self.train
        folds = cross_validation_folds(rows.labels, rng, train.groups, train.times)
        return replace(rows, folds=folds)

    @cached_property
    def _encoded(self) -> tuple[Rows, Floats]:
        encoder = Encoder.fit(self.train.features)
        return self._folded(encoder.rows(self.train, self.seed)), encoder.transform(
            self.test.features
        )
