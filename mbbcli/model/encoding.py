"""A table's columns to the standard scores and category codes that the engine takes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from mbbcli.data.dataset import Dataset, frame_of, text_columns
from mbbcli.data.limits import check_limit
from mbbcli.engine.numerics.arrays import Floats, Ints, stream
from mbbcli.engine.rows import Rows, fitting_folds
from mbbcli.errors import MbbError
from mbbcli.model.scaling import Scaling, fitted_scaling

Categories = dict[str, tuple[str, ...]]


@dataclass(frozen=True, eq=False)
class Encoder:
    """Learned from training rows alone. Each column keeps its place, and each gap stays one."""

    columns: tuple[str, ...]
    categories: Categories  # a blank is one more category, after these
    scaling: Scaling  # of the other columns

    @classmethod
    def fit(cls, features: pd.DataFrame | Floats) -> Self:
        table = frame_of(features)
        categories = {
            name: tuple(sorted(table[name].dropna().unique())) for name in text_columns(table)
        }
        if categories:
            width = table.shape[1] - len(categories) + sum(map(len, categories.values()))
            subject = "With a column for each category, the table"
            check_limit("columns", width, subject, "Use --drop.")
            check_limit("cells", width * len(table), subject, "Use --drop or fewer rows.")
        return cls(tuple(table.columns), categories, fitted_scaling(_numbers(table, categories)))

    @property
    def levels(self) -> Ints:
        counts = {name: len(known) + 1 for name, known in self.categories.items()}
        return np.array([counts.get(name, 0) for name in self.columns], np.intp)

    def numbers(self, table: pd.DataFrame) -> Floats:
        """The columns that hold no categories, as they are."""
        return _numbers(table, self.categories)

    def transform(self, features: pd.DataFrame | Floats) -> Floats:
        """(rows, columns) in float32. A table's columns go by name, an array's by position."""
        if not isinstance(features, pd.DataFrame):
            features = pd.DataFrame(features, columns=list(self.columns), copy=False)
        if tuple(features.columns) != self.columns:
            if missing := [name for name in self.columns if name not in features]:
                raise MbbError(f"The model needs the column {missing[0]!r}. Add it to the data.")
            features = features[list(self.columns)]
        scores = self.scaling(self.numbers(features))
        if not self.categories:
            return scores
        x, levels = np.empty(features.shape, np.float32), self.levels
        x[:, levels == 0] = scores
        for place in np.flatnonzero(levels).tolist():
            name = self.columns[place]
            x[:, place] = _codes(features[name], self.categories[name])
        return x

    def rows(self, data: Dataset, seed: int) -> Rows:
        """The data as the engine takes them, in folds that respect their groups or times."""
        labels = np.asarray(data.labels, np.intp)
        folds = fitting_folds(labels, stream(seed, "folds"), data.groups, data.times)
        return Rows(self.transform(data.features), self.levels, labels, len(data.classes), folds)


def _numbers(table: pd.DataFrame, categories: Categories) -> Floats:
    return (table.drop(columns=list(categories)) if categories else table).to_numpy(np.float64)


def _codes(cells: "pd.Series[str]", known: tuple[str, ...]) -> Floats:
    """A new category is NaN."""
    places, found = cells.factorize()  # a blank's place is −1
    codes = {category: code for code, category in enumerate(known)}
    by_place = np.array([*(codes.get(each, np.nan) for each in found), len(known)], np.float32)
    return by_place.take(places)
