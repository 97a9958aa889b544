"""LIBSVM's rows: a label, then `index:value` for the features that are not zero.

scikit-learn's loader is an optional dependency, turns the label +1 into 1.0, and guesses for each
file anew whether indices start at 0.
"""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from mbbcli.data.limits import check_size
from mbbcli.data.tables.reading import Declared
from mbbcli.errors import MbbError
from mbbcli.messages import quoted

LABEL = "label"
NUMBER = r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|nan)"
PAIR = rf"[ \t]++\d{{1,18}}:{NUMBER}"
START = rf"[ \t]*+({NUMBER}(?:,{NUMBER})*+)(?:[ \t]++qid:\d++)?"
ROW = re.compile(rf"{START}((?>(?:{PAIR})*))\s*", re.IGNORECASE | re.ASCII)
# Above the first row with a pair, there may be comments and rows of zeros.
ABOVE = rf"(?>(?:[ \t]*+(?:{NUMBER}(?:[ \t]++qid:\d++)?)?[ \t]*+(?:#.*+)?\n)*)"
LIBSVM = re.compile(rf"{ABOVE}{START}(?:{PAIR})+[ \t]*+(?:#|\n|$)".encode(), re.I)


def read_libsvm(text: bytes, name: str, known: Iterable[str]) -> tuple[pd.DataFrame, Declared]:
    """A column for each index that occurs or that a model knows, then the labels."""
    labels, pairs = {}, []
    for number, line in enumerate(text.decode().split("\n"), 1):
        if row := ROW.fullmatch(line := line.partition("#")[0]):
            if "," in row[1]:
                raise MbbError(f"{name}, row {number:,} has several labels. Keep one for each row.")
            labels[number] = row[1]
            pairs.append(np.array(row[2].replace(":", " ").split(), float).reshape(-1, 2))
        elif line.strip():
            raise MbbError(
                f"{name}, row {number:,}: {quoted(line)} is not a label with index:value pairs. "
                "Mend or delete it."
            )
    indices, values = np.concatenate(pairs).T
    columns = np.union1d(indices, [int(column) for column in known if column.isdecimal()])
    check_size(len(labels), len(columns), name)

    x = np.zeros((len(labels), len(columns)))
    rows = np.repeat(np.arange(len(labels)), [len(each) for each in pairs])
    x[rows, np.searchsorted(columns, indices)] = values
    frame = pd.DataFrame(x, list(labels), [f"{index:.0f}" for index in columns])
    return pd.concat([frame, pd.Series(labels, name=LABEL)], axis="columns"), Declared()
