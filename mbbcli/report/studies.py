"""A study's results as the paper's tables."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from mbbcli.engine.scoring import TITLES
from mbbcli.experiments.records import Row
from mbbcli.experiments.results.scores import Interval
from mbbcli.experiments.results.summaries import Comparison, Summary, Verdict, comparisons
from mbbcli.experiments.results.tidy import column_labels
from mbbcli.messages import counted
from mbbcli.report import study_notes
from mbbcli.report.tables import Grid


def study_grids(
    results: Sequence[Comparison], numbered: bool = True, table: str | None = None
) -> Iterator[Grid]:
    """The `table` of each experiment, or all that have something to say."""
    for comparison in (one for one in results if one.summaries):
        is_lone_caption = not numbered and len(results) == 1
        prefix = "" if comparison.name == "compare" or is_lone_caption else f"{comparison.name}: "
        sweeps_beta = len({cell.arm.beta for cell in comparison.cells if cell.arm.beta}) > 1
        for number, (name, make) in enumerate(TABLES.items(), start=1):
            wanted = table in (name, str(number)) if table else name != "classes" or sweeps_beta
            if wanted and (grid := make(comparison)):
                title = f"{prefix}{f'Table {number}. ' if numbered else ''}{grid.title}"
                yield replace(grid, title=title, label=f"{comparison.name}-{name}")


def unmet_need(table: str, rows: Sequence[Row], against: str | None) -> str | None:
    """What all the experiments lack for the `table`, however their trials end."""
    name = list(TABLES)[int(table) - 1] if table.isdigit() else table
    if name == "ranks" and not any(map(_can_be_ranked, comparisons(rows))):
        return "two data sets and two methods"
    if name == "differences" and not any(one.baselines for one in comparisons(rows, against)):
        return "a baseline, which --against names"
    return None


def work_grid(work: Sequence[dict[str, Any]], to_do: int) -> Grid:
    """What a run would do."""
    header = ["experiment", "data set", "method", "trials", "to do"]
    rows = [[str(value) for value in group.values()] for group in work]
    note = f"{to_do:,} to do in all. A trial that experiments share runs once."
    return Grid("Trials", header, rows, [note], keys=3)


def _can_be_ranked(comparison: Comparison) -> bool:
    cells = comparison.cells
    return len({cell.dataset for cell in cells}) > 1 and len(column_labels(cells)) > 1


def _datasets(comparison: Comparison) -> Grid:
    rows = []
    for name, summaries in comparison.by_dataset.items():
        facts = summaries[0].facts
        sizes = (facts.train, facts.test, facts.features, facts.classes)
        rows.append([name, *map(str, sizes), f"{comparison.twin_share(name):.1%}"])
    header = ["data set", "train", "test", "features", "classes", "twins"]
    notes, advice = list(study_notes.on_datasets(comparison)), []
    if any(map(comparison.twin_share, comparison.by_dataset)):
        notes.append(
            "Twins are test rows whose features equal a training row's. They flatter methods that "
            "memorise."
        )
        advice.append("--drop-duplicates removes repeated rows.")
    return Grid("Data sets", header, rows, notes, advice=advice)


def _scores(comparison: Comparison) -> Grid:
    def text(summary: Summary) -> str:
        if not (score := summary.score):
            return "-"
        cited = summary.paper is not None and score.metric == "error"
        paper = f" ({summary.paper:.3f})" if cited else ""
        mark = study_notes.mark(comparison, summary)
        return f"{score.mean:.3f}{_reach(score.mean, score.interval)}{mark}{paper}".rstrip()

    splits = max(len(summary.finished) for summary in comparison.summaries)
    has_intervals = any(one.score and one.score.interval for one in comparison.summaries)
    reach = " ± its 95% interval" if has_intervals else ""
    title = f"Mean {TITLES[comparison.metric]}{reach}, {counted(splits, 'split')}"
    if comparison.estimator:
        title += f", {comparison.estimator} estimator"
    return replace(
        _by_dataset(title, comparison, text),
        notes=[*study_notes.legend(comparison), *study_notes.remarks(comparison, splits)],
        advice=list(study_notes.advice(comparison)),
        flush_left=True,
    )


def _seconds(comparison: Comparison) -> Grid:
    title = "Seconds a fit, estimator included"
    return _by_dataset(title, comparison, lambda summary: f"{summary.seconds:.3f}")


def _ranks(comparison: Comparison) -> Grid | None:
    if not (ranking := comparison.ranking()):
        return None
    tested = not any(None in standing.verdicts for standing in ranking.standings)
    verdicts: dict[str, Verdict] = {"wins": "best", "ties": "tied", "losses": "worse"}
    verdicts = verdicts if tested else {}
    rows = [
        [
            standing.label,
            f"{standing.score:.3f}",
            f"{standing.rank:.2f}",
            *(str(standing.verdicts[verdict]) for verdict in verdicts.values()),
        ]
        for standing in ranking.standings
    ]
    notes = ["A win is the best mean; a tie is not distinguishable from it."] if tested else []
    notes.append(
        f"Friedman's test of equal ranks: χ² = {ranking.friedman:.2f}, p = {ranking.p_value:.2g}."
    )
    mean = f"mean {TITLES[comparison.metric].removeprefix('test ')}"
    header = ["method", mean, "mean rank", *verdicts]
    return Grid(f"Across the {ranking.datasets} data sets", header, rows, notes)


def _differences(comparison: Comparison) -> Grid | None:
    names = set(comparison.baselines.values())
    several = len(names) > 1
    rows = []
    for summary in comparison.summaries:
        if gap := comparison.difference(summary):
            interval = "[{:+.4f}, {:+.4f}]".format(*gap.interval) if gap.interval else "-"
            counts = map(str, (gap.won, gap.splits - gap.won - gap.lost, gap.lost))
            rows.append([summary.dataset, summary.label, f"{gap.mean:+.4f}", interval, *counts])
    if not rows:
        return None
    baseline = comparison.against if several else names.pop()
    title = f"Paired differences in {TITLES[comparison.metric]} from {baseline}"
    header = ["data set", "method", "difference", "95% interval", "won", "tied", "lost"]
    notes = [
        f"{'Above' if comparison.metric == 'auc' else 'Below'} zero is better than the baseline. "
        "Won, tied and lost count splits. Each interval stands alone, with no allowance for the "
        "others."
    ]
    if several:
        notes.append("A method's baseline has the same settings in all else.")
    return Grid(title, header, rows, notes, keys=2)


def _classes(comparison: Comparison) -> Grid | None:
    title = "Mean test error of each class"
    texts = {
        (f"{summary.dataset}: {label}", summary.label): f"{error:.3f}"
        for summary in comparison.summaries
        for label, error in summary.class_errors.items()
    }
    return _crossed(title, "class", comparison, texts) if texts else None


def _reach(mean: float, interval: Interval | None) -> str:
    return f" ±{max(mean - interval[0], interval[1] - mean):.3f}" if interval else ""


def _by_dataset(title: str, comparison: Comparison, text: Callable[[Summary], str]) -> Grid:
    texts = {(cell.dataset, cell.label): "-" for cell in comparison.cells}
    texts |= {(summary.dataset, summary.label): text(summary) for summary in comparison.summaries}
    return _crossed(title, "data set", comparison, texts)


def _crossed(
    title: str, subject: str, comparison: Comparison, texts: Mapping[tuple[str, str], str]
) -> Grid:
    """Subjects against methods, with the longer list down the page."""
    names, labels = list(dict.fromkeys(name for name, _ in texts)), column_labels(comparison.cells)
    lines = [[name, *(texts.get((name, label), "-") for label in labels)] for name in names]
    table: Sequence[Sequence[str]] = [[subject, *labels], *lines]
    if len(labels) > len(names):
        table = list(zip(["method", *labels], *lines, strict=True))
    return Grid(title, table[0], table[1:])


TABLES: dict[str, Callable[[Comparison], Grid | None]] = {
    "datasets": _datasets,
    "errors": _scores,
    "seconds": _seconds,
    "ranks": _ranks,
    "differences": _differences,
    "classes": _classes,
}
