"""Prototypes that each have a width and an offset, among features that each have a weight."""

import numpy as np

from mbbcli.engine.models.base import Gradient, Pass
from mbbcli.engine.models.prototypes import Prototypes, contest, first_prototypes
from mbbcli.engine.numerics.arrays import Floats, Ints, row_dots


class ScaledPrototypes(Prototypes):
    """g_j(x) = max over class j's prototypes of b − ½ w ‖a ⊙ (x − λ)‖², with w = eˢ.

    The parameters are λ (K, d), s (K,), b (K,) and a (d,).
    """

    def as_points(self) -> None:
        return None

    def paces(self) -> list[float]:
        (spacing,) = super().paces()
        squared_distance = spacing**2 * self.centres.shape[1]
        # A width acts on a whole distance, so it moves far more slowly than a centre.
        return [spacing, 0.05, 0.2 * squared_distance, 0.5]

    def forward(self, x: Floats) -> Pass:
        centres, log_widths, offsets, weights = self.parameters
        widths = np.exp(log_widths.clip(-10, 10))
        best = contest(x * weights, centres * weights, self.teams, widths, offsets)

        def pullback(d_scores: Floats) -> Gradient:
            pulls = best.pulls(d_scores)
            d_offsets = np.einsum("kn->k", pulls)
            tugs = widths[:, None] * (pulls @ x - d_offsets[:, None] * centres)  # Σ w (x − λ)
            d_log_widths = row_dots(pulls, best.candidates) - d_offsets * offsets  # ∂g/∂s = g − b
            # ∂g/∂a = −w a (x − λ)², and (x − λ)² = x² − λ² − 2 λ (x − λ)
            squares = (widths @ pulls) @ (x * x) - (d_offsets * widths) @ (centres * centres)
            d_weights = weights * (2 * row_dots(centres.T, tugs.T) - squares)
            return [tugs * weights**2, d_log_widths, d_offsets, d_weights]

        def input_pullback(d_scores: Floats) -> Floats:
            pulls = best.pulls(d_scores).T * widths
            d_x: Floats = (pulls @ centres - np.einsum("nk->n", pulls)[:, None] * x) * weights**2
            return d_x

        return Pass(best.scores.T, pullback, input_pullback)


def first_scaled_prototypes(
    x: Floats, labels: Ints, classes: int, rng: np.random.Generator, prototypes: int
) -> ScaledPrototypes:
    plain = first_prototypes(x, labels, classes, rng, prototypes)
    zeros = np.zeros(len(plain.centres), np.float32)
    weights = np.ones(x.shape[1], np.float32)
    return ScaledPrototypes((plain.centres, zeros, zeros, weights), plain.teams)
