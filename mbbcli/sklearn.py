"""MBB as a scikit-learn estimator: a thin layer on `Classifier`."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from mbbcli.classifier import Classifier
from mbbcli.data.costs import Costs
from mbbcli.data.frames import (
    as_frame,
    as_pandas,
    columns_named,
    goes_by_names,
    holds_numbers_only,
    training_rows,
)
from mbbcli.engine.numerics.arrays import Floats
from mbbcli.engine.settings import Settings, checked_settings

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils import Tags, check_consistent_length, check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "MBBClassifier needs scikit-learn 1.6 or newer: pip install 'scikit-learn>=1.6'"
    ) from error

Rows = Any  # whatever scikit-learn takes: an array, lists, a DataFrame


class MBBClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier trained to the Bayes boundary in one run, with no tuning.

    The parameters are the flags of `mbb train`, and None leaves one at its default;
    `random_state` is `--seed`, and `class_weight` is `--cost` or, as "balanced", `--balance`.
    `estimator` may also be a classifier object, whose posteriors the small model then follows.
    X needs no scaling, and may hold gaps and text columns.
    After `fit`, `classifier_` is the model that `mbb train` would have made.
    """

    def __init__(
        self,
        *,
        model: str | None = None,
        max_bytes: int | str | None = None,
        objective: str | None = None,
        estimator: Any = None,
        neighbours: int | None = None,
        beta: float | None = None,
        prototypes: int | None = None,
        hidden: int | Sequence[int] | None = None,
        activation: str | None = None,
        optimizer: str | None = None,
        rate: float | None = None,
        momentum: float | None = None,
        batch_size: int | None = None,
        epochs: int | None = None,
        rounds: int | None = None,
        anchors: int | None = None,
        noise: float | None = None,
        independent: bool = False,
        class_weight: Mapping[Any, float] | str | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.model = model
        self.max_bytes = max_bytes
        self.objective = objective
        self.estimator = estimator
        self.neighbours = neighbours
        self.beta = beta
        self.prototypes = prototypes
        self.hidden = hidden
        self.activation = activation
        self.optimizer = optimizer
        self.rate = rate
        self.momentum = momentum
        self.batch_size = batch_size
        self.epochs = epochs
        self.rounds = rounds
        self.anchors = anchors
        self.noise = noise
        self.independent = independent
        self.class_weight = class_weight
        self.random_state = random_state

    def fit(self, X: Rows, y: ArrayLike, groups: ArrayLike | None = None) -> Self:  # noqa: N803
        """Rows with the same entry in `groups` stay together whenever rows are held out."""
        given = {
            name: value for name, value in self.get_params(deep=False).items() if value is not None
        }
        settings = checked_settings(**{k: given[k] for k in Settings.model_fields if k in given})

        targets = validate_data(self, y=y)
        check_classification_targets(targets)
        check_consistent_length(X, targets, groups)
        rows, schema = training_rows(self._checked(as_pandas(X), reset=True), targets, groups)
        classes = np.unique(targets)
        self.classifier_ = Classifier.fit(
            rows,
            settings,
            self._seed(),
            costs=Costs.of_class_weight(self.class_weight, classes).weights(rows),
            schema=schema,
            independent=self.independent,
        )
        self.classes_ = classes
        return self

    def predict(self, X: Rows) -> NDArray[Any]:  # noqa: N803
        features = self._as_in_training(X)
        return self.classes_[self.classifier_.predict(features)]

    def predict_proba(self, X: Rows) -> Floats:  # noqa: N803
        """Calibrated probabilities (rows, classes). Without costs, the largest is predicted."""
        features = self._as_in_training(X)
        return self.classifier_.probabilities(features)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _seed(self) -> int:
        generator = check_random_state(self.random_state)
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(generator.randint(2**31 - 1))

    def _as_in_training(self, x: Rows) -> pd.DataFrame:
        check_is_fitted(self, "classifier_")
        x, schema = as_pandas(x), self.classifier_.schema
        names = [name for name in schema.columns if name != schema.label]
        if goes_by_names(x, names) and x.shape[1] == len(names):
            x = columns_named(x, names)
        return self._checked(x, reset=False).set_axis(names, axis=1)

    def _checked(self, x: Rows, reset: bool) -> pd.DataFrame:
        """`x` as a frame, after scikit-learn's checks. An array of numbers is not copied."""
        mixed = isinstance(x, np.ndarray) and x.dtype.kind in "OUMm"
        if not (mixed or isinstance(x, list | tuple | pd.DataFrame)):
            return as_frame(validate_data(self, x, reset=reset, ensure_all_finite="allow-nan"))
        frame = as_frame(x)
        unchecked = not holds_numbers_only(frame)
        validate_data(
            self, x, reset=reset, skip_check_array=unchecked, ensure_all_finite="allow-nan"
        )
        return frame
