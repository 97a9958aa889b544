"""Figures of stored results: error against β (the paper's Figure 2) or size, and by method."""

from collections.abc import Callable, Collection, Sequence
from math import ceil, floor, log10, nan
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter, MaxNLocator

from mbbcli.engine.scoring import TITLES
from mbbcli.errors import MbbError
from mbbcli.experiments.records import grouped
from mbbcli.experiments.results.arrangement import column_labels
from mbbcli.experiments.results.cell import Cell, assignments
from mbbcli.report.plots import canvas
from mbbcli.report.plots.canvas import GREY, Key, colour, scientific, short
from mbbcli.report.tables import printable

MAX_PANELS = 48
MAX_CURVES = 12
MAX_METHODS = 60

Place = tuple[str, float | None]  # a cell's curve, and where it lies along the axis, if anywhere


def count_betas(cells: Sequence[Cell]) -> int:
    return len({cell.arm.beta for cell in cells if cell.arm.beta})


def draw_beta(figure: Figure, cells: Sequence[Cell]) -> None:
    """A curve for each way of training that has a β, and a level line for cv."""
    if not count_betas(cells):
        raise MbbError("These results have no β above 0. Run the method mbb with some.")

    def place(cell: Cell) -> Place | None:
        is_drawn = cell.arm.beta is not None or cell.arm.method == "cv"
        return (_name(cell), cell.arm.beta) if is_drawn else None

    key = _draw_sweep(figure, cells, place, "β", scientific)
    for axes, own in zip(figure.axes, _by_dataset(cells).values(), strict=True):
        key |= _draw_papers_points(axes, own)
    canvas.legend_below(figure, key)


def draw_size(figure: Figure, cells: Sequence[Cell]) -> None:
    """A curve for each way of training that has a size, and a level line for each peer."""
    if not any(cell.bytes for cell in cells):
        raise MbbError("These results have no sizes. Run one of mbb's own methods, such as auto.")

    def place(cell: Cell) -> Place:
        sizing = {"max_bytes"} & cell.swept.keys() or {"prototypes", "hidden"}
        beta = f" β={scientific(cell.arm.beta)}" if cell.arm.beta else ""
        return _name(cell, but=sizing) + beta, cell.bytes

    canvas.legend_below(figure, _draw_sweep(figure, cells, place, "size", EngFormatter("B")))


def draw_errors(figure: Figure, cells: Sequence[Cell]) -> None:
    """A panel for each data set, with each method's mean error and its interval."""
    labels, by_dataset = column_labels(cells), _by_dataset(cells)
    _refuse_past(MAX_METHODS, len(labels), "methods", "Plot an experiment with fewer.")
    panels = canvas.panels(figure, len(by_dataset), (2.6, 0.9 + 0.2 * len(labels)), sharey=True)
    names = list(map(printable, labels))
    figure.set_figwidth(figure.get_figwidth() + canvas.LETTER_WIDTH * max(map(len, names)))
    key: Key = {"mean, 95% interval": Line2D([], [], color=colour(0), marker="o")}
    for axes, (dataset, own) in zip(panels, by_dataset.items(), strict=True):
        rows = [labels.index(cell.label) for cell in own]
        low, high = zip(*(cell.interval or (nan, nan) for cell in own), strict=True)
        axes.hlines(rows, low, high, colour(0))
        axes.plot([cell.mean for cell in own], rows, "o", color=colour(0))
        key |= _draw_bayes_error(axes.axvline, own[0])
        axes.set_yticks(range(len(labels)), names)
        axes.set(title=short(dataset), xlabel=TITLES[own[0].metric], ylim=(len(labels) - 0.5, -0.5))
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.grid(axis="y", color="0.92")
        axes.set_axisbelow(True)
    canvas.legend_below(figure, key)


