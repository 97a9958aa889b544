import re
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from harness import GCC, c_rows, c_runner, in_float32, loans, onnx_inputs, onnx_session

from mbbcli.classifier import Classifier
from mbbcli.engine.posteriors.estimate import Priors

SAVED = Path(__file__).parent.parent / "saved_models"
KEPT = [path for path in sorted(SAVED.glob("*/*.npz")) if path.stem.endswith(("mlp", "prototypes"))]


@pytest.fixture
def check(mbb, json_of, tmp_path):
    """Both exports against `mbb predict`."""

    def run(model, table):
        table, shown = in_float32(table), json_of("show", model)
        stated = json_of("predict", model, "-", "--proba", table=table)
        labels, expected = stated.pop("prediction"), pd.DataFrame(stated).to_numpy()
        for name in ("model.h", "model.onnx"):
            assert mbb("export", model, "--out", tmp_path / name).exit_code == 0
        in_c = c_runner(tmp_path / "model.h", len(shown["labels"]), "-O1")
        best, shares = in_c(c_rows(table, shown["columns"]))
        session = onnx_session(tmp_path / "model.onnx")
        of_onnx = session.run(["prediction", "probabilities"], onnx_inputs(table, shown["columns"]))
        for predicted, found in [(np.array(shown["labels"])[best], shares), of_onnx]:
            assert np.mean(np.abs(found - expected).max(axis=1) <= 0.002) >= 0.999
            assert np.mean(predicted == labels) >= 0.999

    return run


@pytest.mark.parametrize("kind", ["scaled", "mlp", "prototypes"])
def test_exports_agree_on_gaps_new_categories_and_wild_values(check, trained, kind):
    check(trained(kind), loans(2000, 1, wild=True))


@pytest.mark.parametrize("path", KEPT, ids=lambda path: str(path.relative_to(SAVED)))
def test_models_of_every_format_export(check, path):
    rng = np.random.default_rng(0)
    table = {"size": rng.normal(1, 2, 1000), "age": rng.choice([1, 4, 5.5, 9, 1e30, np.nan], 1000)}
    coats = rng.choice(np.array(["short", "long", "curly", None]), 1000)
    towns = rng.choice([f"t{number}" for number in range(10)], 1000)
    check(path, pd.DataFrame(table | {"coat": coats, "town": towns}))


def test_the_majority_rule_exports_with_its_costs(check, trained, tmp_path):
    model = Classifier.load(trained("scaled"))
    rule = Priors(np.array([0.2, 0.5, 0.3], np.float32))
    replace(model, rule=rule, kind="majority", profile=None).save(tmp_path / "m.npz")
    check(tmp_path / "m.npz", loans(20, 1))


def test_the_constants_take_no_more_than_the_stated_bytes(mbb, json_of, trained, tmp_path):
    source = '#include <stdio.h>\n#include "m.h"\nint main(void) {printf("%zu", sizeof mbb_data);}'
    for kind in ("scaled", "mlp", "prototypes"):
        mbb("export", trained(kind), "--out", tmp_path / "m.h")
        assert int(output_of(source, tmp_path)) <= json_of("show", trained(kind))["bytes"]


def output_of(source, folder):
    (folder / "main.c").write_text(source)
    subprocess.run([*GCC, "main.c", "-lm"], cwd=folder, check=True)
    return subprocess.run([folder / "a.out"], capture_output=True, check=True).stdout.decode()


def test_names_stay_text_and_two_models_share_a_program(mbb, trained, tmp_path):
    odd = ["*/ #error /*", 'a"b\\', "??/", "$name %s {0}", "犬\u202e\n7"]
    table = pd.DataFrame({odd[0]: np.resize(odd, 60), "prediction": np.arange(60) % 7, "t0": 0.5})
    table = table.assign(**{odd[1]: np.resize(odd, 60)}).to_csv(index=False)
    flags = ["--prototypes", 1, "--estimator", "kernel", "--independent", "--jobs", 1]
    mbb("train", "-", *flags, "--out", tmp_path / "m.npz", input=table)
    mbb("export", tmp_path / "m.npz", "--out", tmp_path / "odd.h", "--name", "odd")
    mbb("export", trained("mlp"), "--out", tmp_path / "m.h")
    source = """
        #define ODD_NAMES
        #include <stdio.h>
        #include "odd.h"
        #include "m.h"
        int main(void) {
            for (int code = 0; odd_categories_0[code]; code++) {
                float row[ODD_COLUMNS] = {(float)code, ODD_GAP};
                printf("%s|%s|", odd_categories_0[code], odd_class_names[odd_predict(row, NULL)]);
            }
            printf("%s", odd_column_names[0]);
        }"""
    *pairs, column = output_of(source, tmp_path).split("|")
    assert (sorted(pairs[::2]), pairs[1::2], column) == (sorted(odd), pairs[::2], odd[0])

    result = mbb("export", tmp_path / "m.npz", "--out", tmp_path / "m.onnx")
    assert "'prediction (2)'" in result.stderr
    session = onnx_session(tmp_path / "m.onnx")
    inputs = {each.name: np.zeros(5) for each in session.get_inputs()}
    assert session.run(None, inputs | {odd[0]: np.array(odd, object)})[0].tolist() == odd


@pytest.mark.parametrize(
    ("model", "flags", "status", "cause"),
    [
        ("plug-in", ["--out", "m.h"], 1, "--max-bytes"),
        ("mlp", ["--out", "m.c"], 2, ".h or .onnx"),
        ("mlp", ["--out", "m.h", "--name", "2 b"], 2, "--name"),
        ("mlp", ["--out", "mine.h"], 1, "did not export it"),
    ],
)
def test_a_failure_names_its_cause(mbb, tmp_path, monkeypatch, model, flags, status, cause):
    monkeypatch.chdir(tmp_path)
    Path("mine.h").write_text("int mine;")
    result = mbb("export", SAVED / "format-2" / f"{model}.npz", *flags)
    assert (result.exit_code, cause in result.stderr) == (status, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["int mine;"]


def test_the_page_runs_and_its_two_programs_agree(run_manual, tmp_path, monkeypatch, capsys):
    label, chance = re.search(
        r"(.+), with probability (\S+)", run_manual("device.md", tmp_path).stdout
    ).groups()
    page = (SAVED.parent.parent / "docs" / "device.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    exec(
        "\n".join(re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)), names := {}
    )
    (prediction,), shares = names["session"].run(None, names["inputs"])
    assert (prediction, shares.max()) == (label, pytest.approx(float(chance), abs=0.006))
    assert "True" in capsys.readouterr().out
