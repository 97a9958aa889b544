import csv
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.stats import binomtest
from sklearn import metrics

from mbbcli.cli import main

SAVED = Path(__file__).parent.parent / "saved_models"
LABELS = np.array(["007", "NA", "猫, 犬", "-"])


def pets(rows, seed):
    rng = np.random.default_rng(seed)
    kinds = np.arange(rows) % len(LABELS)
    columns = {"size": rng.normal(kinds, 0.4), "noise": rng.normal(size=rows)}
    return pd.DataFrame(
        columns | {"coat": rng.choice(["short", "long"], rows), "kind": LABELS[kinds]}
    )


def text(table):
    return table.to_csv(index=False)


def rows_of(result):
    assert result.exit_code == 0, result.stderr
    return list(csv.reader(io.StringIO(result.stdout)))


def json_of(result):
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def trained_once(tmp_path_factory):
    path = tmp_path_factory.mktemp("pets") / "pets.npz"
    result = CliRunner().invoke(main, ["train", "-", "--out", str(path)], text(pets(120, 0)))
    assert result.exit_code == 0, result.stderr
    return path


@pytest.fixture
def model(trained_once, tmp_path):
    """The test's own copy."""
    return Path(shutil.copy(trained_once, tmp_path))


def test_a_catalog_set_is_tested_on_the_other_half_of_its_split(mbb, tmp_path):
    out = tmp_path / "wine.npz"
    trained = json_of(
        mbb(
            "train",
            "WineRed3C",
            "--model",
            "prototypes",
            "--seed",
            3,
            "--out",
            out,
            "--format",
            "json",
        )
    )
    assert (trained["rows"], trained["features"], trained["classes"]) == (799, 11, 3)
    assert trained["boundaryness"]["before"] < trained["boundaryness"]["after"] <= 1

    tested = json_of(mbb("evaluate", out, "--format", "json"))
    assert (tested["rows"], tested["trained_on"]) == (800, False)
    flags = ["--method", "mbb", "--splits", 1, "--seed", 3, "--jobs", 1, "--format", "json"]
    compared = json_of(mbb("compare", "winered3c", *flags))
    assert tested["error"] == compared["results"][0]["error"]
    assert "other columns" in mbb("evaluate", out, "german").stderr


def test_a_mixture_is_tested_on_a_fresh_draw(mbb, tmp_path):
    mbb("train", "gmm300", "--out", tmp_path / "gmm.npz")
    tested = json_of(mbb("evaluate", tmp_path / "gmm.npz", "--format", "json"))
    assert tested["rows"] == 11700
    assert 0.11 < tested["error"] < 0.16


def test_evaluate_agrees_with_predict_and_scipy(mbb, model):
    table = pets(200, 1)
    table.loc[:4, "kind"] = "bird"
    result = mbb("evaluate", model, "-", "--format", "json", input=text(table))
    facts = json_of(result)
    predicted = [row[0] for row in rows_of(mbb("predict", model, "-", input=text(table)))[1:]]
    wrong = int((table["kind"] != predicted).sum())
    assert facts["error"] == wrong / 200 < 0.3
    assert facts["interval"] == pytest.approx(binomtest(wrong, 200).proportion_ci(method="wilson"))
    expected = metrics.confusion_matrix(table["kind"], predicted, labels=facts["labels"])
    assert facts["confusion"] == expected.tolist()
    assert facts["class_errors"][-1] == 1
    assert "5 rows with a label unseen in training, 'bird'" in result.stderr
    assert "trained on" not in result.stderr


def test_evaluates_other_measures_agree_with_scikit_learn(mbb, model):
    table = pets(200, 1)[::-1].drop(index=range(0, 120, 4))
    facts = json_of(mbb("evaluate", model, "-", "--format", "json", input=text(table)))
    stated = json_of(mbb("predict", model, "-", "--proba", "--format", "json", input=text(table)))
    truth, predicted = (
        list(map(facts["labels"].index, y)) for y in (table["kind"], stated.pop("prediction"))
    )
    shares = pd.DataFrame(stated)
    expected = {
        "balanced_error": 1 - metrics.balanced_accuracy_score(truth, predicted),
        "precisions": list(metrics.precision_score(truth, predicted, average=None)),
        "auc": metrics.roc_auc_score(truth, shares, multi_class="ovr"),
        "log_loss": metrics.log_loss(truth, shares),
    }
    assert all(facts[key] == pytest.approx(expected[key], abs=1e-3) for key in expected)


