import io
import json
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mbbcli.cli import studies
from mbbcli.data.sources import open_source
from mbbcli.engine.settings import ESTIMATORS, Lineup
from mbbcli.experiments.methods import METHOD_NAMES
from mbbcli.experiments.plan.file import SHIPPED_PLAN, read_plan
from mbbcli.experiments.results.comparison import comparisons
from mbbcli.experiments.run import workers
from mbbcli.experiments.run.study import Study


def methods(*names):
    return [word for name in names for word in ("--method", name)]


def test_the_default_is_the_papers_two_tables(mbb, as_json):
    command = ("compare", "--beta", "1e-5", "--splits", 2, "--epochs", 2, "--out", "out")
    data, text = as_json(*command), mbb(*command).stdout
    sizes = {
        d["name"]: (d["train"], d["test"], d["features"], d["classes"]) for d in data["datasets"]
    }
    assert sizes == {
        "abalone01": (1364, 1366, 7, 2),
        "gmm300": (300, 11700, 2, 2),
        "german": (500, 500, 24, 2),
        "winered3c": (799, 800, 11, 3),
    }
    german = [result for result in data["results"] if result["dataset"] == "german"]
    columns = [(result["method"], result["beta"], result["paper"]) for result in german]
    assert columns == [("mbb", 1e-5, 0.296), ("mbb", 0, 0.338), ("cv", None, 0.273)]
    for result in data["results"]:
        assert result["error"] == pytest.approx(np.mean(result["errors"]))
        assert result["interval"][0] < result["error"] < result["interval"][1]
        assert f"{result['error']:.3f} ±" in text
    assert "(0.296)" in text
    assert "Bayes error of gmm300: 0.1204" in text
    assert max(map(len, text.splitlines())) <= 80
    assert "\x1b" not in text


@pytest.mark.parametrize(
    ("args", "columns"),
    [
        ("German", [("mbb", "kernel"), ("mbb", "kernel"), ("cv", None)]),
        ("t.csv --beta 1e-4", [("mbb", "kernel"), ("mbb", "kernel"), ("cv", None)]),
        ("German --neighbours 3", [("mbb", "neighbours"), ("mbb", "neighbours"), ("cv", None)]),
        ("German --method mbb", [("mbb", "stack")]),
        ("t.csv", [("auto", "stack"), ("mbb", "stack"), ("lightgbm", None), ("majority", None)]),
    ],
)
def test_only_the_papers_columns_take_the_kernel_estimator(mbb, monkeypatch, table, args, columns):
    table("t.csv")
    studied = []
    monkeypatch.setattr(studies, "_carry_out", lambda study, *_, plan: studied.append(study))
    assert mbb("compare", *args.split()).exit_code == 0
    arms = studied[0].designs[0].arms
    estimators = [None if arm.method == "cv" else arm.settings.get("estimator") for arm in arms]
    assert list(zip([arm.method for arm in arms], estimators, strict=True)) == columns


def test_the_papers_table_needs_no_lightgbm(start):
    Path("lightgbm.py").write_text("raise OSError('libgomp.so.1: cannot open shared object file')")
    run = start("mbbcli", "compare", "gmm300", "--splits", 1, "--epochs", 2)
    out, err = run.communicate()
    assert (run.returncode, "kernel estimator" in out) == (0, True), err


def test_workers_train_trees_after_their_parent_did_on_several_threads(start):
    Path("warm.py").write_text("""
import lightgbm, numpy
from mbbcli.cli import main

rows = lightgbm.Dataset(numpy.random.rand(5000, 9), numpy.random.rand(5000))
lightgbm.train({"num_threads": 2, "verbosity": -1}, rows, 2)
main("compare gmm300 --method plug-in --method lightgbm --method boosting --splits 1".split())
""")
    run = start("warm")
    _, err = run.communicate(timeout=120)
    assert run.returncode == 0, err


def test_the_papers_figures_appear_only_where_they_apply(as_json, table):
    table("german.csv")
    quick = ("--method", "mbb", "--splits", 1, "--rounds", 2)
    for args in (["german.csv"], ["german", "--beta", "1e-4"], ["winered3c", "--drop-duplicates"]):
        assert as_json("compare", *args, *quick)["results"][0]["paper"] is None


@pytest.mark.parametrize(
    ("settings", "printed"),
    [
        ("--objective mbb --objective mbbcli.extend:Mbb", [0.127, None]),
        ("--model prototypes --model scaled-prototypes", [0.127, None]),
        ("--optimizer sgd --optimizer adam", [0.127, None]),
        ("--prototypes 2 --prototypes 5", [None, None]),
        ("--rounds 0", [None]),
        ("--estimator neighbours --prototypes 2 --noise 0", [0.127, 0.127]),
    ],
)
def test_the_papers_figure_stands_beside_its_method_only(as_json, settings, printed):
    quick = ("--method", "mbb", "--estimator", "kernel", "--splits", 1, "--epochs", 1)
    results = as_json("compare", "gmm300", *quick, *settings.split())["results"]
    assert [result["paper"] for result in results] == printed


