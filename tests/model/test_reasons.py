import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from harness import exact_shapley, loans

from mbbcli.classifier import Classifier

SAVED = Path(__file__).parent.parent / "saved_models"


def check_sums(json_of, model, table):
    rows = json_of("explain", model, "-", table=table)["rows"]
    stated = json_of("predict", model, "-", "--proba", table=table)
    assert [row["prediction"] for row in rows] == stated["prediction"]
    for place, row in enumerate(rows):
        first, second = (stated[f"p({row[key]})"][place] for key in ("prediction", "runner_up"))
        assert row["base"] + sum(row["contributions"]) == pytest.approx(row["log_odds"], abs=1e-4)
        assert first * np.exp(-row["log_odds"]) == pytest.approx(second, rel=1e-3, abs=1e-8)


@pytest.mark.parametrize("kind", ["scaled", "mlp", "prototypes"])
def test_the_parts_add_up_to_the_log_odds_of_predict(json_of, trained, kind):
    check_sums(json_of, trained(kind), loans(60, 1, wild=True))


@pytest.mark.parametrize("name", ["format-1/scaled-prototypes", "format-2/every-part"])
def test_earlier_models_and_plug_ins_are_explained(json_of, name):
    check_sums(json_of, SAVED / f"{name}.npz", pd.read_csv(SAVED / "format-2" / "table.csv")[:9])


def test_the_strongest_reason_is_that_of_exact_shapley_values(json_of, trained):
    model, table = Classifier.load(trained("scaled")), loans(60, 1)
    known = model.encoder.transform(loans(700, 0))
    rows, same = json_of("explain", trained("scaled"), "-", table=table)["rows"], []
    for row, x in zip(rows, model.encoder.transform(table), strict=True):
        pair = [model.classes.index(row[key]) for key in ("prediction", "runner_up")]
        exact = exact_shapley(model.rule, known, x, pair)
        same.append(np.abs(exact).argmax() == np.abs(row["contributions"]).argmax())
    assert np.mean(same) >= 0.9


def test_a_row_is_explained_alike_in_any_company_and_as_typed(mbb, trained):
    table = loans(8, 1).assign(ref="=[red]x", debt="1200.50", home="RENT")
    words, text = ["explain", trained("mlp"), "-", "--id", "ref"], table.to_csv(index=False)
    everyone, (alone,) = (
        list(csv.DictReader(io.StringIO(mbb(*words, *more, "--format", "csv", input=text).stdout)))
        for more in ([], ["--row", 7])
    )
    assert [alone[key] for key in ("ref", "row", "debt", "home")] == [
        "'=[red]x",
        "7",
        "1200.50",
        "RENT",
    ]
    assert float(alone["effect(debt)"]) == pytest.approx(
        float(everyone[6]["effect(debt)"]), abs=1e-4
    )
    shown = mbb(*words, input=text)
    assert (shown.stdout.count("in all"), "[red]x" in shown.stdout) == (5, True)
    assert mbb(*words, "--row", 9, input=text).exit_code == 2


def test_a_prototype_shows_the_medians_of_the_rows_that_it_wins(json_of, trained):
    model, table = Classifier.load(trained("prototypes")), loans(700, 0)
    features = model.trained.embedding(model.encoder.transform(table))
    winners = np.linalg.norm(features[:, None] - model.trained.model.centres, axis=2).argmin(axis=1)
    for place, shown in enumerate(json_of("show", trained("prototypes"))["prototypes"]):
        won, values = table[winners == place], shown["values"]
        assert shown["rows"] == len(won)
        assert bool(values) == (len(won) >= 5)
        if values:
            low, high = won["debt"].quantile([0.5 - 1 / len(won), 0.5 + 1 / len(won)])
            assert low - 0.1 <= values["debt"] <= high + 0.1
            assert (values["income"] is None) == (won["income"].isna().mean() > 0.5)
            is_blank = won["home"].isna().mean() > 0.5
            assert values["home"] in ([None] if is_blank else won["home"].mode().tolist())


def test_effects_are_those_of_a_known_rule(mbb, json_of, tmp_path):
    rng, out = np.random.default_rng(0), tmp_path / "m.npz"
    table = pd.DataFrame(rng.normal(size=(2000, 3)), columns=["$a$", "b", "noise"])
    table["y"] = 2 * table["$a$"] + table["b"] > rng.logistic(size=2000)
    flags = ["--hidden", 8, "--objective", "cross-entropy", "--estimator", "kernel", "--jobs", 1]
    mbb("train", "-", *flags, "--out", out, input=table.to_csv(index=False))
    mean_size = (2 / np.pi) ** 0.5
    expected = {"$a$": 2 * mean_size, "b": mean_size, "noise": 0}
    assert json_of("show", out)["effects"] == pytest.approx(expected, abs=0.25)
    mbb("plot", "effects", out, "--column", "$A$", "--out", tmp_path / "e.svg")
    drawn = (tmp_path / "e.svg").read_text()
    assert ("$a$" in drawn, "noise" in drawn) == (True, False)


def test_effects_are_drawn_for_categories_but_not_for_earlier_models(mbb, trained, tmp_path):
    mbb("plot", "effects", trained("mlp"), "--out", tmp_path / "e.svg")
    assert all(word in (tmp_path / "e.svg").read_text() for word in ("Rent", "(blank)", "late"))
    earlier = mbb("plot", "effects", SAVED / "format-2" / "mlp.npz", "--out", tmp_path / "e.svg")
    assert "Train it again" in earlier.stderr


def test_what_a_model_remembers_is_no_training_row(trained):
    model = Classifier.load(trained("prototypes"))
    rows = model.encoder.transform(loans(700, 0))[:, model.encoder.levels == 0]
    for kept in (model.profile.background, model.profile.typical):
        gaps = np.abs(kept[:, None, model.encoder.levels == 0] - rows)
        assert np.nanmax(gaps, axis=2).min() > 2e-3
