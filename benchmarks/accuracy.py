"""Test errors of mbb's models beside CatBoost, LightGBM and a cross-validated SVC."""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np
from common import Figures, fitted, predicted, print_means
from real_tables import FRESH, LARGE, SMALL, real_table

from mbbcli.classifier import Classifier
from mbbcli.data.catalog import BENCHMARK_SETS, named
from mbbcli.data.costs import Costs
from mbbcli.data.sources import open_source
from mbbcli.data.splits import stratified_halves
from mbbcli.engine.scoring import balanced_error
from mbbcli.engine.settings import Settings
from mbbcli.experiments.methods.fitting import Split
from mbbcli.threads import use_one_thread

SLOW = ("hotel", "ames", "splice", *LARGE)  # CatBoost takes minutes, so they get one split
QUICK = ("attrition", "credit", "churn", "juice", "mortgage", "email", "computers", "hypothyroid")
FEW_ROWS = tuple(name for name in BENCHMARK_SETS if named(name).paper or named(name).rows < 3000)
IMBALANCE = 3  # times the smallest class's rows in the largest


def real_splits(name: str, seed: int) -> list[Split]:
    table, seeds = real_table(name), range(seed, seed + (1 if name in SLOW else 3))
    return [Split(*stratified_halves(table, each), each) for each in seeds]


def catalog_splits(name: str, seed: int) -> list[Split]:
    source = open_source(name)
    count = 3 if named(name).rows > 5000 and not source.mixture else 10
    return [Split(*source.split(each), each) for each in range(seed, seed + count)]


def percent_wrong(labels: np.ndarray, split: Split) -> float:
    return 100 * float(np.mean(labels != split.test.labels))


def errors(split: Split, methods: dict[str, str], **given: object) -> Figures:
    return {
        column: percent_wrong(predicted(method, split, **given).labels, split)
        for column, method in methods.items()
    }


def brier(probabilities: np.ndarray, split: Split) -> float:
    targets = np.eye(probabilities.shape[1])[split.test.labels]
    return 100 * float(((probabilities - targets) ** 2).sum(axis=1).mean())


def beside_boosting(split: Split) -> Figures:
    """`auto` is fitted as `train` fits it, with the error that it expects."""
    auto = Classifier.fit(split.train, Settings(), split.seed)
    ours, theirs = split.by_classifier(auto), predicted("catboost", split)
    error = percent_wrong(ours.labels, split)
    return {
        "auto": error,
        **errors(split, {"CatBoost": "catboost", "LightGBM": "lightgbm"}),
        "auto's Brier": brier(ours.probabilities, split),
        "CatBoost's Brier": brier(theirs.probabilities, split),
        "expected error off by": abs(100 * auto.outlook.expected_error - error),
        "kB": auto.size / 1000,
        "CatBoost's kB": theirs.bytes / 1000,
        "share MBB-trained": float(auto.trained is not None),
    }


def from_catboost(split: Split) -> Figures:
    """CatBoost as the estimator of a 16,000-byte model, beside CatBoost itself."""
    given = {"estimator": "accuracy:quiet_catboost", "max_bytes": 16_000}
    return errors(split, {"CatBoost": "catboost"}) | errors(split, {"mbb": "auto"}, **given)


def quiet_catboost() -> object:
    from catboost import CatBoostClassifier

    return CatBoostClassifier(thread_count=1, verbose=False, allow_writing_files=False)


def under_balance(split: Split) -> Figures:
    """CatBoost's probabilities are divided by the priors."""
    counts = split.train.class_counts()
    if counts.max() < IMBALANCE * counts.min():
        return {}
    costs = Costs(balance=True).weights(split.train)
    theirs = (predicted("catboost", split).probabilities * costs).argmax(axis=1)
    ours = predicted("auto", Split(split.train, split.test, split.seed, costs)).labels
    pairs = {"auto --balance": ours, "CatBoost": theirs}
    return {name: 100 * balanced_error(split.test.labels, each) for name, each in pairs.items()}


def on_the_catalog(split: Split) -> Figures:
    auto = fitted("auto", split)
    return {
        "auto": percent_wrong(auto.predict(split.test.features), split),
        **errors(split, {"plug-in": "plug-in"}),
        "kB": auto.size / 1000,
        "share MBB-trained": float(auto.trained is not None),
    }


def beside_svc(split: Split) -> Figures:
    return errors(split, {"auto": "auto", "prototypes": "mbb", "SVC": "svc-cv"})


PARTS: dict[str, tuple[str, tuple[str, ...], Callable, Callable[[Split], Figures]]] = {
    "small": ("The small tables", tuple(SMALL), real_splits, beside_boosting),
    "fresh": ("The fresh tables", tuple(FRESH), real_splits, beside_boosting),
    "large": ("The large tables", tuple(LARGE), real_splits, beside_boosting),
    "borrowed": ("CatBoost as the estimator", QUICK, real_splits, from_catboost),
    "balance": ("Balanced error", tuple(SMALL), real_splits, under_balance),
    "catalog": ("The catalog", BENCHMARK_SETS, catalog_splits, on_the_catalog),
    "svc": ("The catalog's small sets", FEW_ROWS, catalog_splits, beside_svc),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    use_one_thread()
    for title, names, splits, measure in map(PARTS.get, given.only or PARTS):
        print_means(title, names, partial(splits, seed=given.seed), measure)


if __name__ == "__main__":
    main()
