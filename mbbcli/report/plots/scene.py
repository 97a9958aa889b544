"""A classifier with its training rows, seen along numeric columns in their own units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mbbcli.classifier import Classifier
from mbbcli.data.dataset import Dataset
from mbbcli.data.mixtures import Mixture
from mbbcli.engine.arrays import Floats
from mbbcli.engine.sample import Sample
from mbbcli.errors import WrongCallError
from mbbcli.messages import quoted
from mbbcli.report.plots.canvas import short

MARGIN = 0.06
MAX_NAMED_CLASSES = 30


@dataclass(frozen=True, eq=False)
class Scene:
    title: str
    classifier: Classifier
    rows: Dataset
    mixture: Mixture | None = None  # if the true posteriors are known

    @cached_property
    def sample(self) -> Sample:
        x = self.classifier.encoder.transform(self.rows.features)
        return Sample(x, self.rows.labels, len(self.rows.classes), self.classifier.seed)

    @cached_property
    def axes(self) -> dict[str, int]:
        """The numeric columns that vary, each with its place among the model's inputs."""
        encoder = self.classifier.encoder
        numeric = [name for name in encoder.columns if name not in encoder.categories]
        scaling = encoder.scaling
        return {
            numeric[column]: place
            for place, column in enumerate(scaling.kept)
            if column < len(numeric) and scaling.high[place] > scaling.low[place]
        }

    def in_units(self, x: Floats, name: str) -> Floats:
        """The column `name` of standardised points (n, d), as the data would have it."""
        if name not in self.axes:
            raise WrongCallError(f"{quoted(name)} is text or constant. An axis needs numbers.")
        scaling, place = self.classifier.encoder.scaling, self.axes[name]
        mean, deviation = float(scaling.mean[place]), float(scaling.deviation[place])
        return mean + deviation * x[:, place].astype(np.float64)

    def span(self, name: str, points: int) -> Floats:
        """Even steps over a column's range. The encoder's clipping keeps outliers out of it."""
        values = self.in_units(self.sample.x, name)
        low, high = values.min(), values.max()
        margin = MARGIN * (high - low) or 1.0
        return np.linspace(low - margin, high + margin, points)

    def rows_at(self, columns: dict[str, Floats]) -> pd.DataFrame:
        """Rows with these columns, and every other at its median or its commonest category."""
        index = range(len(next(iter(columns.values()))))
        return pd.DataFrame(self._typical | columns, index=index)

    def estimate(self, rows: pd.DataFrame) -> Floats:
        """The posteriors that MBB steers by."""
        estimator = self.sample.estimator(self.classifier.settings.estimator)
        return estimator.posteriors(self.classifier.encoder.transform(rows))

    def class_name(self, label: int) -> str:
        return f"class {short(self.rows.classes[label])}"

    @cached_property
    def _typical(self) -> dict[str, object]:
        encoder, features = self.classifier.encoder, self.rows.features
        return {
            name: next(iter(features[name].mode()), None)
            if name in encoder.categories
            else features[name].median()
            for name in encoder.columns
        }
