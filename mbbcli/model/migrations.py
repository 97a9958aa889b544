"""Model files of earlier formats, rewritten in the present one as they are read."""

from typing import Any

import numpy as np

from mbbcli.engine.embedding import STEPS, Embedding, Lookup, Scores
from mbbcli.engine.models.base import Model
from mbbcli.engine.models.perceptron import Perceptron
from mbbcli.engine.models.prototypes import Prototypes
from mbbcli.engine.models.scaled_prototypes import ScaledPrototypes
from mbbcli.engine.numerics.arrays import Floats, Ints
from mbbcli.engine.parts import Arrays, taken_apart
from mbbcli.engine.training.calibration import Calibration
from mbbcli.engine.training.trained import Trained
from mbbcli.model.scaling import Scaling

Described = dict[str, Any]


def migrated(version: int, described: Described, arrays: Arrays) -> tuple[Described, Arrays]:
    for step in (from_format_1, from_format_2)[version - 1 :]:
        described, arrays = step(described, arrays)
    return described, arrays


def from_format_2(old: Described, arrays: Arrays) -> tuple[Described, Arrays]:
    """Scaled prototypes lay among the features, and every plug-in could hold rows."""
    if old["kind"] == "scaled-prototypes":
        centres, *_, factors = (each["array"] for each in old["rule"]["model"]["parameters"])
        arrays = arrays | {centres: arrays[centres] * arrays[factors]}
    return old | {"holds_rows": old["kind"] == "plug-in"}, arrays


def from_format_1(old: Described, arrays: Arrays) -> tuple[Described, Arrays]:
    """Format 1 filled gaps, standardised one-hot columns too, and had one temperature."""
    settings, classes = old["settings"], len(old["classes"])
    scaling, blocks = _encoding(old, arrays)
    model, directions = _model(settings["model"], arrays, classes)
    calibration = Calibration(np.array([0, 100.0 * old["temperature"]]), np.array([0, 100.0]))
    rule = Trained(Embedding(blocks, directions), model, calibration, np.ones(classes, np.float32))
    has_penalty = settings["objective"] == "mbb" and settings["model"] != "mlp"
    beta = 1e-5 if settings["beta"] is None else settings["beta"]
    new: Arrays = {}
    return old | {
        "kind": settings["model"],
        "beta": beta if has_penalty else None,
        "costs": [1] * classes,
        "scaling": taken_apart(scaling, "scaling", new),
        "rule": taken_apart(rule, "rule", new),
        "outlook": None,
    }, new


def _encoding(old: Described, arrays: Arrays) -> tuple[Scaling, tuple[Scores | Lookup, ...]]:
    """The old features were the `kept` ones of: the numbers, then a column for each category."""
    names = "kept", "median", "low", "high", "mean", "deviation"
    kept, median, low, high, mean, deviation = (arrays[f"scaling.{name}"] for name in names)

    def scores(values: Floats, own: Ints) -> Floats:
        filled = np.where(np.isnan(values), median[own], values.clip(low[own], high[own]))
        rounded: Floats = np.rint((filled - mean[own]) / deviation[own] * STEPS) / STEPS
        return rounded.astype(np.float32)

    columns, categories = old["table"]["features"], old["categories"]
    numbers = np.flatnonzero([name not in categories for name in columns])
    own = np.flatnonzero(kept < len(numbers))
    means, deviations = np.zeros(len(numbers)), np.ones(len(numbers))
    means[kept[own]], deviations[kept[own]] = mean[own], deviation[own]
    fences = (scores(each[own], own) for each in (median, low, high))
    blocks: list[Scores | Lookup] = [Scores(numbers[kept[own]], *fences)]

    first = len(numbers)
    for name, known in categories.items():
        one_hot = np.eye(len(known) + 2, len(known))  # then a blank, and a new category
        one_hot[-2] = np.nan if len(known) > 1 else 0
        own = np.flatnonzero((first <= kept) & (kept < first + len(known)))
        blocks.append(Lookup(columns.index(name), scores(one_hot[:, kept[own] - first], own)))
        first += len(known)
    return Scaling(means, deviations, np.full(len(numbers), 1 / STEPS)), tuple(blocks)


def _model(kind: str, arrays: Arrays, classes: int) -> tuple[Model, Floats | None]:
    """The model, and the matrix that its features now pass through first, if any."""
    if kind == "mlp":
        depth = sum(name.startswith("model.layer") for name in arrays)
        layers = tuple(arrays[f"model.layer{number}"] for number in range(depth))
        return Perceptron(layers, str(arrays["model.activation"])), None
    centres, teams = (
        arrays["model.centres"],
        np.bincount(arrays["model.owners"].clip(0, classes), None, classes),
    )
    if kind == "prototypes":
        return Prototypes((centres,), teams), None
    # Widths and the metric were stored in the optimizer's units.
    others = 0.3 * arrays["model.log_widths"], arrays["model.offsets"]
    metric = 0.2 / arrays["model.metric"].shape[-1] ** 0.5 * arrays["model.metric"]
    if metric.ndim == 1:
        return ScaledPrototypes((centres, *others, metric), teams), None
    weights = np.ones(metric.shape[1], np.float32)
    return ScaledPrototypes((centres @ metric, *others, weights), teams), metric
