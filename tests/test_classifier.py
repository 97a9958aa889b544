import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mbbcli.classifier import Classifier
from mbbcli.data.dataset import Dataset
from mbbcli.data.model_file import FORMAT_VERSION
from mbbcli.engine.models import MODELS
from mbbcli.engine.settings import Settings
from mbbcli.errors import MbbError

SAVED = Path(__file__).parent / "saved_models"
CURRENT = SAVED / f"format-{FORMAT_VERSION}" / "prototypes.npz"


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=90)
    features = pd.DataFrame({"x": rng.normal(3 * labels), "t": rng.choice(["u", "v"], 90)})
    return Dataset(features, labels, ("007", "NA", "猫"))


@pytest.mark.parametrize("model", MODELS)
def test_a_saved_classifier_is_the_same_classifier(rows, model, tmp_path):
    trained = Classifier.fit(rows, Settings(model=model), seed=4, traced=True)
    trained.save(tmp_path / "model")
    loaded = Classifier.load(tmp_path / "model")
    assert (loaded.classes, loaded.settings, loaded.seed) == (rows.classes, trained.settings, 4)
    np.testing.assert_equal(loaded.history, trained.history)

    shares = loaded.probabilities(rows.features)
    np.testing.assert_array_equal(shares, trained.probabilities(rows.features))
    np.testing.assert_array_equal(shares.argmax(axis=1), loaded.predict(rows.features))
    assert np.mean(shares.argmax(axis=1) == rows.labels) > 0.8


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("model", ["prototypes", "scaled-prototypes", "mlp"])
def test_models_of_every_format_version_still_predict(mbb, version, model):
    folder = SAVED / f"format-{version}"
    result = mbb("predict", folder / f"{model}.npz", folder / "table.csv", "--proba")
    expected = pd.read_csv(folder / f"{model}.csv")
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(result.stdout)), expected, atol=1e-4)


def test_a_diverged_model_is_not_saved(tmp_path):
    sound = Classifier.load(CURRENT)
    diverged = replace(sound, model=sound.model.with_parameters(sound.model.parameters * np.nan))
    with pytest.raises(MbbError, match="diverged"):
        diverged.save(tmp_path / "model.npz")
    assert not list(tmp_path.iterdir())


def described(**changes):
    def change(arrays):
        description = json.loads(arrays["description"].tobytes()) | changes
        return {"description": np.frombuffer(json.dumps(description).encode(), np.uint8)}

    return change


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda a: {"mbb_format": FORMAT_VERSION + 1}, "Upgrade mbb"),
        (lambda a: {"mbb_format": "one"}, "no valid format version"),
        (lambda a: {"mbb_format": None}, "not an mbb model"),
        (lambda a: {"description": None}, "no description"),
        (lambda a: {"description": np.array([{}], object)}, "damaged"),
        (lambda a: {"model.centres": a["model.centres"] * np.inf}, "not finite"),
        (lambda a: {"model.centres": a["model.centres"][:, :1]}, "do not fit"),
        (lambda a: {"model.centres": None}, "missing"),
        (lambda a: {"scaling.kept": a["scaling.kept"][1:]}, "do not fit"),
        (lambda a: {"scaling.deviation": a["scaling.deviation"] * 0}, "do not fit"),
        (described(classes=["a"]), "do not fit"),
        (described(categories={}), "do not fit"),
        (described(temperature=-1), "do not fit"),
    ],
)
def test_an_altered_file_is_refused(tmp_path, change, cause):
    with np.load(CURRENT) as archive:
        arrays = dict(archive)
    arrays |= change(arrays)
    np.savez(tmp_path / "model.npz", **{name: a for name, a in arrays.items() if a is not None})
    with pytest.raises(MbbError, match=cause):
        Classifier.load(tmp_path / "model.npz")


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "not an mbb model"), (b"a,b\n", "not an mbb"), (CURRENT.read_bytes()[:900], "cut off")],
    ids=["empty", "table", "cut"],
)
def test_a_foreign_or_cut_file_is_refused(tmp_path, content, cause):
    (tmp_path / "model.npz").write_bytes(content)
    with pytest.raises(MbbError, match=cause):
        Classifier.load(tmp_path / "model.npz")


@given(st.integers(0, CURRENT.stat().st_size - 1), st.integers(0, 7))
def test_a_flipped_bit_is_noticed_or_harmless(tmp_path_factory, place, bit):
    content = bytearray(CURRENT.read_bytes())
    content[place] ^= 1 << bit
    path = tmp_path_factory.getbasetemp() / "flipped.npz"
    path.write_bytes(content)
    try:
        loaded = Classifier.load(path)
    except MbbError:
        return
    sound = Classifier.load(CURRENT)
    np.testing.assert_array_equal(loaded.model.parameters, sound.model.parameters)
