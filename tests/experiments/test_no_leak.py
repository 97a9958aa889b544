import numpy as np
import pandas as pd
import pytest

from mbbcli.data.dataset import Dataset
from mbbcli.data.sources import Source
from mbbcli.data.tables.reading import Schema
from mbbcli.experiments.methods import METHODS
from mbbcli.experiments.split import Split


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
