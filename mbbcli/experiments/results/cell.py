"""A cell of results: one arm on one data set, and its statistics over the splits."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, nan
from statistics import fmean
from typing import Any, NamedTuple, Self

import numpy as np

from mbbcli.data.catalog import find
from mbbcli.engine.numerics.arrays import Floats
from mbbcli.engine.numerics.intervals import wilson_interval
from mbbcli.engine.scoring import Metric
from mbbcli.experiments.methods import OF_ESTIMATORS
from mbbcli.experiments.records import Arm, DatasetRecord, Outcome
from mbbcli.experiments.results import statistics
from mbbcli.experiments.results.statistics import DIGITS

PAPERS_METHODS = {"mbb": ("prototypes", "mbb"), "cv": ("prototypes", "mce")}


class Difference(NamedTuple):
    """A cell's mean minus its baseline's, on the splits that both have."""

    against: str
    mean: float
    interval: tuple[float, float] | None
    won: int
    tied: int
    lost: int


@dataclass(frozen=True)
class Cell:
    """Its statistics are of one `metric`, and a mean is NaN where no trial has that."""

    dataset: DatasetRecord  # under a name that is unique in the experiment
    arm: Arm
    column: int  # its arm's place among all of the experiment
    swept: dict[str, Any]  # the settings, but β, that tell it from its method's other arms
    chosen: dict[str, Any]  # those, and the others that the user gave
    outcomes: dict[int, Outcome | None]  # by seed; None if the trial has not run
    metric: Metric

    def by(self, metric: Metric) -> Self:
        return replace(self, metric=metric)

    @cached_property
    def label(self) -> str:
        beta = [] if self.arm.beta is None else [f"β={self.arm.beta:.12g}"]
        return " ".join([self.arm.method, *beta, *assignments(self.swept)])

    @cached_property
    def finished(self) -> dict[int, Outcome]:
        return {seed: done for seed, done in self.outcomes.items() if done and not done.failure}

    @cached_property
    def scored(self) -> dict[int, Outcome]:
        """The trials that have the metric: a method without probabilities has no AUC."""
        return {seed: done for seed, done in self.finished.items() if self.metric in done.metrics}

    @cached_property
    def values(self) -> Floats:
        return np.array([outcome.metrics[self.metric] for outcome in self.scored.values()])

    @cached_property
    def mean(self) -> float:
        return round(fmean(self.values), DIGITS) if self.scored else nan

    @property
    def sign(self) -> int:
        """The factor that turns the metric so that less is better."""
        return -1 if self.metric == "auc" else 1

    @cached_property
    def interval(self) -> tuple[float, float] | None:
        """Student's; for the error, Wilson's over the test rows where splits show no spread."""
        data, pairs = self.dataset, self.pairs
        if self.metric == "error" and (data.splitting == "given" or not np.ptp(self.values)):
            return wilson_interval(self.mean * data.test_units, data.test_units)
        if len(pairs) < 2 or not (spread := statistics.standard_error(pairs, data.overlap)):
            return None
        reach = statistics.half_width(spread, len(pairs))
        most = inf if self.metric in ("cost", "log-loss") else 1.0
        return max(self.mean - reach, 0.0), min(self.mean + reach, most)

    @cached_property
    def pairs(self) -> Floats:
        """What a paired test pairs: splits, or the parts of a test table that all splits share."""
        outcomes = self.scored.values()
        if self.dataset.splitting != "given" or not outcomes:
            return self.values
        if self.metric == "error" and not self.dataset.test_groups:
            missed = [row for outcome in outcomes for row in outcome.missed]
            return np.bincount(missed, minlength=self.dataset.test) / len(outcomes)
        blocks: Floats = np.mean([one.jackknife.get(self.metric, []) for one in outcomes], axis=0)
        return blocks

    @cached_property
    def majority(self) -> Floats:
        """The majority rule's values on the same splits."""
        return np.array([each.majority.get(self.metric, nan) for each in self.scored.values()])

    @property
    def beats_majority(self) -> bool | None:
        """By more than the standard error over these splits."""
        gains = self.sign * (self.majority - self.values)
        if not self.scored or np.isnan(gains).any():
            return None
        noise = statistics.standard_error(gains, overlap=0) if len(gains) > 1 else 0
        return round(fmean(gains), DIGITS) > noise

    def minus(self, baseline: "Cell") -> Difference | None:
        if not (seeds := sorted(self.scored.keys() & baseline.scored.keys())):
            return None
        ours, theirs = (
            replace(cell, outcomes={seed: cell.outcomes[seed] for seed in seeds})
            for cell in (self, baseline)
        )
        mean, interval, data = round(ours.mean - theirs.mean, DIGITS), None, self.dataset
        if len(gaps := ours.pairs - theirs.pairs) > 1:
            spread = statistics.paired_standard_error(gaps, data.overlap, data.test_units)
            reach = statistics.half_width(spread, len(gaps))
            interval = mean - reach, mean + reach
        signs = np.sign(self.sign * (theirs.values - ours.values).round(DIGITS)).tolist()
        return Difference(baseline.label, mean, interval, *map(signs.count, (1, 0, -1)))

    @property
    def class_errors(self) -> dict[str, float]:
        """By label: the mean over the splits that test the class."""
        by_class = zip(*(outcome.class_errors for outcome in self.finished.values()), strict=True)
        tested = ([error for error in errors if error is not None] for errors in by_class)
        labelled = zip(self.dataset.labels, tested, strict=True)
        return {label: fmean(errors) for label, errors in labelled if errors}

    @property
    def seconds(self) -> float:
        return fmean(outcome.seconds for outcome in self.finished.values())

    @property
    def bytes(self) -> int | None:
        """Of the largest of its models."""
        return max((each.bytes for each in self.finished.values() if each.bytes), default=None)

    @property
    def papers_table(self) -> dict[tuple[str, float | None], float]:
        """The paper's errors by method and β, if this is one of its data sets and methods.

        No column of a sweep is the paper's more than the next, but any estimator will do.
        """
        entry, settings = find(self.dataset.in_paper or ""), self.arm.settings
        trains = settings.get("model"), settings.get("objective")
        is_papers_method = (
            trains == PAPERS_METHODS.get(self.arm.method)
            and settings.get("optimizer", "sgd") == "sgd"
            and settings.get("rounds") != 0
            and self.swept.keys() <= {"model", "objective", "optimizer", *OF_ESTIMATORS}
        )
        return entry.paper if entry and is_papers_method else {}

    @property
    def paper(self) -> float | None:
        return self.papers_table.get((self.arm.method, self.arm.beta))


def assignments(settings: dict[str, Any]) -> list[str]:
    """A flag that is on stands alone."""
    return [f"{name}={value}".removesuffix("=True") for name, value in settings.items()]
