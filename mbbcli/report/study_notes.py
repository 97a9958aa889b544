"""What a reader needs to know beneath a study's tables."""

from collections.abc import Iterator

from mbbcli.engine.scoring import TITLES
from mbbcli.experiments.results.cell import Cell, assignments
from mbbcli.experiments.results.comparison import Comparison
from mbbcli.messages import counted, plural

MARKS = {"best": "*", "tied": "="}
LOPSIDED = 2 / 3  # of the error of guessing: a majority rule that errs less shows uneven classes
INTERVALS = {
    "halves": "A table's splits share rows; intervals and tests allow for it (Nadeau-Bengio).",
    "given": "With a given test table, intervals and tests are over its rows or groups.",
}


def on_datasets(comparison: Comparison) -> Iterator[str]:
    for name, data in comparison.datasets.items():
        parts = []
        if data.periods:
            periods = counted(data.periods, "period")
            parts.append(f"earlier rows train and later ones test, in {periods}")
        if data.test_groups:
            parts.append(f"the test rows form {counted(data.test_groups, 'group')}")
        if parts and data.splitting == "halves":
            parts.append("sizes are those of the first split")
        if parts:
            yield f"{name}: {'; '.join(parts)}."
        if options := assignments(data.options):
            yield f"{name} was run with the {plural('option', len(options))} {', '.join(options)}."


def on_folding(comparison: Comparison) -> list[str]:
    return [f"{name}: {data.folding}" for name, data in comparison.datasets.items() if data.folding]


def mark(comparison: Comparison, cell: Cell) -> str:
    if comparison.wins_in_vain(cell) and cell.arm.method != "majority":
        return "!"
    return MARKS.get(comparison.verdict(cell) or "", " ")


def legend(comparison: Comparison) -> Iterator[str]:
    cells, of_errors = comparison.finished, comparison.metric == "error"
    if any(map(comparison.verdict, cells)):
        best = "* best; " if any(mark(comparison, cell) == "*" for cell in cells) else ""
        yield f"{best}= not distinguishable from the best (paired t-tests, Holm, 5%)."
    if in_vain := {c.dataset.name: c.majority.mean() for c in cells if mark(comparison, c) == "!"}:
        has_rivals = all(len(comparison.by_dataset[name]) > 1 for name in in_vain)
        figures = ", ".join(f"{mean:.3f} on {name}" for name, mean in in_vain.items())
        yield (
            f"! {'best, but ' if has_rivals else ''}no better than the majority rule, which always "
            f"names one class ({figures})."
        )
    if of_errors and any(cell.paper is not None for cell in cells):
        yield "In brackets: the paper's own figure, from its one split."
    if of_errors and all(len(cell.finished) == 1 for cell in cells):
        yield "With one split, the interval covers the choice of test rows only (Wilson)."
    splittings = {cell.dataset.splitting for cell in cells if len(cell.pairs) > 1}
    yield from (note for splitting, note in INTERVALS.items() if splitting in splittings)


def remarks(comparison: Comparison, splits: int, titled: set[str]) -> Iterator[str]:
    """`titled` are the settings that the title gives."""
    for name, cells in comparison.by_dataset.items():
        bayes_error = cells[0].dataset.bayes_error
        if bayes_error is not None and comparison.metric == "error":
            cited = any(cell.paper is not None for cell in cells)
            caveat = " The paper's mixture is not this one." if cited else ""
            yield f"Bayes error of {name}: {bayes_error:.4f}.{caveat}"
    fixed = dict.fromkeys(
        f"{name}={value}"
        for cell in comparison.cells
        for name, value in cell.chosen.items()
        if name not in {*cell.swept, *titled}
    )
    if fixed:
        yield f"Settings, for the methods that take them: {', '.join(fixed)}."
    if short := [cell for cell in comparison.finished if 0 < len(cell.scored) < splits]:
        yield (
            f"Fewer splits stand behind {counted(len(short), 'figure')}, such as {short[0].label} "
            f"on {short[0].dataset.name} ({len(short[0].scored)})."
        )
    if blank := next((cell for cell in comparison.finished if not cell.scored), None):
        title, cause = TITLES[blank.metric], next(iter(blank.finished.values())).why_lacking
        yield f"A dash, as for {blank.label} on {blank.dataset.name}: the {title} {cause}."


def advice(comparison: Comparison) -> list[str]:
    for cell in filter(comparison.wins_in_vain, comparison.finished):
        is_lopsided = cell.by("error").majority.mean() < LOPSIDED * (1 - 1 / cell.dataset.classes)
        if is_lopsided and "balance" not in cell.dataset.options:
            return ["If a rare class matters, --balance makes each class count equally."]
    return []
