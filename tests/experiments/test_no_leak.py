import numpy as np
import pandas as pd
import pytest

from mbbcli.data.dataset import Dataset
from mbbcli.data.sources import Source
from mbbcli.data.tables.reading import Schema
from mbbcli.engine.settings import Settings
from mbbcli.experiments.methods import METHODS
from mbbcli.experiments.methods.fitting import MbbMethod, Split
from mbbcli.experiments.methods.peers import Majority, Peer


@pytest.mark.parametrize("name", ["auto", "plug-in", "mbb", "scaled-mbb", "mlp-mbb", "cv"])
def test_changing_the_test_rows_changes_no_model(name):
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=240)
    table = pd.DataFrame({"size": rng.normal(labels), "coat": rng.choice(["a", "b"], 240)})
    table.loc[::9, "size"] = np.nan

    def source(features):
        schema = Schema.plain(("size", "coat"), ("coat",))
        return Source("pets", Dataset(features, labels, ("cat", "dog")), schema)

    numbered = table.assign(size=np.arange(240))
    tested = source(numbered).split(seed=0)[1].features["size"].to_numpy()
    spoiled = table.copy()
    spoiled.loc[tested, "size"], spoiled.loc[tested, "coat"] = 1e6 * rng.random(len(tested)), "new"

    first, second = (Split(*source(features).split(0), seed=0) for features in (table, spoiled))
    assert not first.test.features.equals(second.test.features)
    method = METHODS[name]
    models = [split.fit(method, method.settings({})) for split in (first, second)]
    np.testing.assert_array_equal(*(model.probabilities(table) for model in models))


def test_methods_that_cross_validate_test_on_every_row_of_a_large_table():
    labels = np.arange(20_000) % 2
    data = Dataset.of_array(np.random.default_rng(0).normal(size=(20_000, 2)), labels, ("a", "b"))
    split, folds = Split(data, data.take(np.arange(10)), seed=0), []

    def build(rows, seed):
        folds.append(rows.folds)
        return Majority(rows, seed)

    def settle(task, settings):
        folds.append(task.rows.folds)
        return settings

    Peer(build).predict(split, {})
    split.fit(MbbMethod(settle=settle), Settings(model="plug-in", estimator="kernel"))
    assert [np.bincount(each + 1).tolist() for each in folds] == [[0] + [4000] * 5] * 2
