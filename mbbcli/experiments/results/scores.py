"""One metric of one method over its splits: the mean, its interval, and paired differences."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from statistics import fmean

import numpy as np

from mbbcli.engine.numerics.arrays import Floats
from mbbcli.engine.numerics.intervals import wilson_interval
from mbbcli.engine.scoring import Metric
from mbbcli.experiments.records import Facts, Outcome
from mbbcli.experiments.results import statistics

Interval = tuple[float, float]


@dataclass(frozen=True)
class Difference:
    """A score minus a baseline's, on the splits that both have."""

    mean: float
    interval: Interval | None
    won: int
    lost: int
    splits: int


@dataclass(frozen=True)
class Score:
    metric: Metric
    facts: Facts
    outcomes: dict[int, Outcome]  # by seed; at least one, and each has the metric

    @cached_property
    def values(self) -> Floats:
        return np.array([outcome.value(self.metric) for outcome in self.outcomes.values()])

    @cached_property
    def mean(self) -> float:
        return round(fmean(self.values), statistics.DIGITS)

    @property
    def loss(self) -> float:
        """The mean, turned so that less is better."""
        return self._sign * self.mean

    @cached_property
    def interval(self) -> Interval | None:
        """Student's; for the error, Wilson's over the test rows where splits show no spread."""
        facts = self.facts
        if self.metric == "error" and (facts.splitting == "given" or not np.ptp(self.values)):
            return wilson_interval(self.mean * facts.test_units, facts.test_units)
        if len(self.pairs) < 2 or not (
            spread := statistics.standard_error(self.pairs, facts.overlap)
        ):
            return None
        reach = statistics.half_width(spread, len(self.pairs))
        most = inf if self.metric in ("cost", "log-loss") else 1.0
        return max(self.mean - reach, 0.0), min(self.mean + reach, most)

    @cached_property
    def pairs(self) -> Floats:
        """What a paired test pairs: splits, or the parts of a test table that all splits share."""
        outcomes = self.outcomes.values()
        if self.facts.splitting != "given":
            return self.values
        if self.metric == "error" and not self.facts.test_groups:
            missed = [row for outcome in outcomes for row in outcome.missed]
            return np.bincount(missed, minlength=self.facts.test) / len(outcomes)
        blocks: Floats = np.mean([one.jackknife.get(self.metric, []) for one in outcomes], axis=0)
        return blocks

    @cached_property
    def majority(self) -> Floats | None:
        """The majority rule's values on the same splits, unless 0.1.0 ran them."""
        found = [outcome.majority.get(self.metric) for outcome in self.outcomes.values()]
        return None if None in found else np.array(found)

    @property
    def beats_majority(self) -> bool | None:
        """By more than the standard error over these splits."""
        if self.majority is None:
            return None
        gains = self._sign * (self.majority - self.values)
        noise = statistics.standard_error(gains, overlap=0) if len(gains) > 1 else 0
        return round(fmean(gains), statistics.DIGITS) > noise

    def p_value(self, other: "Score") -> float:
        """Of the hypothesis that both are equally good. They must have the same splits."""
        gaps = self.pairs - other.pairs
        return statistics.paired_p_value(gaps, self.facts.overlap, self.facts.test_units)

    def minus(self, baseline: "Score") -> Difference | None:
        seeds = [seed for seed in self.outcomes if seed in baseline.outcomes]
        if not seeds:
            return None
        ours, theirs = (
            replace(score, outcomes={seed: score.outcomes[seed] for seed in seeds})
            for score in (self, baseline)
        )
        mean, interval = round(ours.mean - theirs.mean, statistics.DIGITS), None
        if len(gaps := ours.pairs - theirs.pairs) > 1:
            spread = statistics.paired_standard_error(
                gaps, self.facts.overlap, self.facts.test_units
            )
            reach = statistics.half_width(spread, len(gaps))
            interval = mean - reach, mean + reach
        gains = (self._sign * (theirs.values - ours.values)).round(statistics.DIGITS)
        return Difference(mean, interval, int(sum(gains > 0)), int(sum(gains < 0)), len(seeds))

    @property
    def _sign(self) -> int:
        return -1 if self.metric == "auc" else 1
