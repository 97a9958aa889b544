"""Parquet, through pyarrow."""

import io

import pandas as pd

from mbbcli.data.limits import check_size
from mbbcli.data.tables.names import distinct_names
from mbbcli.data.tables.reading import Declared
from mbbcli.errors import MbbError

PARQUET = b"PAR1\x15"


def read_parquet(raw: bytes, name: str) -> tuple[pd.DataFrame, Declared]:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise MbbError(f"{name} is Parquet, which needs pyarrow: pip install pyarrow") from None
    try:
        file = parquet.ParquetFile(io.BytesIO(raw))
        check_size(file.metadata.num_rows, file.metadata.num_columns, name)
        # pandas' own notes on the types may name some that it cannot restore.
        frame: pd.DataFrame = file.read().to_pandas(integer_object_nulls=True, ignore_metadata=True)
        notes = file.schema_arrow.pandas_metadata or {}
    except (ArrowException, OSError):
        raise MbbError(f"{name} is a damaged or cut-off Parquet file. Copy it again.") from None
    for index in reversed(notes.get("index_columns", [])):  # the named ones go first, as in CSV
        if isinstance(index, dict) and index["name"] and index["name"] not in frame:
            frame.insert(0, index["name"], index["start"] + index["step"] * frame.index)
        elif isinstance(index, str) and index in frame:
            values = frame.pop(index)
            if not index.startswith("__index_level_"):
                frame.insert(0, index, values)
    frame.columns = pd.Index(distinct_names(map(str, frame.columns)))
    frame.index += 1
    kinds = {column: pd.api.types.infer_dtype(frame[column]) for column in frame.columns}
    nested = tuple(column for column in kinds if kinds[column] in ("mixed", "bytes"))
    frame[list(nested)] = frame[list(nested)].map(str, na_action="ignore")
    return frame, Declared(
        text=tuple(c for c in kinds if kinds[c] in ("categorical", "string")), unused=nested
    )
