import numpy as np
import pytest

from mbbcli.engine.sample import Sample


@pytest.fixture
def halves():
    """A training sample and test rows from `draw(rows, rng)`, standardised by the former."""

    def make(draw, rows, seed=0, test_rows=4000):
        rng = np.random.default_rng(seed)
        (x, y), (test_x, test_y) = draw(rows, rng), draw(test_rows, rng)
        mean, deviation = x.mean(axis=0), x.std(axis=0)
        sample = Sample((x - mean) / deviation, y, int(y.max()) + 1, seed)
        return sample, ((test_x - mean) / deviation).astype(np.float32), test_y

    return make


@pytest.fixture
def blobs():
    """Three overlapping classes in four dimensions."""
    rng = np.random.default_rng(0)
    y = np.arange(150) % 3
    return Sample(rng.normal(size=(150, 4)) + 1.5 * np.eye(3, 4)[y], y, 3, seed=0)
