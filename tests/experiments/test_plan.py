from pathlib import Path

import pandas as pd
import pytest

from mbbcli.experiments.plan import experiment as experiments
from mbbcli.experiments.plan.file import SHIPPED_PLAN, read_plan


def write(text, path="experiments.yaml"):
    Path(path).write_text(text, encoding="utf-8")
    return Path(path)


def test_lists_are_swept_over_the_methods_that_take_them():
    plan = write("""
defaults: {splits: 010, seed: 3, beta: [0, 1e-5]}
experiments:
  no: {datasets: German, methods: [mbb, mlp, forest], hidden: [8, "8,4", [8, 4]]}
""")
    ((name, experiment),) = read_plan(plan).items()
    assert (name, experiment.seeds) == ("no", range(3, 13))
    assert [(arm.method, arm.beta, arm.settings.get("hidden")) for arm in experiment.arms] == [
        ("mbb", 0, None),
        ("mbb", 1e-5, None),
        ("mlp", None, [8]),
        ("mlp", None, [8, 4]),
        ("forest", None, None),
    ]


MANY = list(range(1, 200))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("split: 3", "line 3 (experiments.e.split): unknown key 'split'. Did you mean 'splits'?"),
        ("splits: 2\n    splits: 3", "line 4: the key 'splits' is repeated"),
        ("splits: many", "line 3 (experiments.e.splits): Input should be a valid integer"),
        ("beta: [0,\n      -1]", "line 4 (experiments.e.beta)"),
        ("cost: {bad: 0}", "line 3 (experiments.e.cost.bad): Input should be greater than 0"),
        ("metric: AUC", "Did you mean 'auc'?"),
        ("beta: []", "at least 1 item"),
        ("estimator: neighbors", "Did you mean 'neighbours'?"),
        ("methods: [mbb, k-means]", "Did you mean 'kmeans'?"),
        ("datasets: [germen]", "no data set or file 'germen'. Did you mean 'german'?"),
        ("datasets: [{path: german, lable: x}]", "Did you mean 'label'?"),
        ("datasets: [{path: german, test: gone.csv}]", "no data set or file 'gone.csv'"),
        ("{methods: mlp-mbb, beta: 0}", "line 2 (experiments.e): No chosen method (mlp-mbb) takes"),
        (f"{{rounds: {MANY}, epochs: {MANY}, anchors: {MANY}}}", "the limit is 200,000"),
    ],
    ids=lambda text: text[:24],
)
def test_a_faulty_plan_is_refused_whole_with_the_place(mbb, keys, message):
    write(f"experiments:\n  e:\n    {keys}\n  sound: {{splits: 1}}")
    done = mbb("run", "--only", "sound")
    assert done.exit_code == 2
    assert message in done.stderr
    assert not Path("results").exists()


@pytest.mark.parametrize("text", ["", "experiments: {}", "experiments:", "defaults: {splits: 2}"])
def test_an_empty_plan_is_refused(mbb, text):
    done = mbb("run", write(text))
    assert done.exit_code == 2
    assert "experiments.yaml" in done.stderr


def test_tables_are_found_beside_the_plan_and_read_as_it_says(as_json, table):
    table("study/t.csv")[["kind", "a", "b"]].to_csv("study/t.csv", index=False)
    data = "{path: t.csv, name: mine, label: kind, drop: b}"
    keys = f"datasets: [{data}], methods: kmeans, prototypes: [1, 2], splits: 2"
    plan = f"experiments:\n  e: {{{keys}}}"
    (dataset,) = as_json("run", write(plan, "study/plan.yaml"))["datasets"]
    assert (dataset["name"], dataset["features"], dataset["classes"]) == ("mine", 1, 2)
    tidy = pd.read_csv("results/results.csv")
    assert list(zip(tidy["prototypes"], tidy["split"], strict=True)) == [
        (1, 0),
        (1, 1),
        (2, 0),
        (2, 1),
    ]


def test_a_plan_and_flags_give_the_same_errors(errors):
    write("experiments: {e: {datasets: gmm300, methods: mbb, beta: 1e-4, splits: 2, seed: 5}}")
    flags = "compare gmm300 --method mbb --beta 1e-4 --splits 2 --seed 5"
    assert errors("run") == errors(*flags.split())


def test_a_dry_run_lists_the_shipped_plans_work_and_writes_nothing(mbb, as_json):
    assert as_json("run", "--dry-run", "--only", "table2")["to_do"] == 4 * 3 * 20
    listing = mbb("run", "--dry-run").stdout
    assert all(name in listing for name in read_plan(SHIPPED_PLAN))
    assert not Path("results").exists()
    assert "Did you mean 'table2'?" in mbb("run", "--only", "table").stderr


def test_a_plan_past_the_limit_is_refused_before_it_is_expanded(mbb, monkeypatch):
    made = []
    monkeypatch.setattr(experiments, "revision", lambda *_: made.append(None) or "")
    keys = f"{{datasets: gmm300, methods: mbb, splits: 1, rounds: {MANY}, epochs: {MANY}}}"
    write("experiments:\n" + "".join(f"  e{number}: {keys}\n" for number in range(6)))
    done = mbb("run")
    assert (done.exit_code, "the limit is 200,000" in done.stderr) == (2, True)
    assert len(made) < 100


def test_an_experiment_gives_its_terms_to_data_sets_that_lack_their_own(as_json, table):
    table("t.csv")
    write("""
defaults: {methods: logistic, splits: 2, train_share: 0.8}
experiments:
  e: {datasets: [t.csv, {path: t.csv, train_share: 0.2}], cost: {yes: 3}}
""")
    data = as_json("run")
    assert [(one["name"], one["train"]) for one in data["datasets"]] == [
        ("t (train_share=0.8)", 48),
        ("t (train_share=0.2)", 12),
    ]
    assert {one["metric"] for one in data["results"]} == {"cost"}
