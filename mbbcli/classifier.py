"""An encoder and a model together: from a table's rows to their classes."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from mbbcli import __version__
from mbbcli.data.dataset import Dataset
from mbbcli.data.encoding import Categories, Encoder
from mbbcli.data.model_file import Arrays, damaged, read_model_file, write_model_file
from mbbcli.data.scaling import Scaling
from mbbcli.data.tables.reading import Schema
from mbbcli.engine import calibration
from mbbcli.engine.arrays import Floats, Ints
from mbbcli.engine.diagnostics import History, history
from mbbcli.engine.fitting import fit
from mbbcli.engine.models import MODELS, Model
from mbbcli.engine.sample import Sample
from mbbcli.engine.settings import Settings
from mbbcli.threads import one_thread


class Origin(BaseModel):
    """The data that a model was trained on."""

    model_config = ConfigDict(frozen=True)

    name: str
    in_catalog: bool
    fingerprint: str  # of the source
    training_rows: str  # their `row_set_digest`
    drop_duplicates: bool


class Description(BaseModel):
    """All of a saved classifier but its arrays."""

    program: str
    settings: Settings
    seed: int = Field(ge=0)
    classes: tuple[str, ...]
    table: Schema
    categories: Categories
    temperature: float = Field(gt=0, allow_inf_nan=False)
    history: dict[str, list[float | None]] | None  # JSON has null for NaN
    origin: Origin | None


@dataclass(frozen=True, eq=False)
class Classifier:
    encoder: Encoder
    model: Model
    classes: tuple[str, ...]
    settings: Settings
    seed: int  # of training, and of the split if there was one
    temperature: float
    schema: Schema
    history: History | None = None
    origin: Origin | None = None
    seconds: float | None = None  # the fit's time, which is not saved

    @classmethod
    def fit(cls, rows: Dataset, settings: Settings, seed: int, *, traced: bool = False) -> Self:
        """Train on all of `rows`. `traced` also measures the history, which takes longer."""
        encoder = Encoder.fit(rows.features)
        sample = Sample(encoder.transform(rows.features), rows.labels, len(rows.classes), seed)
        with one_thread():
            trained = fit(sample, settings)
            temperature = calibration.temperature(trained, sample, settings)
            curves = history(trained, sample, settings) if traced else None
        schema = Schema.plain(encoder.columns, tuple(encoder.categories))
        parts = encoder, trained.model, rows.classes, settings, seed, temperature, schema, curves
        return cls(*parts, seconds=trained.seconds)

    def predict(self, features: pd.DataFrame | Floats) -> Ints:
        """Each row's place in `classes`."""
        return self.model.predict(self.encoder.transform(features))

    def probabilities(self, features: pd.DataFrame | Floats) -> Floats:
        """(rows, classes). The largest of a row is its predicted class."""
        x = self.encoder.transform(features)
        return calibration.probabilities(self.model, x, self.temperature)

    def save(self, path: Path) -> None:
        curves = self.history._asdict() if self.history else {}
        description = Description(
            program=f"mbb {__version__}",
            settings=self.settings,
            seed=self.seed,
            classes=self.classes,
            table=self.schema,
            categories=self.encoder.categories,
            temperature=self.temperature,
            history={name: curve.tolist() for name, curve in curves.items()} or None,
            origin=self.origin,
        )
        groups = {"scaling": asdict(self.encoder.scaling), "model": self.model.arrays()}
        arrays = {f"{group}.{name}": a for group in groups for name, a in groups[group].items()}
        write_model_file(path, description.model_dump_json(), arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        text, arrays = read_model_file(path)
        try:
            loaded = cls._assembled(Description.model_validate_json(text), arrays)
            loaded._check_parts()
        except (LookupError, TypeError, ValueError):
            raise damaged(path, "its parts are missing or do not fit together") from None
        return loaded

    @classmethod
    def _assembled(cls, saved: Description, arrays: Arrays) -> Self:
        scaling = Scaling(**_group(arrays, "scaling"))
        return cls(
            Encoder(saved.table.features, saved.categories, scaling),
            MODELS[saved.settings.model].from_arrays(_group(arrays, "model")),
            saved.classes,
            saved.settings,
            saved.seed,
            saved.temperature,
            saved.table.model_copy(update={"categories": saved.categories}),
            _history_of(saved.history) if saved.history else None,
            saved.origin,
        )

    def _check_parts(self) -> None:
        """Raise unless a row of missing cells gets a score for each class."""
        scaling, columns = self.encoder.scaling, self.encoder.columns
        row = pd.DataFrame(np.full((1, len(columns)), np.nan), columns=list(columns))
        if not (
            {array.shape for array in asdict(scaling).values()} == {(self.model.features,)}
            and (scaling.deviation > 0).all()
            and set(self.schema.text) == set(self.encoder.categories)
            and {*columns, self.schema.label} <= set(self.schema.columns)
            and self.probabilities(row).shape == (1, len(self.classes))
        ):
            raise ValueError


def _group(arrays: Arrays, group: str) -> Arrays:
    prefix = f"{group}."
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}


def _history_of(curves: dict[str, list[float | None]]) -> History:
    rounds, *others = np.array([curves[name] for name in History._fields], float)
    return History(rounds.astype(np.intp), *others)
