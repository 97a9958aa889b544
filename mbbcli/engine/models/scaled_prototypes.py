"""Prototypes that each have a width and an offset, in a projection that is learned with them."""

from dataclasses import replace
from typing import Self

import numpy as np

from mbbcli.engine.models.base import Gradient, Pass
from mbbcli.engine.models.prototypes import Prototypes, contest
from mbbcli.engine.numerics.arrays import Floats, Ints, narrowed, one_hot, row_dots
from mbbcli.engine.numerics.kmeans import kmeans
from mbbcli.engine.posteriors.metrics import mapped

HARD_FROM = 0.8  # of the run
SPREAD = 3.0  # of the projected rows at the start


class ScaledPrototypes(Prototypes):
    """g_j(x) = max over class j's prototypes of b − ½ w ‖x W − λ‖², with w = eˢ.

    The parameters are λ (K, r), s (K,), b (K,) and W (d, r). In models of formats 1 and 2, W is
    a factor for each feature. Training softens the maximum to τ · ln Σ exp(score / τ), so that
    every prototype learns.
    """

    softness: float = 0.0  # τ

    def as_points(self) -> None:
        return None

    def at(self, progress: float) -> Self:
        return replace(self, softness=max(1 - progress / HARD_FROM, 0))

    def forward(self, x: Floats) -> Pass:
        centres, log_widths, offsets, projection = self.parameters
        z, widths = mapped(x, projection), np.exp(log_widths.clip(-10, 10))
        best = contest(z, centres, self.teams, widths, offsets, self.softness)

        def back_to_z(pulls: Floats) -> Floats:
            """∂g/∂z = w (λ − z)."""
            d_z: Floats = pulls.T @ (widths[:, None] * centres) - (widths @ pulls)[:, None] * z
            return d_z

        def pullback(d_scores: Floats) -> Gradient:
            """∂g/∂λ = w (z − λ), ∂g/∂s = g − b and ∂g/∂b = 1."""
            pulls = best.pulls(d_scores)
            d_offsets = np.einsum("kn->k", pulls)
            d_centres = widths[:, None] * (pulls @ z - d_offsets[:, None] * centres)
            d_log_widths = row_dots(pulls, best.candidates) - d_offsets * offsets
            return [d_centres, d_log_widths, d_offsets, x.T @ back_to_z(pulls)]

        def input_pullback(d_scores: Floats) -> Floats:
            return mapped(back_to_z(best.pulls(d_scores)), projection.T)

        return Pass(best.scores.T, pullback, input_pullback)


def first_scaled_prototypes(
    x: Floats, labels: Ints, classes: int, rng: np.random.Generator, prototypes: int, rank: int
) -> ScaledPrototypes:
    """k-means within each class, along the directions that part the classes and the main others."""
    centred = x - x.mean(axis=0)
    scatter = centred.T @ centred / len(x)
    ridge = 0.03 * scatter.diagonal().mean() + 1e-6
    moments = centred.T @ one_hot(labels, classes) / len(x)
    trends = np.linalg.solve(scatter + ridge * np.eye(len(scatter)), moments)
    parting = trends @ np.linalg.eigh(trends.T @ moments)[1][:, :0:-1]
    sketch = scatter @ rng.standard_normal((len(scatter), rank))
    projection = np.hstack([parting, sketch])[:, :rank]
    # Uncorrelated directions of equal spread, the later ones a little weaker.
    projected = projection.T @ scatter @ projection
    lengths = np.diag(projected).clip(1e-12) ** -0.5
    root = np.linalg.cholesky(lengths * projected * lengths[:, None] + 0.01 * np.eye(rank))
    strengths = np.where(np.arange(rank) < classes - 1, 1, 0.5)
    projection = (projection * lengths) @ np.linalg.inv(root).T * strengths
    projection = (projection * SPREAD / np.linalg.norm(strengths)).astype(np.float32)

    z, present = x @ projection, np.bincount(labels, minlength=classes) > 0
    teams = [kmeans(z[labels == label], prototypes, rng) for label in np.flatnonzero(present)]
    centres = np.concatenate([np.resize(team, (prototypes, rank)) for team in teams])
    centres += 0.05 * rng.standard_normal(centres.shape, np.float32)
    zeros = np.zeros(len(centres), np.float32)
    return ScaledPrototypes((centres, zeros, zeros, projection), narrowed(prototypes * present))
