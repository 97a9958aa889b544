"""A mistyped label is named, and gets no weight of a class."""

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.class_weight import compute_class_weight

from mbbcli.data.costs import Costs
from mbbcli.data.dataset import Dataset
from mbbcli.data.sources import open_source
from mbbcli.sklearn import MBBClassifier


def balanced(counts):
    labels = np.repeat(np.arange(len(counts)), counts)
    rows = Dataset.of_array(np.zeros((len(labels), 1)), labels, tuple("abcde"[: len(counts)]))
    return Costs(balance=True).weights(rows)


def test_classes_of_a_row_or_two_take_no_part_in_the_balance():
    real = compute_class_weight("balanced", classes=np.arange(2), y=np.repeat([0, 1], [40, 3]))
    assert balanced([40, 3, 2, 1, 0]) == pytest.approx([*real, 1, 1, 1])
    assert balanced([2, 1]).tolist() == [1, 1]


def test_typos_do_not_wreck_a_balanced_model(caplog):
    rng = np.random.default_rng(0)
    bad = rng.random(2600) < 0.3
    x, y = rng.normal(size=(2600, 2)) + np.outer(bad, [2, 0]), np.where(bad, "bad", "good")
    y[:3] = "godo", "godo", "bda"
    fitted = MBBClassifier(class_weight="balanced").fit(x[:600], y[:600])
    assert 1 - fitted.score(x[600:], y[600:]) < 0.19  # the best rule misses 0.159 of each class
    assert "'bda' for 'bad', 'godo' for 'good'" in caplog.text


@pytest.mark.parametrize(
    ("common", "rare", "named"),
    [("good", "godo", True), ("good", "unsure", False), ("type 1", "type 11", False)],
)
def test_a_notice_names_likely_typos_only(tmp_path, caplog, common, rare, named):
    labels = [common, "bad"] * 20 + [rare]
    pd.DataFrame({"x": np.sin(range(41)), "y": labels}).to_csv(tmp_path / "t.csv", index=False)
    assert rare in open_source(str(tmp_path / "t.csv")).whole(0).classes
    assert (f"typos: {rare!r} for" in caplog.text) == named
