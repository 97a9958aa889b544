"""Frames, arrays and lists give the features that the same table gives as a file."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from mbbcli.data.frames import as_frame, model_features, training_features
from mbbcli.data.sources import Reading, open_source
from mbbcli.errors import MbbError

COLUMNS = {
    "size": [1.5, None, 3.0, 4.0, 0.5, 2.0],
    "colour": ["Red", "blue", None, "red ", "", "blue"],
    "picked": [datetime.datetime(2024, 1, day) for day in (1, 2, 2, 3, 5, 8)],
    "pips": [3, 0, None, 7, 7, 1],
    "price": ["$5", "?", "6.5", "7", "NA", "1,000"],
    "wait": [datetime.timedelta(hours=hours) for hours in (1, 2, 30, 1, 0, 4)],
}
ROWS = [list(row) for row in zip(*COLUMNS.values(), strict=True)]
FORMS = {
    "pandas": pd.DataFrame(COLUMNS, index=[5, 5, 3, 2, 1, 0]),
    "pandas, nullable": pd.DataFrame(COLUMNS).convert_dtypes(),
    "pandas, objects": pd.DataFrame(COLUMNS, dtype=object),
    "pandas, no names": pd.DataFrame(ROWS),
    "polars": pl.DataFrame(COLUMNS),
    "polars, dates": pl.DataFrame(COLUMNS).cast({"picked": pl.Date}),
    "lists": ROWS,
    "object array": np.array(ROWS, object),
}


@pytest.fixture
def from_file(tmp_path):
    waits = [f"{wait.total_seconds() / 3600:.0f}:00" for wait in COLUMNS["wait"]]
    pd.DataFrame(COLUMNS).assign(wait=waits, y=[0, 1] * 3).to_csv(tmp_path / "t.csv", index=False)
    return open_source(str(tmp_path / "t.csv"))


def assert_same(features, source):
    expected = source.whole(0).features
    pd.testing.assert_frame_equal(features.set_axis(expected.columns, axis=1), expected)


@pytest.mark.parametrize("form", FORMS)
def test_training_rows(from_file, caplog, form):
    features, schema, _ = training_features(as_frame(FORMS[form]))
    assert_same(features, from_file)
    assert "dates. To use them" in caplog.text
    assert_same(model_features(FORMS[form], schema), from_file)


@pytest.mark.parametrize("form", FORMS)
def test_new_rows_for_a_model_of_a_file(from_file, form):
    assert_same(model_features(FORMS[form], from_file.schema), from_file)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"code": pd.Categorical([1, 2, 1])}),
        pl.DataFrame({"code": ["1", "2", "1"]}).cast(pl.Categorical),
    ],
)
def test_declared_categories_stay_categories_whatever_comes_later(frame):
    _, schema, _ = training_features(as_frame(frame))
    codes = model_features([[2.0], [np.nan]], schema)["code"]
    assert (codes[0], codes.isna()[1]) == ("2", True)


def test_truth_values_are_numbers():
    features, schema, _ = training_features(as_frame(pd.DataFrame({"b": [True, False]})))
    assert list(features["b"]) == [1, 0]
    np.testing.assert_equal(model_features([[True], [None]], schema)["b"].to_numpy(), [1, np.nan])


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        ([[1.0], ["oops"], [2.5]], "row 2, column 'x1': 'oops'"),
        ([[1.0, "a"], [np.inf, "a"], [2, "b"]], "row 2, column 'x1': 'inf'"),
        ([[1, 2], [3]], "equally long rows"),
    ],
)
def test_what_is_no_table_of_features_is_refused(x, cause):
    with pytest.raises(MbbError, match=cause):
        training_features(as_frame(x))


@pytest.mark.parametrize("header", ["", "1,2,3\n"], ids=["no header", "numbers for names"])
def test_the_numbers_that_pandas_gives_to_columns_are_no_names(tmp_path, header):
    (tmp_path / "t.csv").write_text(f"{header}.5,10,a\n.7,30,b\n.2,20,a\n")
    schema = open_source(str(tmp_path / "t.csv"), Reading(header=bool(header))).schema
    features = model_features(pd.DataFrame([[0.1, 40]]), schema)
    assert features.to_dict("list") == {"1": [0.1], "2": [40]}
