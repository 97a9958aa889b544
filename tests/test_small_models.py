"""Models within a count of bytes, what they hold, and estimates that are not mbb's own."""

import json
import sys
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

from mbbcli.classifier import Classifier
from mbbcli.engine import fit
from mbbcli.engine.posteriors.estimate import Chain
from mbbcli.engine.training import search
from mbbcli.errors import MbbError
from mbbcli.sklearn import MBBClassifier


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module", autouse=True)
def _short_runs():
    """Sizes do not depend on how long a model trains."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "HEAT_EFFORT", 1)
        patch.setattr(search, "FINAL_EFFORT", 4)
        yield


def mixed(count, rng, noise=30):
    """Two numbers and a category decide the label, among columns that tell nothing."""
    table = pd.DataFrame(rng.normal(size=(count, 2 + noise))).add_prefix("x")
    table["kind"] = rng.choice(list("abcdef"), count)
    table.loc[rng.random(count) < 0.1, "x1"] = np.nan
    return table, ((table.x0 > -0.5) & table.kind.isin(list("bdf")) | (table.x1 > 1)).to_numpy()


@settings(max_examples=10)
@given(
    budget=st.integers(20, 5000) | st.just(25_000),
    classes=st.integers(2, 12),
    model=st.sampled_from(["auto", "prototypes", "scaled-prototypes", "mlp"]),
    costs=st.sampled_from([None, "balanced"]),
)
def test_a_model_fits_its_budget_or_the_least_size_is_named(budget, classes, model, costs):
    rng = np.random.default_rng(budget)
    table, _ = mixed(200, rng, noise=3)
    labels = np.digitize(table.x0, np.linspace(-1, 1, classes - 1))
    asked = MBBClassifier(model=model, max_bytes=budget, estimator="kernel", class_weight=costs)
    try:
        asked.fit(table, labels)
    except MbbError as refusal:
        budget = int(str(refusal).split("least is ")[1].split(":")[0].replace(",", ""))
        with pytest.raises(MbbError):
            clone(asked).set_params(max_bytes=budget - 1).fit(table, labels)
        asked.set_params(max_bytes=budget).fit(table, labels)
    assert asked.classifier_.size <= budget


def test_a_tight_budget_goes_to_the_columns_that_matter_and_is_what_the_file_holds(rng, tmp_path):
    fitted = MBBClassifier(max_bytes="0.4k").fit(*mixed(1500, rng))
    table, labels = mixed(3000, rng)
    assert fitted.score(table, labels) > 0.97
    fitted.classifier_.save(tmp_path / "m.npz")
    with np.load(tmp_path / "m.npz") as file:
        arrays = {name: file[name] for name in file if name.startswith("rule.")}
    assert sum(each.nbytes for each in arrays.values()) == fitted.classifier_.size <= 400
    assert {each.dtype.name for name, each in arrays.items() if "parameters" in name} == {"int8"}
    loaded = Classifier.load(tmp_path / "m.npz")
    np.testing.assert_array_equal(loaded.probabilities(table), fitted.predict_proba(table))


def test_compare_sweeps_the_budget(mbb):
    flags = "--max-bytes", 200, "--max-bytes", "1k", "--estimator", "kernel", "--splits", 1
    printed = mbb("compare", "german", *flags, "--jobs", 1, "--format", "json").stdout
    small, large, *peers = (each["bytes"] for each in json.loads(printed)["results"])
    assert small <= 200 < large <= 1000
    assert peers == [None, None]


def views(part, x):
    """The rows as each step of a saved rule sees them."""
    yield x
    for step in part.steps if isinstance(part, Chain) else ():
        yield from views(step, x)
        yield (x := step(x))
    for member in getattr(part, "members", ()):
        yield from views(member, x)
    if hasattr(part, "embedding"):
        yield part.embedding(x)


def rows_read_back(path, x):
    """The share of the rows that some matrix in the file holds, in any of the rule's own views."""
    loaded, found = Classifier.load(path), np.zeros(len(x), bool)
    with np.load(path) as file:
        matrices = [file[name] for name in file if file[name].ndim == 2 and file[name].size]
    for view in views(loaded.rule, loaded.encoder.transform(x)):
        for matrix in (each for each in matrices if each.shape[1] == view.shape[1] > 2):
            found |= cdist(view, matrix, "chebyshev").min(axis=1) < 2e-3 * view.std()
    return found.mean()


