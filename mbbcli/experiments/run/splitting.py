"""A data set as an experiment poses it. Only here is it split into training and test rows."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

import numpy as np

from mbbcli.data import splits
from mbbcli.data.costs import Costs
from mbbcli.data.dataset import Dataset, digest
from mbbcli.data.sources import Source
from mbbcli.engine.folds.folding import Folding
from mbbcli.errors import MbbError, WrongCallError
from mbbcli.experiments.methods.fitting import Split
from mbbcli.experiments.plan.experiment import DataSpec
from mbbcli.experiments.records import DatasetRecord
from mbbcli.messages import counted
from mbbcli.model.preparation import Prepared, refuse_interpolated

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Problem:
    """It needs no file, so it can be sent to a worker."""

    source: Source
    data: DataSpec
    seeds: range

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that a trial depends on, but its arm and its seed."""
        rolling = (self.seeds.start, self._origins) if self._origins else None
        terms = (self.data.train_share, self.data.balance, sorted(self.data.cost.items()), rolling)
        ties = [self._folding.units.tobytes()] if self._folding else []
        ties += [b"independent"] * self.data.independent
        return digest(self.source.fingerprint.encode(), repr(terms).encode(), *ties)

    def split(self, seed: int) -> Split:
        rows, share = self._rows, self.data.train_share
        if rows is None:
            train, test = self.source.split(seed)
        elif self._origins:
            origin, end = [*self._origins, inf][seed - self.seeds.start :][:2]
            train, test = splits.split_by_time(rows, origin, end, seed, share)
        elif rows.groups is not None:
            train, test = splits.split_by_group(rows, seed, share)
        else:
            train, test = splits.stratified_halves(rows, seed, share)
        costs = Costs(balance=self.data.balance, of=self.data.cost)
        return Split(train, test, seed, costs.weights(train), self.data.independent)

    def record(self, origin: str) -> DatasetRecord:
        """Checks that the problem can be posed. The sizes are those of the first split."""
        source, data, first = self.source, self.data, self.split(self.seeds.start)
        train, test = first.train, first.test
        self._check(train, test)
        changed = {"test", "drop_duplicates", "drop", "train_share", "balance", "cost"}
        as_published = source.entry and source.entry.paper and changed.isdisjoint(data.options)
        return DatasetRecord(
            name=data.name or source.name,
            origin=origin,
            fingerprint=self.fingerprint,
            options=data.options,
            train=len(train),
            test=len(test),
            features=train.features.shape[1],
            classes=len(train.classes),
            labels=test.classes,
            splitting="given" if data.test else "generated" if source.mixture else "halves",
            test_groups=None if test.groups is None else len(np.unique(test.groups)),
            folding=" ".join(self._folding.found) if self._folding else "",
            periods=len(self._origins) or None,
            bayes_error=source.mixture.bayes_error() if source.mixture else None,
            in_paper=source.name if as_published else None,
        )

    @cached_property
    def _folding(self) -> Folding | None:
        """What ties the rows of a user's table together, if anything was found that does."""
        rows = self.source.content
        if not isinstance(rows, Dataset) or self.source.test is not None or self.source.entry:
            return None
        folding = Prepared.of(rows, 0, self.data.independent).folding
        refuse_interpolated(folding)
        return folding if folding.found else None

    @cached_property
    def _rows(self) -> Dataset | None:
        """The table to split; None if the test rows are given or drawn."""
        rows = self.source.content
        if not isinstance(rows, Dataset) or self.source.test is not None:
            return None
        return replace(rows, groups=self._folding.units) if self._folding else rows

    @cached_property
    def _origins(self) -> list[float]:
        if self._rows is None or self._rows.times is None:
            return []
        origins = splits.rolling_origins(self._rows.times, len(self.seeds), self.data.train_share)
        if not len(origins):
            raise MbbError(f"All rows of {self.source.name} have the same time. Leave out --time.")
        return list(origins.tolist())

    def _check(self, train: Dataset, test: Dataset) -> None:
        name = self.source.name
        if "train_share" in self.data.options and self._rows is None:
            if self.data.test:
                raise WrongCallError("With --test all of DATA trains. Leave out --train-share.")
            log.warning(f"Ignoring --train-share for {name}, whose sizes are its mixture's.")
        if not len(test):
            cause = "each class has a single row" if train.groups is None else "too few groups"
            raise MbbError(f"{name} leaves no row to test on: {cause}.")
        if 0 < len(self._origins) < len(self.seeds):
            log.info(f"The times of {name} allow only {counted(len(self._origins), 'split')}.")
