"""Array types, and the few array functions that the whole engine shares."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.intp]

# Temporaries of this many numbers stay in the processor's cache.
BLOCK_CELLS = 1 << 18


def in_blocks(function: Callable[[Any], NDArray[Any]], x: NDArray[Any], width: int) -> NDArray[Any]:
    """Apply a row-wise function that needs `width` numbers a row, a block of rows at a time."""
    rows = max(BLOCK_CELLS // width, 128)
    if len(x) <= rows:
        return function(x)
    return np.concatenate([function(x[first : first + rows]) for first in range(0, len(x), rows)])


def some(count: int, most: int, rng: np.random.Generator) -> Ints:
    """At most `most` of the numbers below `count`, in random order."""
    return rng.choice(count, min(count, most), replace=False)


def squared_norms(x: Floats) -> Floats:
    """‖x‖² of each row: (n, d) → (n,)."""
    return row_dots(x, x)


def squared_distances(a: Floats, b: Floats) -> Floats:
    """‖a − b‖² of every pair of rows, as one matrix product: (n, d), (m, d) → (n, m)."""
    left = side_by_side(a, squared_norms(a), 1)
    right = side_by_side(-2 * b, 1, squared_norms(b))
    distances: Floats = left @ right.T
    return np.maximum(distances, 0, out=distances)


def side_by_side(x: Floats, *columns: Floats | float) -> Floats:
    """x with more columns on its right; a number fills its column."""
    wider = np.empty((len(x), x.shape[1] + len(columns)), x.dtype)
    wider[:, : x.shape[1]] = x
    for place, column in enumerate(columns, x.shape[1]):
        wider[:, place] = column
    return wider


def sums_by(groups: Ints, x: Floats, count: int) -> Floats:
    """The sum of the rows of x in each of `count` groups: (n,), (n, d) → (count, d)."""
    width = x.shape[1]
    cells = (groups * width)[:, None] + np.arange(width)
    sums = np.bincount(cells.ravel(), x.ravel(), count * width)
    return sums.astype(x.dtype).reshape(count, width)


def one_hot(labels: Ints, classes: int) -> Floats:
    """(n,) → (n, classes), with a 1 in each row's own column."""
    marks = np.zeros((classes, len(labels)), np.float32)
    marks[labels, np.arange(len(labels))] = 1
    return marks.T


def sigmoid(z: Floats) -> Floats:
    """1 / (1 + e⁻ᶻ), in a form that cannot overflow."""
    halved: Floats = 0.5 * np.tanh(0.5 * z)
    return 0.5 + halved


def log_softmax(scores: Floats) -> Floats:
    """ln(eᵍ / Σ eᵍ) along each row."""
    # The floor keeps subnormal numbers, which are very slow, out of the probabilities.
    shifted = np.maximum(scores - scores.max(axis=1, keepdims=True), -40)
    logs: Floats = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return logs


def softmax(scores: Floats) -> Floats:
    return np.exp(log_softmax(scores))


def best_other(scores: Floats, excluded: Ints) -> Ints:
    """Each row's best class apart from the excluded one: (n, C), (n,) → (n,)."""
    others = scores.copy()
    others[np.arange(len(scores)), excluded] = -np.inf
    best: Ints = others.argmax(axis=1)
    return best


def pair_signs(first: Ints, second: Ints, classes: int) -> Floats:
    """+1 at each row's first class and −1 at its second: the gradient of g_first − g_second."""
    return one_hot(first, classes) - one_hot(second, classes)


def row_dots(a: Floats, b: Floats) -> Floats:
    """The dot product of each row of a with the same row of b."""
    dots: Floats = np.einsum("ij,ij->i", a, b)
    return dots


def unit_rms(x: Floats) -> Floats:
    """x, scaled so that the mean of its squares is 1."""
    return x / (float(np.vdot(x, x) / x.size) ** 0.5 or 1)
