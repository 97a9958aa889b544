"""The kernel member: a blend of ridge regressions of the one-hot labels."""

from dataclasses import replace

import numpy as np

from mbbcli.engine.embedding import Block, Embedding, pieces, short_tailed_embedding
from mbbcli.engine.numerics.arrays import Floats, Ints, one_hot
from mbbcli.engine.numerics.columns import some_rows
from mbbcli.engine.posteriors.blending import blended
from mbbcli.engine.posteriors.estimate import Chain, Estimate
from mbbcli.engine.posteriors.local import has_detail, local_ridge
from mbbcli.engine.posteriors.metric_learning import learned_metric
from mbbcli.engine.posteriors.metrics import LinearMap, whitening
from mbbcli.engine.posteriors.smooth import smooth_ridge
from mbbcli.engine.rows import ALWAYS_TRAINS, Rows

WIDTHS = (4.0, 0.6)  # of the smooth kernels, where the features' variances sum to 1
RANK_SPREAD = 0.8  # beside a spread of 1 in the other features
PROBED_ROWS = 20_000  # enough to fix a metric, and to show any detail


def kernel_ridges(rows: Rows, rng: np.random.Generator) -> Estimate:
    """Smooth regressions, and local ones where detail remains, under metrics that suit the rows."""
    order = rng.permutation(len(rows))
    embedding = short_tailed_embedding(rows)
    x, labels, folds = embedding(rows.x)[order], rows.labels[order], rows.folds[order]
    held = np.flatnonzero(folds != ALWAYS_TRAINS)

    whitened = whitening(x[:PROBED_ROWS], labels[:PROBED_ROWS])
    learned = learned_metric(x, labels, rows.classes, whitened)
    first = LinearMap(whitened if learned is None else learned)
    z, space = first(x), Chain((embedding, first))
    smooth = [Estimate(*smooth_ridge(z, labels, rows.classes, width, folds)) for width in WIDTHS]

    targets = one_hot(labels[held], rows.classes)
    best = min(smooth, key=lambda each: float(np.linalg.norm(targets - each.held_out)))
    unexplained = one_hot(labels[:PROBED_ROWS], rows.classes) - best.posteriors(z[:PROBED_ROWS])
    members = [each._replace(posteriors=Chain((space, each.posteriors))) for each in smooth]
    # Unlearned distances get a turn too, since a smooth pilot misses what matters only close up.
    plain = _with_ranks(Chain((embedding, LinearMap(whitened))), rows)
    spaces: list[Block] = [plain] if learned is None else [space, plain]
    for near in spaces:
        if has_detail(near(rows.x[order[:PROBED_ROWS]]), unexplained, len(rows)):
            ridge, held_out = local_ridge(near(rows.x)[order], labels, rows.classes, folds, rng)
            members.append(Estimate(Chain((near, ridge)), held_out))

    unshuffled = np.argsort(order[held])
    blend = blended([each._replace(held_out=each.held_out[unshuffled]) for each in members], rows)
    return Estimate(blend.posteriors, blend.held_out, _directions(x, labels, rows.classes, learned))


def _with_ranks(space: Block, rows: Rows) -> Block:
    """The space beside piecewise-linear ramps, whose distances go by each column's ranks."""
    ramps = pieces(rows, fineness=0.5)  # distances need no exact threshold
    spread = float(ramps(some_rows(rows.x, 1000)).var(axis=0).sum()) ** 0.5 or 1
    ramps = replace(ramps, heights=ramps.heights * (RANK_SPREAD / spread))
    return Embedding((space, ramps))


def _directions(x: Floats, labels: Ints, classes: int, learned: Floats | None) -> Floats | None:
    """Orthonormal directions that matter, if they are fewer than the features."""
    if learned is not None and learned.ndim == 2 and learned.shape[1] < len(learned):
        return np.linalg.qr(learned).Q
    if x.shape[1] <= len(x):
        return None
    # With fewer rows than features, a linear ridge fit is all that the rows can show.
    targets = one_hot(labels, classes)
    gram = x @ x.T + x.shape[1] * np.eye(len(x), dtype=x.dtype)
    trends = x.T @ np.linalg.solve(gram, targets - targets.mean(axis=0))
    return np.linalg.svd(trends, full_matrices=False).U[:, : max(classes - 1, 1)]
