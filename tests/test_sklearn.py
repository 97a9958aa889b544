import datetime
import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from mbbcli.classifier import Classifier
from mbbcli.data.catalog import named
from mbbcli.data.catalog.mixtures import mixture_of
from mbbcli.engine.settings import Settings
from mbbcli.sklearn import MBBClassifier

GMM = mixture_of(named("gmm300"))
X, Y = GMM.draw(300, np.random.default_rng(0))


def test_it_passes_scikit_learns_checks():
    results = check_estimator(MBBClassifier(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_its_parameters_are_the_settings_and_repeat_no_default():
    assert MBBClassifier().get_params() == dict.fromkeys(Settings.model_fields) | {
        "independent": False,
        "class_weight": None,
        "random_state": 0,
    }
    assert MBBClassifier().fit(X, Y).classifier_.settings == Settings()


def test_it_makes_the_model_that_train_makes(mbb, tmp_path):
    table = pd.DataFrame(X.round(3), columns=["a", "b"])
    table.assign(label=Y).to_csv(tmp_path / "t.csv", index=False)
    mbb("train", tmp_path / "t.csv", "--prototypes", 4, "--seed", 5, "--out", tmp_path / "m.npz")
    ours = MBBClassifier(prototypes=4, random_state=5).fit(table, Y)
    theirs = Classifier.load(tmp_path / "m.npz")
    np.testing.assert_allclose(ours.predict_proba(table), theirs.probabilities(table), atol=1e-6)


def test_it_works_in_a_pipeline_and_a_search():
    pipeline = make_pipeline(StandardScaler(), MBBClassifier())
    assert cross_val_score(pipeline, X, Y, cv=3).mean() > 0.8
    search = GridSearchCV(MBBClassifier(), {"prototypes": np.array([1, 5])}, cv=2).fit(X, Y)
    assert search.best_params_ == {"prototypes": 5}  # one a class can only draw a straight line


@pytest.mark.parametrize("model", ["prototypes", "mlp"])
@pytest.mark.parametrize("name", ["gmm300", "gmm-5class"])
def test_probabilities_are_calibrated_against_the_true_posteriors(name, model):
    mixture, rng = mixture_of(named(name)), np.random.default_rng(1)
    fitted = MBBClassifier(model=model).fit(*mixture.draw(2000, rng))
    x, _ = mixture.draw(20_000, rng)
    stated, predicted = fitted.predict_proba(x), fitted.predict(x)
    np.testing.assert_array_equal(stated.argmax(axis=1), predicted)

    confidence, truth = stated.max(axis=1), mixture.posteriors(x)[np.arange(len(x)), predicted]
    fifths = np.array_split(np.argsort(confidence), 5)
    gaps = [abs(confidence[rows].mean() - truth[rows].mean()) for rows in fifths]
    assert np.mean(gaps) < 0.03


def test_text_columns_missing_cells_and_text_labels():
    rng = np.random.default_rng(0)
    colour = rng.choice(["red", "green", "blue"], 200)
    y = np.where(colour == "red", "はい", "no")
    table = pd.DataFrame(
        {
            "size": pd.array([None, *rng.integers(9, size=199)], "Int64"),
            "colour": colour,
            "grade": pd.Categorical(rng.choice([1, 5, np.nan], 200)),
        }
    )
    fitted = pickle.loads(pickle.dumps(MBBClassifier().fit(table, y)))
    assert list(fitted.classifier_.encoder.categories) == ["colour", "grade"]
    assert fitted.score(table, y) == 1
    assert set(fitted.predict(table.assign(colour="pink", grade=np.nan))) <= set(y)


def test_a_category_is_the_same_whether_or_not_its_column_has_gaps():
    codes = np.tile([1, 2, 3], 30)
    fitted = MBBClassifier().fit(pd.DataFrame({"code": pd.Categorical(codes)}), codes)
    assert list(fitted.predict(pd.DataFrame({"code": [3, 1, 2, None]}))[:3]) == [3, 1, 2]


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, list, np.array])
def test_frames_lists_and_object_arrays_give_one_model(form, tmp_path):
    days = [datetime.datetime(2024, 1, 1 + row % 28) for row in range(len(Y))]
    columns = {"a": [None, *X[1:, 0]], "day": days, "tone": ["Dark", "pale"] * 150, "b": X[:, 1]}
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    x = form(rows if form in (list, np.array) else columns)
    clean = pd.DataFrame(columns).drop(columns="day")
    fitted = MBBClassifier(estimator="kernel").fit(x, Y)
    expected = MBBClassifier(estimator="kernel").fit(clean, Y).predict_proba(clean)
    np.testing.assert_array_equal(fitted.predict_proba(x), expected)
    assert fitted.score(x, Y) > 0.8

    fitted.classifier_.save(str(tmp_path / "m.npz"))
    loaded = Classifier.load(str(tmp_path / "m.npz"))
    np.testing.assert_array_equal(loaded.probabilities(x), expected)