def test_the_shipped_experiments_keep_the_papers_figures():
    study = Study(read_plan(SHIPPED_PLAN, ["table2", "figure2", "overfitting"]), None)
    results = comparisons(study.designs, study.outcome).values()
    uncited = {cell.arm.beta for one in results for cell in one.cells if cell.paper is None}
    assert uncited == {1e-7, 1e-6, 1e-4, 1e-3}


def test_errors_depend_on_nothing_but_the_seed(errors):
    chosen = methods("mbb", "mlp-mbb", "forest", "toy_estimators:Guess")
    alone = errors("compare", "gmm300", *chosen, "--splits", 2, "--seed", 1, "--jobs", 1)
    others = methods("toy_estimators:Vandal", "plug-in")
    crowded = errors("compare", "gauss2", "gmm300", *others, *chosen, "--splits", 3, "--jobs", 2)
    assert alone == {key: crowded[key][1:] for key in alone}


def test_a_trial_agrees_with_scikit_learn_on_the_same_split(errors, table):
    table("t.csv", rows=200)
    train, test = open_source("t.csv").split(7)
    reference = make_pipeline(StandardScaler(), LogisticRegression()).fit(
        train.features, train.labels
    )
    found = errors("compare", "t.csv", *methods("logistic"), "--splits", 1, "--seed", 7)
    assert found["t", "logistic"] == pytest.approx(
        [1 - reference.score(test.features, test.labels)]
    )


def test_trials_on_a_split_share_its_estimator(errors, monkeypatch, table):
    def counted(*args, fit=ESTIMATORS["kernel"].members[0]):
        with Path("estimators").open("a") as tally:
            tally.write("|")
        return fit(*args)

    monkeypatch.setitem(ESTIMATORS, "kernel", Lineup((counted,)))
    table("t.csv")
    settings = ("--estimator", "kernel", "--beta", 0, "--beta", 1e-5)
    errors("compare", "t.csv", *methods("mbb", "plug-in"), *settings, "--splits", 3)
    assert Path("estimators").read_text() == "|||"


def test_every_method_copes_with_tiny_classes_and_fits_80_columns(mbb, table):
    frame = table("t.csv", rows=24)
    frame.loc[:2, "kind"] = ["one", "two", "two"]
    frame.to_csv("t.csv", index=False)
    table("four.csv", rows=4)
    names = [name for name in METHOD_NAMES if name != "catboost" or find_spec(name)]
    done = mbb("compare", "t.csv", "four.csv", *methods(*names), "--splits", 1)
    assert done.exit_code == 0, done.stderr
    assert max(map(len, done.stdout.splitlines())) <= 80
    assert all(f"\n{name} " in done.stdout for name in names)


def test_mbb_takes_any_model_and_objective(as_json, table):
    table("t.csv")
    command = ("compare", "t.csv", "--splits", 1, "--model", "mlp", "--objective", "mce")
    (result,) = as_json(*command, *methods("mbb"))["results"]
    assert (result["beta"], result["settings"]) == (None, {"model": "mlp", "objective": "mce"})


def test_a_sweep_keeps_the_columns_of_our_estimators_and_of_others(errors, table):
    table("t.csv")
    names = ["sklearn.naive_bayes:GaussianNB", "kernel", "sklearn.dummy:DummyClassifier"]
    sweep = [word for name in names for word in ("--estimator", name)]
    found = errors("compare", "t.csv", *methods("mbb"), *sweep, "--splits", 1, "--out", "out")
    assert [label for _, label in found] == [f"mbb β=0 estimator={name}" for name in names]
    assert errors("report", "out") == found
    assert list(pd.read_csv("out/results.csv")["estimator"]) == names


def test_only_the_named_methods_and_betas_run(errors, table):
    table("t.csv")
    betas = ("--beta", "1e-4", "--beta", "0.0001", "--beta", "1e-3")
    found = errors("compare", "t.csv", *methods("mbb", "kmeans", "mbb"), *betas, "--splits", 1)
    assert [label for _, label in found] == ["mbb β=0.0001", "mbb β=0.001", "kmeans"]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("--method mlp-mbb --beta 1e-5", "No chosen method (mlp-mbb) takes beta"),
        ("--method forest --hidden 8", "No chosen method (forest) takes hidden"),
        ("--model mlp --beta 1e-5", "takes beta"),
        ("--beta -1", "beta"),
        ("--estimator kernal", "Did you mean 'kernel'?"),
        ("--train-share 0.2 --train-share 0.8", "given twice"),
        ("--train-share 1", "between 0 and 1"),
        ("--train-share nan", "between 0 and 1"),
        ("german --cost 3=2", "no class has that label"),
        ("--against forest", "names no one column"),
        ("--table errors --format json", "leave out --table"),
        ("--beta nan", "beta"),
        ("--method forrest", "Did you mean 'forest'?"),
        ("--method nowhere:Thing", "No module named 'nowhere'"),
        ("--method toy_estimators:folder", "needs `fit` and `predict`"),
        ("--test t.csv", "exactly one DATA"),
        ("--splits 100000", "limit is 200,000"),
    ],
)
def test_a_wrong_call_is_refused_with_its_cause(mbb, args, message):
    done = mbb("compare", *args.split())
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr


