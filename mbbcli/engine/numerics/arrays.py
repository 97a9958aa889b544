"""Array types, and the few array functions that the whole engine shares."""

from collections.abc import Callable
from itertools import chain
from math import log
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from mbbcli.threads import shared_map

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.intp]

# Temporaries of this many numbers stay in the processor's cache.
BLOCK_CELLS = 1 << 18
LEAST_EXPONENT = -40  # keeps subnormal numbers, which are very slow, out of all products


def block_rows(width: int) -> int:
    return max(BLOCK_CELLS // width, 128)


def in_blocks(function: Callable[[Any], NDArray[Any]], x: NDArray[Any], width: int) -> NDArray[Any]:
    """Apply a row-wise function that needs `width` numbers a row, a block of rows at a time.

    Blocks may run on several threads, so the function must draw no random numbers.
    """
    rows = block_rows(width)
    if len(x) <= rows:
        return function(x)
    firsts = range(0, len(x), rows)
    blocks = shared_map(lambda first: function(x[first : first + rows]), firsts)
    start = next(blocks)
    results = np.empty((len(x), *start.shape[1:]), start.dtype)
    for first, block in zip(firsts, chain([start], blocks), strict=True):
        results[first : first + rows] = block
    return results


def sum_of_blocks(function: Callable[[Any], Floats], x: NDArray[Any], width: int) -> Floats:
    """The same for a function that sums over its rows."""
    rows = block_rows(width)
    sums = shared_map(lambda first: function(x[first : first + rows]), range(0, len(x), rows))
    return sum(sums, next(sums))


def some(count: int, most: int, rng: np.random.Generator) -> Ints:
    """At most `most` of the numbers below `count`, in random order."""
    return rng.choice(count, most, replace=False) if most < count else rng.permutation(count)


def stream(seed: int, purpose: str) -> np.random.Generator:
    """Random numbers of its own for each purpose, so that no step depends on what ran before."""
    return np.random.default_rng([seed, crc32(purpose.encode())])


def narrowed(places: Ints) -> Ints:
    """Whole numbers from 0 up, in as few bytes as hold them."""
    return places.astype(np.min_scalar_type(places.max(initial=0)))


def squared_norms(x: Floats) -> Floats:
    """‖x‖² of each row: (n, d) → (n,)."""
    return row_dots(x, x)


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


def at_least(x: Floats, floor: float) -> Floats:
    """max(x, floor), in place. With two bounds, `clip` is four times as fast as `maximum`."""
    return x.clip(floor, np.inf, out=x)


def decay(x: Floats, rate: float) -> Floats:
    """exp(−rate · x), in place, by way of the quicker `exp2`."""
    x *= -rate / log(2)
    return np.exp2(at_least(x, LEAST_EXPONENT / log(2)), out=x)


def sigmoid(z: Floats) -> Floats:
    """1 / (1 + e⁻ᶻ), in a form that cannot overflow."""
    halved: Floats = 0.5 * np.tanh(0.5 * z)
    return 0.5 + halved


def log_softmax(scores: Floats) -> Floats:
    """ln(eᵍ / Σ eᵍ) along each row."""
    scores = np.asfortranarray(scores)  # reducing over a few columns is far quicker so
    shifted = at_least(scores - scores.max(axis=1, keepdims=True), LEAST_EXPONENT)
    logs: Floats = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return logs


def softmax(scores: Floats) -> Floats:
    """eᵍ / Σ eᵍ along each row."""
    scores = np.asfortranarray(scores)
    powers = decay(scores.max(axis=1, keepdims=True) - scores, 1)
    powers /= powers.sum(axis=1, keepdims=True)
    return powers


def normalised(weights: Floats) -> Floats:
    """Each row scaled to sum to 1."""
    shares: Floats = weights / np.einsum("ij->i", weights)[:, None]
    return shares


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
    """x, scaled so that the mean square of its entries other than 0 is 1."""
    return x / ((float(np.vdot(x, x)) / (int(np.count_nonzero(x)) or 1)) ** 0.5 or 1)
