"""What the categories of a column say about the label."""

import numpy as np

from mbbcli.engine.numerics.arrays import Floats, Ints
from mbbcli.engine.rows import Rows

FEW_CATEGORIES = 32  # up to so many can each have a feature of their own
IMAGINED_ROWS = 3  # with the table's own shares, that each category starts from
MOST_SHARES = 8  # of more classes, so many mixtures of the shares tell them apart as well


def codes_of(rows: Rows, column: int) -> Ints:
    """A rare or new category comes after the known ones."""
    codes: Ints = np.fmin(rows.x[:, column], rows.levels[column]).astype(np.intp)
    return codes


def class_shares(codes: Ints, levels: int, labels: Ints, classes: int) -> Floats:
    """For each category and a new one: how far its classes' shares lie from the table's, and then
    the logarithm of its own share of the rows. (levels + 1, up to MOST_SHARES + 1)."""
    contrasts = np.eye(classes)[:, 1:] if classes == 2 else np.eye(classes)
    if classes > MOST_SHARES:
        contrasts = np.random.default_rng(0).normal(size=(classes, MOST_SHARES))
    marks = contrasts[labels]
    marks -= marks.sum(axis=0) / max(len(labels), 1)
    counts = np.bincount(codes, minlength=levels + 1)
    shares = [np.bincount(codes, mark, levels + 1) / (counts + IMAGINED_ROWS) for mark in marks.T]
    counts[-1] = 0
    commonness = np.log((counts + 1) / (len(codes) + 1))
    return np.column_stack([*shares, commonness]).astype(np.float32)


def association(codes: Ints, labels: Ints) -> float:
    """By how many standard errors rows of one category share a label more often than by chance.

    Unlike χ², this holds its level where most categories have a few rows, or a class is rare.
    """
    if len(codes) < 2:
        return 0.0
    classes, priors = labels.max() + 1, np.bincount(labels) / len(labels)
    sizes, chance = np.bincount(codes).astype(float), priors @ priors
    cells, counts = np.unique(codes * classes + labels, return_counts=True)
    # Over a category's pairs of rows, the sum of the products of their centred one-hot labels.
    agreeing = np.bincount(cells // classes, counts * (counts - 1.0))
    expected = np.bincount(codes, priors[labels])
    products = agreeing - (sizes - 1) * (2 * expected - sizes * chance)
    of_one_pair = chance - 2 * (priors**3).sum() + chance**2
    weights = 1 / sizes.clip(1)
    variance = 2 * of_one_pair * (weights**2 * sizes * (sizes - 1)).sum()
    return float(weights @ products / variance**0.5) if variance > 1e-12 else 0.0
