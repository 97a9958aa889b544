"""Rows with their labels, and how to tell rows apart."""

import hashlib
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbbcli.engine.numerics.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Dataset:
    """`features` holds numbers or text, NaN where missing; `labels` index into `classes`."""

    features: pd.DataFrame
    labels: Ints
    classes: tuple[str, ...]
    groups: Ints | None = None  # rows of one subject share a number
    times: Floats | None = None
    row_numbers: Ints | None = None  # among the file's data rows, from 1
    ids: pd.DataFrame | None = None  # the columns that --id names, as typed
    # For each feature that is a date's part: how many weeks, years or days have passed since 1970.
    turns: pd.DataFrame | None = None

    @classmethod
    def of_array(cls, x: Floats, labels: Ints, classes: tuple[str, ...]) -> Self:
        return cls(frame_of(x), labels, classes)

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Ints) -> Self:
        def taken(part: Any) -> Any:
            if isinstance(part, pd.DataFrame):
                return part.take(rows).reset_index(drop=True)
            return part[rows] if isinstance(part, np.ndarray) else part

        return type(self)(*(taken(getattr(self, field.name)) for field in fields(self)))

    def class_counts(self) -> Ints:
        return np.bincount(self.labels, minlength=len(self.classes))

    def fingerprint(self) -> str:
        """A hash of the names, cells and labels in their order, and of any groups and dates."""
        names = repr((list(self.features.columns), self.classes)).encode()
        labels = self.labels.astype("<i8").tobytes()
        ties = {b"groups": self.groups, b"times": self.times, b"turns": self.turns}
        given = (
            name + np.asarray(tie, "<f8").tobytes() for name, tie in ties.items() if tie is not None
        )
        return digest(names, row_hashes(self.features).tobytes(), labels, *given)


def frame_of(features: pd.DataFrame | Floats) -> pd.DataFrame:
    """A plain array as a table with the columns x1, x2, …, sharing its memory."""
    if isinstance(features, pd.DataFrame):
        return features
    names = [f"x{number}" for number in range(1, features.shape[1] + 1)]
    return pd.DataFrame(features, columns=names, copy=False)


def text_columns(table: pd.DataFrame) -> list[str]:
    kinds = zip(table.columns, table.dtypes, strict=True)
    return [name for name, dtype in kinds if dtype.kind not in "biuf"]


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
