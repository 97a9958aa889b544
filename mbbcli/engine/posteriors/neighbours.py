"""The classic estimator: class shares among the nearest training rows."""

from math import isqrt

import numpy as np

from mbbcli.engine.embedding import standard_embedding
from mbbcli.engine.numerics.arrays import Floats, Ints, in_blocks, normalised, one_hot, some
from mbbcli.engine.numerics.distances import squared_distances
from mbbcli.engine.parts import Part
from mbbcli.engine.posteriors.estimate import Chain, Estimate
from mbbcli.engine.rows import Rows, each_fold

MOST_VOTERS = 20_000  # every point is measured against every row


class Votes(Part):
    """Each class's share of the `count` nearest rows. Rows tied with the last all vote."""

    z: Floats
    labels: Ints
    classes: int
    count: int

    def __call__(self, z: Floats) -> Floats:
        ballots, last = one_hot(self.labels, self.classes), min(self.count, len(self.z)) - 1

        def shares(block: Floats) -> Floats:
            distances = squared_distances(block, self.z)
            reach = np.partition(distances, last)[:, last, None]
            return normalised((distances <= reach).astype(z.dtype) @ ballots)

        return in_blocks(shares, z, len(self.z))


def neighbours(rows: Rows, rng: np.random.Generator, count: int | None = None) -> Estimate:
    """By default the count is ⌊√n⌋."""
    embedding, voters = standard_embedding(rows), some(len(rows), MOST_VOTERS, rng)
    z, labels = embedding(rows.x[voters]), rows.labels[voters]
    count = count or isqrt(len(voters))
    held_out = np.empty((len(rows.held), rows.classes), np.float32)
    for fold in each_fold(rows.folds):
        others = ~fold[voters]
        votes = Votes(z[others], labels[others], rows.classes, count)
        held_out[fold[rows.held]] = votes(embedding(rows.x[fold]))
    return Estimate(Chain((embedding, Votes(z, labels, rows.classes, count))), held_out)
