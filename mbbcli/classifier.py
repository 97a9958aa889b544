"""An encoder and a rule together: from a table's rows to their classes."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

from mbbcli import __version__
from mbbcli.data.dataset import Dataset
from mbbcli.data.encoding import Categories, Encoder
from mbbcli.data.migrations import from_format_1
from mbbcli.data.model_file import damaged, read_model_file, write_model_file
from mbbcli.data.tables.reading import Schema
from mbbcli.engine.analysis.history import History, history
from mbbcli.engine.fit import Trained, estimated, fit
from mbbcli.engine.numerics.arrays import Floats, Ints, in_blocks, normalised
from mbbcli.engine.parts import Arrays, put_together, taken_apart
from mbbcli.engine.posteriors.estimate import Estimate, Posteriors
from mbbcli.engine.rows import Rows
from mbbcli.engine.settings import STORED, Settings
from mbbcli.errors import MbbError
from mbbcli.threads import one_thread


class Origin(BaseModel):
    """The data that a model was trained on."""

    model_config = ConfigDict(frozen=True)

    name: str
    in_catalog: bool
    fingerprint: str  # of the source
    training_rows: str  # their `row_set_digest`
    drop_duplicates: bool


class Outlook(BaseModel):
    """What to expect on new rows."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    expected_error: float | None  # None if the rows were too few to hold any out
    majority_error: float


class Description(BaseModel):
    """All of a saved classifier but its arrays."""

    program: str
    kind: str
    settings: dict[str, Any]
    beta: float | None
    seed: int = Field(ge=0)
    classes: tuple[str, ...]
    costs: tuple[PositiveFloat, ...]
    table: Schema
    categories: Categories
    scaling: dict[str, Any]  # the outlines of the parts
    rule: dict[str, Any]
    outlook: Outlook | None
    history: dict[str, list[float | None]] | None  # JSON has null for NaN
    origin: Origin | None


class Groundwork(NamedTuple):
    """Encoded rows and their estimate, on which any number of models can be trained."""

    encoder: Encoder
    rows: Rows
    estimate: Estimate
    seconds: float

    @classmethod
    def of(cls, data: Dataset, settings: Settings, seed: int) -> Self:
        began = perf_counter()
        encoder = Encoder.fit(data.features)
        rows = encoder.rows(data, seed)
        with one_thread():
            estimate = estimated(rows, settings, seed)
        return cls(encoder, rows, estimate, perf_counter() - began)


