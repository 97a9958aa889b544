"""What a model file tells of its training rows, and what it does not."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mbbcli.model.file import read_model_file
from mbbcli.model.sketch import Sketch
from mbbcli.sklearn import MBBClassifier


def measurements(rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    return table.assign(tone=rng.choice(["Dark", "pale", None], rows), y=(table.a > 0) * 1)


@pytest.mark.parametrize("trainer", ["command", "python"])
def test_evaluate_says_how_much_was_trained_on(mbb, tmp_path, trainer):
    model, train, new = tmp_path / "m.npz", measurements(1500, 0), measurements(1500, 1)
    if trainer == "command":
        mbb("train", "-", "--estimator=kernel", "--out", model, input=train.to_csv(index=False))
    else:
        fitted = MBBClassifier(estimator="kernel").fit(train.drop(columns="y"), train.y)
        fitted.classifier_.save(model)

    def evaluated(*parts):
        text = pd.concat(parts).to_csv(index=False)
        result = mbb("evaluate", model, "-", "--label", "y", "--format", "json", input=text)
        facts = json.loads(result.stdout)
        return facts["trained_on"], facts["trained_share"], "too hopeful" in result.stderr

    assert evaluated(new) == (False, 0, False)
    assert evaluated(train[::-1]) == (True, 1, True)
    assert evaluated(train, new) == (False, pytest.approx(0.5, abs=0.1), True)
    assert evaluated(train[:400]) == (False, pytest.approx(1, abs=0.25), True)


@pytest.mark.parametrize("values", [2, 6, 12, 30, 10**6])
@pytest.mark.parametrize(("trained", "new"), [(10, 500), (300, 5000), (3000, 3000), (20_000, 50)])
def test_new_rows_raise_no_alarm_though_they_equal_old_ones_by_chance(values, trained, new):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        old, fresh = (pd.DataFrame(rng.integers(values, size=(n, 3))) for n in (trained, new))
        assert Sketch.of(old, has_copies=False).overlap(fresh) == (False, 0)


def test_pasted_rows_are_known_whatever_their_repeats():
    rows = measurements(200, 0)
    assert Sketch.of(pd.concat([rows] * 3), has_copies=True).overlap(rows) == (True, 1)


@pytest.mark.parametrize("rows", [40, 2000, 200_000])
def test_the_sketch_is_small_and_vouches_for_no_single_row(rows):
    table = measurements(rows, 0)
    sketch = Sketch.of(table, has_copies=False)
    assert len(sketch.signs) <= min(2000, rows / 8)  # hexadecimal digits: half a bit for each row
    assert sketch.agreement < 0.7
    assert sketch.overlap(table[:1]) == (False, 0)


def test_a_file_without_a_sketch_keeps_its_exact_check(mbb):
    folder = Path(__file__).parent.parent / "saved_models" / "format-2"
    lines = (folder / "table.csv").read_text(encoding="utf-8").splitlines()
    result = mbb("evaluate", folder / "mlp.npz", "-", "--format=json", input="\n".join(lines[:-1]))
    facts = json.loads(result.stdout)
    assert (facts["trained_on"], facts["trained_share"]) == (False, None)


@pytest.mark.parametrize("flags", [[], ["--text", "town"], ["--model", "plug-in"]])
def test_the_file_names_no_category_that_occurs_once(mbb, tmp_path, flags):
    table = measurements(300, 0)
    table.insert(0, "town", [f"Lone{k}" if k < 100 else f"Big{k % 3}" for k in range(300)])
    table.insert(0, "name", [f"Lone{k} Ranger" for k in range(300)])
    flags = ["--keep", "name", "--out", tmp_path / "m.npz", *flags]
    assert mbb("train", "-", *flags, input=table.to_csv(index=False)).exit_code == 0
    _, description, arrays = read_model_file(tmp_path / "m.npz")
    assert b"Big1" in description
    assert b"lone" not in b"".join([description, *(a.tobytes() for a in arrays.values())]).lower()


def test_a_lone_column_of_ids_is_refused_and_no_notice_advises_keeping_it(mbb):
    text = "name,y\n" + "".join(f"n{k},{k % 2}\n" for k in range(60))
    assert "--keep" not in mbb("train", "-", input=text).stderr
    assert "No value recurs in 'name'" in mbb("train", "-", "--keep=name", input=text).stderr
