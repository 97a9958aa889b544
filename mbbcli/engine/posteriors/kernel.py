"""The kernel member: a blend of ridge regressions of the one-hot labels."""

import numpy as np

from mbbcli.engine.embedding import short_tailed_embedding
from mbbcli.engine.numerics.arrays import Floats, Ints, one_hot, some
from mbbcli.engine.posteriors.estimate import Chain, Estimate, Posteriors
from mbbcli.engine.posteriors.local import has_detail, local_ridge
from mbbcli.engine.posteriors.metric_learning import learned_metric
from mbbcli.engine.posteriors.metrics import Metric, mapped, whitening
from mbbcli.engine.posteriors.smooth import smooth_ridge
from mbbcli.engine.posteriors.stacking import blend_weights, blended
from mbbcli.engine.rows import Rows

WIDTHS = (4.0, 0.6)  # of the smooth kernels, where the features' variances sum to 1
METRIC_ROWS = 20_000
PROBED_ROWS = 20_000


def kernel_ridges(rows: Rows, rng: np.random.Generator) -> Estimate:
    """Smooth regressions, and local ones where detail remains, under metrics that suit the rows."""
    order = rng.permutation(len(rows))
    embedding = short_tailed_embedding(rows)
    x, labels, folds = embedding(rows.x)[order], rows.labels[order], rows.folds[order]
    held = np.flatnonzero(folds >= 0)

    whitened = whitening(x[:METRIC_ROWS], labels[:METRIC_ROWS])
    learned = learned_metric(x, labels, rows.classes, whitened)
    metrics = [whitened] if learned is None else [learned, whitened]

    def member(metric: Floats, fit: tuple[Posteriors, Floats]) -> Estimate:
        return Estimate(Chain((Metric(metric), fit[0])), fit[1])

    z = mapped(x, metrics[0])
    members = [
        member(metrics[0], smooth_ridge(z, labels, rows.classes, width, folds)) for width in WIDTHS
    ]
    probed = np.sort(some(len(x), PROBED_ROWS, rng))
    targets = one_hot(labels[held], rows.classes)
    best = min(members, key=lambda each: float(np.linalg.norm(targets - each.held_out)))
    unexplained = one_hot(labels[probed], rows.classes) - best.posteriors(x[probed])
    for metric in metrics:  # both, since a smooth pilot misses what matters only close up
        z = mapped(x, metric)
        if has_detail(z[probed], unexplained):
            members.append(member(metric, local_ridge(z, labels, rows.classes, folds, rng)))

    blend = blended(members, blend_weights([each.held_out for each in members], labels[held]))
    return Estimate(
        Chain((embedding, blend.posteriors)),
        blend.held_out[np.argsort(order[held])],
        _directions(x, labels, rows.classes, learned),
    )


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