TRUTHS = [True, False] * 30
GAPPED = [*TRUTHS[:-1], None]
TRUTH_FORMS = {
    "plain": pd.DataFrame({"b": TRUTHS}),
    "object": pd.DataFrame({"b": GAPPED}),
    "nullable": pd.DataFrame({"b": GAPPED}, dtype="boolean"),
    "category": pd.DataFrame({"b": GAPPED}, dtype="category"),
    "polars": pl.DataFrame({"b": GAPPED}),
    "pyarrow": pa.table({"b": GAPPED}),
}


@pytest.mark.parametrize("form", TRUTH_FORMS)
def test_truth_values_are_the_same_in_every_type_and_in_a_file(mbb, tmp_path, form):
    fitted = MBBClassifier(estimator="kernel").fit(TRUTH_FORMS[form], TRUTHS)
    for later in TRUTH_FORMS.values():
        assert list(fitted.predict(later))[:-1] == TRUTHS[:-1]
    fitted.classifier_.save(tmp_path / "m.npz")
    for cells in ["True False", "true false", "TRUE FALSE", "1 0"]:
        shown = mbb("predict", tmp_path / "m.npz", "-", input="\n".join(["b", *cells.split()]))
        assert shown.stdout.split()[1:] == ["True", "False"]


@pytest.mark.parametrize(
    ("form", "names"),
    [(pa.table, "ab"), (pl.DataFrame, "ab"), (pd.DataFrame, "ab")]
    + [(pd.DataFrame, names) for names in [(0, 1), (1, 0), (2020, 2021)]],
)
def test_a_frames_columns_are_matched_by_name(form, names):
    columns = dict(zip(names, X.T, strict=True))
    fitted = MBBClassifier(estimator="kernel").fit(form(columns), Y)
    expected, turned = fitted.classifier_.predict(X), form(dict(reversed(columns.items())))
    np.testing.assert_array_equal(fitted.predict(turned), expected)
    np.testing.assert_array_equal(fitted.classifier_.predict(turned), expected)
    with pytest.raises(ValueError, match=f"needs the column '{names[1]}'"):
        fitted.predict(form({names[0]: X[:, 0], "c" if names == "ab" else 7: X[:, 1]}))


@pytest.mark.parametrize(
    "weights", [[1, 9, 1], np.array([1, 9]), (), True, 3, "even", {0: 0}, {0: "9"}], ids=repr
)
def test_class_weights_that_name_no_costs_are_refused(weights):
    with pytest.raises(ValueError, match="class_weight"):
        MBBClassifier(class_weight=weights).fit(X, Y)


def test_a_stray_word_among_numbers_is_an_error():
    table = pd.DataFrame({"a": ["oops", *map(str, X[1:, 0])], "b": X[:, 1]})
    with pytest.raises(ValueError, match="oops"):
        MBBClassifier().fit(table, Y)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [({"beta": -1}, "beta"), ({"model": "mlp", "beta": 0}, "concerns prototypes")],
)
def test_wrong_settings_are_refused_at_fit(parameters, message):
    with pytest.raises(ValueError, match=message):
        MBBClassifier(**parameters).fit(X, Y)


def test_a_large_array_is_not_copied():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200_000, 40))
    fitted = MBBClassifier().fit(x[:100], x[:100, 0] > 0)
    tracemalloc.start()
    fitted.predict(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes  # the standardised float32 rows are half of it


def test_without_the_extra_the_import_says_what_to_install():
    code = "import sys; sys.modules['sklearn'] = None; import mbbcli.sklearn"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install 'scikit-learn" in done.stderr.splitlines()[-1]
