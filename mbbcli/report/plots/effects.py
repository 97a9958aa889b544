"""How each column's effect varies with its value."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from mbbcli.classifier import Classifier
from mbbcli.engine.numerics.arrays import Floats
from mbbcli.errors import MbbError
from mbbcli.messages import quoted
from mbbcli.model.encoding import typed_categories
from mbbcli.model.reasons import effect_curves, mean_effects
from mbbcli.report.plots.canvas import COLOURS, GREY, colour, legend_below, marker, panels, short

PANELS, CATEGORIES, POINTS = 9, 12, 80


def draw_effects(figure: Figure, classifier: Classifier, names: Sequence[str]) -> None:
    """The named columns, or else those of the largest mean effect."""
    if not classifier.profile:
        raise MbbError("This model is of an earlier mbb, which saved no effects. Train it again.")
    background, encoder = classifier.profile.background, classifier.encoder
    columns = [encoder.columns.index(name) for name in names]
    if not columns:
        effects = mean_effects(classifier.rule, classifier.costs, background)
        columns = np.argsort(-effects)[: min(np.count_nonzero(effects), PANELS)].tolist()
    if not columns:
        raise MbbError("This model gives every row one answer, so no column has an effect.")
    sizes = np.array(classifier.counts or np.ones(len(classifier.classes)))
    drawn = [1] if len(sizes) == 2 else sorted(np.argsort(-sizes)[: len(COLOURS)])

    def curves_of(column: int, values: Floats) -> Floats:
        return effect_curves(classifier.posteriors, background, column, values)[:, drawn]

    scales, extremes = [], [-0.1, 0.1]
    for axes, column in zip(panels(figure, len(columns), (2.3, 2)), columns, strict=True):
        name, own = encoder.columns[column], background[:, column]
        if name in encoder.categories:
            values, labels = _categories(own, typed_categories(classifier.schema, name))
            _draw_categories(axes, labels, curves := curves_of(column, values))
            scales.append((axes, "xlim"))
        else:
            values = np.r_[np.linspace(np.fmin.reduce(own), np.fmax.reduce(own), POINTS), np.nan]
            raw = encoder.raw(column, values), encoder.raw(column, own)
            _draw_numbers(axes, *raw, curves := curves_of(column, values))
            scales.append((axes, "ylim"))
        extremes += [curves.min(), curves.max()]
        axes.set_title(short(name))
    for axes, scale in scales:  # one for all, so that a slight effect looks slight
        axes.set(**{scale: (1.1 * min(extremes), 1.1 * max(extremes))})

    against = [quoted(short(label)) for label in classifier.classes[1::-1]]
    sides = " against ".join(against) if len(sizes) == 2 else "each class against the rest"
    figure.suptitle(f"How a value moves the log-odds of {sides}", wrap=True)
    if len(drawn) > 1:
        lines = (Line2D([], [], color=colour(n), marker=marker(n)) for n in range(len(drawn)))
        labels = [short(classifier.classes[each]) for each in drawn]
        legend_below(figure, dict(zip(labels, lines, strict=True)))


def _categories(codes: Floats, known: list[str]) -> tuple[Floats, list[str]]:
    """The commonest, among which a blank may be, and then an unknown one."""
    counts = np.bincount(codes[~np.isnan(codes)].astype(int), minlength=len(known))
    commonest = np.sort(np.argsort(-counts, kind="stable")[:POINTS])
    labels = [*map(short, known), "(blank)"]
    return np.r_[commonest, np.nan], [*(labels[code] for code in commonest), "(unknown)"]


def _draw_categories(axes: Axes, labels: list[str], curves: Floats) -> None:
    """Of too many, those with the largest effects."""
    kept = np.sort(np.argsort(-np.abs(curves).max(axis=1))[:CATEGORIES])
    labels, curves = [labels[place] for place in kept], curves[kept]
    for number, curve in enumerate(curves.T):
        axes.plot(curve, range(len(labels)), marker(number), color=colour(number))
    axes.axvline(0, color=GREY, linewidth=0.5)
    axes.set_yticks(range(len(labels)), labels, fontsize=7)
    axes.set(xlabel="log-odds", ylim=(len(labels) - 0.5, -0.5))


def _draw_numbers(axes: Axes, values: Floats, quantiles: Floats, curves: Floats) -> None:
    """Ticks mark the training quantiles. The last value is a gap, drawn if gaps were common."""
    for number, curve in enumerate(curves.T):
        marks = {"marker": marker(number), "markevery": POINTS // 3} if curves.shape[1] > 1 else {}
        axes.plot(values[:-1], curve[:-1], color=colour(number), **marks)  # type: ignore[arg-type]
        if np.isnan(quantiles).any():
            axes.axhline(curve[-1], color=colour(number), linestyle=":")
            axes.set_xlabel("dotted: a blank")
    floor = axes.get_xaxis_transform()
    axes.plot(quantiles, np.full(len(quantiles), 0.02), "|", color=GREY, transform=floor)
    axes.axhline(0, color=GREY, linewidth=0.5)
    axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    axes.ticklabel_format(useOffset=False)
    axes.set_ylabel("log-odds")
