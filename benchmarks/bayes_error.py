"""`mbb bayes-error` against the exact value and against the nearest-neighbour estimates."""

import argparse
import itertools

import numpy as np
from common import print_table
from mbbcli.engine.bayes_error import estimate_bayes_error, neighbour_bounds
from mbbcli.engine.sample import Sample
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from mbbcli.data.copies import without_copies
from mbbcli.data.dataset import Dataset
from mbbcli.data.encoding import Encoder
from mbbcli.data.mixtures import random_mixture
from mbbcli.data.sources import open_source
from mbbcli.threads import use_one_thread

SHAPES = [(2, 2), (4, 4), (8, 3), (8, 8), (16, 4), (16, 16), (32, 4), (64, 4), (64, 8)]
ROWS = (300, 1000, 2000, 5000)
CLEAN_SETS = ("banknote", "optdigits", "pendigits", "landsat", "spambase")
REDRAWN = (0.1, 0.2, 0.4)


def sample_of(rows: Dataset, seed: int) -> Sample:
    x = Encoder.fit(rows.features).transform(rows.features)
    return Sample(x, rows.labels, len(rows.classes), seed)


def neighbour_estimates(sample: Sample) -> dict[str, float]:
    """Each rule's lower and upper bound, and their middle, so that it is judged at its best."""
    y, classes = sample.y, sample.classes
    distances = cdist(sample.x, sample.x)
    first, second = minimum_spanning_tree(distances).nonzero()
    worst = 1 - 1 / classes
    crossing = min(np.sum(y[first] != y[second]) / len(y), worst)
    bounds = {
        "1-NN": neighbour_bounds(sample),
        "spanning tree": (worst * (1 - np.sqrt(1 - crossing / worst)), crossing),
    }
    estimates = {}
    for rule, (lower, upper) in bounds.items():
        ends = {"lower": lower, "middle": (lower + upper) / 2, "upper": upper}
        estimates |= {f"{rule}, {end}": value for end, value in ends.items()}
    np.fill_diagonal(distances, np.inf)
    votes = np.eye(classes)[y[distances.argsort(axis=1)[:, :101]]].cumsum(axis=1)
    errors = (votes.argmax(axis=2) != y[:, None]).mean(axis=0)
    return estimates | {"k-NN leave-one-out, best k": errors[::2].min()}


def mixtures(seed: int) -> None:
    rng = np.random.default_rng(seed)
    gaps, held, noise_free = [], [], []
    for (features, informative), rows in itertools.product(SHAPES, ROWS):
        mixture = random_mixture(
            features,
            informative,
            classes=int(rng.integers(2, 6)),
            rows=rows,
            seed=int(rng.integers(2**31)),
            components=int(rng.integers(1, 4)),
            separation=rng.uniform(2, 4),
            imbalance=rng.uniform(1, 4),
            rotate=bool(rng.random() < 0.3),
        )
        sample = sample_of(Dataset.of_array(*mixture.draw(rows, rng), mixture.classes), seed)
        found, exact = estimate_bayes_error(sample), mixture.bayes_error()
        estimates = {"mbb bayes-error": found.estimate} | neighbour_estimates(sample)
        gaps.append([100 * abs(estimate - exact) for estimate in estimates.values()])
        held.append(found.interval[0] <= exact <= found.interval[1])
        noise_free.append(features == informative)
    table, plain = np.array(gaps), np.array(noise_free)
    columns = zip(
        estimates, table.mean(0), table[plain].mean(0), table[~plain].mean(0), strict=True
    )
    print_table(
        f"Mean absolute error in points; {sum(held)} of {len(held)} intervals hold the truth",
        ["estimate", "all", "without noise features", "with them"],
        [[name, *(f"{gap:.2f}" for gap in means)] for name, *means in columns],
    )


def redrawn_labels(seed: int) -> None:
    rng, lines = np.random.default_rng(seed), []
    for name in CLEAN_SETS:
        clean = sample_of(without_copies(open_source(name).whole(seed)), seed)
        base, worst = estimate_bayes_error(clean).estimate, 1 - 1 / clean.classes
        lines.append([name, f"{100 * base:.1f}"])
        for share in REDRAWN:
            random = rng.integers(clean.classes, size=len(clean.y))
            y = np.where(rng.random(len(clean.y)) < share, random, clean.y)
            found = estimate_bayes_error(Sample(clean.x, y, clean.classes, seed)).estimate
            lines[-1].append(f"{100 * found:.1f} ({100 * (base + share * (worst - base)):.1f})")
    title = "Estimate (%) with a share ρ of labels redrawn; in brackets, B + ρ((C − 1)/C − B)"
    print_table(title, ["set", "B", *(f"ρ = {share}" for share in REDRAWN)], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    use_one_thread()
    mixtures(seed)
    redrawn_labels(seed)


if __name__ == "__main__":
    main()
