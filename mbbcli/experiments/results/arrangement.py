"""From an experiment's trials to its cells, named and ordered as reports show them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from typing import Any

from mbbcli.engine.scoring import Metric
from mbbcli.engine.settings import OPEN_CHOICES, Settings
from mbbcli.experiments.records import Arm, DatasetRecord, Outcome, Trial, grouped
from mbbcli.experiments.results.cell import Cell, assignments
from mbbcli.plugins import is_import_path

OutcomeOf = Callable[[Trial], Outcome | None]


def cells_of(trials: Sequence[Trial], outcome_of: OutcomeOf, metric: Metric) -> Iterator[Cell]:
    """`trials` are in the order in which they were asked for, and may repeat."""
    trials = _current(trials)
    names = _unique_names(trial.dataset for trial in trials)
    arms = _in_order_of_beta({trial.arm.identity: trial.arm for trial in trials}.values())
    swept = {method: _swept(own) for method, own in grouped(arms, lambda arm: arm.method).items()}
    by_cell = grouped(trials, lambda trial: (trial.dataset.origin, trial.arm.identity))
    for origin, (column, arm) in product(names, enumerate(arms)):
        if own := by_cell.get((origin, arm.identity)):
            yield Cell(
                own[0].dataset.model_copy(update={"name": names[origin]}),
                own[0].arm,
                column,
                _values(arm, swept[arm.method]),
                _values(arm, {*own[0].arm.given, *swept[arm.method]}),
                {each.seed: outcome_of(each) for each in sorted(own, key=lambda each: each.seed)},
                metric,
            )


def column_labels(cells: Iterable[Cell]) -> list[str]:
    return list(dict.fromkeys(cell.label for cell in sorted(cells, key=lambda cell: cell.column)))


def setting_columns(cells: Iterable[Cell]) -> list[str]:
    chosen = {name for cell in cells for name in cell.chosen}
    return [name for name in Settings.model_fields if name in chosen]


def _current(trials: Sequence[Trial]) -> list[Trial]:
    """Each once, but for those that newer data or code have superseded."""

    def code(trial: Trial) -> tuple[object, ...]:
        """Alike for the trials that run the same code, the user's own included."""
        choices = (trial.arm.settings.get(name, "") for name in OPEN_CHOICES)
        return trial.dataset.origin, trial.arm.method, *filter(is_import_path, choices)

    data = {trial.dataset.origin: trial.dataset.fingerprint for trial in trials}
    revisions = {code(trial): trial.arm.revision for trial in trials}
    current = {
        (trial.dataset.origin, trial.key): trial
        for trial in trials
        if data[trial.dataset.origin] == trial.dataset.fingerprint
        and revisions[code(trial)] == trial.arm.revision
    }
    return list(current.values())


def _unique_names(datasets: Iterable[DatasetRecord]) -> dict[str, str]:
    """By origin. Namesakes get the options that they differ in, or failing that a number."""
    by_origin = {data.origin: data for data in datasets}
    namesakes = grouped(by_origin.values(), lambda data: data.name)
    names, seen = {}, Counter[str]()
    for origin, data in by_origin.items():
        special = {
            option: value
            for option, value in data.options.items()
            if any(other.options.get(option) != value for other in namesakes[data.name])
        }
        name = f"{data.name} ({' '.join(assignments(special))})" if special else data.name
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


def _swept(arms: Sequence[Arm]) -> set[str]:
    """The given settings in which one method's arms differ."""
    given = {name for arm in arms for name in arm.given}
    return {name for name in given if len({repr(arm.settings.get(name)) for arm in arms}) > 1}


def _values(arm: Arm, names: set[str]) -> dict[str, Any]:
    """Layer sizes come as a flag takes them: 64,32."""
    return {
        name: ",".join(map(str, value)) if isinstance(value, list) else value
        for name, value in arm.settings.items()
        if name in names
    }
