"""Other people's classifiers, seeded and set up as a careful user would."""

import warnings
from collections.abc import Callable, Mapping
from functools import cache, partial
from pkgutil import resolve_name
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mbbcli.engine.embedding import standard_embedding
from mbbcli.engine.numerics.arrays import Floats, Ints
from mbbcli.engine.posteriors import borrowed
from mbbcli.engine.posteriors.booster import lightgbm
from mbbcli.engine.rows import Rows
from mbbcli.engine.scoring import decided
from mbbcli.errors import MbbError, WrongCallError
from mbbcli.experiments.methods.fitting import Prediction, Split
from mbbcli.plugins import loading, search_in
from mbbcli.threads import use_one_thread

SVC_COSTS = (0.1, 1, 10, 100)
SVC_WIDTHS = (0.1, 0.3, 1, 3)  # γ·d
MOST_BOOSTING_CATEGORIES = 255  # scikit-learn's limit; a column with more is taken for numbers

Transform = Callable[[Floats], Any]  # from encoded rows to a copy in the form that a peer takes


class Peer(NamedTuple):
    """A `Method` made of an estimator with `fit` and `predict`, as in scikit-learn."""

    build: Callable[[Rows, int], Any]  # an unfitted estimator, from the rows and a seed
    view: Callable[[Rows], Transform] = standard_embedding
    library: str = "scikit-learn"
    takes: tuple[str, ...] = ()

    def settings(self, given: Mapping[str, Any]) -> None:
        return None

    def predict(self, split: Split, settings: Mapping[str, Any]) -> Prediction:
        """Costs weigh its probabilities, as they do ours; if it has none, its rows."""
        (rows, test_x), costs = split.encoded, split.costs
        estimator, view = self.build(rows, split.seed % 2**32), self.view(rows)
        has_costs, has_probabilities = np.ptp(costs) > 0, hasattr(estimator, "predict_proba")
        weighs_rows = has_costs and not has_probabilities
        weights = {"sample_weight": costs[rows.labels]} if weighs_rows else {}
        probabilities = None
        use_one_thread()  # building it may have loaded more libraries
        with warnings.catch_warnings(action="ignore"):  # or each split would repeat them
            # It gets copies, since it may write into its input.
            x, began = view(rows.x), perf_counter()
            estimator.fit(x, rows.labels.copy(), **weights)
            seconds = perf_counter() - began
            labels = np.ravel(estimator.predict(view(test_x)))
            if has_probabilities:
                probabilities = np.zeros((len(test_x), len(costs)))  # a class may have no rows
                known = getattr(estimator, "classes_", np.unique(rows.labels))
                probabilities[:, np.asarray(known, np.intp)] = estimator.predict_proba(view(test_x))
        if len(labels) != len(test_x) or not np.isin(labels, rows.labels).all():
            raise MbbError(
                "Its `predict` must give, for each row, one of the labels that `fit` got."
            )
        if has_costs and probabilities is not None:
            labels = decided(probabilities, costs)
        return Prediction(labels.astype(np.intp), probabilities, seconds)


def built(path: str, rows: Rows | None, seed: int, **options: Any) -> Any:
    """A fresh estimator from `module:name`, seeded wherever its author left the seed open."""
    np.random.seed(seed)  # noqa: NPY002 (a user's code may draw from the global stream)
    return borrowed.built(resolve_name(path), seed, **options)


def as_they_are(rows: Rows) -> Transform:
    return np.array


def one_hot_with_gaps(rows: Rows) -> Transform:
    embedding = standard_embedding(rows)

    def view(x: Floats) -> Floats:
        vectors = embedding(x)
        columns = embedding.blocks[0].columns  # type: ignore[attr-defined]
        vectors[:, : len(columns)] = x[:, columns]
        return vectors

    return view


def with_text_codes(rows: Rows) -> Transform:
    """CatBoost takes categories as whole numbers, in a frame."""
    whole = dict.fromkeys(np.flatnonzero(rows.levels).tolist(), int)
    return lambda x: pd.DataFrame(x).fillna(dict.fromkeys(whole, -1)).astype(whole)


def svc_cv(rows: Rows, seed: int) -> Any:
    from sklearn.model_selection import GridSearchCV, PredefinedSplit
    from sklearn.svm import SVC

    if not len(rows.held):
        return SVC(gamma="auto")
    features = standard_embedding(rows)(rows.x[:1]).shape[1]
    grid = {"C": SVC_COSTS, "gamma": [width / features for width in SVC_WIDTHS]}
    return GridSearchCV(SVC(), grid, cv=PredefinedSplit(rows.folds), error_score="raise")


def boosting(rows: Rows, seed: int) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier

    return HistGradientBoostingClassifier(
        categorical_features=(rows.levels > 0) & (rows.levels <= MOST_BOOSTING_CATEGORIES),
        # Early stopping holds out a share of every class, and fails on a class of one row.
        early_stopping=False if 1 in rows.counts else "auto",
        random_state=seed,
    )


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

    def fit(self, x: Floats, labels: Ints) -> None:
        self.classes_, codes = np.unique(labels, return_inverse=True)
        parameters = {"seed": self._seed, "num_threads": 1, "force_col_wise": True, "verbosity": -1}
        task = {"objective": "multiclass", "num_class": len(self.classes_)}
        task = task if len(self.classes_) > 2 else {"objective": "binary"}
        table = self._library.Dataset(x, codes, categorical_feature=self._categories)
        self._booster = self._library.train(task | parameters, table)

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

    def fit(self, x: Floats, labels: Ints) -> None:
        pass

    def predict_proba(self, x: Floats) -> Floats:
        return np.tile(self._shares, (len(x), 1))

    def predict(self, x: Floats) -> Ints:
        return np.full(len(x), self._shares.argmax())


PEERS = {
    "majority": Peer(Majority, as_they_are, "numpy"),
    "lightgbm": Peer(DefaultLightgbm, as_they_are, "lightgbm"),
    "catboost": Peer(catboost, with_text_codes, "catboost"),
    "svc-cv": Peer(svc_cv),
    "forest": Peer(partial(built, "sklearn.ensemble:RandomForestClassifier"), one_hot_with_gaps),
    "boosting": Peer(boosting, as_they_are),
    "logistic": Peer(partial(built, "sklearn.linear_model:LogisticRegression", max_iter=1000)),
    "sklearn-mlp": Peer(partial(built, "sklearn.neural_network:MLPClassifier")),
}


@cache
def imported(path: str, folder: str) -> Peer:
    """A user's own estimator, from the installed packages or else from `folder`."""
    search_in(folder)
    with loading("method", path, folder):
        estimator = built(path, rows=None, seed=0)
    if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        raise WrongCallError(f"{path} gives no estimator: it needs `fit` and `predict` methods.")
    return Peer(partial(built, path), library="numpy")
