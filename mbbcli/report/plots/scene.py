"""A classifier with its training rows, seen along numeric columns in their own units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mbbcli.classifier import Classifier
from mbbcli.data.catalog.mixtures import Mixture
from mbbcli.data.dataset import Dataset
from mbbcli.engine.embedding import Scores, fenced_scores
from mbbcli.engine.fit import estimated
from mbbcli.engine.numerics.arrays import Floats, stream
from mbbcli.engine.posteriors.estimate import Posteriors
from mbbcli.engine.rows import Rows
from mbbcli.engine.settings import PLUG_IN
from mbbcli.errors import WrongCallError
from mbbcli.messages import quoted
from mbbcli.model.preparation import Prepared
from mbbcli.report.plots.canvas import short
from mbbcli.threads import one_thread

MARGIN = 0.06
MAX_NAMED_CLASSES = 30


@dataclass(frozen=True, eq=False)
class Scene:
    title: str
    classifier: Classifier
    rows: Dataset
    mixture: Mixture | None = None  # if the true posteriors are known
    independent: bool = False  # whether to look for no copies or series among the rows

    @cached_property
    def encoded(self) -> Rows:
        encoder, seed = self.classifier.encoder, self.classifier.seed
        folding = Prepared.of(self.rows, seed, self.independent).folding
        return folding.applied(encoder.rows(self.rows), stream(seed, "folds"))

    @cached_property
    def posteriors(self) -> Posteriors:
        """Those that MBB steers by."""
        classifier = self.classifier
        if classifier.kind == PLUG_IN:  # the model is the estimate
            return classifier.rule
        with one_thread():
            return estimated(self.encoded, classifier.settings, classifier.seed).posteriors

    @cached_property
    def axes(self) -> dict[str, int]:
        """The numeric columns that vary, each with its place among all columns."""
        columns = self.classifier.encoder.columns
        return {columns[place]: place for place in self._scores.columns.tolist()}

    def in_units(self, x: Floats, name: str) -> Floats:
        """The column `name` of encoded points (n, d), as the data would have it."""
        if name not in self.axes:
            raise WrongCallError(f"{quoted(name)} is text or constant. An axis needs numbers.")
        scaling, place = self.classifier.encoder.scaling, self.axes[name]
        number = self.encoded.numbers.searchsorted(place)
        mean, deviation = float(scaling.mean[number]), float(scaling.deviation[number])
        return mean + deviation * x[:, place].astype(np.float64)

    def span(self, name: str, points: int) -> Floats:
        """Even steps over a column's range. Its fences keep outliers out of it."""
        values = self.in_units(self._fenced, name)
        low, high = values.min(), values.max()
        margin = MARGIN * (high - low) or 1.0
        return np.linspace(low - margin, high + margin, points)

    def rows_at(self, columns: dict[str, Floats]) -> pd.DataFrame:
        """Rows with these columns, and every other at its median or its commonest category."""
        index = range(len(next(iter(columns.values()))))
        return pd.DataFrame(self._typical | columns, index=index)

    def estimate(self, rows: pd.DataFrame) -> Floats:
        return self.posteriors(self.classifier.encoder.transform(rows))

    def class_name(self, label: int) -> str:
        return f"class {short(self.rows.classes[label])}"

    @cached_property
    def _scores(self) -> Scores:
        return fenced_scores(self.encoded)

    @cached_property
    def _fenced(self) -> Floats:
        x = self.encoded.x.copy()
        x[:, self._scores.columns] = self._scores(x)
        return x

    @cached_property
    def _typical(self) -> dict[str, object]:
        encoder, features = self.classifier.encoder, self.rows.features
        return {
            name: next(iter(features[name].mode()), None)
            if name in encoder.categories
            else features[name].median()
            for name in encoder.columns
        }
