"""scikit-learn's classifiers, seeded and set up as a careful user would."""

from collections.abc import Callable
from typing import Any

from mbbcli.engine.cross_validation import FOLDS, stratified_folds
from mbbcli.engine.sample import Sample

SVC_COSTS = (0.1, 1, 10, 100)
SVC_WIDTHS = (0.1, 0.3, 1, 3)  # γ·d


def random_state(sample: Sample) -> int:
    return sample.seed % 2**32


def svc_cv(sample: Sample) -> Any:
    from sklearn.model_selection import GridSearchCV, PredefinedSplit
    from sklearn.svm import SVC

    rng = sample.rng("svc folds")
    folds = PredefinedSplit(stratified_folds(sample, FOLDS, least_rows=2, rng=rng))
    if not folds.get_n_splits():
        return SVC(gamma="auto")
    grid = {"C": SVC_COSTS, "gamma": [width / sample.x.shape[1] for width in SVC_WIDTHS]}
    return GridSearchCV(SVC(), grid, cv=folds, error_score="raise")


def forest(sample: Sample) -> Any:
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(random_state=random_state(sample))


def boosting(sample: Sample) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier

    # Early stopping holds out a share of every class, and fails on a class of one row.
    stopping = False if 1 in sample.counts else "auto"
    return HistGradientBoostingClassifier(
        early_stopping=stopping, random_state=random_state(sample)
    )


def logistic(sample: Sample) -> Any:
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(max_iter=1000)


def perceptron(sample: Sample) -> Any:
    from sklearn.neural_network import MLPClassifier

    return MLPClassifier(random_state=random_state(sample))


# Each gives an unfitted estimator for the sample.
PEERS: dict[str, Callable[[Sample], Any]] = {
    "svc-cv": svc_cv,
    "forest": forest,
    "boosting": boosting,
    "logistic": logistic,
    "sklearn-mlp": perceptron,
}
