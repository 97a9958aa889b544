"""From trials to conclusions: mean errors, intervals, the best method, and ranks."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Literal

import numpy as np

from mbbcli.data.catalog import find
from mbbcli.engine.arrays import Floats
from mbbcli.engine.intervals import wilson_interval
from mbbcli.experiments import statistics
from mbbcli.experiments.records import Outcome, Row
from mbbcli.experiments.store import Store
from mbbcli.experiments.tidy import Cell, cells_of, grouped

Verdict = Literal["best", "tied", "worse"]


@dataclass(frozen=True)
class Summary(Cell):
    """A cell with at least one finished trial."""

    @property
    def method(self) -> str:
        return self.arm.method

    @property
    def beta(self) -> float | None:
        return self.arm.beta

    @cached_property
    def finished(self) -> dict[int, Outcome]:
        return {seed: done for seed, done in self.outcomes.items() if done and not done.failure}

    @cached_property
    def errors(self) -> Floats:
        return np.array([outcome.error for outcome in self.finished.values()])

    @cached_property
    def error(self) -> float:
        return round(fmean(self.errors), statistics.DIGITS)

    @property
    def seconds(self) -> float:
        return fmean(outcome.seconds for outcome in self.finished.values())

    @property
    def overlap(self) -> float:
        return self.facts.test / self.facts.train if self.facts.splitting == "halves" else 0

    @cached_property
    def interval(self) -> tuple[float, float]:
        """Student's over the splits; Wilson's over the test rows where splits show no spread."""
        if self.facts.splitting == "given" or not np.ptp(self.errors):
            return wilson_interval(self.error * self.facts.test, self.facts.test)
        half_width = statistics.half_width(self.errors, self.overlap)
        return max(self.error - half_width, 0.0), min(self.error + half_width, 1.0)

    @cached_property
    def paired_errors(self) -> Floats:
        """What a paired test pairs: splits, or the rows of a test table that all splits share."""
        if self.facts.splitting != "given":
            return self.errors
        missed = [row for outcome in self.finished.values() for row in outcome.missed]
        return np.bincount(missed, minlength=self.facts.test) / len(self.finished)

    @property
    def paper(self) -> float | None:
        """The paper's figure, if this is one of its data sets, columns and classifiers."""
        entry = self.facts.in_paper and find(self.facts.in_paper)
        if entry and entry.paper and self.arm.settings.get("model") == "prototypes":
            return entry.paper.get((self.method, self.beta))
        return None


@dataclass(frozen=True)
class Standing:
    """A method's record across data sets."""

    label: str
    error: float
    rank: float
    verdicts: Counter[Verdict | None]


@dataclass(frozen=True)
class Ranking:
    datasets: int
    standings: list[Standing]  # the best first
    friedman: float
    p_value: float


class Comparison:
    """One experiment's results."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self.name = cells[0].experiment
        self.cells = cells
        self.summaries = [found for cell in cells if (found := Summary(**vars(cell))).finished]
        self.by_dataset = grouped(self.summaries, lambda summary: summary.dataset)
        self._rivals = {name: _on_all_splits(own) for name, own in self.by_dataset.items()}
        self._verdicts = {name: _verdicts(rivals) for name, rivals in self._rivals.items()}

    def verdict(self, summary: Summary) -> Verdict | None:
        return self._verdicts[summary.dataset].get(summary.label)

    def twin_share(self, dataset: str) -> float:
        """The mean share of test rows that have a twin in training."""
        splits = (item for summary in self.by_dataset[dataset] for item in summary.finished.items())
        return fmean(outcome.twins for outcome in dict(splits).values())

    def ranking(self) -> Ranking | None:
        """Of the methods that ran on all splits of all data sets, if there are two of each."""
        tables = list(self._rivals.values())
        counts = Counter(label for table in tables for label in table)
        labels = sorted(label for label in counts if counts[label] == len(tables))
        if len(tables) < 2 or len(labels) < 2:
            return None
        errors = np.array([[table[label].error for label in labels] for table in tables])
        ranks = np.array([statistics.ranks(row) for row in errors])
        standings = [
            Standing(
                label,
                fmean(errors[:, column]),
                fmean(ranks[:, column]),
                Counter(self.verdict(table[label]) for table in tables),
            )
            for column, label in enumerate(labels)
        ]
        standings.sort(key=lambda standing: (standing.rank, standing.error))
        return Ranking(len(tables), standings, *statistics.friedman(ranks))


def comparisons(rows: Iterable[Row]) -> list[Comparison]:
    by_experiment = grouped(cells_of(rows), lambda cell: cell.experiment)
    return [Comparison(cells) for cells in by_experiment.values()]


def read_summaries(folder: Path) -> list[Summary]:
    return [summary for one in comparisons(Store(folder).rows()) for summary in one.summaries]


def _on_all_splits(summaries: Sequence[Summary]) -> dict[str, Summary]:
    """By label. A mean over fewer splits cannot be set against the others."""
    seeds = {seed for summary in summaries for seed in summary.finished}
    return {summary.label: summary for summary in summaries if len(summary.finished) == len(seeds)}


def _verdicts(rivals: dict[str, Summary]) -> dict[str, Verdict]:
    """Test each against the best. Labels settle a tie, so that the methods' order cannot."""
    ordered = sorted(rivals.values(), key=lambda summary: (summary.error, summary.label))
    if len(ordered) < 2 or len(ordered[0].paired_errors) < 2:
        return {}
    best, others = ordered[0], ordered[1:]
    gaps = (other.paired_errors - best.paired_errors for other in others)
    p_values = statistics.holm(
        [statistics.paired_p_value(gap, best.overlap, best.facts.test) for gap in gaps]
    )
    verdicts: dict[str, Verdict] = {best.label: "best"}
    for other, p_value in zip(others, p_values, strict=True):
        behind: Verdict = "worse" if p_value < 1 - statistics.LEVEL else "tied"
        verdicts[other.label] = "best" if other.error == best.error else behind
    return verdicts
