"""Rows from Python (frames, arrays and lists) to features, by the same rules as a file."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from mbbcli.data.dataset import Dataset, frame_of
from mbbcli.data.limits import check_limit
from mbbcli.data.tables.categories import as_inferred, usual_spellings
from mbbcli.data.tables.columns import Column, as_features, holds_dates, is_text
from mbbcli.data.tables.dates import offered_parts
from mbbcli.data.tables.labels import report_typos
from mbbcli.data.tables.matching import as_in_training
from mbbcli.data.tables.names import distinct_names
from mbbcli.data.tables.reading import Schema
from mbbcli.data.tables.typed import frame_cells
from mbbcli.engine.numerics.arrays import Ints
from mbbcli.errors import MbbError
from mbbcli.messages import counted, quoted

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


def training_rows(
    frame: pd.DataFrame, y: NDArray[Any], groups: ArrayLike | None = None
) -> tuple[Dataset, Schema]:
    """The classes are those of `np.unique(y)`. Unlike in a file, ids are not looked for."""
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise MbbError("y holds only one class, and a classifier needs two.")
    check_limit("classes", len(classes), "y", "Merge some.")
    features, schema, turns = training_features(frame)
    rows = Dataset(features, labels, tuple(map(str, classes)), _group_codes(groups), turns=turns)
    report_typos(rows.classes, rows.class_counts())
    return rows, schema


def training_features(frame: pd.DataFrame) -> tuple[pd.DataFrame, Schema, pd.DataFrame | None]:
    """Each column as numbers, as categories or as a date's parts; and the turns of those parts."""
    *_, label = columns = distinct_names([*frame.columns, "class"])
    if holds_numbers_only(frame):
        return frame, Schema(columns=columns, features=columns[:-1], label=label), None
    categorical = frame.select_dtypes("category").columns
    declared = tuple(name for name in categorical if not _holds_truths(frame[name]))
    features, spellings, dates = {}, {}, {}
    for name, cells in _cells(frame, declared).items():
        if is_text(cells) and name not in declared and holds_dates(cells):
            dates[name] = cells
            continue
        features[name] = values = as_inferred(cells, ".", "X", name in declared, STRAY_WORD)
        if is_text(values):
            spellings[name] = usual_spellings(cells, values)
    parts = offered_parts(dates, columns, "X", day_first=None)
    features |= parts.features
    if not features:
        raise MbbError("X has no column of numbers or categories.")

    schema = Schema(
        columns=columns,
        features=tuple(features),
        label=label,
        text=(*spellings, *parts.features),
        verbatim=declared,
        date_parts=parts.sources,
        spellings=spellings,
        categories={name: tuple(features[name].cat.categories.tolist()) for name in spellings},
    )
    return as_features(features), schema, parts.turns


def model_features(x: Any, schema: Schema) -> pd.DataFrame:
    """A model's features from new rows: by name if their columns have names, else by position.

    In place of a date, the rows may have the parts of it that the model uses.
    """
    frame = as_frame(x := as_pandas(x))
    worded = any(isinstance(name, str) for name in getattr(x, "columns", ()))
    if not (worded or (schema.header and goes_by_names(x, schema.inputs))):
        frame = frame.set_axis(_names_by_position(frame.shape[1], schema), axis="columns")
    has_parts = all(name in frame for name in schema.date_parts)
    frame = columns_named(frame, schema.features if has_parts else schema.inputs)
    if not schema.text and holds_numbers_only(frame):
        return frame
    inputs = _cells(frame, {*schema.text, *schema.worded})
    return as_features(as_in_training(inputs, schema, ".", "X", day_first=None))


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


def _group_codes(groups: ArrayLike | None) -> Ints | None:
    if groups is None:
        return None
    codes, names = pd.factorize(np.asarray(groups), use_na_sentinel=False)
    if len(names) < 2:
        raise MbbError("groups holds a single group, so no rows could be held out.")
    return codes


def _names(frame: pd.DataFrame) -> tuple[str, ...]:
    return distinct_names(map(str, frame.columns))


def _holds_truths(column: Column) -> bool:
    """Whether the values are True and False, whichever type a gap has given the column."""
    values = column.cat.categories if column.dtype == "category" else column
    return pd.api.types.infer_dtype(values) == "boolean"


def _names_by_position(width: int, schema: Schema) -> list[str]:
    unlabelled = [name for name in schema.columns if name != schema.label]
    for names in (list(schema.inputs), unlabelled):
        if len(names) == width:
            return names
    raise MbbError(f"X has {counted(width, 'column')}, and the model needs {len(schema.inputs)}.")


def _cells(frame: pd.DataFrame, as_text: Collection[str]) -> dict[str, Column]:
    """Truth values count as 0 and 1, and rows from 1."""
    truths = [name for name in frame.columns if name not in as_text and _holds_truths(frame[name])]
    frame = frame.astype(dict.fromkeys(truths, "boolean")).astype(dict.fromkeys(truths, "Float64"))
    frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
    places = {place for place, name in enumerate(frame.columns) if name in as_text}
    try:
        cells = frame_cells(frame, places).set_axis(frame.columns, axis="columns")
    except TypeError as error:  # a list or a dict in a cell; scikit-learn asks for these words
        raise TypeError("Each cell of the argument must be a string or a number.") from error
    return {name: cells[name] for name in cells.columns}
