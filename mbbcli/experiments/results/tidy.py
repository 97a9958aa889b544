"""Rows grouped and named as reports show them, and the rows of results.csv."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, TypeVar

from mbbcli.engine.scoring import METRICS, Metric
from mbbcli.engine.settings import Settings
from mbbcli.experiments.records import Arm, Facts, Outcome, Row

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Cell:
    """One arm on one data set of an experiment: a cell of the error table."""

    experiment: str
    dataset: str  # unlike the name in `facts`, unique in the experiment
    facts: Facts
    arm: Arm
    swept: dict[str, Any]  # the settings, but β, that tell it from its method's other arms
    outcomes: dict[int, Outcome | None]  # by seed
    metric: Metric
    column: int  # its arm's place among all of the experiment

    @property
    def label(self) -> str:
        beta = [] if self.arm.beta is None else [f"β={self.arm.beta:.12g}"]
        return " ".join([self.arm.method, *beta, *assignments(self.swept)])

    @property
    def chosen(self) -> dict[str, Any]:
        """The settings, but β, that the user gave or swept."""
        return _values(self.arm, {*self.arm.given, *self.swept})


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def assignments(settings: dict[str, Any]) -> list[str]:
    """A flag that is on stands alone."""
    return [f"{name}={value}".removesuffix("=True") for name, value in settings.items()]


def cells_of(rows: Iterable[Row]) -> Iterator[Cell]:
    for experiment, own in grouped(rows, lambda row: row.experiment).items():
        names = _unique_names(row.trial.facts for row in own)
        arms = _in_order_of_beta({row.trial.arm.identity: row.trial.arm for row in own}.values())
        swept = _swept(arms)
        cells = grouped(own, lambda row: (row.trial.facts.origin, row.trial.arm.identity))
        columns = {arm.identity: place for place, arm in enumerate(arms)}
        for cell in filter(None, map(cells.get, product(names, columns))):
            facts, arm = cell[0].trial.facts, cell[0].trial.arm
            cell.sort(key=lambda row: row.trial.seed)
            outcomes = {row.trial.seed: row.outcome for row in cell}
            values, metric = _values(arm, swept[arm.method]), own[0].metric
            yield Cell(
                experiment,
                names[facts.origin],
                facts,
                arm,
                values,
                outcomes,
                metric,
                columns[arm.identity],
            )


def column_labels(cells: Iterable[Cell]) -> list[str]:
    return list(dict.fromkeys(cell.label for cell in sorted(cells, key=lambda cell: cell.column)))


def setting_columns(cells: Sequence[Cell]) -> list[str]:
    chosen = {name for cell in cells for name in cell.chosen}
    return [name for name in Settings.model_fields if name in chosen]


def tidy_rows(rows: Sequence[Row]) -> Iterator[Sequence[object]]:
    """The header, then a row for each trial that has run."""
    cells = list(cells_of(rows))
    settings = setting_columns(cells)
    by_experiment = grouped(rows, lambda row: row.experiment).items()
    first_seed = {name: min(row.trial.seed for row in own) for name, own in by_experiment}
    header = ["experiment", "dataset", "method", "beta", "split", "error", "seconds"]
    others = [metric for metric in METRICS if metric != "error"]
    yield [*header, *settings, "seed", "failure", *(m.replace("-", "_") for m in others), "options"]
    for cell in cells:
        names = [cell.experiment, cell.dataset, cell.arm.method, cell.arm.beta]
        values = [cell.chosen.get(name) for name in settings]
        options = " ".join(assignments(cell.facts.options))
        for seed, outcome in cell.outcomes.items():
            if outcome:
                split = seed - first_seed[cell.experiment]
                seconds = None if outcome.failure else round(outcome.seconds, 6)
                rest = [seed, outcome.failure, *map(outcome.value, others), options]
                yield [*names, split, outcome.error, seconds, *values, *rest]


def _unique_names(datasets: Iterable[Facts]) -> dict[str, str]:
    """By origin. Namesakes get the options that they differ in, or failing that a number."""
    by_origin = {facts.origin: facts for facts in datasets}
    namesakes = grouped(by_origin.values(), lambda facts: facts.name)
    names, seen = {}, Counter[str]()
    for origin, facts in by_origin.items():
        special = {
            option: value
            for option, value in facts.options.items()
            if any(other.options.get(option) != value for other in namesakes[facts.name])
        }
        name = f"{facts.name} ({' '.join(assignments(special))})" if special else facts.name
        seen[name] += 1
        names[origin] = name if seen[name] == 1 else f"{name} ({seen[name]})"
    return names


def _in_order_of_beta(arms: Iterable[Arm]) -> list[Arm]:
    """Arms that differ in β alone come together, β rising. The paper's pair has β = 0 second."""
    ordered = []
    for own in grouped(arms, lambda arm: (arm.method, repr(sorted(arm.settings.items())))).values():
        is_papers_pair = len(own) == 2 and own[1].beta == 0
        ordered += own if is_papers_pair else sorted(own, key=lambda arm: arm.beta or 0)
    return ordered


def _swept(arms: Iterable[Arm]) -> dict[str, set[str]]:
    """By method, the given settings in which its arms differ."""
    return {
        method: {
            name
            for name in {name for arm in own for name in arm.given}
            if any(arm.settings.get(name) != own[0].settings.get(name) for arm in own)
        }
        for method, own in grouped(arms, lambda arm: arm.method).items()
    }


def _values(arm: Arm, names: set[str]) -> dict[str, Any]:
    """Layer sizes come as a flag takes them: 64,32."""
    return {
        name: ",".join(map(str, value)) if isinstance(value, list) else value
        for name, value in arm.settings.items()
        if name in names
    }
