"""From a fitted encoder and rule to plain steps."""

from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbbcli.data.tables.categories import as_categories
from mbbcli.data.tables.reading import Schema
from mbbcli.data.tables.spellings import MISSING
from mbbcli.engine.embedding import STEPS, GapFlags, Lookup, Matches, Pieces, Scores, ShortTails
from mbbcli.engine.features import FARTHEST, GAIN, KNOT_STEP, SHARE_STEP, Curves, Shares
from mbbcli.engine.models.perceptron import Perceptron
from mbbcli.engine.models.prototypes import Prototypes
from mbbcli.engine.numerics.arrays import Floats, normalised
from mbbcli.engine.posteriors.estimate import Posteriors, Priors
from mbbcli.engine.scoring import decided
from mbbcli.engine.training.trained import Trained
from mbbcli.errors import MbbError
from mbbcli.model.encoding import Encoder, typed_categories
from mbbcli.model.export.steps import (
    Features,
    Fixed,
    Input,
    Layer,
    Linear,
    Nearest,
    Numbers,
    Operation,
    Scoring,
)
from mbbcli.model.usage import source_columns

NOT_SMALL = (
    "This model is the estimate itself, which is too large and varied to export. Train a small "
    "one with --max-bytes, as in --max-bytes 2k."
)


def described_columns(encoder: Encoder, schema: Schema) -> list[Input]:
    def described(name: str) -> Input:
        if (known := encoder.categories.get(name)) is None:
            return Input(name, None, {})
        typed, blanks = typed_categories(schema, name), pd.Series(sorted(MISSING))
        is_gap = as_categories(blanks, schema.decimal, name in schema.verbatim, known).isna()
        codes = {text: float(code) for each in (typed, known) for code, text in enumerate(each)}
        return Input(name, typed, dict.fromkeys(blanks[is_gap], np.nan) | codes)

    return [described(name) for name in encoder.columns]


def described_rule(encoder: Encoder, rule: Posteriors, costs: Floats) -> Scoring | Fixed:
    if isinstance(rule, Priors):
        shares = normalised(rule.shares[None])[0]
        return Fixed(Numbers("shares", shares), int(decided(shares, costs)))
    if not isinstance(rule, Trained):
        raise MbbError(NOT_SMALL)
    return Scoring(
        [each for each in _features(encoder, rule.embedding.blocks) if len(each)],
        _layers(rule),
        Numbers("gaps", rule.calibration.gaps),
        Numbers("log_odds", rule.calibration.log_odds),
        Numbers("costs", rule.costs),
    )


def _features(encoder: Encoder, blocks: tuple[Any, ...]) -> list[Features]:
    scaled = [source_columns(b) for b in blocks if isinstance(b, Scores | ShortTails | Pieces)]
    standard = _standard(encoder, np.unique(np.concatenate([np.zeros(0, int), *scaled])))
    found = []
    # A column's shares make one table, which takes less code than a table for each.
    for _, run in groupby(blocks, lambda b: int(b.column[0]) if isinstance(b, Shares) else b):
        match (alike := list(run))[0]:
            case Curves() as curves:
                found += _curves(encoder, curves)
            case Scores() | ShortTails() | Pieces() as block:
                places = standard.places.searchsorted(source_columns(block))
                found.append(Features(type(block).__name__.lower(), standard, places, _bent(block)))
            case GapFlags(columns):
                found.append(Features("gap_flags", None, columns, (Operation("is_gap"),)))
            case Matches(columns, codes):
                is_gap = codes == encoder.levels[columns] - 1
                gap = int(codes[~is_gap].max(initial=0)) + 1
                marks = Numbers("codes", np.where(is_gap, gap, codes.astype(int)))
                found.append(Features("matches", None, columns, (Operation("is", marks, gap),)))
            case Lookup(column, vectors):
                found.append(_table(column, Numbers("vectors", vectors)))
            case Shares(column):
                values = np.column_stack([each.values for each in alike])
                found.append(_table(int(column[0]), Numbers("shares", values, SHARE_STEP)))
            case _:
                raise MbbError(NOT_SMALL)
    return found


