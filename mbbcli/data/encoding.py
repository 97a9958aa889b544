"""A table's columns to the standardised numbers that the engine takes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from mbbcli.data.dataset import frame_of
from mbbcli.data.limits import check_limit
from mbbcli.data.scaling import Scaling
from mbbcli.engine.arrays import Floats
from mbbcli.errors import MbbError

Categories = dict[str, tuple[str, ...]]


@dataclass(frozen=True, eq=False)
class Encoder:
    """Learned from training rows alone. Numeric columns come first, then one for each category."""

    columns: tuple[str, ...]
    categories: Categories
    scaling: Scaling

    @classmethod
    def fit(cls, features: pd.DataFrame | Floats) -> Self:
        table = frame_of(features)
        categories = {
            name: tuple(sorted(table[name].dropna().unique())) for name in text_columns(table)
        }
        return cls(tuple(table.columns), categories, Scaling.fit(_one_hot(table, categories)))

    def transform(self, features: pd.DataFrame | Floats) -> Floats:
        """(rows, d) in float32. A table's columns are matched by name, an array's by position."""
        if not isinstance(features, pd.DataFrame):
            features = pd.DataFrame(features, columns=list(self.columns), copy=False)
        if tuple(features.columns) != self.columns:
            if missing := [name for name in self.columns if name not in features]:
                raise MbbError(f"The model needs the column {missing[0]!r}. Add it to the data.")
            features = features[list(self.columns)]
        return self.scaling.transform(_one_hot(features, self.categories))


def text_columns(table: pd.DataFrame) -> list[str]:
    kinds = zip(table.columns, table.dtypes, strict=True)
    return [name for name, dtype in kinds if dtype.kind not in "biuf"]


def _one_hot(table: pd.DataFrame, categories: Categories) -> Floats:
    """A missing category is NaN in each of its columns, and an unknown one is 0 in each."""
    if not categories:
        return table.to_numpy()
    width = table.shape[1] - len(categories) + sum(map(len, categories.values()))
    subject, remedy = "With a column for each category, the table", "Use --drop or fewer rows."
    check_limit("columns", width, subject, remedy)
    check_limit("cells", width * len(table), subject, remedy)

    matrix = np.zeros((len(table), width))
    start = table.shape[1] - len(categories)
    matrix[:, :start] = table.drop(columns=list(categories))
    for name, known in categories.items():
        codes = pd.Index(known, dtype=object).get_indexer(pd.Index(table[name], dtype=object))
        rows = np.flatnonzero(codes >= 0)
        matrix[rows, start + codes[rows]] = 1.0
        if len(known) > 1:  # a lone category is a tick box, where empty means no
            matrix[table[name].isna().to_numpy(), start : start + len(known)] = np.nan
        start += len(known)
    return matrix
