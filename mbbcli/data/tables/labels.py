"""Labels as typed, to class numbers."""

import numpy as np
import pandas as pd

from mbbcli.engine.arrays import Ints


def encode_labels(labels: "pd.Series[str]") -> tuple[Ints, tuple[str, ...]]:
    codes, classes = pd.factorize(labels, sort=True)
    return codes.astype(np.intp), tuple(classes)
