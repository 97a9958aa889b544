"""The kernel member: a blend of ridge regressions of the one-hot labels."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from mbbcli.engine.embedding import Block, Embedding, pieces, short_tailed_embedding
from mbbcli.engine.numerics.arrays import Floats, Ints, one_hot
from mbbcli.engine.numerics.columns import LARGE_SAMPLE, some_rows
from mbbcli.engine.posteriors.blending import blended
from mbbcli.engine.posteriors.estimate import Chain, Estimate, Posteriors, averaged
from mbbcli.engine.posteriors.local import has_detail, local_ridge
from mbbcli.engine.posteriors.metric_learning import main_part
from mbbcli.engine.posteriors.metrics import LinearMap, whitening
from mbbcli.engine.posteriors.sides import Side, sides_of
from mbbcli.engine.posteriors.smooth import smooth_ridge
from mbbcli.engine.rows import ALWAYS_TRAINS, Rows

WIDTHS = (4.0, 0.6)  # of the smooth kernels, where the features' variances sum to 1
RANK_SPREAD = 0.8  # beside a spread of 1 in the other features

# From points, labels, the count of classes and folds: a regression and its held-out estimates.
Ridge = Callable[[Floats, Ints, int, Ints], tuple[Posteriors, Floats]]


def kernel_ridges(rows: Rows, rng: np.random.Generator) -> Estimate:
    """Smooth regressions, and local ones where detail remains, under metrics that suit the rows."""
    order, embedding, sides = (
        rng.permutation(len(rows)),
        short_tailed_embedding(rows),
        sides_of(rows),
    )
    x, labels = rows.x.take(order, axis=0), rows.labels[order]

    def fitted(ridge: Ridge, spaces: list[tuple[Block, Ints]]) -> Estimate:
        """In each space, for the rows that its folds hold out."""
        models, held_out = [], np.empty((len(rows.held), rows.classes), np.float32)
        for space, folds in spaces:
            regression, estimates = ridge(space(x), labels, rows.classes, folds[order])
            held_out[rows.held.searchsorted(order[folds[order] != ALWAYS_TRAINS])] = estimates
            models.append(Chain((space, regression)))
        return averaged(models, held_out)

    learned: list[tuple[Block, Ints]] = [
        (Chain((embedding, LinearMap(side.metric))), side.folds) for side in sides
    ]
    members = [fitted(partial(smooth_ridge, width=width), learned) for width in WIDTHS]
    targets = one_hot(rows.labels[rows.held], rows.classes)
    best = min(members, key=lambda each: float(np.linalg.norm(targets - each.held_out)))
    probed = x[:LARGE_SAMPLE]
    unexplained = one_hot(labels[:LARGE_SAMPLE], rows.classes) - best.posteriors(probed)

    # Unlearned distances get a turn too, since a smooth pilot misses what matters only close up.
    whitened = Chain((embedding, LinearMap(whitening(embedding(probed)))))
    plain = [(_with_ranks(whitened, rows), rows.folds)]
    for spaces in [learned, plain] if any(side.is_learned for side in sides) else [plain]:
        if has_detail(spaces[0][0](probed), unexplained, len(rows)):
            members.append(fitted(partial(local_ridge, rng=rng), spaces))
    return blended(members, rows)._replace(directions=_directions(rows, embedding, sides))


def _with_ranks(space: Block, rows: Rows) -> Block:
    """The space beside piecewise-linear ramps, whose distances go by each column's ranks."""
    ramps = pieces(rows, fineness=0.5)  # distances need no exact threshold
    spread = float(ramps(some_rows(rows.x)).var(axis=0).sum()) ** 0.5 or 1
    ramps = replace(ramps, heights=ramps.heights * (RANK_SPREAD / spread))
    return Embedding((space, ramps))


def _directions(rows: Rows, embedding: Embedding, sides: list[Side]) -> Floats | None:
    """Orthonormal directions that matter, if they are fewer than the features."""
    if matrices := [side.metric for side in sides if side.is_learned and side.metric.ndim == 2]:
        both = main_part(np.hstack(matrices))
        if both.shape[1] < len(both):
            return np.linalg.qr(both).Q
    if embedding(rows.x[:1]).shape[1] <= len(rows):
        return None
    # With fewer rows than features, a linear ridge fit is all that the rows can show.
    x, targets = embedding(rows.x), one_hot(rows.labels, rows.classes)
    gram = x @ x.T + x.shape[1] * np.eye(len(x), dtype=x.dtype)
    trends = x.T @ np.linalg.solve(gram, targets - targets.mean(axis=0))
    return np.linalg.svd(trends, full_matrices=False).U[:, : max(rows.classes - 1, 1)]
