"""How many of some rows a model was trained on, from a sketch that identifies none of them.

It is a count sketch (Charikar, Chen and Farach-Colton, 2002) of which only the signs are kept. A
row's hash gives it a place and a sign, and each place keeps the sign of its rows' sum. So a
training row agrees with its place at most about three times in four, and any other row two times.
"""

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from mbbcli.data.dataset import digest, row_hashes, text_columns
from mbbcli.engine.numerics.arrays import Ints

ROWS_A_BYTE, MOST_BYTES = 16, 1000
BEYOND_CHANCE = 4  # standard errors, which new rows reach once in 30,000 tables


class Sketch(BaseModel):
    model_config = ConfigDict(frozen=True)

    signs: str = Field(pattern="^([0-9a-f]{2})*$")  # a bit for each place
    agreement: float = Field(ge=0, le=1)  # the mean of a training row's sign times its place's
    twins: float = Field(ge=0, le=1)  # the share of training rows that equal another
    rows: int = Field(ge=1)
    by_counts: bool  # whether new rows would be the same few, so that only their counts can tell
    digest: str

    @classmethod
    def of(cls, features: pd.DataFrame, has_copies: bool) -> Self:
        """`has_copies` says that equal rows are no work of chance."""
        hashes, counts = _distinct(features)
        size = 8 * min(len(hashes) // ROWS_A_BYTE, MOST_BYTES)
        sums = _sums(hashes, size)
        twins = float(counts[counts > 1].sum() / len(features))
        by_counts = twins > 1 / 2 and not has_copies
        return cls(
            signs=np.packbits(sums > 0).tobytes().hex(),
            agreement=np.abs(sums).sum() / len(hashes),
            twins=twins,
            rows=len(features),
            by_counts=by_counts,
            digest=_digest(hashes, counts, by_counts),
        )

    def overlap(self, features: pd.DataFrame) -> tuple[bool, float]:
        """Whether these are the training rows, and the share that was trained on, if surely any.

        A new row may equal a training row by chance, as often as those equal each other.
        """
        hashes, counts = _distinct(features)
        if _digest(hashes, counts, self.by_counts) == self.digest:
            return True, 1.0
        if not self.agreement or self.twins == 1:
            return False, 0.0
        signs = np.where(np.unpackbits(np.frombuffer(bytes.fromhex(self.signs), np.uint8)), 1, -1)
        known = float(signs @ _sums(hashes, len(signs))) / (len(hashes) * self.agreement)
        variance = 1 / (len(hashes) * self.agreement**2) + 2 * self.twins / self.rows
        if known - self.twins < BEYOND_CHANCE * variance**0.5:
            return False, 0.0
        return False, min((known - self.twins) / (1 - self.twins), 1.0)


def _distinct(features: pd.DataFrame) -> tuple[NDArray[np.uint64], Ints]:
    """In single precision, since a number's last digits may not survive a text file."""
    text = text_columns(features)
    with np.errstate(over="ignore"):
        numbers = features.drop(columns=text).to_numpy(np.float32)
    hashes = row_hashes(features[text]) if text else np.zeros(len(features), np.uint64)
    for column in numbers.T:
        hashes = pd.util.hash_array(hashes ^ pd.util.hash_array(column))
    return np.unique(hashes, return_counts=True)


def _sums(hashes: NDArray[np.uint64], size: int) -> Ints:
    mixed = pd.util.hash_array(hashes)
    places = ((mixed >> 1) % max(size, 1)).astype(np.intp)
    return np.bincount(places, np.where(mixed & 1, 1, -1), size)[:size].astype(np.intp)


def _digest(hashes: NDArray[np.uint64], counts: Ints, by_counts: bool) -> str:
    return digest(hashes.tobytes(), counts.astype("<i8").tobytes() * by_counts)
