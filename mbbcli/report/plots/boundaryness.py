"""The paper's Figure 1: the posteriors, and their boundary-ness H, along one axis."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mbbcli.engine.analysis.history import boundaryness
from mbbcli.engine.numerics.arrays import Floats, Ints
from mbbcli.errors import MbbError
from mbbcli.report.plots.canvas import GREY, Key, colour, legend_below, short
from mbbcli.report.plots.scene import Scene

POINTS = 600
TRIAL_POINTS = 15
TRIAL_AXES = 100
SHOWN_CLASSES = 6


def draw_boundaryness(figure: Figure, scene: Scene, along: str | None) -> None:
    """The other columns are held at a typical value. By default the axis is the most telling."""
    along = along or _most_telling(scene)
    positions = scene.span(along, POINTS)
    line = scene.rows_at({along: positions})
    estimate = scene.estimate(line)
    curves = {"-": estimate}
    if scene.mixture:
        curves["--"] = scene.mixture.posteriors(line.to_numpy())
    labels = np.sort(np.argsort(-estimate.max(axis=0))[:SHOWN_CLASSES]).tolist()

    figure.set_size_inches(5.6, 3.9)
    upper, lower = figure.subplots(2, sharex=True)
    key: Key = {}
    for style, posteriors in curves.items():
        for place, label in enumerate(labels):
            (curve,) = upper.plot(
                positions, posteriors[:, label].clip(0, 1), style, c=colour(place)
            )
            key.setdefault(scene.class_name(label), curve)
        weighted = posteriors * scene.classifier.costs
        lower.plot(positions, boundaryness(weighted), style, color="black")
    if scene.mixture:
        key["estimated"] = Line2D([], [], color="black")
        key["true"] = Line2D([], [], color="black", linestyle="--")
    for crossing in _crossings(positions, scene.classifier.predict(line)):
        for axes in (upper, lower):
            key["learned boundary"] = axes.axvline(crossing, color=GREY, ls=":", linewidth=1)

    held = "" if line.shape[1] == 1 else " (other features at their median)"
    upper.set(title=scene.title, ylabel="posterior", ylim=(-0.03, 1.03))
    lower.set(xlabel=short(along) + held, ylabel="boundary-ness H", ylim=(-0.03, 1.03))
    lower.set_xlim(positions[0], positions[-1])
    legend_below(figure, key)


def _most_telling(scene: Scene) -> str:
    """The column along which the estimated posteriors change most."""

    def change(name: str) -> float:
        estimate = scene.estimate(scene.rows_at({name: scene.span(name, TRIAL_POINTS)}))
        return float(np.abs(np.diff(estimate.clip(0, 1), axis=0)).sum())

    if not scene.axes:
        raise MbbError("Every feature is text or constant, and an axis needs numbers.")
    return max(list(scene.axes)[:TRIAL_AXES], key=change)


def _crossings(positions: Floats, predictions: Ints) -> Floats:
    before = np.flatnonzero(np.diff(predictions))
    return (positions[before] + positions[before + 1]) / 2
