"""Someone else's classifier as a member: anything with `fit` and `predict_proba`."""

import warnings
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np

from mbbcli.engine.embedding import standard_embedding
from mbbcli.engine.numerics.arrays import Floats, Ints, one_hot, softmax
from mbbcli.engine.posteriors.estimate import Chain, Estimate, Posteriors, Priors, bagged
from mbbcli.engine.rows import Rows, each_fold
from mbbcli.errors import MbbError


def built(source: Any, seed: int, **options: Any) -> Any:
    """A fresh estimator from an instance or its maker, seeded wherever the seed was left open."""
    is_instance = hasattr(source, "fit") and not isinstance(source, type)
    estimator = deepcopy(source) if is_instance else source(**options)
    for name, value in getattr(estimator, "get_params", dict)().items():
        if name.endswith("random_state") and value is None:
            estimator.set_params(**{name: seed})
    return estimator


def borrowed(source: Any, rows: Rows, rng: np.random.Generator) -> Estimate:
    """One copy learns without each fold, on the standard embedding."""
    embedding = standard_embedding(rows)
    x, seed = embedding(rows.x), int(rng.integers(2**31))
    models = [
        Chain((embedding, _guarded(_fitted, source, x[~fold], rows.labels[~fold], rows, seed)))
        for fold in each_fold(rows.folds)
    ]
    return bagged(models, rows)


def _fitted(source: Any, x: Floats, labels: Ints, rows: Rows, seed: int) -> Posteriors:
    present, codes = np.unique(labels, return_inverse=True)
    if len(present) == 1:
        return Priors(one_hot(present, rows.classes)[0])
    estimator = built(source, seed)
    estimator.fit(x, codes)

    def posteriors(x: Floats) -> Floats:
        found = np.zeros((len(x), rows.classes), np.float32)
        found[:, present] = _probabilities(estimator, x, len(present))
        if not (np.isfinite(found).all() and found.min() >= 0):
            raise ValueError("its probabilities are not all numbers from 0 to 1")
        return found

    return partial(_guarded, posteriors)


def _probabilities(estimator: Any, x: Floats, classes: int) -> Any:
    """Scores or bare labels will do too, since the stack calibrates them."""
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(x)
    if hasattr(estimator, "decision_function"):
        scores = np.asarray(estimator.decision_function(x), np.float32)
        return softmax(scores if scores.ndim > 1 else np.column_stack([0 * scores, scores]))
    return one_hot(np.ravel(estimator.predict(x)).astype(np.intp), classes)


def _guarded(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # or each fold would repeat them
            return function(*arguments)
    except Exception as error:
        raise MbbError(f"The estimator failed ({type(error).__name__}: {error}).") from error
