"""The figures of a diagnosis."""

import numpy as np
from matplotlib.figure import Figure

from mbbcli.engine.analysis.labels import overlaps
from mbbcli.report.diagnosis import DiagnosisReport
from mbbcli.report.plots.canvas import GREY, colour, legend_below, short

FIGURE_WIDTH = 6.0  # inches
MOST_CLASSES = 10


def draw_curve(figure: Figure, report: DiagnosisReport) -> None:
    figure.set_size_inches(FIGURE_WIDTH, 2.9)
    axes, floor, gain = figure.subplots(), report.found.floor, report.found.gain
    sizes, errors = zip(*report.found.curve, strict=True)
    twice, expected = 2 * sizes[-1], errors[-1] - gain.expected
    doubt = [[gain.interval[1] - gain.expected], [gain.expected - gain.interval[0]]]
    axes.plot([sizes[-1], twice], [errors[-1], expected], ":", color=colour(1))
    key = {
        "on held-out rows": axes.plot(sizes, errors, "o-", color=colour(0))[0],
        "expected": axes.errorbar(twice, expected, doubt, fmt="s", color=colour(1), capsize=3)[0],
        "floor": axes.axhline(floor.estimate, color=GREY, linestyle="--", linewidth=0.9),
        "its 90% interval": axes.axhspan(*floor.interval, color=GREY, alpha=0.12, linewidth=0),
    }
    axes.set(xscale="log", xlabel="rows learned from", ylabel=report.table.measure)
    axes.set_xticks([*sizes, twice], [f"{size:,}" for size in (*sizes, twice)])
    axes.minorticks_off()
    legend_below(figure, key)


def draw_columns(figure: Figure, report: DiagnosisReport, most: int) -> None:
    """A possible leak has a colour of its own."""
    shown, leaks = report.found.columns[:most], set(report.found.giveaways)
    figure.set_size_inches(FIGURE_WIDTH, 0.6 + 0.24 * len(shown))
    axes, places = figure.subplots(), range(len(shown))
    colours = [colour(int(not leaks.isdisjoint(each.columns))) for each in shown]
    axes.barh(places, [each.importance for each in shown], height=0.7, color=colours)
    axes.set_yticks(places, [short(", ".join(report.names(each.columns))) for each in shown])
    axes.set(xlabel="importance", xlim=(0, None), ylim=(len(shown) - 0.4, -0.6))
    axes.tick_params(axis="y", length=0)


def draw_confusion(figure: Figure, report: DiagnosisReport) -> None:
    """Of many classes, those of the pairs that overlap most."""
    confusion = report.found.confusion
    by_overlap = [label for pair in overlaps(confusion) for label in pair]
    shown = sorted(list(dict.fromkeys([*by_overlap, *range(len(confusion))]))[:MOST_CLASSES])
    parts = confusion[np.ix_(shown, shown)]
    names = [short(report.table.data.classes[k]) for k in shown]
    longest = max(map(len, names))
    figure.set_size_inches(FIGURE_WIDTH, 1.1 + 0.35 * len(shown) + 0.04 * longest)
    axes, darkest = figure.subplots(), parts.max() or 1
    axes.pcolormesh(parts, cmap="Blues", vmin=0, vmax=darkest, edgecolors="white")
    for row, column in np.argwhere(parts >= 0.0005):
        ink = "white" if parts[row, column] > 0.6 * darkest else "black"
        text = f"{parts[row, column]:.3f}"
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=ink, fontsize=8)
    middles = np.arange(len(shown)) + 0.5
    rotation, end = (35, "right") if longest * len(shown) > 50 else (0, "center")
    axes.set_xticks(middles, names, rotation=rotation, ha=end)
    axes.set_yticks(middles, names)
    axes.set(xlabel="predicted", ylabel="label", ylim=(len(shown), 0))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
