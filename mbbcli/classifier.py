"""An encoder and a rule together: from a table's rows to their classes."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple, Self

import numpy as np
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
from mbbcli.engine.scoring import decided, relative_costs
from mbbcli.engine.settings import STORED, Settings
from mbbcli.engine.training.trained import Trained, absorbs_scaling, bytes_to_predict
from mbbcli.errors import MbbError
from mbbcli.model.description import Description, Origin
from mbbcli.model.encoding import Encoder
from mbbcli.model.file import damaged, read_model_file, write_model_file
from mbbcli.model.migrations import migrated
from mbbcli.model.outlook import Outlook
from mbbcli.model.preparation import Prepared
from mbbcli.model.profile import Profile
from mbbcli.model.sketch import Sketch
from mbbcli.model.soundness import check_model, check_schema, require
from mbbcli.threads import one_thread


class EstimatedRows(NamedTuple):
    """Rows in their folds and their estimate, on which any number of models can be trained."""

    prepared: Prepared
    estimate: Estimate
    seconds: float

    @classmethod
    def of(cls, data: Dataset, settings: Settings, seed: int, independent: bool = False) -> Self:
        settings.lineup.load()  # that is start-up, and no part of the fit's time
        with one_thread():
            began = perf_counter()
            prepared = Prepared.of(data, seed, independent)
            estimate = estimated(prepared.rows, settings, seed)
        return cls(prepared, estimate, perf_counter() - began)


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
    holds_rows: bool = False  # whether training rows can be read back from it
    profile: Profile | None = None  # of the training rows
    sketch: Sketch | None = None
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
        shared: EstimatedRows | None = None,
        independent: bool = False,
        traced: bool = False,
    ) -> Self:
        """Train on all of `data`. `traced` adds a history.

        The folds allow for copies and series, unless the rows are `independent`. Given a `shared`
        estimate, the classifier is one of several to be tested, and needs no outlook or profile.
        """
        prepared, estimate, earlier = shared or EstimatedRows.of(data, settings, seed, independent)
        began, (encoder, folding, rows) = perf_counter() - earlier, prepared
        costs = np.ones(rows.classes) if costs is None else costs.astype(np.float64)
        with one_thread():
            found = fit(rows, estimate, settings, seed, relative_costs(costs, rows.counts))
            run, points = found.run, found.points
            curves = history(run, rows, points) if traced and run and points else None
            outlook = sketch = None
            if not shared:
                prepared.report(data)
                sketch = Sketch.of(data.features[list(encoder.columns)], bool(folding.copies))
                outlook = Outlook.of(prepared, estimate, found.marks, costs, seed)
            encoder = encoder.unrounded() if absorbs_scaling(found.rule) else encoder
            profile = None if shared else Profile.of(data.features, encoder, found.rule)
        schema = schema or Schema.plain(encoder.columns, tuple(encoder.categories))
        return cls(
            encoder,
            found.rule,
            found.kind,
            data.classes,
            costs,
            settings,
            settings.penalty,
            seed,
            _as_learned(schema, data, encoder),
            tuple(rows.counts.tolist()),
            outlook,
            curves,
            holds_rows=found.holds_rows,
            profile=profile,
            sketch=sketch,
            seconds=perf_counter() - began,
        )

    @property
    def trained(self) -> Trained | None:
        """The model with its embedding; None for the plug-in and the majority rule."""
        return self.rule if isinstance(self.rule, Trained) else None

    @property
    def size(self) -> int:
        """In bytes, of every constant that it needs to predict; names are not counted."""
        return bytes_to_predict(self.rule, len(self.encoder.scaling.mean))

    def predict(self, features: Any) -> Ints:
        """Each row's place in `classes`. The rows are a frame, an array or lists."""
        return self._of_posteriors(features, self.decide)

    def probabilities(self, features: Any) -> Floats:
        """The posteriors (rows, classes). Without costs, a row's largest is its prediction."""
        return self._of_posteriors(features, normalised)

    def decide(self, probabilities: Floats) -> Ints:
        """The class whose miss would be expected to cost most."""
        return decided(probabilities, self.costs)

    def posteriors(self, x: Floats) -> Floats:
        """The rule at encoded rows. An altered file's numbers may overflow at some rows only."""
        with np.errstate(all="ignore"):
            posteriors = self.rule(x)
            if not (posteriors.min(initial=0) >= 0 and np.isfinite(normalised(posteriors)).all()):
                raise MbbError("The model is damaged: it gives no probabilities. Train it again.")
        return posteriors

    def _of_posteriors(self, features: Any, then: Callable[[Floats], NDArray[Any]]) -> NDArray[Any]:
        """In float64, so that a row's values do not depend on the rows beside it."""
        x = self.encoder.transform(model_features(features, self.schema))
        with one_thread():
            width = x.shape[1] + len(self.classes)
            return in_blocks(
                lambda block: then(self.posteriors(block.astype(np.float64))), x, width
            )

    def save(self, path: Path | str) -> None:
        arrays: Arrays = self.profile.arrays() if self.profile else {}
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
            pooled=self.encoder.pooled,
            holds_rows=self.holds_rows,
            scaling=taken_apart(self.encoder.scaling, "scaling", arrays),
            rule=taken_apart(self.rule, "rule", arrays),
            outlook=self.outlook,
            history={name: curve.tolist() for name, curve in curves.items()} or None,
            origin=self.origin,
            sketch=self.sketch,
        )
        write_model_file(Path(path), description.model_dump_json(), arrays)

    @classmethod
    def load(cls, path: Path | str) -> Self:
        version, text, arrays = read_model_file(Path(path))
        try:
            with np.errstate(all="ignore"):
                described, arrays = migrated(version, json.loads(text), arrays)
                loaded = cls._assembled(Description.model_validate(described), arrays)
                loaded._check_parts()
        except MbbError:
            raise
        except Exception:  # parts that do not fit can fail in any way, LightGBM's own among them
            raise damaged(Path(path), "its parts are missing or do not fit together") from None
        return loaded

    @classmethod
    def _assembled(cls, saved: Description, arrays: Arrays) -> Self:
        scaling = put_together(saved.scaling, arrays)
        return cls(
            Encoder(saved.table.features, saved.categories, scaling, saved.pooled),
            put_together(saved.rule, arrays),
            saved.kind,
            saved.classes,
            np.array(saved.costs),
            Settings.model_validate(saved.settings, context=STORED),
            saved.beta,
            saved.seed,
            saved.table.model_copy(update={"categories": saved.categories}),
            saved.counts,
            saved.outlook,
            _history_of(saved.history) if saved.history else None,
            saved.origin,
            saved.program,
            saved.holds_rows,
            Profile.from_arrays(arrays),
            saved.sketch,
        )

    def _check_parts(self) -> None:
        """Raise unless they fit together, and a row of missing cells gets its posteriors."""
        classes = len(self.classes)
        sizes = {len(set(self.classes)), len(self.costs), len(self.counts or self.classes)}
        require(sizes == {classes}, np.isfinite(self.costs).all())
        check_schema(self.schema)
        check_model(self.encoder, self.rule, classes, self.profile)
        self.posteriors(np.full((1, len(self.encoder.columns)), np.nan))


def _as_learned(schema: Schema, data: Dataset, encoder: Encoder) -> Schema:
    """With the values that training saw, and no trace of the categories that it pooled."""
    spellings = {
        name: {known: typed[known] for known in encoder.categories[name] if known in typed}
        for name, typed in schema.spellings.items()
        if name in encoder.categories
    }
    known = {"categories": encoder.categories, "ranges": _ranges(data, encoder)}
    return schema.narrowed(encoder.columns).model_copy(update=known | {"spellings": spellings})


def _ranges(data: Dataset, encoder: Encoder) -> dict[str, tuple[float, float]]:
    x = encoder.numbers(data.features).astype(np.float64, copy=False)
    names = [name for name in encoder.columns if name not in encoder.categories]
    ends = zip(names, np.fmin.reduce(x).tolist(), np.fmax.reduce(x).tolist(), strict=True)
    return {name: (low, high) for name, low, high in ends if -np.inf < low <= high < np.inf}


def _history_of(curves: dict[str, list[float | None]]) -> History:
    rounds, *others = np.array([curves[name] for name in History._fields], float)
    return History(rounds.astype(np.intp), *others)
