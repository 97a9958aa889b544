import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from mbbcli.classifier import Classifier
from mbbcli.data.dataset import Dataset, frame_of
from mbbcli.engine.settings import Settings
from mbbcli.model.preparation import Prepared


@pytest.fixture(autouse=True, scope="module")
def _one_thread_as_in_a_fit():
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def dataset():
    def make(x, y, classes=None):
        y = np.asarray(y, np.intp)
        return Dataset(frame_of(x), y, tuple(map(str, range(classes or y.max() + 1))))

    return make


@pytest.fixture(scope="session")
def rows_of(dataset):
    return lambda x, y, seed=0: (
        Prepared.of(dataset(x, y), seed, independent=True, pooled=False).rows
    )


@pytest.fixture(scope="session")
def fitted(dataset):
    def make(x, y, seed=0, costs=None, classes=None, **settings):
        data = dataset(x, y, classes)
        return Classifier.fit(data, Settings(**settings), seed, costs=costs, traced=True)

    return make


@pytest.fixture(scope="session")
def blob_table():
    """Three overlapping classes in four dimensions."""
    y = np.arange(150) % 3
    return np.random.default_rng(0).normal(size=(150, 4)) + 1.5 * np.eye(3, 4)[y], y


@pytest.fixture
def blobs(rows_of, blob_table):
    return rows_of(*blob_table)
