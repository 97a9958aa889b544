"""Rows from Python (frames, arrays and lists) to features, by the same rules as a file."""

import logging
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mbbcli.data.dataset import frame_of
from mbbcli.data.tables.categories import as_inferred, usual_spellings
from mbbcli.data.tables.columns import Column, as_features, holds_dates, is_text
from mbbcli.data.tables.matching import as_in_training
from mbbcli.data.tables.names import distinct_names
from mbbcli.data.tables.reading import Schema
from mbbcli.data.tables.typed import typed_cells
from mbbcli.errors import MbbError
from mbbcli.messages import counted, listed, quoted

log = logging.getLogger(__name__)

STRAY_WORD = "Mend the cell, or give the column the type `category`."


def as_frame(x: Any) -> pd.DataFrame:
    """Any frame that narwhals knows, an array or lists. Columns without names are x1, x2, …"""
    if isinstance(x := as_pandas(x), pd.DataFrame):
        return x.set_axis(list(_names(x)), axis="columns")
    # Left to itself, NumPy makes text of the numbers in a list that also has words.
    array = np.asarray(x, object if isinstance(x, list | tuple) else None)
    if array.ndim != 2:
        raise MbbError("X must be a table of equally long rows. Reshape your data.")
    return frame_of(array)


def as_pandas(x: Any) -> Any:
    """A frame of another library as one of pandas, and anything else as it is."""
    if isinstance(x, pd.DataFrame) or not hasattr(x, "columns"):
        return x
    import narwhals

    categories = (narwhals.Categorical, narwhals.Enum)
    return pd.DataFrame(
        {
            c.name: pd.Series(c.to_numpy(), dtype="category" if c.dtype in categories else None)
            for c in narwhals.from_native(x, eager_only=True).iter_columns()
        }
    )


def training_features(frame: pd.DataFrame) -> tuple[pd.DataFrame, Schema]:
    """Each column as numbers or as categories. Dates are left out, but ids are not looked for."""
    *_, label = columns = distinct_names([*frame.columns, "class"])
    if holds_numbers_only(frame):
        return frame, Schema(columns=columns, features=columns[:-1], label=label)
    categorical = frame.select_dtypes("category").columns
    declared = tuple(name for name in categorical if not _holds_truths(frame[name]))
    features, spellings, dates = {}, {}, []
    for name, cells in _cells(frame, declared).items():
        if is_text(cells) and name not in declared and holds_dates(cells):
            dates.append(str(name))
            continue
        features[str(name)] = values = as_inferred(cells, ".", "X", name in declared, STRAY_WORD)
        if is_text(values):
            spellings[str(name)] = usual_spellings(cells, values)
    if dates:
        log.warning(f"Left out {listed(dates)}: dates. To use them, turn them into numbers.")
    if not features:
        raise MbbError("X has no column of numbers or categories.")

    return as_features(features), Schema(
        columns=columns,
        features=tuple(features),
        label=label,
        text=tuple(spellings),
        verbatim=declared,
        spellings=spellings,
        categories={name: tuple(features[name].cat.categories.tolist()) for name in spellings},
    )


def model_features(x: Any, schema: Schema) -> pd.DataFrame:
    """A model's features from new rows: by name if their columns have names, else by position."""
    frame = as_frame(x := as_pandas(x))
    worded = any(isinstance(name, str) for name in getattr(x, "columns", ()))
    if not (worded or (schema.header and goes_by_names(x, schema.features))):
        frame = frame.set_axis(_names_by_position(frame.shape[1], schema), axis="columns")
    frame = columns_named(frame, schema.features)
    if not schema.text and holds_numbers_only(frame):
        return frame
    places = {name: name for name in schema.features}
    return as_features(as_in_training(_cells(frame, schema.text), places, schema, ".", "X"))


def goes_by_names(x: Any, names: Sequence[str]) -> bool:
    """Whether `x` is a frame that uses these names. pandas' own 0, 1, 2 must have them all."""
    if not isinstance(x, pd.DataFrame):
        return False
    shared = set(names).intersection(_names(x))
    return len(shared) == len(names) if list(x) == list(range(x.shape[1])) else bool(shared)


def columns_named(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    places = {name: place for place, name in enumerate(_names(frame))}
    if missing := [name for name in names if name not in places]:
        raise MbbError(f"The model needs the column {quoted(missing[0])}. Add it to the data.")
    return frame if list(places) == list(names) else frame.iloc[:, [places[n] for n in names]]


def holds_numbers_only(frame: pd.DataFrame) -> bool:
    """Whether the frame can be used as it is, which spares a large array a copy."""
    return all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in frame.dtypes)


def _names(frame: pd.DataFrame) -> tuple[str, ...]:
    return distinct_names(map(str, frame.columns))


def _holds_truths(column: Column) -> bool:
    """Whether the values are True and False, whichever type a gap has given the column."""
    values = column.cat.categories if column.dtype == "category" else column
    return pd.api.types.infer_dtype(values) == "boolean"


def _names_by_position(width: int, schema: Schema) -> list[str]:
    unlabelled = [name for name in schema.columns if name != schema.label]
    for names in (list(schema.features), unlabelled):
        if len(names) == width:
            return names
    raise MbbError(f"X has {counted(width, 'column')}, and the model needs {len(schema.features)}.")


def _cells(frame: pd.DataFrame, as_text: Collection[str]) -> pd.DataFrame:
    """Truth values count as 0 and 1, and rows from 1."""
    truths = [name for name in frame.columns if name not in as_text and _holds_truths(frame[name])]
    frame = frame.astype(dict.fromkeys(truths, "boolean")).astype(dict.fromkeys(truths, "Float64"))
    frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
    places = {place for place, name in enumerate(frame.columns) if name in as_text}
    try:
        return typed_cells(frame, places).set_axis(frame.columns, axis="columns")
    except TypeError as error:  # a list or a dict in a cell; scikit-learn asks for these words
        raise TypeError("Each cell of the argument must be a string or a number.") from error
