"""The rows that have a label, and the notices on how a table was read."""

import logging

import numpy as np
import pandas as pd

from mbbcli.data.dataset import Dataset
from mbbcli.data.tables.cells import Table
from mbbcli.data.tables.columns import Column
from mbbcli.data.tables.labels import NO_LABEL
from mbbcli.engine.arrays import Ints
from mbbcli.messages import counted, listed, quoted, shortened

log = logging.getLogger(__name__)


def labelled_rows(cells: pd.DataFrame, labels: Ints) -> tuple[pd.DataFrame, Ints]:
    unlabelled = labels == NO_LABEL
    if not unlabelled.any():
        return cells, labels
    first = cells.index[unlabelled][0]
    log.warning(f"Left out {counted(unlabelled.sum(), 'row')} with no label, first row {first:,}.")
    return cells[~unlabelled], labels[~unlabelled]


def frame_of_columns(columns: dict[str, Column]) -> pd.DataFrame:
    return pd.DataFrame(columns, copy=False).reset_index(drop=True)


def announce(table: Table, features: pd.DataFrame, labels: str = "") -> None:
    remarks = f" ({', '.join(table.layout.remarks)})" if table.layout.remarks else ""
    sizes = f"{counted(len(features), 'row')}, {counted(features.shape[1], 'feature')}"
    log.info(f"Read {table.name}{remarks}: {sizes}{labels}.")
    gaps = pd.Series(
        {name: np.count_nonzero(pd.isna(cells.array)) for name, cells in features.items()}
    )
    if gaps.any():
        log.info(
            f"Filling {counted(gaps.sum(), 'missing cell')} from the training rows, "
            f"in {listed(list(gaps.index[gaps > 0]))}."
        )


def class_summary(label: str, rows: Dataset) -> str:
    pairs = zip(rows.classes, rows.class_counts(), strict=True)
    counts = [f"{quoted(name)} ({count:,})" for name, count in pairs if count]
    return f", label column {quoted(label)} with {shortened(counts)}"
