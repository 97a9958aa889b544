"""Rows with their labels, and how to tell rows apart."""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbbcli.engine.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Dataset:
    """`features` holds numbers or text, NaN where missing; `labels` index into `classes`."""

    features: pd.DataFrame
    labels: Ints
    classes: tuple[str, ...]
    groups: Ints | None = None  # rows of one subject share a number
    times: Floats | None = None

    @classmethod
    def of_array(cls, x: Floats, labels: Ints, classes: tuple[str, ...]) -> Self:
        return cls(frame_of(x), labels, classes)

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Ints) -> Self:
        features = self.features.take(rows).reset_index(drop=True)
        groups = None if self.groups is None else self.groups[rows]
        times = None if self.times is None else self.times[rows]
        return type(self)(features, self.labels[rows], self.classes, groups, times)

    def class_counts(self) -> Ints:
        return np.bincount(self.labels, minlength=len(self.classes))

    def fingerprint(self) -> str:
        """A hash of the names, cells and labels, in their order."""
        names = repr((list(self.features.columns), self.classes)).encode()
        labels = self.labels.astype("<i8").tobytes()
        return digest(names, row_hashes(self.features).tobytes(), labels)


def frame_of(features: pd.DataFrame | Floats) -> pd.DataFrame:
    """A plain array as a table with the columns x1, x2, …, sharing its memory."""
    if isinstance(features, pd.DataFrame):
        return features
    names = [f"x{number}" for number in range(1, features.shape[1] + 1)]
    return pd.DataFrame(features, columns=names, copy=False)


def row_hashes(features: pd.DataFrame) -> NDArray[np.uint64]:
    """One number a row, equal for equal rows, whether they spell 3 or 3.0."""
    whole = features.select_dtypes("integer").columns
    features = features.astype(dict.fromkeys(whole, np.float64))
    return np.asarray(pd.util.hash_pandas_object(features, index=False), np.uint64)


def row_set_digest(features: pd.DataFrame) -> str:
    """A hash of which rows there are, whatever their order and repeats."""
    return digest(np.sort(pd.unique(row_hashes(features))).tobytes())


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:32]