def test_twins_are_counted_and_can_be_dropped(as_json, table):
    pd.concat([table("t.csv")] * 2).to_csv("twice.csv", index=False)
    train, test = open_source("twice.csv").split(0)
    share = test.features["a"].isin(train.features["a"]).mean()
    command = ("compare", "twice.csv", *methods("kmeans"), "--splits", 1)
    assert as_json(*command)["datasets"][0]["twins"] == 0
    assert as_json(*command, "--independent")["datasets"][0]["twins"] == pytest.approx(share)
    cleaned = as_json(*command, "--drop-duplicates")["datasets"][0]
    assert (cleaned["twins"], cleaned["train"] + cleaned["test"]) == (0, 60)


def test_a_given_test_table_is_used_whole(as_json, table):
    train, test = table("train.csv"), table("test.csv", rows=90, seed=1)
    command = ("compare", "train.csv", "--test", "test.csv", *methods("logistic"), "--splits", 2)
    data = as_json(*command)
    reference = make_pipeline(StandardScaler(), LogisticRegression())
    score = reference.fit(train[["a", "b"]], train["kind"]).score(test[["a", "b"]], test["kind"])
    assert (data["datasets"][0]["train"], data["datasets"][0]["test"]) == (60, 90)
    assert data["results"][0]["errors"] == pytest.approx([1 - score] * 2)


def test_two_tables_of_one_name_stay_apart(errors, table):
    table("a/t.csv"), table("b/t.csv", seed=1)
    found = errors("compare", "a/t.csv", "b/t.csv", *methods("kmeans"), "--splits", 1)
    assert [name for name, _ in found] == ["t", "t (2)"]


def test_csv_is_one_table_with_no_formula(mbb, table):
    table("=cmd(1).csv")
    args = ("compare", "=cmd(1).csv", *methods("kmeans"), "--splits", 2, "--out", "out")
    printed = pd.read_csv(io.StringIO(mbb(*args, "--format", "csv").stdout))
    stored = pd.read_csv("out/results.csv")
    assert {*printed["dataset"], *stored["dataset"]} == {"'=cmd(1)"}
    assert printed["error"][0] == pytest.approx(stored["error"].mean())


def test_what_an_estimator_prints_stays_out_of_the_results(start):
    args = ("compare", "gmm300", *methods("toy_estimators:Vandal"), "--splits", 1)
    out, err = start("mbbcli", *args, "--format", "json").communicate()
    assert len(json.loads(out)["results"]) == 1
    assert err == "chatter\n"


def test_predictions_that_are_no_labels_fail_the_trial(mbb):
    done = mbb("compare", "gmm300", *methods("toy_estimators:Probabilities"), "--splits", 1)
    assert done.exit_code == 1
    assert "one of the labels" in done.stderr


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("mbb compare ger", {"german", "german-raw", "germs.csv"}),
        ("mbb compare --method ml", {"mlp", "mlp-mbb"}),
    ],
)
def test_tab_completes_data_sets_files_and_methods(mbb, monkeypatch, words, offered):
    Path("germs.csv").touch()
    monkeypatch.setenv("_MBB_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", words)
    monkeypatch.setenv("COMP_CWORD", str(words.count(" ")))
    assert {line.removeprefix("plain,") for line in mbb().stdout.split()} == offered


def test_an_estimator_may_start_processes_and_they_end_with_the_run(start):
    run = start("mbbcli", "compare", "gmm300", *methods("toy_estimators:Parent"), "--splits", 1)
    _, err = run.communicate(timeout=120)  # the pipes close only when every process has ended
    assert (run.returncode, err) == (0, "")


@pytest.mark.parametrize(("platform", "expected"), [("win32", 61), ("linux", 70)])
def test_windows_gets_no_more_workers_than_it_allows(mbb, monkeypatch, platform, expected):
    asked = []

    def pool(count, *more, real=workers.ProcessPoolExecutor):
        asked.append(count)
        return real(1, *more)

    monkeypatch.setattr(studies, "cores", lambda: 128)
    monkeypatch.setattr(workers, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(workers, "ProcessPoolExecutor", pool)
    done = mbb("compare", "gmm300", "--method", "majority", "--splits", 70)
    assert (done.exit_code, asked) == (0, [expected])


def test_an_estimator_whose_imports_cannot_be_read_is_refused(start):
    Path("helper.py").write_text("def (")
    Path("mine.py").write_text("from toy_estimators import Guess\ndef later(): import helper")
    run = start("mbbcli", "compare", "gmm300", "--method", "mine:Guess")
    _, err = run.communicate(timeout=120)
    assert (run.returncode, "Cannot read the code of the method mine:Guess" in err) == (2, True)
