"""A study's results as the paper's tables."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from mbbcli.experiments.summaries import Comparison, Ranking, Summary, Verdict
from mbbcli.experiments.tidy import assignments
from mbbcli.messages import counted
from mbbcli.report.tables import Grid

MARKS = {"best": "*", "tied": "="}
INTERVALS = {
    "halves": "Splits of a table overlap, so intervals and tests are corrected (Nadeau-Bengio).",
    "given": "With a given test table, intervals and tests are over its rows.",
}


def study_grids(comparisons: Sequence[Comparison], numbered: bool = True) -> Iterator[Grid]:
    for comparison in comparisons:
        name = "" if comparison.name == "compare" else f"{comparison.name}: "
        for number, grid in enumerate(_grids(comparison), start=1):
            table = f"Table {number}. " if numbered else ""
            yield replace(grid, title=f"{name}{table}{grid.title}")


def work_grid(work: Sequence[dict[str, Any]], to_do: int) -> Grid:
    """What a run would do."""
    header = ["experiment", "data set", "method", "trials", "to do"]
    rows = [[str(value) for value in group.values()] for group in work]
    note = f"{to_do:,} to do in all. A trial that experiments share runs once."
    return Grid("Trials", header, rows, [note], keys=3)


def _grids(comparison: Comparison) -> Iterator[Grid]:
    if not comparison.summaries:
        return
    yield _datasets(comparison)
    yield _errors(comparison)
    yield _crossed(
        "Seconds a fit, estimator included", comparison, lambda one: f"{one.seconds:.3f}"
    )
    if ranking := comparison.ranking():
        yield _ranks(ranking)


def _datasets(comparison: Comparison) -> Grid:
    rows = []
    for name, summaries in comparison.by_dataset.items():
        facts = summaries[0].facts
        sizes = (facts.train, facts.test, facts.features, facts.classes)
        rows.append([name, *map(str, sizes), f"{comparison.twin_share(name):.1%}"])
    header = ["data set", "train", "test", "features", "classes", "twins"]
    notes = []
    if any(map(comparison.twin_share, comparison.by_dataset)):
        notes.append(
            "Twins are test rows whose features equal a training row's. They flatter methods that "
            "memorise; --drop-duplicates removes repeated rows."
        )
    return Grid("Data sets", header, rows, notes)


def _errors(comparison: Comparison) -> Grid:
    def text(summary: Summary) -> str:
        low, high = summary.interval
        reach = max(summary.error - low, high - summary.error)
        paper = "" if summary.paper is None else f" ({summary.paper:.3f})"
        mark = MARKS.get(comparison.verdict(summary) or "", " ")
        return f"{summary.error:.3f} ±{reach:.3f}{mark}{paper}".rstrip()

    splits = max(len(summary.finished) for summary in comparison.summaries)
    title = f"Mean test error ± its 95% interval, {counted(splits, 'split')}"
    notes = [*_legend(comparison), *_remarks(comparison, splits)]
    return replace(_crossed(title, comparison, text), notes=notes, flush_left=True)


def _legend(comparison: Comparison) -> Iterator[str]:
    summaries = comparison.summaries
    if any(map(comparison.verdict, summaries)):
        yield "* best; = not distinguishable from the best (paired t-tests, Holm, 5%)."
    if any(summary.paper is not None for summary in summaries):
        yield "In brackets: the paper's own figure, from its one split."
    if all(len(summary.finished) == 1 for summary in summaries):
        yield "With one split, the interval covers the choice of test rows only (Wilson)."
    splittings = {one.facts.splitting for one in summaries if len(one.paired_errors) > 1}
    yield from (note for splitting, note in INTERVALS.items() if splitting in splittings)


def _remarks(comparison: Comparison, splits: int) -> Iterator[str]:
    for name, summaries in comparison.by_dataset.items():
        if (bayes_error := summaries[0].facts.bayes_error) is not None:
            cited = any(summary.paper is not None for summary in summaries)
            caveat = " The paper's mixture is not this one." if cited else ""
            yield f"Bayes error of {name}: {bayes_error:.4f}.{caveat}"
    fixed = {
        assignment: None
        for cell in comparison.cells
        for assignment in assignments({k: v for k, v in cell.chosen.items() if k not in cell.swept})
    }
    if fixed:
        yield f"Where they apply: {', '.join(fixed)}."
    if short := [one for one in comparison.summaries if len(one.finished) < splits]:
        first = short[0]
        yield (
            f"Fewer splits stand behind {counted(len(short), 'figure')}, such as {first.label} on "
            f"{first.dataset} ({len(first.finished)})."
        )


def _crossed(title: str, comparison: Comparison, text: Callable[[Summary], str]) -> Grid:
    """Data sets against methods, with the longer list down the page."""
    texts = {(one.dataset, one.label): text(one) for one in comparison.summaries}
    datasets = list(dict.fromkeys(cell.dataset for cell in comparison.cells))
    labels = list(dict.fromkeys(cell.label for cell in comparison.cells))
    lines = [[name, *(texts.get((name, label), "-") for label in labels)] for name in datasets]
    table: Sequence[Sequence[str]] = [["data set", *labels], *lines]
    if len(labels) > len(datasets):
        table = list(zip(["method", *labels], *lines, strict=True))
    return Grid(title, table[0], table[1:])


def _ranks(ranking: Ranking) -> Grid:
    tested = not any(None in standing.verdicts for standing in ranking.standings)
    verdicts: dict[str, Verdict] = {"wins": "best", "ties": "tied", "losses": "worse"}
    verdicts = verdicts if tested else {}
    rows = [
        [
            standing.label,
            f"{standing.error:.3f}",
            f"{standing.rank:.2f}",
            *(str(standing.verdicts[verdict]) for verdict in verdicts.values()),
        ]
        for standing in ranking.standings
    ]
    notes = ["A win is the least error; a tie is not distinguishable from it."] if tested else []
    notes.append(
        f"Friedman's test of equal ranks: χ² = {ranking.friedman:.2f}, p = {ranking.p_value:.2g}."
    )
    header = ["method", "mean error", "mean rank", *verdicts]
    return Grid(f"Across the {ranking.datasets} data sets", header, rows, notes)