@pytest.mark.parametrize("estimator", ["stack", "kernel", "neighbours"])
def test_rows_can_be_read_back_from_a_plug_in_alone(mbb, rng, tmp_path, estimator):
    x, strangers = rng.normal(size=(2, 400, 4))
    text = (
        pd.DataFrame(x).add_prefix("x").assign(y=np.sin(2 * x.sum(axis=1)) > 0).to_csv(index=False)
    )
    for model, holds_rows in ("auto", False), ("plug-in", True):
        flags = "--model", model, "--estimator", estimator, "--out", tmp_path / "m.npz"
        said = [
            mbb("train", "-", *flags, input=text).stdout,
            mbb("show", tmp_path / "m.npz").stdout,
        ]
        assert ["holds training rows" in each for each in said] == [holds_rows] * 2
        assert (rows_read_back(tmp_path / "m.npz", x) > 0) == holds_rows
        assert rows_read_back(tmp_path / "m.npz", strangers) == 0


def test_the_plug_in_that_auto_may_keep_holds_no_rows(rng, tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "PLUG_IN_HANDICAP", -100)
    x = rng.normal(size=(400, 5))
    kept = MBBClassifier().fit(x, (x[:, 0] > 0) ^ (x[:, 1] > 1)).classifier_
    kept.save(tmp_path / "m.npz")
    assert (kept.kind, kept.holds_rows) == ("plug-in", False)
    assert rows_read_back(tmp_path / "m.npz", x) == 0


def coded(count, codes, rng):
    code, x = rng.integers(codes, size=count), rng.normal(size=(count, 3))
    table = pd.DataFrame(x).add_prefix("x").assign(code=[f"k{each}" for each in code])
    return table, (code % 2 == 1) & (x[:, 0] > -0.5) | (x[:, 1] > 1)


@pytest.mark.parametrize(("rows", "codes"), [(240, 6), (12_000, 1200)])
def test_few_categories_in_few_rows_and_very_many(rng, rows, codes):
    assert MBBClassifier().fit(*coded(rows, codes, rng)).score(*coded(4000, codes, rng)) > 0.97


def test_categories_that_tell_nothing_take_no_room(rng):
    table, _ = coded(6000, 1500, rng)
    kept = MBBClassifier(estimator="kernel").fit(table, table.x0 > 0).classifier_
    assert len(kept.encoder.categories["code"]) <= 64


@pytest.mark.parametrize("teacher", [RandomForestClassifier(20), SVC(C=30)], ids=type)
def test_any_classifier_can_be_the_estimator_and_is_not_saved(rng, tmp_path, teacher):
    fitted = clone(MBBClassifier(estimator=teacher)).fit(*mixed(800, rng, noise=0))
    table, labels = mixed(3000, rng, noise=0)
    fitted.classifier_.save(tmp_path / "m.npz")
    loaded = Classifier.load(tmp_path / "m.npz")
    assert loaded.trained
    assert not hasattr(teacher, "classes_")
    error = np.mean(loaded.predict(table) != labels)
    assert loaded.outlook.expected_error == pytest.approx(error, abs=0.025)
    assert error < 0.05


@pytest.mark.parametrize("command", ["train", "compare --method auto --splits 1 --jobs 1"])
def test_an_estimator_by_name(mbb, command):
    def call(name):
        return mbb(*command.split(), "german", "--estimator", name)

    assert call("sklearn.naive_bayes:GaussianNB").exit_code == 0
    for name, cause in ("absent:Forest", "Cannot load"), ("math:pi", "gives no estimator"):
        assert (call(name).exit_code, cause in call(name).stderr) == (2, True)


def test_a_model_file_cannot_make_mbb_import_its_estimator(mbb, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "teacher.py").write_text("from sklearn.naive_bayes import GaussianNB as Bayes")
    assert mbb("train", "gmm300", "--estimator", "teacher:Bayes", "--out", "m.npz").exit_code == 0
    (tmp_path / "teacher.py").unlink()
    monkeypatch.delitem(sys.modules, "teacher")
    assert mbb("plot", "boundaryness", "m.npz").exit_code == 0


AWKWARD = {
    "constant": lambda rng: np.ones(60),
    "blank": lambda rng: np.full(60, np.nan),
    "one value or a gap": lambda rng: rng.choice([1, np.nan], 60),
    "one word": lambda rng: pd.Categorical(["a"] * 60),
    "all words differ": lambda rng: pd.Categorical(np.arange(60).astype(str)),
    "few words": lambda rng: rng.choice(list("abcdefgh"), 60),
}


@pytest.mark.parametrize("second", AWKWARD)
@pytest.mark.parametrize("first", ["constant", "all words differ"])
@pytest.mark.parametrize("budget", [None, 150])
def test_columns_that_tell_nothing_give_a_model_or_a_clear_error(rng, first, second, budget):
    table = pd.DataFrame({"a": AWKWARD[first](rng), "b": AWKWARD[second](rng)})
    with suppress(MbbError):
        fitted = MBBClassifier(max_bytes=budget).fit(table, np.arange(60) % 3 == 0)
        assert np.isfinite(fitted.predict_proba(table)).all()
        assert fitted.classifier_.size <= (budget or 100_000)
