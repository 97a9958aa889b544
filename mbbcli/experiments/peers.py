"""Other people's classifiers, seeded and set up as a careful user would."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from mbbcli.engine.embedding import standard_embedding
from mbbcli.engine.numerics.arrays import Floats, Ints
from mbbcli.engine.posteriors.trees import lightgbm
from mbbcli.engine.rows import Rows

SVC_COSTS = (0.1, 1, 10, 100)
SVC_WIDTHS = (0.1, 0.3, 1, 3)  # γ·d
MOST_BOOSTING_CATEGORIES = 255  # scikit-learn's limit; a column with more is taken for numbers

View = Callable[[Floats], Any]  # from encoded rows to what a peer takes


def as_they_are(rows: Rows) -> View:
    return np.array


def one_hot_with_gaps(rows: Rows) -> View:
    embedding = standard_embedding(rows)

    def view(x: Floats) -> Floats:
        vectors = embedding(x)
        columns = embedding.blocks[0].columns  # type: ignore[attr-defined]
        vectors[:, : len(columns)] = x[:, columns]
        return vectors

    return view


def with_text_codes(rows: Rows) -> View:
    """CatBoost takes categories as whole numbers, in a frame."""
    whole = dict.fromkeys(np.flatnonzero(rows.levels).tolist(), int)
    return lambda x: pd.DataFrame(x).fillna(dict.fromkeys(whole, -1)).astype(whole)


class Peer(NamedTuple):
    build: Callable[[Rows, int], Any]  # an unfitted estimator, from the rows and a seed
    library: str = "scikit-learn"  # as pip knows it
    view: Callable[[Rows], View] = standard_embedding


def svc_cv(rows: Rows, seed: int) -> Any:
    from sklearn.model_selection import GridSearchCV, PredefinedSplit
    from sklearn.svm import SVC

    if not len(rows.held):
        return SVC(gamma="auto")
    features = standard_embedding(rows)(rows.x[:1]).shape[1]
    grid = {"C": SVC_COSTS, "gamma": [width / features for width in SVC_WIDTHS]}
    return GridSearchCV(SVC(), grid, cv=PredefinedSplit(rows.folds), error_score="raise")


def forest(rows: Rows, seed: int) -> Any:
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(random_state=seed)


def boosting(rows: Rows, seed: int) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier

    return HistGradientBoostingClassifier(
        categorical_features=(rows.levels > 0) & (rows.levels <= MOST_BOOSTING_CATEGORIES),
        # Early stopping holds out a share of every class, and fails on a class of one row.
        early_stopping=False if 1 in rows.counts else "auto",
        random_state=seed,
    )


def logistic(rows: Rows, seed: int) -> Any:
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(max_iter=1000)


def perceptron(rows: Rows, seed: int) -> Any:
    from sklearn.neural_network import MLPClassifier

    return MLPClassifier(random_state=seed)


def catboost(rows: Rows, seed: int) -> Any:
    from catboost import CatBoostClassifier

    return CatBoostClassifier(
        cat_features=np.flatnonzero(rows.levels).tolist(),
        random_seed=seed,
        thread_count=1,
        verbose=False,
        allow_writing_files=False,
    )


class DefaultLightgbm:
    """Through LightGBM's own interface, which needs no scikit-learn."""

    def __init__(self, rows: Rows, seed: int) -> None:
        self._library, self._seed = lightgbm(), seed % 2**31
        self._categories = np.flatnonzero(rows.levels).tolist()

    def fit(self, x: Floats, labels: Ints) -> Self:
        self.classes_, codes = np.unique(labels, return_inverse=True)
        task = {"objective": "multiclass", "num_class": len(self.classes_)}
        parameters: dict[str, Any] = {"objective": "binary"} if len(self.classes_) <= 2 else task
        parameters |= {
            "seed": self._seed,
            "num_threads": 1,
            "force_col_wise": True,
            "verbosity": -1,
        }
        table = self._library.Dataset(x, codes, categorical_feature=self._categories)
        self._booster = self._library.train(parameters, table)
        return self

    def predict_proba(self, x: Floats) -> Floats:
        p: Floats = self._booster.predict(x, num_threads=1)
        return p if p.ndim == 2 else np.column_stack([1 - p, p])[:, : len(self.classes_)]

    def predict(self, x: Floats) -> Ints:
        predicted: Ints = self.classes_[self.predict_proba(x).argmax(axis=1)]
        return predicted


class Majority:
    """Always the largest class."""

    def __init__(self, rows: Rows, seed: int) -> None:
        self.classes_, self._shares = np.arange(rows.classes), rows.counts / len(rows)

    def fit(self, x: Floats, labels: Ints) -> Self:
        return self

    def predict_proba(self, x: Floats) -> Floats:
        return np.tile(self._shares, (len(x), 1))

    def predict(self, x: Floats) -> Ints:
        return np.full(len(x), self._shares.argmax())


PEERS = {
    "majority": Peer(Majority, "numpy", as_they_are),
    "lightgbm": Peer(DefaultLightgbm, "lightgbm", as_they_are),
    "catboost": Peer(catboost, "catboost", with_text_codes),
    "svc-cv": Peer(svc_cv),
    "forest": Peer(forest, view=one_hot_with_gaps),
    "boosting": Peer(boosting, view=as_they_are),
    "logistic": Peer(logistic),
    "sklearn-mlp": Peer(perceptron),
}
