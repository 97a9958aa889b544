"""Fitting any arm to a split's training rows, and predicting its test rows."""

import warnings
from time import perf_counter
from typing import NamedTuple

import numpy as np

from mbbcli.data.dataset import Dataset
from mbbcli.data.encoding import Encoder
from mbbcli.engine.arrays import Floats, Ints
from mbbcli.engine.sample import Sample
from mbbcli.engine.settings import Settings
from mbbcli.errors import MbbError
from mbbcli.experiments.imported import imported
from mbbcli.experiments.methods import METHODS
from mbbcli.experiments.peers import PEERS, random_state
from mbbcli.experiments.records import Arm
from mbbcli.threads import use_one_thread


class Prediction(NamedTuple):
    labels: Ints
    probabilities: Floats | None  # (rows, training classes), if the method gives any
    seconds: float  # of the fit


class Split:
    def __init__(self, train: Dataset, test: Dataset, seed: int) -> None:
        self.train, self.test, self.seed = train, test, seed
        encoder = Encoder.fit(train.features)
        x = encoder.transform(train.features)
        self.sample = Sample(x, train.labels, len(train.classes), seed)
        self.test_x, self.test_y = encoder.transform(test.features), test.labels

    def predict(self, arm: Arm) -> Prediction:
        return self._own(arm) if arm.method in METHODS else self._foreign(arm)

    def _own(self, arm: Arm) -> Prediction:
        fit = METHODS[arm.method].fit(self.sample, Settings(**arm.settings, beta=arm.beta))
        return Prediction(fit.model.predict(self.test_x), None, fit.seconds)

    def _foreign(self, arm: Arm) -> Prediction:
        sample = self.sample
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
            predicted = np.ravel(estimator.predict(self.test_x.copy()))
        if predicted.shape != self.test_y.shape or not np.isin(predicted, sample.y).all():
            raise MbbError(
                "Its `predict` must give, for each row, one of the labels that `fit` got."
            )
        return Prediction(predicted, None, seconds)
