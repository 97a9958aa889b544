"""Notices on new rows that are unlike a model's training rows."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from mbbcli.data.tables.reading import Schema
from mbbcli.engine.numerics.arrays import Floats
from mbbcli.messages import counted, listed, quoted
from mbbcli.model import drift
from mbbcli.model.encoding import Encoder
from mbbcli.model.profile import Profile, binned

log = logging.getLogger(__name__)

FAR = 4  # deviations from the mean
FAR_SHARE = 0.1  # of a column's cells; a long tail accounts for fewer
SHRUNK = 1 / 30  # of a deviation, which is the span of all cells after a change to a larger unit
SOME_VALUES = 20
MARGIN = 0.05  # of the cells, by which a share may differ without remark
NAMED_SHIFTS = 5
DRIFT_ROWS = 20_000


def report_novelties(
    features: pd.DataFrame, encoder: Encoder, schema: Schema, profile: Profile | None
) -> None:
    _report_new_categories(features, encoder)
    named = _report_units(features, encoder, schema)
    if profile and len(features) >= drift.LEAST_ROWS:
        _report_drift(features, encoder, schema, profile, named)


def _report_new_categories(features: pd.DataFrame, encoder: Encoder) -> None:
    for name, known in encoder.categories.items():
        cells = features[name].dropna()
        new, usual = cells[~cells.isin(known)], encoder.pooled.get(name, 0)
        if usual:  # training pooled some too, so only a clear rise is news
            expected = min(usual + MARGIN, 1) * len(features)
            if len(new) <= expected + 3 * expected**0.5 + 1:
                continue
        if len(new):
            log.warning(
                f"Column {quoted(name)} has {counted(len(new), 'cell')} with a category unseen "
                f"{'or rare ' * bool(usual)}in training, taken as none of the known ones: "
                f"{listed(list(new.unique()))}."
            )


def _report_units(features: pd.DataFrame, encoder: Encoder, schema: Schema) -> list[str]:
    """Gives the columns that it named."""
    scaling, named = encoder.scaling, []
    numbers = (name for name in encoder.columns if name not in encoder.categories)
    for name, mean, deviation in zip(numbers, scaling.mean, scaling.deviation, strict=True):
        values = features[name].dropna().to_numpy(float)
        low, high = schema.ranges.get(name, (mean, mean))  # a model of format 1 has no ranges
        if len(values) and (finding := _oddity(values, low, high, mean, deviation)):
            trained = f"ran from {low:g} to {high:g}" if low < high else f"was about {mean:g}"
            named.append(name)
            log.warning(
                f"Column {quoted(name)} {finding}: it runs from {values.min():g} to "
                f"{values.max():g} here, and {trained} in training. Check its unit."
            )
    return named


def _report_drift(
    features: pd.DataFrame, encoder: Encoder, schema: Schema, profile: Profile, named: list[str]
) -> None:
    skipped = {*named, *schema.date_parts}  # time moves on
    features = features.sample(min(len(features), DRIFT_ROWS), random_state=0)
    x, levels, shifts = encoder.unrounded().transform(features), encoder.levels, []
    for column, (name, trained) in enumerate(zip(encoder.columns, profile.counts, strict=True)):
        if trained.any() and name not in skipped:
            seen = binned(x[:, column], profile.background[:, column], levels[column])
            index = drift.stability_index(trained, seen)
            if index > drift.NOTABLE and drift.differ_clearly(trained, seen, len(levels)):
                shifts.append((index, column, name))
    shifts.sort(reverse=True)
    for index, column, name in shifts[:NAMED_SHIFTS]:
        change = _change(
            features[name].replace(schema.spellings.get(name, {})), column, encoder, profile
        )
        log.warning(
            f"Column {quoted(name)} has shifted since training (PSI {index:.2f}): {change}."
        )
    if others := [name for _, _, name in shifts[NAMED_SHIFTS:]]:
        log.warning(f"These have shifted too: {listed(others)}.")


def _change(cells: "pd.Series[Any]", column: int, encoder: Encoder, profile: Profile) -> str:
    blank, usually = cells.isna().mean(), profile.counts[column, -1] / profile.counts[column].sum()
    is_number = cells.name not in encoder.categories
    if blank == 1 or (abs(blank - usually) if is_number else blank - usually) > 2 * MARGIN:
        return f"{blank:.0%} of its cells are blank, against {usually:.0%} then"
    if not is_number:
        counts = cells.value_counts()
        return f"{counts.iloc[0] / len(cells):.0%} of its cells are {quoted(counts.index[0])}"
    known = [each for each in encoder.raw(column, profile.background[:, column]) if each == each]
    spans = (
        np.quantile(each or [0], [0.1, 0.9], method="nearest")
        for each in (cells.dropna().tolist(), known)
    )
    now, then = ("{:g} to {:g}".format(*span) for span in spans)
    return f"most values run from {now}, against about {then} then"


def _oddity(values: Floats, low: float, high: float, mean: float, deviation: float) -> str | None:
    reach = FAR * deviation
    far = (values < min(low, mean - reach)) | (values > max(high, mean + reach))
    if far.mean() >= FAR_SHARE:
        return f"has {counted(int(far.sum()), 'value')} far outside the training range"
    if np.ptp(values) < SHRUNK * deviation and len(np.unique(values)) >= SOME_VALUES:
        return "varies far less than in training"
    return None
