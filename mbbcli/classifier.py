"""An encoder and a rule together: from a table's rows to their classes."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbbcli import __version__
from mbbcli.data.dataset import Dataset
from mbbcli.data.frames import model_features
from mbbcli.data.tables.reading import Schema
from mbbcli.engine.analysis.history import History, history
from mbbcli.engine.fit import estimated, fit
from mbbcli.engine.numerics.arrays import Floats, Ints, in_blocks, normalised
from mbbcli.engine.parts import Arrays, put_together, taken_apart
from mbbcli.engine.posteriors.estimate import Estimate, Posteriors
from mbbcli.engine.rows import Rows
from mbbcli.engine.settings import ESTIMATORS, STORED, Settings
from mbbcli.engine.training.trained import Trained
from mbbcli.errors import MbbError
from mbbcli.model.description import Description, Origin
from mbbcli.model.encoding import Encoder
from mbbcli.model.file import damaged, read_model_file, write_model_file
from mbbcli.model.migrations import from_format_1
from mbbcli.model.outlook import Outlook, held_out_answers
from mbbcli.threads import one_thread


class Groundwork(NamedTuple):
    """Encoded rows and their estimate, on which any number of models can be trained."""

    encoder: Encoder
    rows: Rows
    estimate: Estimate
    seconds: float

    @classmethod
    def of(cls, data: Dataset, settings: Settings, seed: int) -> Self:
        ESTIMATORS[settings.estimator].load()  # that is start-up, and no part of the fit's time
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
    counts: tuple[int, ...] | None = None  # of each class's training rows
    outlook: Outlook | None = None
    history: History | None = None
    origin: Origin | None = None
    program: str = f"mbb {__version__}"  # that trained it
    seconds: float | None = None  # the fit's time, which is not saved

    @classmethod
    def fit(
        cls,
        data: Dataset,
        settings: Settings,
        seed: int,
        *,
        costs: Floats | None = None,
        schema: Schema | None = None,
        groundwork: Groundwork | None = None,
        independent: bool = False,
        traced: bool = False,
    ) -> Self:
        """Train on all of `data`. `traced` adds a history.

        Given their groundwork, it is one of several to be tested, and needs no outlook. Else the
        outlook allows for copies and series, unless the rows are `independent`.
        """
        encoder, rows, estimate, earlier = groundwork or Groundwork.of(data, settings, seed)
        began = perf_counter() - earlier
        costs = np.ones(rows.classes, np.float32) if costs is None else costs.astype(np.float32)
        with one_thread():
            found = fit(rows, estimate, settings, seed, costs)
            run, points = found.run, found.points
            curves = history(run, rows, points) if traced and run and points else None
            outlook = None
            if not groundwork:
                estimator = partial(estimated, settings=settings, seed=seed)
                answers = held_out_answers(data, rows, estimate, estimator, seed, independent)
                outlook = Outlook.of(found, rows, answers, costs, encoder.columns)
        schema = schema or Schema.plain(encoder.columns, tuple(encoder.categories))
        known = {"categories": encoder.categories, "ranges": _ranges(data, encoder)}
        return cls(
            encoder,
            found.rule,
            found.kind,
            data.classes,
            costs,
            settings,
            settings.penalty,
            seed,
            schema.model_copy(update=known),
            tuple(rows.counts.tolist()),
            outlook,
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

    def predict(self, features: Any) -> Ints:
        """Each row's place in `classes`. The rows are a frame, an array or lists."""
        return self._of_posteriors(features, self.decide)

    def probabilities(self, features: Any) -> Floats:
        """The posteriors (rows, classes). Without costs, a row's largest is its prediction."""
        return self._of_posteriors(features, normalised)

    def decide(self, probabilities: Floats) -> Ints:
        """The class whose miss would be expected to cost most."""
        predicted: Ints = (probabilities * self.costs).argmax(axis=1)
        return predicted

    def _of_posteriors(self, features: Any, then: Callable[[Floats], NDArray[Any]]) -> NDArray[Any]:
        """In float64, so that a row's values do not depend on the rows beside it."""
        x = self.encoder.transform(model_features(features, self.schema))
        with one_thread():
            width = x.shape[1] + len(self.classes)
            return in_blocks(lambda block: then(self.rule(block.astype(np.float64))), x, width)

    def save(self, path: Path | str) -> None:
        arrays: Arrays = {}
        curves = self.history._asdict() if self.history else {}
        description = Description(
            program=self.program,
            kind=self.kind,
            settings=self.settings.model_dump(),
            beta=self.beta,
            seed=self.seed,
            classes=self.classes,
            counts=self.counts,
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
            saved.counts,
            saved.outlook,
            _history_of(saved.history) if saved.history else None,
            saved.origin,
            saved.program,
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
            and len(self.counts or self.classes) == len(self.classes)
            and np.isfinite(posteriors).all()
        ):
            raise ValueError


def _ranges(data: Dataset, encoder: Encoder) -> dict[str, tuple[float, float]]:
    x = encoder.numbers(data.features)
    names = [name for name in encoder.columns if name not in encoder.categories]
    ends = zip(names, np.fmin.reduce(x).tolist(), np.fmax.reduce(x).tolist(), strict=True)
    return {name: (low, high) for name, low, high in ends if -np.inf < low <= high < np.inf}


def _history_of(curves: dict[str, list[float | None]]) -> History:
    rounds, *others = np.array([curves[name] for name in History._fields], float)
    return History(rounds.astype(np.intp), *others)