@dataclass(frozen=True, eq=False)
class Classifier:
    encoder: Encoder
    rule: Posteriors
    kind: str  # the model that was kept
    classes: tuple[str, ...]
    costs: Floats  # of missing each class
    settings: Settings
    beta: float | None  # that was in force
    seed: int  # of training, and of the split if there was one
    schema: Schema
    outlook: Outlook | None = None
    history: History | None = None
    origin: Origin | None = None
    seconds: float | None = None  # the fit's time, which is not saved

    @classmethod
    def fit(
        cls,
        data: Dataset,
        settings: Settings,
        seed: int,
        *,
        costs: Floats | None = None,
        groundwork: Groundwork | None = None,
        traced: bool = False,
    ) -> Self:
        """Train on all of `data`, on their groundwork if it is done. `traced` adds a history."""
        encoder, rows, estimate, earlier = groundwork or Groundwork.of(data, settings, seed)
        began = perf_counter() - earlier
        costs = np.ones(rows.classes, np.float32) if costs is None else costs.astype(np.float32)
        with one_thread():
            found = fit(rows, estimate, settings, seed, costs)
            run, points = found.run, found.points
            curves = history(run, rows, points) if traced and run and points else None
        return cls(
            encoder,
            found.rule,
            found.kind,
            data.classes,
            costs,
            settings,
            settings.penalty,
            seed,
            Schema.plain(encoder.columns, tuple(encoder.categories)),
            _outlook(rows, estimate, found.excess, costs),
            curves,
            seconds=perf_counter() - began,
        )

    @property
    def trained(self) -> Trained | None:
        """The model with its embedding; None for the plug-in and the majority rule."""
        return self.rule if isinstance(self.rule, Trained) else None

    @property
    def size(self) -> int:
        """In bytes, of the rule's arrays."""
        arrays: Arrays = {}
        taken_apart(self.rule, "rule", arrays)
        return sum(array.nbytes for array in arrays.values())

    def predict(self, features: pd.DataFrame | Floats) -> Ints:
        """Each row's place in `classes`."""
        return self._of_posteriors(features, self.decide)

    def probabilities(self, features: pd.DataFrame | Floats) -> Floats:
        """The posteriors (rows, classes). Without costs, a row's largest is its prediction."""
        return self._of_posteriors(features, normalised)

    def decide(self, probabilities: Floats) -> Ints:
        """The class whose miss would be expected to cost most."""
        predicted: Ints = (probabilities * self.costs).argmax(axis=1)
        return predicted

    def _of_posteriors(
        self, features: pd.DataFrame | Floats, then: Callable[[Floats], NDArray[Any]]
    ) -> NDArray[Any]:
        """In float64, so that a row's values do not depend on the rows beside it."""
        x = self.encoder.transform(features)
        with one_thread():
            width = x.shape[1] + len(self.classes)
            return in_blocks(lambda block: then(self.rule(block.astype(np.float64))), x, width)

    def save(self, path: Path | str) -> None:
        arrays: Arrays = {}
        curves = self.history._asdict() if self.history else {}
        description = Description(
            program=f"mbb {__version__}",
            kind=self.kind,
            settings=self.settings.model_dump(),
            beta=self.beta,
            seed=self.seed,
            classes=self.classes,
            costs=tuple(self.costs.tolist()),
            table=self.schema,
            categories=self.encoder.categories,
            scaling=taken_apart(self.encoder.scaling, "scaling", arrays),
            rule=taken_apart(self.rule, "rule", arrays),
            outlook=self.outlook,
            history={name: curve.tolist() for name, curve in curves.items()} or None,
            origin=self.origin,
        )
        write_model_file(Path(path), description.model_dump_json(), arrays)

    @classmethod
    def load(cls, path: Path | str) -> Self:
        version, text, arrays = read_model_file(Path(path))
        try:
            described = json.loads(text)
            if version == 1:
                described, arrays = from_format_1(described, arrays)
            loaded = cls._assembled(Description.model_validate(described), arrays)
            loaded._check_parts()
        except MbbError:
            raise
        except Exception:  # parts that do not fit can fail in any way, LightGBM's own among them
            raise damaged(Path(path), "its parts are missing or do not fit together") from None
        return loaded

    @classmethod
    def _assembled(cls, saved: Description, arrays: Arrays) -> Self:
        return cls(
            Encoder(saved.table.features, saved.categories, put_together(saved.scaling, arrays)),
            put_together(saved.rule, arrays),
            saved.kind,
            saved.classes,
            np.array(saved.costs, np.float32),
            Settings.model_validate(saved.settings, context=STORED),
            saved.beta,
            saved.seed,
            saved.table.model_copy(update={"categories": saved.categories}),
            saved.outlook,
            _history_of(saved.history) if saved.history else None,
            saved.origin,
        )

    def _check_parts(self) -> None:
        """Raise unless a row of missing cells gets a posterior for each class."""
        columns = self.encoder.columns
        row = pd.DataFrame(np.full((1, len(columns)), np.nan), columns=list(columns))
        posteriors = self.probabilities(row)
        if not (
            (self.encoder.scaling.deviation > 0).all()
            and set(self.schema.text) == set(self.encoder.categories)
            and {*columns, self.schema.label} <= set(self.schema.columns)
            and posteriors.shape == (1, len(self.classes)) == (1, len(self.costs))
            and np.isfinite(posteriors).all()
        ):
            raise ValueError


def _outlook(rows: Rows, estimate: Estimate, excess: float, costs: Floats) -> Outlook:
    """The plug-in rule's error on held-out rows, and what the model loses beside that rule."""
    wrong = (estimate.held_out * costs).argmax(axis=1) != rows.labels[rows.held]
    return Outlook(
        expected_error=float(np.clip(wrong.mean() + excess, 0, 1)) if len(wrong) else None,
        majority_error=1 - rows.counts.max() / len(rows),
    )


def _history_of(curves: dict[str, list[float | None]]) -> History:
    rounds, *others = np.array([curves[name] for name in History._fields], float)
    return History(rounds.astype(np.intp), *others)
