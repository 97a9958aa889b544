"""A study's results as the paper's tables."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from mbbcli.engine.scoring import TITLES
from mbbcli.experiments.results.cell import Cell
from mbbcli.experiments.results.comparison import TALLIES, Comparison
from mbbcli.messages import counted
from mbbcli.report import study_notes
from mbbcli.report.study_data import work
from mbbcli.report.tables import Grid


def study_grids(
    results: Collection[Comparison], numbered: bool = True, table: str | None = None
) -> Iterator[Grid]:
    """The `table` of each experiment, or all that have something to say."""
    for comparison in (one for one in results if one.finished):
        is_lone_caption = not numbered and len(results) == 1
        prefix = "" if comparison.name == "compare" or is_lone_caption else f"{comparison.name}: "
        arms = [cell.arm for cell in comparison.cells]
        is_usual = {
            "classes": len({arm.beta for arm in arms if arm.beta}) > 1,
            "sizes": any("max_bytes" in arm.given for arm in arms),
        }
        for number, (name, make) in enumerate(TABLES.items(), start=1):
            is_wanted = name == table if table else is_usual.get(name, True)
            if is_wanted and (grid := make(comparison)):
                title = f"{prefix}{f'Table {number}. ' if numbered else ''}{grid.title}"
                folding = study_notes.on_folding(comparison) if name == (table or "errors") else []
                notes = [*grid.notes, *folding]
                yield replace(grid, title=title, notes=notes, label=f"{comparison.name}-{name}")


def work_grid(results: Collection[Comparison], to_do: int) -> Grid:
    """What a run would do."""
    header = ["experiment", "data set", "method", "trials", "to do"]
    rows = [[str(value) for value in group.values()] for group in work(results)]
    note = f"{to_do:,} to do in all. A trial that experiments share runs once."
    return Grid("Trials", header, rows, [note], keys=3)


def _datasets(comparison: Comparison) -> Grid:
    rows = []
    for name, data in comparison.datasets.items():
        sizes = (data.train, data.test, data.features, data.classes)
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


def _errors(comparison: Comparison) -> Grid:
    def text(cell: Cell) -> str:
        if not cell.scored:
            return "-"
        ends = cell.interval
        reach = f" ±{max(cell.mean - ends[0], ends[1] - cell.mean):.3f}" if ends else ""
        paper = f" ({cell.paper:.3f})" if cell.paper and cell.metric == "error" else ""
        return f"{cell.mean:.3f}{reach}{study_notes.mark(comparison, cell)}{paper}".rstrip()

    splits = max(len(cell.finished) for cell in comparison.finished)
    reach = " ± its 95% interval" if any(cell.interval for cell in comparison.finished) else ""
    title, titled = f"Mean {TITLES[comparison.metric]}{reach}, {counted(splits, 'split')}", set()
    estimators = {cell.chosen.get("estimator") for cell in comparison.cells} - {None}
    if len(estimators) == 1:
        title, titled = f"{title}, {estimators.pop()} estimator", {"estimator"}
    return replace(
        _by_dataset(title, comparison, text),
        notes=[*study_notes.legend(comparison), *study_notes.remarks(comparison, splits, titled)],
        advice=study_notes.advice(comparison),
        flush_left=True,
    )


def _seconds(comparison: Comparison) -> Grid:
    title = "Seconds a fit, estimator included"
    return _by_dataset(title, comparison, lambda cell: f"{cell.seconds:.3f}")


def _ranks(comparison: Comparison) -> Grid | None:
    if not (ranking := comparison.ranking()):
        return None
    methods, datasets = ranking["methods"], len(comparison.by_dataset)
    tested = all(sum(map(method.get, TALLIES)) == datasets for method in methods)
    tallies = list(TALLIES) if tested else []
    rows = [
        [one["label"], f"{one['score']:.3f}", f"{one['rank']:.2f}", *(str(one[t]) for t in tallies)]
        for one in methods
    ]
    notes = ["A win is the best mean; a tie is not distinguishable from it."] if tested else []
    friedman = "Friedman's test of equal ranks: χ² = {statistic:.2f}, p = {p_value:.2g}."
    notes.append(friedman.format_map(ranking["friedman"]))
    mean = f"mean {TITLES[comparison.metric].removeprefix('test ')}"
    header = ["method", mean, "mean rank", *tallies]
    return Grid(f"Across the {datasets} data sets", header, rows, notes)


def _differences(comparison: Comparison) -> Grid | None:
    rows = []
    for cell in comparison.finished:
        if gap := comparison.difference(cell):
            interval = "[{:+.4f}, {:+.4f}]".format(*gap.interval) if gap.interval else "-"
            counts = map(str, (gap.won, gap.tied, gap.lost))
            rows.append([cell.dataset.name, cell.label, f"{gap.mean:+.4f}", interval, *counts])
    if not rows:
        return None
    header = ["data set", "method", "difference", "95% interval", "won", "tied", "lost"]
    notes = [
        f"{'Above' if comparison.metric == 'auc' else 'Below'} zero is better than the baseline. "
        "Won, tied and lost count splits. Each interval stands alone, with no allowance for the "
        "others."
    ]
    baseline, *others = set(comparison.baselines.values())
    if others:
        baseline = comparison.against
        notes.append("A method's baseline has the same settings in all else.")
    title = f"Paired differences in {TITLES[comparison.metric]} from {baseline}"
    return Grid(title, header, rows, notes, keys=2)


def _classes(comparison: Comparison) -> Grid | None:
    texts = {
        (f"{cell.dataset.name}: {label}", cell.label): f"{error:.3f}"
        for cell in comparison.finished
        for label, error in cell.class_errors.items()
    }
    return _crossed("Mean test error of each class", "class", comparison, texts) if texts else None


def _sizes(comparison: Comparison) -> Grid | None:
    if not any(cell.bytes for cell in comparison.finished):
        return None
    title = "Bytes of a model, the largest over the splits"
    return _by_dataset(title, comparison, lambda cell: f"{cell.bytes:,}" if cell.bytes else "-")


def _by_dataset(title: str, comparison: Comparison, text: Callable[[Cell], str]) -> Grid:
    texts = {(c.dataset.name, c.label): text(c) if c.finished else "-" for c in comparison.cells}
    return _crossed(title, "data set", comparison, texts)


def _crossed(
    title: str, subject: str, comparison: Comparison, texts: Mapping[tuple[str, str], str]
) -> Grid:
    """Subjects against methods, with the longer list down the page."""
    names, labels = list(dict.fromkeys(name for name, _ in texts)), comparison.labels
    lines = [[name, *(texts.get((name, label), "-") for label in labels)] for name in names]
    table: Sequence[Sequence[str]] = [[subject, *labels], *lines]
    if len(labels) > len(names):
        table = list(zip(["method", *labels], *lines, strict=True))
    return Grid(title, table[0], table[1:])


TABLES: dict[str, Callable[[Comparison], Grid | None]] = {
    "datasets": _datasets,
    "errors": _errors,
    "seconds": _seconds,
    "ranks": _ranks,
    "differences": _differences,
    "classes": _classes,
    "sizes": _sizes,
}
