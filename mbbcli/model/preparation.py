"""From a table to rows in their folds: the way that every fit and analysis begins."""

import logging
from typing import NamedTuple, Self

from mbbcli.data.dataset import Dataset
from mbbcli.engine.folds.folding import Folding, folding_of
from mbbcli.engine.numerics.arrays import stream
from mbbcli.engine.rows import Rows
from mbbcli.errors import MbbError
from mbbcli.model.encoding import Encoder
from mbbcli.threads import one_thread

log = logging.getLogger(__name__)


class Prepared(NamedTuple):
    encoder: Encoder
    folding: Folding
    rows: Rows

    @classmethod
    def of(cls, data: Dataset, seed: int, independent: bool = False, pooled: bool = True) -> Self:
        """`independent` turns off the search for copies and series. Peers get nothing `pooled`."""
        encoder = Encoder.fit(data.features, data.labels if pooled else None)
        rows = encoder.rows(data)
        with one_thread():
            rng = stream(seed, "dependence")
            folding = folding_of(rows, data.groups, data.times, rng, independent)
        return cls(encoder, folding, folding.applied(rows, stream(seed, "folds")))


def report_folding(folding: Folding) -> None:
    if folding.given:
        log.info(" ".join(folding.given))
    if folding.found:
        log.info(" ".join([*folding.found, "--independent turns that off."]))


def refuse_interpolated(folding: Folding) -> None:
    """For commands whose whole answer is an error."""
    if folding.interpolated:
        raise MbbError(f"{folding.found[-1]} If the rows are real, give --independent.")
