"""Peers that fit in so many bytes: a tree, LightGBM, a logistic regression and a perceptron.

A weight costs 1 byte, the scaling of a numeric column 8, and a tree's leaf 4. Nothing is really
rounded to a byte, which favours the peers. Each chooses among a few shapes and penalties on a fifth
of the training rows, and is then fitted to all of them.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from mbbcli.engine.rows import Rows
from mbbcli.experiments.methods.peers import Peer, one_hot_with_gaps

SCALING, LEAF = 8, 4  # bytes
LEAST_UNITS = 8  # a perceptron drops features rather than have fewer hidden units


class Task(NamedTuple):
    x: np.ndarray
    labels: np.ndarray
    budget: int
    seed: int

    @property
    def outputs(self) -> int:
        classes = len(np.unique(self.labels))
        return classes if classes > 2 else 1


Candidates = Callable[[Task], Iterator[Any]]  # unfitted estimators, each within the budget


def trees(task: Task) -> Iterator[Any]:
    for part, least_rows in product((1, 4, 16), (1, 5, 20)):
        leaves = max(task.budget // LEAF // part, 2)
        yield DecisionTreeClassifier(
            max_leaf_nodes=leaves, min_samples_leaf=least_rows, random_state=task.seed
        )


def boosted_trees(task: Task) -> Iterator[Any]:
    for leaves, rate in product((2, 4, 8, 24), (0.03, 0.1, 0.4)):
        if rounds := task.budget // (LEAF * leaves * task.outputs):
            options = {"n_jobs": 1, "verbosity": -1, "random_state": task.seed}
            yield LGBMClassifier(
                num_leaves=leaves, n_estimators=rounds, learning_rate=rate, **options
            )


def regressions(task: Task) -> Iterator[Any]:
    kept, _ = affordable(task, task.budget - task.outputs, task.outputs)
    for inverse_penalty in 0.01, 0.1, 1, 10:
        yield on_features(kept, LogisticRegression(C=inverse_penalty, max_iter=300))


def perceptrons(task: Task) -> Iterator[Any]:
    kept, scaling = affordable(
        task, task.budget - weights(0, LEAST_UNITS, task.outputs), LEAST_UNITS
    )
    for layers, penalty in (1, 3), (1, 0.3), (1, 0.01), (2, 0.01):
        units = 1
        while scaling + weights(len(kept), *[units + 1] * layers, task.outputs) <= task.budget:
            units += 1
        options = {"learning_rate_init": 0.004, "max_iter": 100, "random_state": task.seed}
        yield on_features(kept, MLPClassifier([units] * layers, alpha=penalty, **options))


def weights(*widths: int) -> int:
    """Of a perceptron with these layers, biases included."""
    return sum((below + 1) * above for below, above in pairwise(widths))


def affordable(task: Task, room: int, weights_each: int) -> tuple[np.ndarray, int]:
    """The features of the highest F-scores that fit in `room`, and the bytes of their scaling."""
    order = np.argsort(-np.nan_to_num(f_classif(task.x, task.labels)[0]), kind="stable")
    scaling = SCALING * ~np.isin(task.x, (0, 1)).all(axis=0)[order]
    fits = np.cumsum(scaling + weights_each) <= room
    return np.sort(order[fits]), int(scaling[fits].sum())


def on_features(kept: np.ndarray, estimator: Any) -> Any:
    return make_pipeline(make_column_transformer(("passthrough", kept)), estimator)


class Chosen:
    """The candidate that errs least on a fifth of the rows."""

    def __init__(self, candidates: Candidates, budget: int, rows: Rows, seed: int) -> None:
        self._candidates, self._budget, self._seed = candidates, budget, seed

    def fit(self, x: np.ndarray, labels: np.ndarray) -> None:
        held = np.random.default_rng(self._seed).permutation(len(x)) % 5 == 0

        def error(candidate: Any) -> float:
            fitted = clone(candidate).fit(x[~held], labels[~held])
            return float(np.mean(fitted.predict(x[held]) != labels[held]))

        task = Task(x, labels, self._budget, self._seed)
        self.best = min(self._candidates(task), key=error).fit(x, labels)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.best.predict(x)


def sized_peers(budget: int) -> dict[str, Peer]:
    return {
        "tree": Peer(partial(Chosen, trees, budget), one_hot_with_gaps),
        "lightgbm": Peer(partial(Chosen, boosted_trees, budget), one_hot_with_gaps, "lightgbm"),
        "logistic": Peer(partial(Chosen, regressions, budget)),
        "mlp": Peer(partial(Chosen, perceptrons, budget)),
    }
