import io
import json
import re
import zipfile
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mbbcli.classifier import Classifier
from mbbcli.data.dataset import Dataset
from mbbcli.engine.parts import Part
from mbbcli.engine.settings import CHOICES, Settings
from mbbcli.errors import MbbError
from mbbcli.model.file import FORMAT_VERSION

SAVED = Path(__file__).parent / "saved_models"
CENTRES = "rule.model.parameters.0"
CURRENT = SAVED / f"format-{FORMAT_VERSION}" / "prototypes.npz"


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=90)
    features = pd.DataFrame({"x": rng.normal(3 * labels), "t": rng.choice(["u", "v"], 90)})
    return Dataset(features, labels, ("007", "NA", "猫"))


@pytest.mark.parametrize("model", CHOICES["model"])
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


@pytest.mark.parametrize(
    ("version", "model"),
    [(1, name) for name in ("prototypes", "scaled-prototypes", "mlp")]
    + [*product((2, 3), ("prototypes", "scaled-prototypes", "mlp", "plug-in", "every-part"))],
)
def test_models_of_every_format_version_still_predict(mbb, version, model):
    folder = SAVED / f"format-{version}"
    result = mbb("predict", folder / f"{model}.npz", folder / "table.csv", "--proba")
    expected = pd.read_csv(folder / f"{model}.csv")
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(result.stdout)), expected, atol=1e-4)


def test_a_diverged_model_is_not_saved(tmp_path):
    sound = Classifier.load(CURRENT)
    model = sound.trained.model.with_parameters([sound.trained.model.centres * np.nan])
    diverged = replace(sound, rule=replace(sound.rule, model=model))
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
        (lambda a: {CENTRES: a[CENTRES] * np.inf}, "not finite"),
        (lambda a: {CENTRES: a[CENTRES][:, :1]}, "do not fit"),
        (lambda a: {CENTRES: None}, "missing"),
        (lambda a: {"scaling.mean": np.zeros(7)}, "do not fit"),
        (lambda a: {"scaling.deviation": a["scaling.deviation"] * 0}, "do not fit"),
        (described(classes=["a"]), "do not fit"),
        (described(categories={}), "do not fit"),
        (described(costs=[1, -1, 1]), "do not fit"),
        (described(rule={"part": "Popen", "args": "ls"}), "do not fit"),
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


@pytest.mark.parametrize("shape", [(10**12,), (10**30,), (2**32, 2**32), (-1,), (0, 10**17), "x"])
def test_an_absurd_shape_is_damage(tmp_path, shape):
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(entry := io.BytesIO(), header)
    with zipfile.ZipFile(CURRENT) as sound, zipfile.ZipFile(tmp_path / "m.npz", "w") as altered:
        for name in sound.namelist():
            altered.writestr(name, entry.getvalue() if CENTRES in name else sound.read(name))
    with pytest.raises(MbbError, match="damaged"):
        Classifier.load(tmp_path / "m.npz")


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
    np.testing.assert_array_equal(loaded.trained.model.centres, sound.trained.model.centres)


def test_loading_a_model_imports_no_objective(tmp_path, monkeypatch):
    (tmp_path / "trap.py").write_text("raise SystemError")
    monkeypatch.syspath_prepend(tmp_path)
    sound = Classifier.load(CURRENT)
    settings = sound.settings.model_copy(update={"objective": "trap:Loss"})
    replace(sound, settings=settings).save(tmp_path / "model.npz")
    assert Classifier.load(tmp_path / "model.npz").settings.objective == "trap:Loss"


def test_the_fixtures_hold_every_kind_of_part():
    """So that renaming a part or a field, which would orphan users' models, fails a test."""
    texts = (
        np.load(path)["description"].tobytes().decode() for path in CURRENT.parent.glob("*.npz")
    )
    saved = set(re.findall(r'"part":"(\w+)"', "".join(texts)))
    ours = {name for name, kind in Part.kinds.items() if kind.__module__.startswith("mbbcli")}
    assert ours - saved == {"Model"}  # which is only a base