def test_evaluates_intervals_count_groups(mbb, tmp_path):
    table, out = pets(100, 0).assign(home=np.arange(100)), tmp_path / "m.npz"
    mbb("train", "-", "--group", "home", "--estimator", "kernel", "--out", out, input=text(table))
    once = pets(100, 1).assign(home=np.arange(100))
    intervals = [
        json_of(mbb("evaluate", out, "-", "--format", "json", input=text(rows)))["interval"]
        for rows in (once.drop(columns="home"), pd.concat([once] * 5))
    ]
    assert intervals[0] == pytest.approx(intervals[1], abs=0.005)


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_a_change_of_unit_is_named(mbb, model, command):
    def notices(table):
        return mbb(command, model, "-", input=text(table)).stderr

    table = pets(500, 1)
    assert "unit" not in notices(table)
    assert "'size' has" in notices(table.assign(size=table["size"] * 100))
    assert "'noise' has 1 value far outside" in notices(table[:1].assign(noise=-40))
    assert "'size' varies far less" in notices(table.assign(size=table["size"] / 1000))


def test_predict_carries_ids_through(mbb, model):
    table = pets(3, 2).assign(ref=["007", "1.50", "=A1"], prediction=["a", "", "NA"])
    flags = ["--id", "ref", "--id", "prediction"]
    header, *rows = rows_of(mbb("predict", model, "-", *flags, input=text(table)))
    assert header == ["ref", "prediction (2)", "prediction"]
    assert [row[:2] for row in rows] == [["007", "a"], ["1.50", ""], ["'=A1", "NA"]]


def test_show_gives_the_classes_columns_and_prototypes(mbb, tmp_path):
    rng, heavy = np.random.default_rng(0), np.arange(200) % 2 == 1
    table = pd.DataFrame(
        {
            "coat": np.where(heavy, "Long", "10"),
            "grams": rng.normal(np.where(heavy, 9000, 4000), 100),
            "age": np.where(heavy, np.nan, rng.normal(5, 0.1, 200)),
            "kind": np.where(heavy, "dog", "cat"),
        }
    )
    flags = ["--model", "prototypes", "--prototypes", 1, "--estimator", "kernel", "--cost", "dog=3"]
    trained = json_of(
        mbb("train", "-", *flags, "--out", tmp_path / "m", "--format", "json", input=text(table))
    )
    facts = json_of(mbb("show", tmp_path / "m", "--format", "json"))
    assert (facts["model"], facts["counts"], facts["costs"]) == ("prototypes", [100, 100], [1, 3])
    assert facts["expected_error"] == trained["expected_error"]
    assert facts["columns"][0] == {"name": "coat", "type": "category", "categories": ["10", "Long"]}
    assert facts["columns"][1]["range"] == pytest.approx(list(table["grams"].agg(["min", "max"])))
    cat, dog = (prototype["values"] for prototype in facts["prototypes"])
    assert (cat["coat"], dog["coat"], dog["age"]) == ("10", "Long", None)
    assert cat["grams"] < table["grams"].mean() < dog["grams"]


@pytest.mark.parametrize(
    "path", sorted(SAVED.glob("*/*.npz")), ids=lambda path: str(path.relative_to(SAVED))
)
def test_show_takes_every_saved_model(mbb, path):
    shown = mbb("show", path).stdout
    assert all(word in shown for word in ("犬", "coat", "'long', 'short'", "trained on"))
    assert ("Its prototypes" in shown) == path.stem.endswith("prototypes")


def coin_flips(case):
    """Labels that nothing predicts for a new subject, or for a later day."""
    rng = np.random.default_rng(0)
    y, x = np.repeat(rng.permutation(120) % 2, 5), np.repeat(rng.normal(size=(120, 4)), 5, axis=0)
    table = pd.DataFrame(x + 0.01 * rng.normal(size=x.shape))
    if case == "groups":
        table = (table + 0.1 * rng.normal(size=x.shape)).assign(home=np.arange(600) // 5)
    if case in ("series", "times"):
        y, table = np.repeat(y[::20], 20), pd.DataFrame(rng.normal(size=x.shape).cumsum(axis=0))
    if case == "times":
        table = table.assign(day=np.arange(600))
    table = table.rename(columns="x{}".format).assign(y=y)
    return table if case == "series" else table.sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    ("case", "flags", "notice"),
    [
        ("groups", ["--group", "xhome"], "groups is held out whole"),
        ("copies", [], "near-copies"),
        ("series", [], "as in a series"),
        ("times", ["--time", "xday"], "from earlier ones"),
    ],
)
def test_the_expected_error_allows_for_rows_that_depend_on_each_other(mbb, case, flags, notice):
    common = ["train", "-", "--estimator", "kernel", "--model", "plug-in", "--format", "json"]
    wary = mbb(*common, *flags, input=text(coin_flips(case)))
    trusting = mbb(*common, "--independent", input=text(coin_flips(case)))
    assert json_of(wary)["expected_error"] > 0.3 > 0.2 > json_of(trusting)["expected_error"]
    assert notice in wary.stderr


