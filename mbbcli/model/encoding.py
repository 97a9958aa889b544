"""A table's columns to the standard scores and category codes that the engine takes."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from mbbcli.data.dataset import Dataset, frame_of, text_columns
from mbbcli.data.tables.reading import Schema
from mbbcli.engine.categories import FEW_CATEGORIES, association
from mbbcli.engine.numerics.arrays import Floats, Ints
from mbbcli.engine.numerics.intervals import SURE
from mbbcli.engine.rows import Rows
from mbbcli.errors import MbbError
from mbbcli.model.scaling import FINEST_STEP, Scaling, fitted_scaling

Categories = dict[str, tuple[str, ...]]


@dataclass(frozen=True, eq=False)
class Encoder:
    """Learned from training rows alone. Each column keeps its place, and each gap stays one."""

    columns: tuple[str, ...]
    categories: Categories  # a blank is one more category, after these
    scaling: Scaling  # of the other columns
    pooled: dict[str, float] = field(default_factory=dict)  # a column's share of such cells

    @classmethod
    def fit(cls, features: pd.DataFrame | Floats, labels: Ints | None = None) -> Self:
        """Given the labels, categories that are rare or tell nothing are pooled with new ones."""
        table = frame_of(features)
        categories = {name: _kept(table[name], labels) for name in text_columns(table)}
        shares = {n: (table[n].notna() & ~table[n].isin(k)).mean() for n, k in categories.items()}
        pooled = {name: float(share) for name, share in shares.items() if share}
        scaling = fitted_scaling(_numbers(table, categories))
        return cls(tuple(table.columns), categories, scaling, pooled)

    def unrounded(self) -> Self:
        """Only training needs the scores rounded."""
        step = np.full_like(self.scaling.step, FINEST_STEP)
        return replace(self, scaling=replace(self.scaling, step=step))

    @property
    def levels(self) -> Ints:
        counts = {name: len(known) + 1 for name, known in self.categories.items()}
        return np.array([counts.get(name, 0) for name in self.columns], np.intp)

    def numbers(self, table: pd.DataFrame) -> Floats:
        """The columns that hold no categories, as they are."""
        return _numbers(table[list(self.columns)], self.categories)

    def transform(self, features: pd.DataFrame | Floats) -> Floats:
        """(rows, columns) in float32. A table's columns go by name, an array's by position."""
        if not isinstance(features, pd.DataFrame):
            features = pd.DataFrame(features, columns=list(self.columns), copy=False)
        if tuple(features.columns) != self.columns:
            if missing := [name for name in self.columns if name not in features]:
                raise MbbError(f"The model needs the column {missing[0]!r}. Add it to the data.")
            features = features[list(self.columns)]
        scores = self.scaling(_numbers(features, self.categories))
        if not self.categories:
            return scores
        x, levels = np.empty(features.shape, np.float32), self.levels
        x[:, levels == 0] = scores
        for place in np.flatnonzero(levels).tolist():
            name = self.columns[place]
            x[:, place] = _codes(features[name], self.categories[name])
        return x

    def raw(self, column: int, scores: Floats) -> Floats:
        """A column's standard scores in the table's own unit, less the noise of float32."""
        place = np.count_nonzero(self.levels[:column] == 0)
        mean, deviation = self.scaling.mean[place], self.scaling.deviation[place]
        digits = 5 - int(np.ceil(np.log10(deviation)))
        return np.array([round(each, digits) + 0 for each in (mean + deviation * scores).tolist()])

    def rows(self, data: Dataset) -> Rows:
        """The data as the engine takes them."""
        return Rows.unfolded(
            self.transform(data.features), self.levels, data.labels, len(data.classes)
        )


def typed_categories(schema: Schema, name: str) -> list[str]:
    """A column's known categories in the order of their codes, as they were mostly typed."""
    typed = schema.spellings.get(name, {})
    return [typed.get(category, category) for category in schema.categories[name]]


def _kept(cells: "pd.Series[str]", labels: Ints | None) -> tuple[str, ...]:
    """The commonest categories, twice as many each time, until the rest tell nothing."""
    places, found = cells.factorize(sort=True)
    counts = np.bincount(places[places >= 0], minlength=len(found))
    if labels is None:
        return tuple(sorted(found))
    ranked = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts > 1)]
    count = FEW_CATEGORIES
    while count < len(ranked):
        rest = np.isin(places, ranked[count:])
        if association(places[rest], labels[rest]) < SURE:
            break
        count *= 2
    return tuple(sorted(found[ranked[:count]]))


def _numbers(table: pd.DataFrame, categories: Categories) -> Floats:
    table = table.drop(columns=list(categories)) if categories else table
    numbers = table.to_numpy(np.float64)
    whole = [dtype.kind in "iu" for dtype in table.dtypes]
    is_vast = (np.abs(numbers[:, whole]) >= 2**53).any()  # a float64 then loses digits
    return table.astype(np.longdouble).to_numpy() if is_vast else numbers


def _codes(cells: "pd.Series[str]", known: tuple[str, ...]) -> Floats:
    """A new category is NaN."""
    places, found = cells.factorize()  # a blank's place is −1
    codes = {category: code for code, category in enumerate(known)}
    by_place = np.array([*(codes.get(each, np.nan) for each in found), len(known)], np.float32)
    return by_place.take(places)
