"""From a catalog entry's files to its features and labels."""

import pandas as pd

from mbbcli.data.catalog import Entry
from mbbcli.data.catalog.download import fetch_files


def load(entry: Entry) -> tuple[pd.DataFrame, "pd.Series[str]"]:
    """The features (numbers with NaN for missing, or text) and the labels (text) of a real set."""
    how = entry.recipe
    sep, header = r"\s+" if how.separator == "blanks" else how.separator, 0 if how.header else None
    paths = fetch_files(entry)
    parts = [pd.read_csv(path, sep=sep, header=header, na_values="?") for path in paths]
    table = pd.concat(parts, ignore_index=True)
    label = table.columns[0 if how.label_first else -1]
    if how.groups:
        ranges = how.groups.items()
        group_of = {value: name for name, (low, high) in ranges for value in range(low, high + 1)}
        table[label] = table[label].map(group_of)
        table = table.dropna(subset=[label], ignore_index=True)
    labels = table.pop(label).astype(str).rename("class")
    if how.skip_first:
        del table[table.columns[0]]
    if not how.header:
        table.columns = pd.Index(how.names or [f"x{j + 1}" for j in range(table.shape[1])])
    return table, labels