@pytest.mark.parametrize(
    ("flags", "loss", "figure", "constant"),
    [
        (["--balance"], "balanced error", "balanced_error", 0.5),
        (["--cost", "bad=4"], "mean cost", "cost", 1 / 3),
    ],
)
def test_under_costs_train_says_what_cost_to_expect(mbb, tmp_path, flags, loss, figure, constant):
    def loans(count, seed):
        bad = np.arange(count) % 12 == 0
        debt = np.random.default_rng(seed).normal(1.5 * bad)
        return text(pd.DataFrame({"debt": debt, "loan": np.where(bad, "bad", "good")}))

    model = tmp_path / "model.npz"
    options = ["--estimator", "kernel", "--independent", "--out", model]
    facts = json_of(mbb("train", "-", *flags, *options, "--format", "json", input=loans(3600, 0)))
    tested = json_of(mbb("evaluate", model, "-", "--format", "json", input=loans(24_000, 1)))
    assert facts["expected_cost"] == pytest.approx(tested[figure], abs=0.03)
    assert facts["constant_cost"] == pytest.approx(constant)
    assert f"{loss} to expect" in mbb("show", model).stdout


def test_a_few_flawless_rows_do_not_promise_a_flawless_model(mbb):
    table = pd.DataFrame({"size": np.r_[0:6, 20:26] / 7, "kind": ["a"] * 6 + ["b"] * 6})
    facts = json_of(mbb("train", "-", "--model", "plug-in", "--format", "json", input=text(table)))
    assert (facts["held_out_rows"], facts["expected_cost"]) == (12, None)
    assert facts["expected_error"] == pytest.approx(0.5 / 13)


def test_train_names_a_column_that_gives_the_label_away(mbb):
    table = pets(200, 0)
    table.insert(0, "bill", pd.factorize(table["kind"])[0] * 7)
    result = mbb("train", "-", "--estimator", "kernel", "--format", "json", input=text(table))
    assert json_of(result)["giveaways"] == ["bill"]
    assert "'bill' nearly gives the label away" in result.stderr


def test_evaluate_knows_its_training_rows_in_any_order(mbb, model):
    result = mbb("evaluate", model, "-", input=text(pets(120, 0).iloc[::-1, ::-1]))
    assert "rows that the model trained on" in result.stderr
    assert "Confusion" in result.stdout
    assert mbb("evaluate", model).exit_code == 2


def test_predict_goes_by_column_names(mbb, model):
    table = pets(40, 2)
    plain = rows_of(mbb("predict", model, "-", input=text(table)))
    assert plain[0] == ["prediction"]
    assert {label for (label,) in plain[1:]} == set(LABELS)
    shuffled = table[["coat", "noise", "size"]].assign(extra="x")
    assert rows_of(mbb("predict", model, "-", input=text(shuffled))) == plain
    assert rows_of(mbb("predict", model, "-", input=text(table[7:8])))[1:] == [plain[8]]
    as_json = json_of(mbb("predict", model, "-", "--format", "json", input=text(table)))
    assert as_json == {"prediction": [label for (label,) in plain[1:]]}


def test_the_largest_probability_is_the_prediction(mbb, model):
    result = mbb("predict", model, "-", "--proba", input=text(pets(40, 2).assign(coat="curly")))
    header, *rows = rows_of(result)
    shares = np.array([row[1:] for row in rows], float)
    np.testing.assert_allclose(shares.sum(axis=1), 1, atol=1e-6)
    assert [header[1 + best] for best in shares.argmax(axis=1)] == [f"p({row[0]})" for row in rows]
    assert "40 cells with a category unseen in training" in result.stderr


def test_a_label_is_never_run_as_a_formula_or_as_markup(mbb, tmp_path):
    table = text(pets(40, 0).replace({"NA": "=SUM(A1)", "007": "[red]x"}))
    mbb("train", "-", "--out", tmp_path / "m.npz", input=table)
    assert ["'=SUM(A1)"] in rows_of(mbb("predict", tmp_path / "m.npz", "-", input=table))
    assert "[red]x" in mbb("evaluate", tmp_path / "m.npz", "-", input=table).stdout


