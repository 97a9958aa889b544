"""From trials to conclusions: each method's score, the best method, and ranks."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import comb
from pathlib import Path
from statistics import fmean
from typing import Literal

import numpy as np

from mbbcli.data.catalog import find
from mbbcli.engine.scoring import Metric
from mbbcli.experiments.methods import OF_ESTIMATORS
from mbbcli.experiments.records import Outcome, Row
from mbbcli.experiments.results import statistics
from mbbcli.experiments.results.baselines import baselines
from mbbcli.experiments.results.scores import Difference, Score
from mbbcli.experiments.results.store import Store
from mbbcli.experiments.results.tidy import Cell, cells_of, grouped

Verdict = Literal["best", "tied", "worse"]
ZERO_BETA = "β=0"
PAPERS_METHODS = {"mbb": ("prototypes", "mbb"), "cv": ("prototypes", "mce")}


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
    def error(self) -> Score:
        return Score("error", self.facts, self.finished)

    @cached_property
    def score(self) -> Score | None:
        """By the experiment's metric."""
        return self.score_by(self.metric)

    def score_by(self, metric: Metric) -> Score | None:
        """None if no trial has the metric: a method without probabilities has no AUC."""
        have = {
            seed: done for seed, done in self.finished.items() if done.value(metric) is not None
        }
        return Score(metric, self.facts, have) if have else None

    @property
    def class_errors(self) -> dict[str, float]:
        """By label: the mean over the splits that test the class."""
        by_class = zip(*(outcome.class_errors for outcome in self.finished.values()), strict=True)
        tested = ([error for error in errors if error is not None] for errors in by_class)
        return {
            label: fmean(own) for label, own in zip(self.facts.labels, tested, strict=True) if own
        }

    @property
    def seconds(self) -> float:
        return fmean(outcome.seconds for outcome in self.finished.values())

    @property
    def printed(self) -> dict[tuple[str, float | None], float]:
        """The paper's errors by method and β, if this is one of its data sets and methods."""
        entry = self.facts.in_paper and find(self.facts.in_paper)
        return (entry.paper or {}) if entry and self._is_papers_method else {}

    @property
    def _is_papers_method(self) -> bool:
        """No column of a sweep is the paper's more than the next, but any estimator will do."""
        settings = self.arm.settings
        return (
            (settings.get("model"), settings.get("objective")) == PAPERS_METHODS.get(self.method)
            and settings.get("optimizer", "sgd") == "sgd"
            and settings.get("rounds") != 0
            and self.swept.keys() <= {"model", "objective", "optimizer", *OF_ESTIMATORS}
        )

    @property
    def paper(self) -> float | None:
        return self.printed.get((self.method, self.beta))


@dataclass(frozen=True)
class Standing:
    """A method's record across data sets."""

    label: str
    error: float
    score: float
    rank: float
    verdicts: Counter[Verdict | None]


@dataclass(frozen=True)
class Ranking:
    datasets: int
    standings: list[Standing]  # the best first
    friedman: float
    p_value: float


class Comparison:
    """One experiment's results. `against` names the baseline of its paired differences."""

    def __init__(self, cells: Sequence[Cell], against: str | None = None) -> None:
        self.name, self.metric = cells[0].experiment, cells[0].metric
        self.cells = cells
        self.summaries = [found for cell in cells if (found := Summary(**vars(cell))).finished]
        self.by_dataset = grouped(self.summaries, lambda summary: summary.dataset)
        self.against = against or ZERO_BETA
        has_baseline = against or any(cell.arm.beta for cell in cells)
        self.baselines = baselines(cells, self.against) if has_baseline else {}
        self._scores = {
            name: {summary.label: summary.score for summary in own if summary.score}
            for name, own in self.by_dataset.items()
        }
        self._rivals = {name: _on_all_splits(own) for name, own in self._scores.items()}
        self._verdicts = {name: _verdicts(rivals) for name, rivals in self._rivals.items()}

    def difference(self, summary: Summary) -> Difference | None:
        baseline = self._scores[summary.dataset].get(self.baselines.get(summary.label, ""))
        return summary.score.minus(baseline) if summary.score and baseline else None

    def wins_in_vain(self, summary: Summary) -> bool:
        """Whether it is the best on its data set, and yet no better than the majority rule."""
        rivals, score = self._rivals[summary.dataset], summary.score
        if not score or summary.label not in rivals or score.beats_majority is not False:
            return False
        return score.loss == min(rival.loss for rival in rivals.values())

    def verdict(self, summary: Summary) -> Verdict | None:
        return self._verdicts[summary.dataset].get(summary.label)

    @property
    def estimator(self) -> str | None:
        """The estimator that was chosen, if it is the same wherever one was."""
        chosen = {cell.chosen.get("estimator") for cell in self.cells} - {None}
        return chosen.pop() if len(chosen) == 1 else None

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
        ranks = np.array(
            [statistics.ranks([own[label].loss for label in labels]) for own in tables]
        )
        by_label = grouped(self.summaries, lambda summary: summary.label)
        standings = [
            Standing(
                label,
                fmean(summary.error.mean for summary in by_label[label]),
                fmean(table[label].mean for table in tables),
                fmean(ranks[:, column]),
                Counter(map(self.verdict, by_label[label])),
            )
            for column, label in enumerate(labels)
        ]
        standings.sort(key=lambda standing: (standing.rank, standing.error))
        return Ranking(len(tables), standings, *statistics.friedman(ranks))


def comparisons(rows: Iterable[Row], against: str | None = None) -> list[Comparison]:
    by_experiment = grouped(cells_of(rows), lambda cell: cell.experiment)
    return [Comparison(cells, against) for cells in by_experiment.values()]


def read_summaries(folder: Path) -> list[Summary]:
    return [summary for one in comparisons(Store(folder).rows()) for summary in one.summaries]


def _on_all_splits(scores: dict[str, Score]) -> dict[str, Score]:
    """By label. A mean over fewer splits cannot be set against the others."""
    seeds = {seed for score in scores.values() for seed in score.outcomes}
    return {label: score for label, score in scores.items() if len(score.outcomes) == len(seeds)}


def _verdicts(rivals: dict[str, Score]) -> dict[str, Verdict]:
    """Test each against the best. Labels settle a tie, so that the methods' order cannot."""
    labels = sorted(rivals, key=lambda label: (rivals[label].loss, label))
    if len(labels) < 2 or len(rivals[labels[0]].pairs) < 2:
        return {}
    best, *others = (rivals[label] for label in labels)
    # Any method might have come out best, so every pair counts as tested.
    p_values = statistics.holm([other.p_value(best) for other in others], comb(len(labels), 2))
    verdicts: dict[str, Verdict] = {labels[0]: "best"}
    for label, p_value in zip(labels[1:], p_values, strict=True):
        behind: Verdict = "worse" if p_value < 1 - statistics.LEVEL else "tied"
        verdicts[label] = "best" if rivals[label].loss == best.loss else behind
    return verdicts
