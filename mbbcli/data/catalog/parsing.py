"""From a catalog entry's files to its features and labels."""

from pathlib import Path

import pandas as pd

from mbbcli.data.catalog import Entry, Parsing
from mbbcli.data.catalog.download import fetch_files


def load(entry: Entry, mirror: str | None = None) -> tuple[pd.DataFrame, "pd.Series[str]"]:
    """The features (numbers with NaN for missing, or text) and the labels (text) of a real set."""
    recipe = entry.recipe
    parts = [_read(path, recipe) for path in fetch_files(entry, mirror)]
    features = pd.concat(parts, ignore_index=True)
    labels = features.pop(features.columns[0 if recipe.label_first else -1])
    if recipe.skip_first:
        del features[features.columns[0]]
    if not recipe.header:
        features.columns = pd.Index(recipe.names or [f"x{j + 1}" for j in range(features.shape[1])])
    if recipe.groups:
        labels = _grouped(labels, recipe.groups)
        features = features.loc[labels.index]
    return features.reset_index(drop=True), labels.astype(str).rename("class").reset_index(
        drop=True
    )


def _read(path: Path, recipe: Parsing) -> pd.DataFrame:
    separator = r"\s+" if recipe.separator == "blanks" else recipe.separator
    return pd.read_csv(path, sep=separator, header=0 if recipe.header else None, na_values="?")


def _grouped(labels: "pd.Series[int]", groups: dict[str, list[int]]) -> "pd.Series[str]":
    """Each label's group. Rows in no group are left out."""
    group_of = {
        label: name for name, (low, high) in groups.items() for label in range(low, high + 1)
    }
    return labels.map(group_of).dropna()
