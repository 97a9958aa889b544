"""Prototypes that each have a width and an offset, under one learned metric."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

import numpy as np

from mbbcli.engine.arrays import Floats, row_dots, some, sums_by
from mbbcli.engine.metrics import mapped, whitening
from mbbcli.engine.models.base import Arrays, Pass, Tolerance, flattened
from mbbcli.engine.models.prototypes import Prototypes, checked_teams, kmeans_by_class
from mbbcli.engine.sample import Sample

if TYPE_CHECKING:
    from mbbcli.engine.settings import Settings

WIDTH_PACE = 0.3
METRIC_PACE = 0.2


class ScaledPrototypes(Prototypes):
    """g_j(x) = max over class j's prototypes of b − ½ eˢ ‖(x − λ) A‖².

    The parameters are λ, s, b and A, with s and A stored in units in which one step of the
    optimizer moves the boundary about as far as a step in λ does.
    """

    name = "scaled-prototypes"
    tolerance = Tolerance(standard_errors=0.6, least=0.003)
    least_rounds = 60

    @classmethod
    def start(cls, sample: Sample, settings: Settings, rng: np.random.Generator) -> Self:
        centres, owners = kmeans_by_class(sample, settings.prototypes or 1, rng)
        rows = some(len(sample.x), 5000, rng)
        metric = whitening(sample.x[rows], sample.y[rows], power=0.35)
        zeros = np.zeros(len(centres), np.float32)
        stored = metric * len(metric) / METRIC_PACE
        return cls(owners, sample.classes, centres, zeros, zeros, stored)

    def forward(self, x: Floats) -> Pass:
        centres, log_widths, offsets, metric = self.parts()
        metric_unit = METRIC_PACE / metric.shape[-1] ** 0.5
        metric = metric_unit * metric
        widths = np.exp((WIDTH_PACE * log_widths).clip(-10, 10))
        z, mapped_centres = mapped(x, metric), mapped(centres, metric)
        contest = self.contest(z, mapped_centres, widths, offsets)

        def pullback(d_scores: Floats) -> Floats:
            rows, prototypes, strengths = contest.pulls(d_scores)
            gaps = z[rows] - mapped_centres[prototypes]
            tugs = strengths * widths[prototypes, None] * gaps
            d_centres = mapped(sums_by(prototypes, tugs, len(centres)), metric.T)
            d_log_widths = np.bincount(prototypes, -0.5 * row_dots(tugs, gaps), len(centres))
            d_offsets = np.bincount(prototypes, strengths[:, 0], len(centres))
            raw_gaps = (centres[prototypes] - x[rows]).T
            d_metric = row_dots(raw_gaps, tugs.T) if metric.ndim == 1 else raw_gaps @ tugs
            parts = d_centres, WIDTH_PACE * d_log_widths, d_offsets, metric_unit * d_metric
            return flattened(*parts).astype(x.dtype)

        def input_pullback(d_scores: Floats) -> Floats:
            rows, prototypes, strengths = contest.pulls(d_scores)
            tugs = strengths * widths[prototypes, None] * (z[rows] - mapped_centres[prototypes])
            return -mapped(sums_by(rows, tugs, len(x)), metric.T)

        return Pass(contest.scores, pullback, input_pullback)

    def lifted(self, directions: Floats) -> Self:
        centres, log_widths, offsets, metric = self.parts()
        parts = centres @ directions.T, log_widths, offsets, directions @ metric
        return type(self)(self.owners, self.classes, *parts)

    def arrays(self) -> Arrays:
        _, log_widths, offsets, metric = self.parts()
        return {**super().arrays(), "log_widths": log_widths, "offsets": offsets, "metric": metric}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        parts = [arrays[name] for name in ("centres", "log_widths", "offsets", "metric")]
        centres, log_widths, offsets, metric = parts
        count, features = centres.shape
        if not (log_widths.shape == offsets.shape == (count,) and len(metric) == features):
            raise ValueError("the widths, offsets and metric do not match the prototypes")
        return cls(*checked_teams(arrays), *parts)
