"""The plane of two features: rows, prototypes, anchors and boundaries."""

from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mbbcli.engine.analysis.history import measured_anchors
from mbbcli.engine.numerics.arrays import Floats, Ints, stream
from mbbcli.engine.training.augmentation import Augmenter
from mbbcli.report.plots.canvas import Key, colour, legend_below, marker, short
from mbbcli.report.plots.scene import MAX_NAMED_CLASSES, Scene

GRID = 300
MAX_ROWS = 3000
MAX_ANCHORS = 150


def draw_boundary(figure: Figure, scene: Scene, x: str, y: str) -> None:
    """The classifier has the columns `x` and `y` and no others."""
    figure.set_size_inches(5.6, 4.4)
    axes = figure.subplots()
    xs, ys = scene.span(x, GRID), scene.span(y, GRID)
    grid = scene.rows_at({x: np.tile(xs, GRID), y: np.repeat(ys, GRID)})
    scores = _scores(scene, scene.classifier.encoder.transform(grid))

    tints = to_rgba_array(_colours(scores.argmax(axis=1)), alpha=0.08).reshape(GRID, GRID, 4)
    axes.imshow(tints, extent=(xs[0], xs[-1], ys[0], ys[-1]), origin="lower", aspect="auto")
    key = _draw_rows(axes, scene, x, y) | _draw_prototypes(axes, scene, x, y)
    key["learned boundary"] = _draw_lines(axes, xs, ys, scores, "solid")
    if scene.mixture:
        weighted = scene.mixture.posteriors(grid.to_numpy()) * scene.classifier.costs
        truth = np.log(weighted.clip(1e-300))
        key["Bayes boundary"] = _draw_lines(axes, xs, ys, truth, "dashed")
    key |= _draw_anchors(axes, scene, x, y)
    axes.set(xlim=(xs[0], xs[-1]), ylim=(ys[0], ys[-1]))
    axes.set(title=scene.title, xlabel=short(x), ylabel=short(y))
    axes.spines[:].set_visible(True)
    legend_below(figure, key)


def _scores(scene: Scene, x: Floats) -> Floats:
    classifier = scene.classifier
    if classifier.trained:
        return classifier.trained.scores(x)
    return np.log(classifier.rule(x) * classifier.costs + 1e-30)


def _colours(labels: Ints) -> list[str]:
    return [colour(label) for label in labels.tolist()]


def _draw_rows(axes: Axes, scene: Scene, x: str, y: str) -> Key:
    """Of a large table, a random part that leaves no class out."""
    key: Key = {}
    encoded = scene.encoded
    points = scene.rows.features[[x, y]].to_numpy(float)
    share, rng = min(1, MAX_ROWS / len(points)), stream(scene.classifier.seed, "plot")
    size = float(np.clip(4000 / (share * len(points)), 3, 12))
    for label in np.flatnonzero(encoded.counts).tolist():
        rows = rng.permutation(encoded.of_class(label))
        shown = points[rows[: max(round(share * len(rows)), 10)]]
        ink, shape = colour(label), marker(label)
        axes.scatter(shown[:, 0], shown[:, 1], size, ink, marker=shape, alpha=0.5, linewidths=0)
        if encoded.classes <= MAX_NAMED_CLASSES:
            key[scene.class_name(label)] = Line2D([], [], color=ink, marker=shape, linestyle="")
    return key


def _draw_prototypes(axes: Axes, scene: Scene, x: str, y: str) -> Key:
    trained = scene.classifier.trained
    prototypes = trained and trained.prototypes()
    if not prototypes:
        return {}
    centres, owners = prototypes
    places = scene.in_units(centres, x), scene.in_units(centres, y)
    axes.scatter(*places, 75, _colours(owners), marker="*", ec="black", lw=0.5, zorder=4)
    return {"prototype": Line2D([], [], color="black", marker="*", ms=9, mfc="w", mew=0.5, ls="")}


def _draw_anchors(axes: Axes, scene: Scene, x: str, y: str) -> Key:
    classifier = scene.classifier
    if not classifier.trained:
        return {}
    rng, noise = stream(classifier.seed, "anchors"), classifier.settings.noise
    points = Augmenter(scene.encoded, noise).points(
        scene.posteriors, scene.encoded, 1, MAX_ROWS, rng
    )
    weighted = points.posteriors * classifier.costs
    near, boundaryness, weights = measured_anchors(_scores(scene, points.x), weighted)
    nearest = np.argsort(-weights)
    anchors, boundaryness = points.x[near[nearest]], boundaryness[nearest]
    if not len(anchors):
        return {}
    places = scene.in_units(anchors[:MAX_ANCHORS], x), scene.in_units(anchors[:MAX_ANCHORS], y)
    shades = boundaryness[:MAX_ANCHORS]
    lowest = min(np.floor(10 * shades.min()) / 10, 0.9)
    dots = axes.scatter(*places, 16, shades, vmin=lowest, vmax=1, ec="black", lw=0.3, zorder=3)
    axes.figure.colorbar(dots, ax=axes, label="boundary-ness H at the anchor", aspect=30, pad=0.02)
    return {"anchor": Line2D([], [], color="black", marker="o", mfc="w", mew=0.5, ls="")}


def _draw_lines(
    axes: Axes, xs: Floats, ys: Floats, scores: Floats, style: Literal["solid", "dashed"]
) -> Line2D:
    """Where the top score passes from one class to another. `scores` is (grid points, C)."""
    top_two = np.argpartition(scores, -2, axis=1)[:, -2:]
    # Each stretch is drawn once, by the first of its two classes, or dashes would fill each other.
    first, second = top_two.min(axis=1), top_two.max(axis=1)
    points = np.arange(len(scores))
    lead = scores[points, first] - scores[points, second]
    for label in np.unique(first):
        own = np.ma.masked_where(first != label, lead).reshape(len(ys), len(xs))
        if own.min() < 0 < own.max():
            axes.contour(xs, ys, own, [0], colors="black", linewidths=1.1, linestyles=style)
    return Line2D([], [], color="black", linewidth=1.1, linestyle=style)
