"""Figures of stored results: error against β (the paper's Figure 2), and error by method."""

from collections.abc import Iterable, Sequence
from math import ceil, floor, log10, nan

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from mbbcli.engine.scoring import TITLES
from mbbcli.errors import MbbError
from mbbcli.experiments.results.summaries import Summary
from mbbcli.experiments.results.tidy import assignments, column_labels, grouped
from mbbcli.report.plots.canvas import (
    GREY,
    LETTER_WIDTH,
    Key,
    colour,
    legend_below,
    marker,
    panels,
    scientific,
    short,
)
from mbbcli.report.tables import printable

MAX_PANELS = 48
MAX_CURVES = 12
MAX_METHODS = 60


def positive_betas(summaries: Iterable[Summary]) -> set[float]:
    return {summary.beta for summary in summaries if summary.beta}


def draw_beta(figure: Figure, summaries: Sequence[Summary]) -> None:
    """A panel for each data set, with a curve for each way of training that has a β."""
    betas = positive_betas(summaries)
    if not betas:
        raise MbbError("These results have no β above 0. Run the method mbb with some.")
    curves = list(grouped((each for each in summaries if each.beta is not None), _curve_name))
    _refuse_past(MAX_CURVES, len(curves), "curves", "Sweep fewer settings beside β.")
    by_dataset = _by_dataset(summaries)
    key: Key = {}
    papers: Key = {}
    for axes, (dataset, own) in zip(
        panels(figure, len(by_dataset), (3.3, 2.4)), by_dataset.items(), strict=True
    ):
        for name, points in grouped(own, _curve_name).items():
            if name in curves:
                key |= _draw_curve(axes, points, name, curves.index(name))
        key |= _draw_references(axes, own)
        papers |= _draw_papers_points(axes, own)
        _mark_decades(axes, betas)
        axes.set(title=short(dataset), xlabel="β", ylabel=TITLES[own[0].metric])
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    key["95% interval"] = Patch(color=GREY, alpha=0.15, linewidth=0)
    legend_below(figure, key | papers)


def draw_errors(figure: Figure, summaries: Sequence[Summary]) -> None:
    """A panel for each data set, with each method's mean error and its interval."""
    labels = column_labels(summaries)
    _refuse_past(MAX_METHODS, len(labels), "methods", "Plot an experiment with fewer.")
    by_dataset = _by_dataset(summaries)
    all_axes = panels(figure, len(by_dataset), (2.6, 0.9 + 0.2 * len(labels)), sharey=True)
    names = list(map(printable, labels))
    figure.set_figwidth(figure.get_figwidth() + LETTER_WIDTH * max(map(len, names)))
    key: Key = {}
    for axes, (dataset, own) in zip(all_axes, by_dataset.items(), strict=True):
        rows = [labels.index(summary.label) for summary in own]
        low, high = zip(*map(_interval, own), strict=True)
        axes.hlines(rows, low, high, colour(0))
        axes.plot(list(map(_mean, own)), rows, "o", color=colour(0))
        key["mean, 95% interval"] = Line2D([], [], color=colour(0), marker="o")
        if (bayes_error := _bayes_error(own[0])) is not None:
            key["Bayes error"] = axes.axvline(bayes_error, color=GREY, linestyle=":")
        axes.set_yticks(range(len(labels)), names)
        axes.set(title=short(dataset), xlabel=TITLES[own[0].metric], ylim=(len(labels) - 0.5, -0.5))
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.grid(axis="y", color="0.92")
        axes.set_axisbelow(True)
    legend_below(figure, key)


def _refuse_past(limit: int, count: int, things: str, remedy: str) -> None:
    if count > limit:
        raise MbbError(f"A figure holds {limit} {things}, and this one needs {count}. {remedy}")


def _by_dataset(summaries: Sequence[Summary]) -> dict[str, list[Summary]]:
    by_dataset = grouped(summaries, lambda summary: summary.dataset)
    _refuse_past(MAX_PANELS, len(by_dataset), "data sets", "Choose some with --dataset.")
    return by_dataset


def _mean(summary: Summary) -> float:
    return summary.score.mean if summary.score else nan


def _interval(summary: Summary) -> tuple[float, float]:
    return (summary.score and summary.score.interval) or (nan, nan)


def _bayes_error(summary: Summary) -> float | None:
    return summary.facts.bayes_error if summary.metric == "error" else None


def _curve_name(summary: Summary) -> str:
    return printable(" ".join([summary.method, *assignments(summary.swept)]))


def _draw_curve(axes: Axes, points: list[Summary], name: str, index: int) -> Key:
    """β = 0 has no place on a log axis, so it is a level line."""
    key: Key = {}
    ink = colour(index)
    curve = grouped((point for point in points if point.beta), lambda point: point.beta or 0)
    if betas := sorted(curve):
        ordered = [curve[beta][0] for beta in betas]
        low, high = zip(*map(_interval, ordered), strict=True)
        if len(betas) == 1:
            axes.vlines(betas, low, high, ink, alpha=0.15, linewidth=10)
        axes.fill_between(betas, low, high, color=ink, alpha=0.15, linewidth=0)
        errors = list(map(_mean, ordered))
        (key[name],) = axes.plot(betas, errors, color=ink, marker=marker(index), zorder=3)
    for point in points:
        if point.beta == 0:
            key[f"{name}, β = 0"] = axes.axhline(_mean(point), color=ink, ls="--", linewidth=1)
    return key


def _draw_references(axes: Axes, summaries: list[Summary]) -> Key:
    key: Key = {}
    references = [summary for summary in summaries if summary.method == "cv"]
    for number, cv in enumerate(references):
        shade = str(0.7 * number / len(references))
        key[_curve_name(cv)] = axes.axhline(_mean(cv), color=shade, linestyle="-.", linewidth=1)
    if (bayes_error := _bayes_error(summaries[0])) is not None:
        key["Bayes error"] = axes.axhline(bayes_error, color=GREY, linestyle=":")
    return key


def _draw_papers_points(axes: Axes, summaries: list[Summary]) -> Key:
    """Its Table 2. β = 0 and cv have no place on the axis, so they stand at its ends."""
    printed = {k: v for one in summaries if one.metric == "error" for k, v in one.printed.items()}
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


def _mark_decades(axes: Axes, betas: set[float]) -> None:
    first, last = floor(log10(min(betas))), ceil(log10(max(betas)))
    ticks = [10.0**power for power in range(first, last + 1, 1 + (last - first) // 7)]
    axes.set(xscale="log", xlim=(10 ** (first - 0.2), 10 ** (last + 0.2)))
    axes.set_xticks(ticks, list(map(scientific, ticks)))
    axes.minorticks_off()