def _scaling(encoder: Encoder, columns: NDArray[Any]) -> tuple[Floats, Floats, Floats]:
    own, scaling = np.flatnonzero(encoder.levels == 0).searchsorted(columns), encoder.scaling
    return scaling.mean[own], scaling.deviation[own], scaling.step[own]


def _standard(encoder: Encoder, columns: NDArray[Any]) -> Features:
    mean, deviation, step = _scaling(encoder, columns)
    shift = Operation("standardise", Numbers("means", mean), Numbers("scales", 1 / deviation))
    return Features("standard", None, columns, (shift, Operation("round", Numbers("steps", step))))


def _curves(encoder: Encoder, curves: Curves) -> list[Features]:
    """Their centres and scales take in the encoder's."""
    mean, deviation, _ = _scaling(encoder, curves.columns)
    centres = Numbers("centres", mean + deviation * curves.centres)
    squashing = (
        Operation("standardise", centres, Numbers("scales", curves.scales / deviation)),
        Operation("fill", 0),
        Operation("asinh"),
        Operation("clip", -FARTHEST, FARTHEST),
    )
    squashed = Features("squashed", None, curves.columns, squashing)
    knots = Numbers("starts", curves.knots[:, 0]), Numbers("ends", curves.knots[:, 1])
    ramps = Operation("times", 1 / KNOT_STEP), Operation("ramp", *knots), Operation("plus", -0.5)
    return [
        Features("numbers", squashed, np.arange(curves.plain), (Operation("times", GAIN),)),
        Features("ramps", squashed, curves.sources, ramps),
    ]


def _bent(block: Scores | ShortTails | Pieces) -> tuple[Operation, ...]:
    """What the block does to standard scores."""
    if isinstance(block, Scores):
        return (
            Operation("fill", Numbers("medians", block.median)),
            Operation("clip", Numbers("lows", block.low), Numbers("highs", block.high)),
            Operation("round", 1 / STEPS),
        )
    if isinstance(block, ShortTails):
        knees = Numbers("middles", block.scores.median), Numbers("bends", 1 / block.knee)
        heights = Operation("times", Numbers("heights", np.sqrt(block.knee)))
        return *_bent(block.scores), Operation("standardise", *knees), Operation("asinh"), heights
    return (
        Operation("standardise", Numbers("starts", block.starts), Numbers("slopes", block.slopes)),
        Operation("fill", 0.5),
        Operation("clip", 0, 1),
        Operation("times", Numbers("heights", block.heights)),
    )


def _table(column: int, table: Numbers) -> Features:
    places = np.full(table.values.shape[1], column)
    return Features(f"category_{column}", None, places, (Operation("look_up", table),))


def _layers(rule: Trained) -> list[Layer]:
    model, directions = rule.model, rule.embedding.directions
    units = np.ones(len(model.parameters)) if rule.steps is None else rule.steps
    arrays = list(zip(model.parameters, units.tolist(), strict=True))
    layers: list[Layer] = [] if directions is None else [Linear(Numbers("directions", directions))]
    if isinstance(model, Perceptron):
        activation: Any = model.activation
        for array, unit in arrays:
            weights, biases = array[:, 1:].T, array[:, 0]
            linear = Linear(Numbers("weights", weights, unit), Numbers("biases", biases, unit))
            layers += [linear, Operation(activation)]
        return layers[:-1]
    if not isinstance(model, Prototypes):
        raise MbbError(f"A {type(model).__name__} cannot be exported. Train with --max-bytes.")
    centres = Numbers("prototypes", *arrays[0])
    if len(arrays) == 1:
        return [*layers, Nearest(centres, model.teams)]
    log_widths, offsets = Numbers("log_widths", *arrays[1]), Numbers("offsets", *arrays[2])
    metric = Numbers("projection", *arrays[3])
    mapping = Linear(metric) if metric.values.ndim == 2 else Operation("times", metric)
    return [*layers, mapping, Nearest(centres, model.teams, log_widths, offsets)]
