"""Notices on new rows that are unlike a model's training rows."""

import logging

import numpy as np
import pandas as pd

from mbbcli.data.tables.reading import Schema
from mbbcli.engine.numerics.arrays import Floats
from mbbcli.messages import counted, listed, quoted
from mbbcli.model.encoding import Encoder

log = logging.getLogger(__name__)

FAR = 4  # deviations from the mean
FAR_SHARE = 0.1  # of a column's cells; a long tail accounts for fewer
SHRUNK = 1 / 30  # of a deviation, which is the span of all cells after a change to a larger unit
SOME_VALUES = 20


def report_novelties(features: pd.DataFrame, encoder: Encoder, schema: Schema) -> None:
    for name, known in encoder.categories.items():
        cells = features[name].dropna()
        if len(new := cells[~cells.isin(known)]):
            log.warning(
                f"Column {quoted(name)} has {counted(len(new), 'cell')} with a category unseen in "
                f"training, taken as none of the known ones: {listed(list(new.unique()))}."
            )
    scaling = encoder.scaling
    numbers = (name for name in encoder.columns if name not in encoder.categories)
    for name, mean, deviation in zip(numbers, scaling.mean, scaling.deviation, strict=True):
        values = features[name].dropna().to_numpy(float)
        low, high = schema.ranges.get(name, (mean, mean))  # a model of format 1 has no ranges
        if len(values) and (finding := _oddity(values, low, high, mean, deviation)):
            trained = f"ran from {low:g} to {high:g}" if low < high else f"was about {mean:g}"
            log.warning(
                f"Column {quoted(name)} {finding}: it runs from {values.min():g} to "
                f"{values.max():g} here, and {trained} in training. Check its unit."
            )


def _oddity(values: Floats, low: float, high: float, mean: float, deviation: float) -> str | None:
    reach = FAR * deviation
    far = (values < min(low, mean - reach)) | (values > max(high, mean + reach))
    if far.mean() >= FAR_SHARE:
        return f"has {counted(int(far.sum()), 'value')} far outside the training range"
    if np.ptp(values) < SHRUNK * deviation and len(np.unique(values)) >= SOME_VALUES:
        return "varies far less than in training"
    return None
