"""Tables whose Bayes error is known: redrawn labels on real features, mixtures, and rules."""

import itertools
import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from real_tables import dataset_of, real_table
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from mbbcli.data.catalog import find
from mbbcli.data.catalog.mixtures import random_mixture
from mbbcli.data.dataset import Dataset
from mbbcli.data.sources import open_source

ROWS, TEACHER_ROWS = 3000, 10_000
# The estimate's constants were chosen on the first tables, and are reported on the second.
TUNING_TABLES = "credit hpc email computers splice diamonds stops landsat magic"
REPORTED_TABLES = "churn hotel ames pitches insurance hypothyroid flights spambase winewhite"
TEACHERS = {
    "trees": lambda: HistGradientBoostingClassifier(max_iter=60, max_leaf_nodes=12, random_state=0),
    "network": lambda: MLPClassifier((32,), alpha=0.1, max_iter=40, random_state=0),
    "linear": lambda: LogisticRegression(max_iter=200),
}
SHAPES = [(2, 2), (4, 4), (8, 3), (8, 8), (16, 4), (16, 16), (32, 4), (64, 4), (64, 8)]
MIXTURE_ROWS = (300, 1000, 2000, 5000)


class Case(NamedTuple):
    name: str
    kind: str
    data: Dataset
    truth: float


def table_named(name: str) -> Dataset:
    return open_source(name).whole(0) if find(name) else real_table(name)


def numeric(features: pd.DataFrame) -> np.ndarray:
    """Standard scores and one-hot columns, for scikit-learn."""
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    one_hot = OneHotEncoder(sparse_output=False, max_categories=30)
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")), remainder=one_hot
    )
    return columns.fit_transform(features)


def redrawn(tables: str, seed: int) -> Iterator[Case]:
    """A model is fitted to a real table, and new labels are drawn from its posteriors."""
    for name in tables.split():
        rng, table = np.random.default_rng([seed, *name.encode()]), table_named(name)
        table = table.take(rng.permutation(len(table))[:TEACHER_ROWS])
        x = numeric(table.features)
        for kind, teacher in TEACHERS.items():
            with warnings.catch_warnings(action="ignore"):
                posteriors = teacher().fit(x, table.labels).predict_proba(x)
            labels = rng.multinomial(1, posteriors[:ROWS]).argmax(axis=1)
            data = dataset_of(table.features[:ROWS], pd.Series(labels))
            yield Case(name, kind, data, 1 - posteriors.max(axis=1).mean())


def mixtures(seed: int) -> Iterator[Case]:
    rng = np.random.default_rng(seed)
    for (features, informative), rows in itertools.product(SHAPES, MIXTURE_ROWS):
        mixture = random_mixture(
            features,
            informative,
            classes=int(rng.integers(2, 6)),
            rows=rows,
            seed=int(rng.integers(2**31)),
            components=int(rng.integers(1, 4)),
            separation=rng.uniform(2, 4),
            imbalance=rng.uniform(1, 4),
            rotate=bool(rng.random() < 0.3),
        )
        data = Dataset.of_array(*mixture.draw(rows, rng), mixture.classes)
        kind = "without noise features" if features == informative else "with them"
        yield Case(f"{informative} of {features}, {rows}", kind, data, mixture.bayes_error())


def rules(seed: int) -> Iterator[Case]:
    """Labels that follow a rule with nothing Gaussian about it, some of them then flipped."""
    rng = np.random.default_rng(seed)

    def case(name: str, x: np.ndarray | pd.DataFrame, rule: np.ndarray, flipped: float) -> Case:
        labels = pd.Series(rule.astype(bool) ^ (rng.random(len(x)) < flipped))
        return Case(name, "rule", dataset_of(pd.DataFrame(x).add_prefix("x"), labels), flipped)

    def with_text(x: np.ndarray, text: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(x).assign(text=pd.Series(text, dtype=object).replace("", np.nan))

    x = rng.random((3000, 50))
    yield case("three thresholds", x, (x[:, 0] > 0.7) & (x[:, 1] < 0.6) | (x[:, 2] > 0.85), 0.02)
    x, blank = rng.integers(1, 6, (3000, 5)).astype(float), rng.random(3000) < 0.3
    x[blank, 0] = np.nan
    yield case("a gap among numbers", x, blank, 0)
    text = np.where(blank, "", rng.choice(["a", "b"], 3000, p=[0.95, 0.05]))
    yield case("a gap among words", with_text(rng.normal(size=(3000, 3)), text), blank, 0.02)
    x = rng.normal(size=(3000, 5))
    yield case("heavy tails", np.exp(3 * x), x[:, 0] > -0.5, 0)
    codes = rng.integers(300, size=5000)
    table = with_text(rng.normal(size=(5000, 5)), codes.astype(str))
    yield case("300 categories", table, (rng.random(300) < 0.5)[codes], 0.05)
    x, rare = rng.normal(size=(30_000, 10)), rng.random(30_000) < 0.001
    x[rare, 0] += 8
    yield case("a rare class far out", x, rare, 0)
    x = rng.random((30_000, 10))
    yield case("a rare class at an edge", x, x[:, 0] > 0.998, 0)
    x = np.c_[rng.random((100_000, 3)), rng.exponential(size=(100_000, 27))]
    yield case("checkerboard", x, (4 * x[:, :2]).astype(int).sum(axis=1) % 2, 0.05)


FAMILIES: dict[str, Callable[[int], Iterator[Case]]] = {
    "real": lambda seed: redrawn(REPORTED_TABLES, seed),
    "tuning": lambda seed: redrawn(TUNING_TABLES, seed),
    "mixtures": mixtures,
    "rules": rules,
}
