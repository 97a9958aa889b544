"""What `mbb plot` draws: a saved classifier with its data, or one trained for the figure."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from mbbcli.classifier import Classifier
from mbbcli.cli.settings import flag_of, settings_of
from mbbcli.data.catalog.mixtures import Mixture
from mbbcli.data.costs import Costs
from mbbcli.data.dataset import Dataset
from mbbcli.data.sources import Reading, Source, is_table, open_source
from mbbcli.data.tables.matching import read_test_table
from mbbcli.data.tables.names import find_name
from mbbcli.engine.settings import implied
from mbbcli.errors import MbbError, WrongCallError
from mbbcli.messages import listed, quoted
from mbbcli.model.file import is_model_file
from mbbcli.report.plots.canvas import scientific, short
from mbbcli.report.plots.scene import Scene
from mbbcli.report.tables import printable

DRAWN_MODEL = "prototypes"  # `auto` may keep the plug-in rule, which has little to draw


@dataclass(frozen=True)
class Subject:
    first: str  # MODEL or DATA
    second: str | None  # DATA, after a MODEL
    given: dict[str, str]
    costs: Costs
    seed: int
    reading: Reading
    title: str | None

    def traced(self) -> tuple[Classifier, str]:
        """A classifier with its history, and a title."""
        if saved := self._saved:
            return saved, self._title(saved.origin.name if saved.origin else self.first, saved)
        scene = self._trained(self._rows, traced=True)
        return scene.classifier, scene.title

    def scene(self) -> Scene:
        return self._with_data(self._saved) if self._saved else self._trained(self._rows)

    def plane(self, wanted: list[str]) -> tuple[Scene, list[str]]:
        """A scene with two numeric features and no others, and their names."""
        schema = (self._saved or self._source).schema
        features = [n for n in schema.features if self._saved or n not in schema.date_parts]
        names = [self.column(name) for name in wanted] or list(features)
        if len(features) == 1:
            raise WrongCallError("There is only one feature: `mbb plot boundaryness` draws that.")
        if self._saved and len(features) > 2:
            raise WrongCallError(
                f"The model has {len(features)} features, and a plane has two. Give DATA in place "
                "of the model, and two columns with --x and --y."
            )
        if len(set(names)) != 2:
            raise WrongCallError(f"Choose two of {listed(features)} with --x and --y.")
        if self._saved or len(schema.features) == 2:
            return self.scene(), names
        two = replace(self._rows, features=self._rows.features[names])
        return replace(self._trained(two), mixture=None), names

    def column(self, wanted: str) -> str:
        """The feature that a flag means, by name or by its number in the table."""
        schema = (self._saved or self._source).schema
        name = find_name(wanted, schema.columns, self.second or self.first)
        if name not in schema.features:
            raise WrongCallError(f"{quoted(name)} is no feature: {listed(schema.features)} are.")
        return name

    @cached_property
    def _saved(self) -> Classifier | None:
        path = Path(self.first)
        if not (self.second or path.suffix == ".npz" or is_model_file(path)):
            return None
        classifier = Classifier.load(path)
        others = {"seed": self.seed, "balance": self.costs.balance, "cost": self.costs.of}
        if idle := [*self.given, *(name for name in others if others[name])]:
            raise WrongCallError(f"{path} is trained already; leave out {flag_of(idle[0])}.")
        return classifier

    @cached_property
    def _source(self) -> Source:
        return open_source(self.first, self.reading)

    @cached_property
    def _rows(self) -> Dataset:
        return self._source.training_rows(self.seed)

    def _trained(self, rows: Dataset, traced: bool = False) -> Scene:
        settings = settings_of({"model": DRAWN_MODEL} | implied(self.given) | self.given)
        costs, independent = self.costs.weights(rows), self.reading.independent
        classifier = Classifier.fit(
            rows, settings, self.seed, costs=costs, independent=independent, traced=traced
        )
        return self._scene(self._source.name, classifier, rows, self._source.mixture)

    def _with_data(self, saved: Classifier) -> Scene:
        origin = saved.origin
        data = self.second or (origin.name if origin and origin.in_catalog else None)
        if data is None:
            raise WrongCallError("A model holds no rows. Give the DATA it was trained on after it.")
        if is_table(data):
            rows = read_test_table(data, self.reading, saved.schema, saved.classes)
            rows = rows.take(np.flatnonzero(rows.labels < len(saved.classes)))
            if not len(rows):
                raise MbbError(f"{data} has none of the model's classes {listed(saved.classes)}.")
            return self._scene(Path(data).stem, saved, replace(rows, classes=saved.classes), None)
        source = open_source(data, Reading(drop_duplicates=bool(origin and origin.drop_duplicates)))
        if not origin or origin.fingerprint != source.fingerprint:
            raise MbbError(f"The model was not trained on {data}. Give the DATA it was trained on.")
        return self._scene(source.name, saved, source.training_rows(saved.seed), source.mixture)

    def _scene(self, data: str, model: Classifier, rows: Dataset, mixture: Mixture | None) -> Scene:
        return Scene(self._title(data, model), model, rows, mixture, self.reading.independent)

    def _title(self, data: str, classifier: Classifier) -> str:
        if self.title is not None:
            return printable(self.title)
        beta = "" if classifier.beta is None else f", β = {scientific(classifier.beta)}"
        objective = f", {classifier.settings.objective}{beta}" if classifier.trained else ""
        return f"{short(data)}: {classifier.kind}{objective}"
