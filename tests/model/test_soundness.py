from pathlib import Path

import numpy as np
import pytest
from harness import outcome_of_altering
from hypothesis import given, settings
from hypothesis import strategies as st

from mbbcli.classifier import Classifier
from mbbcli.errors import MbbError

SAVED = Path(__file__).parent.parent / "saved_models"
EVERY_PART = SAVED / "format-2" / "every-part.npz"


def check_refused(arrays, folder):
    np.savez(folder / "m.npz", **arrays)
    with pytest.raises(MbbError, match="is damaged"):
        Classifier.load(folder / "m.npz")


@settings(max_examples=60)
@given(st.sampled_from(sorted(SAVED.glob("*/*.npz"))), st.integers(0, 2**32))
def test_an_altered_model_works_or_is_refused(tmp_path_factory, model, seed):
    outcome_of_altering(model, seed, tmp_path_factory.getbasetemp())


@pytest.mark.parametrize("kind", ["scaled", "mlp", "prototypes"])
def test_every_shortened_array_is_refused(trained, tmp_path, kind):
    """NumPy would spread an array of one number over all."""
    arrays = dict(np.load(trained(kind)))
    for name, array in arrays.items():
        if array.ndim and len(array) > 1 and name not in ("profile.background", "rule.costs"):
            check_refused(arrays | {name: array[:1]}, tmp_path)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"left_child=-1", b"left_child=00"),  # a circle
        (b"split_feature=0", b"split_feature=7"),
        (b"num_leaves=2", b"num_leaves=9"),
        (b"tree_sizes=3", b"tree_sizes=9"),
        (b"num_tree_per_iteration=3", b"num_tree_per_iteration=0"),
        (b"decision_type=2", b"decision_type=1"),  # categories, but no sets of them
        (b"end of trees", b""),
    ],
)
def test_lightgbm_never_sees_unsound_trees(tmp_path, monkeypatch, old, new):
    arrays = dict(np.load(EVERY_PART))
    name = next(name for name in arrays if name.endswith(".text"))
    text = arrays[name].tobytes()
    assert old in text
    monkeypatch.setattr("lightgbm.Booster", lambda **_: pytest.fail("LightGBM got the text"))
    check_refused(arrays | {name: np.frombuffer(text.replace(old, new, 1), np.uint8)}, tmp_path)