def _draw_sweep(
    figure: Figure,
    cells: Sequence[Cell],
    place: Callable[[Cell], Place | None],
    quantity: str,
    tick_label: Callable[[float], str],
) -> Key:
    """A panel for each data set, with the `quantity` on a log axis."""
    places = list(filter(None, map(place, cells)))
    curves = list(dict.fromkeys(name for name, x in places if x is not None))
    levels = list(dict.fromkeys(name for name, x in places if x is None))
    _refuse_past(MAX_CURVES, len(curves), "curves", f"Sweep fewer settings beside {quantity}.")
    powers = [log10(x) for _, x in places if x]
    first, last = floor(min(powers)), ceil(max(powers))
    ticks = [10.0**power for power in range(first, last + 1, 1 + (last - first) // 7)]
    by_dataset = _by_dataset(cells)
    panels = canvas.panels(figure, len(by_dataset), (3.3, 2.4))
    key: Key = {}
    for axes, (dataset, own) in zip(panels, by_dataset.items(), strict=True):
        placed = [(*found, cell) for cell in own if (found := place(cell))]
        for index, curve in enumerate(curves):
            points = [(x, cell) for name, x, cell in placed if name == curve and x is not None]
            key |= _draw_curve(axes, points, curve, index)
        for name, x, cell in placed:
            if x is None:
                key[name] = axes.axhline(cell.mean, **_level_style(levels.index(name), len(levels)))
        key |= _draw_bayes_error(axes.axhline, own[0])
        axes.set(title=short(dataset), xlabel=quantity, ylabel=TITLES[own[0].metric])
        axes.set(xscale="log", xlim=(10 ** (first - 0.2), 10 ** (last + 0.2)))
        axes.set_xticks(ticks, list(map(tick_label, ticks)))
        axes.minorticks_off()
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    return key | {"95% interval": Patch(color=GREY, alpha=0.15, linewidth=0)}


def _draw_curve(axes: Axes, points: list[tuple[float, Cell]], name: str, index: int) -> Key:
    """β = 0 has no place on a log axis, so it is a level line."""
    key: Key = {}
    ink = colour(index)
    if curve := sorted((point for point in points if point[0]), key=lambda point: point[0]):
        xs, cells = zip(*curve, strict=True)
        low, high = zip(*(cell.interval or (nan, nan) for cell in cells), strict=True)
        if len(set(xs)) == 1:
            axes.vlines(xs, low, high, ink, alpha=0.15, linewidth=10)
        axes.fill_between(xs, low, high, color=ink, alpha=0.15, linewidth=0)
        means = [cell.mean for cell in cells]
        (key[name],) = axes.plot(xs, means, color=ink, marker=canvas.marker(index), zorder=3)
    for x, cell in points:
        if x == 0:
            key[f"{name}, β = 0"] = axes.axhline(cell.mean, color=ink, ls="--", linewidth=1)
    return key


def _level_style(index: int, count: int) -> dict[str, Any]:
    """A dash and some dots, in a shade of grey."""
    dots = (1, 1.6) * (1 + index % 3)
    return {"color": str(0.7 * index / count), "dashes": (6.4, 1.6, *dots), "linewidth": 1}


def _draw_bayes_error(line: Callable[..., Line2D], cell: Cell) -> Key:
    if cell.dataset.bayes_error is None or cell.metric != "error":
        return {}
    return {"Bayes error": line(cell.dataset.bayes_error, color=GREY, linestyle=":")}


def _draw_papers_points(axes: Axes, cells: list[Cell]) -> Key:
    """Its Table 2. β = 0 and cv have no place on the axis, so they stand at its ends."""
    tables = (cell.papers_table for cell in cells if cell.metric == "error")
    printed = {column: error for table in tables for column, error in table.items()}
    key: Key = {}
    for (method, beta), error in printed.items():
        if beta:
            name, x, shape, place = f"β = {scientific(beta)}", beta, "*", axes.transData
        else:
            name, x, shape = ("β = 0", 0, ">") if method == "mbb" else (method, 1, "<")
            place = axes.get_yaxis_transform()
        (key[f"the paper's {name}"],) = axes.plot(
            x, error, shape, transform=place, color="black", ms=7, clip_on=bool(beta), zorder=4
        )
    return key


def _name(cell: Cell, but: Collection[str] = ()) -> str:
    swept = {name: value for name, value in cell.swept.items() if name not in but}
    return printable(" ".join([cell.arm.method, *assignments(swept)]))


def _by_dataset(cells: Sequence[Cell]) -> dict[str, list[Cell]]:
    by_dataset = grouped(cells, lambda cell: cell.dataset.name)
    _refuse_past(MAX_PANELS, len(by_dataset), "data sets", "Choose some with --dataset.")
    return by_dataset


def _refuse_past(limit: int, count: int, things: str, remedy: str) -> None:
    if count > limit:
        raise MbbError(f"A figure holds {limit} {things}, and this one needs {count}. {remedy}")