def test_train_replaces_a_model_but_no_other_file(mbb, model, tmp_path):
    data = tmp_path / "pets.csv"
    data.write_text(text(pets(40, 0)), "utf-8")
    refused = mbb("train", data, "--out", data)
    assert (refused.exit_code, data.read_text("utf-8")) == (1, text(pets(40, 0)))
    before = model.read_bytes()
    assert mbb("train", data, "--out", model).exit_code == 0
    assert model.read_bytes() != before


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["germna"], 1, "Did you mean 'german'?"),
        (["german", "--model", "mlp", "--beta", "1e-5"], 2, "concerns prototypes"),
        (["german", "--beta", "0", "--beta", "1e-5"], 2, "--beta is given twice"),
        (["-", "--label", "knid"], 2, "Did you mean 'kind'?"),
        (["-", "--label", "size"], 1, "looks continuous"),
        (["-", "--label", "kind", "--drop", "kind"], 2, "--drop"),
        (["-", "--sep", "::"], 2, "one character"),
        (["-", "--encoding", "runic"], 2, "runic"),
    ],
)
def test_a_failure_names_its_cause(mbb, words, status, cause):
    result = mbb("train", *words, input=text(pets(40, 0)))
    assert (result.exit_code, result.stdout) == (status, "")
    assert cause in result.stderr


def blobs(labels, features, spread, rows_seed):
    centres = np.random.default_rng(0).normal(size=(max(labels) + 1, features))
    noise = np.random.default_rng(rows_seed).normal(size=(len(labels), features))
    return centres[labels] + spread * noise


AWKWARD = {
    "one-row class": ([0] * 30 + [1] * 30 + [2], lambda y, seed: blobs(y, 4, 0.1, seed)),
    "300 classes": (list(range(300)) * 4, lambda y, seed: blobs(y, 8, 0.1, seed)),
    "99 to 1": ([0] * 495 + [1] * 5, lambda y, seed: blobs(y, 4, 0.1, seed)),
    "one feature": ([0, 1] * 30, lambda y, seed: blobs(y, 1, 0.03, seed)),
    "wide": ([0, 1] * 30, lambda y, seed: blobs(y, 2000, 3, seed)),
    "binary": ([0, 1, 2] * 40, lambda y, seed: (blobs(y, 30, 0.7, seed) > 0).astype(int)),
    "four rows": ([0, 0, 1, 1], lambda y, seed: blobs(y, 3, 0.02, seed)),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_tables_train_sensibly(mbb, tmp_path, case):
    labels, draw = AWKWARD[case]
    train, test = (
        pd.DataFrame(draw(labels, seed)).add_prefix("f").assign(y=labels) for seed in (1, 2)
    )
    assert mbb("train", "-", "--out", tmp_path / "m.npz", input=text(train)).exit_code == 0
    facts = json_of(mbb("evaluate", tmp_path / "m.npz", "-", "--format", "json", input=text(test)))
    assert np.mean(facts["class_errors"]) < 0.1


def test_units_and_a_wild_cell_leave_the_error_alone(mbb, tmp_path):
    def error(change, seed=0, wild=False):
        train, test = pets(200, 0), pets(1000, 1)
        if wild:
            train.loc[0, "size"] = 1e6
        train, test = (text(table.assign(size=change(table["size"]))) for table in (train, test))
        mbb("train", "-", "--seed", seed, "--out", tmp_path / "m.npz", input=train)
        result = mbb("evaluate", tmp_path / "m.npz", "-", "--format", "json", input=test)
        return json_of(result)["error"]

    plain, wild = ([error(lambda x: x, seed, wild) for seed in range(5)] for wild in (False, True))
    assert error(lambda x: x * 1e-6) == plain[0] == error(lambda x: x * 1e6)
    assert error(lambda x: x + 1e9) == plain[0]
    assert np.mean(wild) < np.mean(plain) + 0.04


def test_evaluate_imports_nothing_heavy(mbb, tmp_path):
    mbb("train", "german", "--out", tmp_path / "m.npz")
    command = [sys.executable, "-X", "importtime", "-m", "mbbcli", "evaluate", tmp_path / "m.npz"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pandas" in imported
    assert not imported & {"scipy", "matplotlib", "pooch", "requests", "sklearn"}


@pytest.mark.parametrize(
    ("page", "shown"), [("tables.md", "p(renewed)"), ("models.md", "Confusion")]
)
def test_the_manual_runs(run_manual, tmp_path, page, shown):
    assert shown in run_manual(page, tmp_path).stdout
