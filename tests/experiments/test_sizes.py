"""The bytes of mbb's models, in each form of the results."""

import io
import json
import shutil
from pathlib import Path

import pandas as pd

from mbbcli.classifier import Classifier
from mbbcli.data.sources import open_source
from mbbcli.engine.settings import Settings

COMMAND = ("compare", "gauss2", "--method", "mbb", "--method", "majority", "--prototypes", 3)
COMMAND += ("--estimator", "kernel", "--rounds", 1, "--splits", 2, "--out", "out")


def test_a_result_has_the_classifiers_size_and_a_peer_has_none(mbb, as_json):
    settings = Settings(prototypes=3, estimator="kernel", rounds=1)
    sizes = [Classifier.fit(open_source("gauss2").whole(s), settings, s).size for s in (0, 1)]
    assert [result["bytes"] for result in as_json(*COMMAND)["results"]] == [max(sizes), None]

    stored = pd.read_csv("out/results.csv")
    printed = pd.read_csv(io.StringIO(mbb("report", "out", "--format", "csv").stdout))
    assert stored.iloc[:, -1].fillna(0).tolist() == [*sizes, 0, 0]
    assert printed["bytes"].fillna(0).tolist() == [max(sizes), 0]


def test_the_largest_size_is_tabled_on_request_or_under_a_budget(mbb):
    assert "Table 7" not in mbb(*COMMAND).stdout
    file = next(f for f in Path("out/trials").iterdir() if json.loads(f.read_text())["bytes"])
    file.write_text(json.dumps(json.loads(file.read_text()) | {"bytes": 123_456}))
    table = mbb("report", "out", "--table", "sizes").stdout
    assert table == mbb("report", "out", "--table", 7).stdout
    assert [line.split()[-1] for line in table.splitlines()[-2:]] == ["123,456", "-"]

    (design,) = Path("out/experiments").iterdir()
    design.write_text(design.read_text().replace('"given":["', '"given":["max_bytes","'))
    assert mbb("report", "out").stdout.endswith(table)


def test_sizes_of_peers_alone_are_refused_before_any_trial(mbb, fits):
    done = mbb("compare", "gauss2", "--method", "toy_estimators:Guess", "--table", "sizes")
    assert (done.exit_code, "mbb's own methods" in done.stderr, fits()) == (2, True, [])


def test_an_old_store_has_no_sizes(mbb):
    shutil.copytree(Path(__file__).parents[1] / "saved_stores/format-1/store", "old")
    printed = mbb("report", "old", "--format", "json").stdout  # one of its trials failed
    assert {result["bytes"] for result in json.loads(printed)["results"]} == {None}
    assert "an older mbb" in mbb("report", "old", "--table", "sizes").stderr
    assert "no sizes" in mbb("plot", "size", "old").stderr
