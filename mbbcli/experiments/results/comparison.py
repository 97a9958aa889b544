"""An experiment's cells set against each other: the best method, differences, and ranks."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from math import comb
from statistics import fmean
from typing import Any, Literal

import pandas as pd

from mbbcli.engine.scoring import Metric
from mbbcli.experiments.records import Design, grouped
from mbbcli.experiments.results import statistics
from mbbcli.experiments.results.arrangement import OutcomeOf, cells_of, column_labels
from mbbcli.experiments.results.baselines import baselines
from mbbcli.experiments.results.cell import Cell, Difference

Verdict = Literal["best", "tied", "worse"]
TALLIES: dict[str, Verdict] = {"wins": "best", "ties": "tied", "losses": "worse"}


class Comparison:
    """One experiment's results. `against` names the baseline of its paired differences."""

    def __init__(self, name: str, cells: Sequence[Cell], against: str | None = None) -> None:
        self.name, self.cells, self.metric = name, cells, cells[0].metric
        self.labels = column_labels(cells)
        self.finished = [cell for cell in cells if cell.finished]  # in one trial at least
        self.by_dataset = grouped(self.finished, lambda cell: cell.dataset.name)
        self.datasets = {name: own[0].dataset for name, own in self.by_dataset.items()}
        self.against = against or "β=0"
        has_baseline = against or any(cell.arm.beta for cell in cells)
        self.baselines = baselines(self.labels, self.against) if has_baseline else {}
        self._rivals = {name: _rivals(own) for name, own in self.by_dataset.items()}

    def difference(self, cell: Cell) -> Difference | None:
        label, others = self.baselines.get(cell.label), self.by_dataset[cell.dataset.name]
        return next((cell.minus(other) for other in others if other.label == label), None)

    def verdict(self, cell: Cell) -> Verdict | None:
        return self._verdicts[cell.dataset.name].get(cell.label)

    def wins_in_vain(self, cell: Cell) -> bool:
        """Whether it is the best on its data set, and yet no better than the majority rule."""
        rivals = self._rivals[cell.dataset.name]
        is_best = cell.label in rivals and cell.mean == next(iter(rivals.values())).mean
        return is_best and cell.beats_majority is False

    def twin_share(self, dataset: str) -> float:
        """The mean share of test rows that have a twin in training."""
        splits = (item for cell in self.by_dataset[dataset] for item in cell.finished.items())
        return fmean(outcome.twins for outcome in dict(splits).values())

    def ranking(self) -> dict[str, Any] | None:
        """Of the methods that ran on all splits of all data sets, if there are two of each.

        It has the form of the JSON: `methods`, the best first, and `friedman`.
        """
        cells = pd.DataFrame(self._rivals).dropna().sort_index()  # (methods, data sets)
        if min(cells.shape) < 2:
            return None
        ranks = cells.map(lambda cell: cell.sign * cell.mean).rank()
        methods = []
        for label, own in cells.iterrows():
            verdicts = list(map(self.verdict, own))
            methods.append(
                {
                    "label": label,
                    "error": fmean(cell.by("error").mean for cell in own),
                    "score": fmean(cell.mean for cell in own),
                    "rank": fmean(ranks.T[label]),
                    **{tally: verdicts.count(verdict) for tally, verdict in TALLIES.items()},
                }
            )
        methods.sort(key=lambda method: (method["rank"], method["error"]))
        statistic, p_value = statistics.friedman(ranks.T.to_numpy())
        return {"methods": methods, "friedman": {"statistic": statistic, "p_value": p_value}}

    @cached_property
    def _verdicts(self) -> dict[str, dict[str, Verdict]]:
        return {name: _verdicts(list(own.values())) for name, own in self._rivals.items()}


def comparisons(
    designs: Iterable[Design],
    outcome_of: OutcomeOf,
    metric: Metric | None = None,
    against: str | None = None,
) -> dict[str, Comparison]:
    """By experiment. The designs of one name add up, and the latest has the last word."""
    found = {}
    for name, own in grouped(designs, lambda design: design.name).items():
        trials = [trial for design in own for trial in design.trials]
        cells = list(cells_of(trials, outcome_of, metric or own[-1].metric))
        found[name] = Comparison(name, cells, against)
    return found


def _rivals(cells: Sequence[Cell]) -> dict[str, Cell]:
    """By label, the best first. A mean over fewer splits cannot be set against the others."""
    seeds = {seed for cell in cells for seed in cell.scored}
    whole = [cell for cell in cells if seeds and len(cell.scored) == len(seeds)]
    # Labels settle a tie, so that the methods' order cannot.
    whole.sort(key=lambda cell: (cell.sign * cell.mean, cell.label))
    return {cell.label: cell for cell in whole}


def _verdicts(rivals: Sequence[Cell]) -> dict[str, Verdict]:
    """Test each against the first, which is the best."""
    if len(rivals) < 2 or len(rivals[0].pairs) < 2:
        return {}
    best, data = rivals[0], rivals[0].dataset
    gaps = (cell.pairs - best.pairs for cell in rivals[1:])
    p_values = [statistics.paired_p_value(each, data.overlap, data.test_units) for each in gaps]
    # Any method might have come out best, so every pair counts as tested.
    adjusted = statistics.holm(p_values, comb(len(rivals), 2))
    verdicts: dict[str, Verdict] = {best.label: "best"}
    for cell, p_value in zip(rivals[1:], adjusted, strict=True):
        behind: Verdict = "worse" if p_value < 1 - statistics.LEVEL else "tied"
        verdicts[cell.label] = "best" if cell.mean == best.mean else behind
    return verdicts
