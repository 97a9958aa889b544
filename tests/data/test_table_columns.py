"""What the reader makes of labels, cells and whole columns."""

import logging

import numpy as np
import pandas as pd
import pytest

from mbbcli.data.frames import training_features
from mbbcli.data.sources import Reading, open_source
from mbbcli.errors import MbbError
from mbbcli.model.encoding import Encoder

ROWS = 60
RNG = np.random.default_rng(0)
X = RNG.normal(size=ROWS).round(3)


def cycle(*values):
    return [values[row % len(values)] for row in range(ROWS)]


@pytest.fixture
def read(tmp_path, caplog):
    caplog.set_level(logging.INFO, "mbbcli")

    def read(columns=None, y=None, **flags):
        table = pd.DataFrame({**(columns or {}), "x": X, "y": cycle("a", "b") if y is None else y})
        table.to_csv(tmp_path / "table.csv", index=False)
        return open_source(str(tmp_path / "table.csv"), Reading(**flags)).whole(0)

    return read


@pytest.mark.parametrize(
    ("typed", "classes"),
    [
        (["10", "9", "5"], ("5", "9", "10")),
        (["007", "7", "NA"], ("007", "7", "NA")),
        (["1", "1", "1.0", "2"], ("1", "2")),
        (["0.5", "1.5"], ("0.5", "1.5")),
        (["Yes", "Yes", "yes ", "no"], ("no", "Yes")),
        (["a", "A"], ("A", "a")),
        (["TRUE", "FALSE"], ("FALSE", "TRUE")),
        (["None", "null", "+", "-"], ("+", "-", "None", "null")),
        (["12345678901234567890", "12345678901234567891"], None),
    ],
)
def test_labels_come_back_as_typed(read, typed, classes):
    rows = read(y=cycle(*typed))
    assert rows.classes == (classes or tuple(typed))
    assert len(rows) == ROWS


def test_merged_spellings_are_reported_and_can_be_kept_apart(read, caplog):
    assert len(read(y=cycle("AA", "AA", "Aa", "bb")).classes) == 2
    assert "'Aa' as 'AA'" in caplog.text
    assert len(read(y=cycle("AA", "AA", "Aa", "bb"), text=["y"]).classes) == 3


@pytest.mark.parametrize("labels", [["a", "b", ""], ["a", "b", "?"], ["1", "2", "NA"]])
def test_rows_without_a_label_are_left_out_and_counted(read, caplog, labels):
    rows = read(y=cycle(*labels))
    assert list(rows.features["x"]) == [x for row, x in enumerate(X) if row % 3 < 2]
    assert "20 rows with no label, the first at row 4 of the file" in caplog.text


@pytest.mark.parametrize(
    ("labels", "reason"),
    [
        (X, "looks continuous"),
        (RNG.integers(100, 300, ROWS), "looks continuous"),
        (cycle("a"), "one class"),
        (cycle(""), "is empty"),
        ([f"n{row}" for row in range(ROWS)], "like an id"),
    ],
)
def test_labels_that_are_no_classes_are_refused(read, labels, reason):
    with pytest.raises(MbbError, match=f"'y'.*{reason}.*--label"):
        read(y=labels)


def test_many_small_classes_are_classes(read):
    assert len(read(y=np.arange(ROWS) % 40).classes) == 40


@pytest.mark.parametrize("label", ["group", "GROUP", "1"])
def test_the_label_is_found_by_name_or_number(read, label):
    rows = read({"group": cycle("u", "v", "w")}, label=label)
    assert (rows.classes, list(rows.features)) == (("u", "v", "w"), ["x", "y"])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("name", [f"n{row}" for row in range(ROWS)]),
        ("name", [f"n{row % 55}" for row in range(ROWS)]),
        ("n", np.arange(ROWS) + 100),
        ("n", RNG.permutation(ROWS)),
        ("n", np.sort(RNG.permutation(2 * ROWS)[:ROWS])),
        ("patient_id", RNG.integers(10**6, size=ROWS)),
        ("day", cycle("2024-01-31", "2024-02-01")),
        ("day", cycle("31.01.2024 10:00", "1.2.2024 11:30")),
    ],
)
def test_ids_and_dates_are_left_out_with_a_notice(read, caplog, name, values):
    assert list(read({name: values}).features) == ["x"]
    assert f"Left out {name!r}" in caplog.text
    assert list(read({name: values}, keep=[name]).features) == [name, "x"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("salary", np.sort(RNG.permutation(10**5)[:ROWS])),
        ("index", X + 1),
        ("paid", RNG.permutation(10**5)[:ROWS]),
        ("store_id", cycle(1, 2, 3)),
    ],
)
def test_real_features_stay(read, name, values):
    np.testing.assert_allclose(read({name: values}).features[name], values)


def test_constant_empty_and_dropped_columns_go(read, caplog):
    rows = read({"same": 1, "word": "w", "none": "", "z": -X}, drop=["z"])
    assert list(rows.features) == ["x"]
    assert "'same', 'word': constant" in caplog.text
    assert "'none': empty" in caplog.text


def test_missing_cells_are_counted(read, caplog):
    rows = read({"n": cycle("1", "", "?", " NA ", "2.5"), "t": cycle("u", "?", "None")})
    assert rows.features.isna().sum().to_dict() == {"n": 36, "t": 20, "x": 0}
    assert "56 missing cells" in caplog.text


@pytest.mark.parametrize("row", [0, 41])
@pytest.mark.parametrize("word", ["oops", "inf", "-Infinity", "1e999", "<0.1", "True"])
@pytest.mark.parametrize("values", [X, cycle(0, 1)], ids=["measured", "binary"])
def test_a_stray_word_is_an_error_with_its_place(read, values, word, row):
    cells = list(values)
    cells[row] = word
    with pytest.raises(MbbError, match=f"row {row + 2}, column 'n': '{word}'"):
        read({"n": cells})


def test_numbers_with_units_are_not_taken_for_ids(read):
    with pytest.raises(MbbError, match="row 2, column 'n'"):
        read({"n": [f"{x} kg" for x in X]})


@pytest.mark.parametrize("levels", [("1", "2", "3+"), ("true", "false"), ("a", "b", "3")])
def test_levels_are_categories_with_a_notice(read, caplog, levels):
    assert read({"n": cycle(*levels)}).features["n"].nunique() == len(levels)
    assert "Read as categories: 'n'" in caplog.text


def test_spellings_of_a_category_are_one(read):
    assert read({"t": cycle("Red", " red", "RED", "blue")}).features["t"].nunique() == 2


def test_flags_that_change_the_rows_change_the_fingerprint(tmp_path):
    path = tmp_path / "table.csv"
    pd.DataFrame({"u": cycle(1, 2, 4), "v": cycle(0, 5), "y": cycle("a", "b")}).to_csv(
        path, index=False
    )
    flags = [{}, {"label": "u"}, {"drop": ["v"]}, {"drop_duplicates": True}, {"test": str(path)}]
    assert len({open_source(str(path), Reading(**given)).fingerprint for given in flags}) == 5
    assert len(open_source(str(path), Reading(drop_duplicates=True)).whole(0)) == 6


@pytest.mark.parametrize("tick", ["x", "1", "TRUE"])
def test_a_tick_box_is_a_feature(read, tick):
    features = read({"member": cycle(tick, tick, "")}).features
    assert list(features) == ["member", "x"]
    assert len(np.unique(Encoder.fit(features).transform(features)[:, 0])) == 2


@pytest.mark.parametrize(
    ("cells", "groups", "notice"),
    [
        (cycle("aBx", "Abx"), cycle(0, 1), None),
        (cycle("aBx", "aBX", "abx", "ABX", "abx"), cycle(0, 1, 2, 2, 2), "'ABX' as 'abx'"),
        (cycle("New York", "new york", "NEW YORK", "Rome"), cycle(0, 0, 0, 1), "as 'New York'"),
        ([*cycle("red", "blue")[:-1], "bLue"], cycle(0, 1), "'bLue' as 'blue'"),
        ([*cycle("iPad", "iPod")[:-1], "ipod"], cycle(0, 1), "'ipod' as 'iPod'"),
    ],
)
def test_case_parts_common_spellings_unless_typing_explains_it(read, caplog, cells, groups, notice):
    assert list(pd.factorize(read({"t": cells}).features["t"])[0]) == groups
    assert notice in caplog.text if notice else "In 't'" not in caplog.text


def test_whole_numbers_with_various_endings_are_codes(read):
    codes = [f"{1990 + row % 15}{('FAIL', 'PASS')[row % 2]}" for row in range(ROWS)]
    assert list(read({"code": codes}).features["code"]) == [code.lower() for code in codes]
    with pytest.raises(MbbError, match="row 2, column 'n'"):
        read({"n": [f"{row % 30}kg" for row in range(ROWS)]})


def test_times_with_points_are_told_from_dates(read):
    times = {"t": cycle("18.00.00", "10.11.12", "9.30.00")}
    assert list(read(times).features["t"]) == cycle(64_800, 36_672, 34_200)
    assert list(read(times, time="t").times) == cycle(64_800, 36_672, 34_200)
    assert list(read({"t": cycle("18.01.00", "10.11.12")}).features) == ["x"]


def test_a_column_may_have_thousands_of_categories(tmp_path):
    codes = [f"k{code}" for code in np.random.default_rng(0).integers(3000, size=30_000)]
    table = pd.DataFrame({"code": codes, "note": [f"n{row}" for row in range(30_000)]})
    table.assign(y=np.arange(30_000) % 2).to_csv(path := tmp_path / "many.csv", index=False)
    assert open_source(str(path)).whole(0).features.to_dict("list") == {"code": codes}
    assert open_source(str(path), Reading(keep=["note"])).schema.text == ("code", "note")
    assert list(training_features(table)[0]["code"]) == codes


@pytest.mark.parametrize("row", [0, 41])
@pytest.mark.parametrize("gap", ["#DIV/0!", "#VALUE!", "#WERT!", ".", " . "])
def test_error_values_and_a_lone_point_are_gaps_among_numbers(read, gap, row):
    cells = [gap if place == row else x for place, x in enumerate(X)]
    expected = np.where(np.arange(ROWS) == row, np.nan, X)
    np.testing.assert_array_equal(read({"n": cells}).features["n"], expected)


def test_an_error_value_is_no_class(read):
    assert read(y=cycle("a", "b", "#REF!")).classes == ("a", "b")


@pytest.mark.parametrize(
    ("values", "gaps"),
    [(("EU", "NA", "AS"), 0), (("APAC", "NA", ""), 20), (("red", "NA", "blue"), 20)],
)
def test_na_among_abbreviations_is_one_of_them(read, values, gaps):
    assert read({"t": cycle(*values)}).features["t"].isna().sum() == gaps


def test_a_rare_word_that_recurs_among_few_numbers_is_a_level(read, caplog):
    cells = [*cycle(9, 10, 11, 12)[:-2], "other", "other"]
    assert set(read({"n": cells}).features["n"]) == {"9", "1E+1", "11", "12", "other"}
    assert "'other' recurs" in caplog.text
    with pytest.raises(MbbError, match="row 60, column 'n': 'other'"):
        read({"n": [*X[:-2], "other", "other"]})


def test_clock_times_are_seconds_unless_they_may_be_minutes(read):
    assert set(read({"t": cycle("8:30", "0:01", "1:00 pm")}).features["t"]) == {30600, 60, 46800}
    with pytest.raises(MbbError, match="'58:12' may start with hours or minutes"):
        read({"t": cycle("1:02:03", "58:12")})


@pytest.mark.parametrize("dates", [("2024-01-15", "2024-02-15"), ("5 Jan 2024", "1/2/24 10:00")])
def test_dates_are_no_classes(read, dates):
    with pytest.raises(MbbError, match=r"'y'.*holds dates.*--label"):
        read(y=cycle(*dates))
    assert set(read(y=cycle(*dates), text=["y"]).classes) == set(dates)


def test_numbers_with_leading_zeros_get_a_notice(read, caplog):
    codes = {"zip": cycle("90210", "01234", "10001"), "dose": cycle("0", "0.5", "10")}
    assert read(codes, text=["zip"]).features["zip"][1] == "01234"
    assert "leading zeros" not in caplog.text
    assert read(codes).features["zip"][1] == 1234
    assert "Read 'zip' as numbers, despite leading zeros as in '01234'" in caplog.text


def test_a_column_that_id_takes_from_the_features_is_named(read, caplog):
    assert list(read({"a": X**2}, id=["a"], keep=["a"]).features) == ["a", "x"]
    assert "--id" not in caplog.text
    assert list(read({"a": X**2}, id=["a"]).features) == ["x"]
    assert "Left out 'a': named with --id. To use a column, give --keep." in caplog.text
    with pytest.raises(MbbError, match="'x' is an --id, 'who' is the --group, 'y' is the label"):
        read({"who": cycle("p", "q", "r")}, id=["x"], group="who")


def test_a_typo_says_how_its_row_is_counted(read):
    with pytest.raises(MbbError, match=r"row 9, column 'a'.*Rows are counted from the top"):
        read({"a": [*X[:7], "1.2.3", *X[8:]]})


@pytest.mark.parametrize("end", ["", "\n", ",,\n", "Source: the registry\n"])
def test_skipped_lines_cost_vast_whole_numbers_no_digits(tmp_path, end):
    serials = [10**18 + row % 7 for row in range(ROWS)]
    rows = "".join(f"{serial},{-serial},{'ab'[serial % 2]}\n" for serial in serials)
    (tmp_path / "table.csv").write_text(f"up,down,y\n{rows}{end}")
    features = open_source(str(tmp_path / "table.csv")).whole(0).features
    assert features.to_dict("list") == {"up": serials, "down": [-serial for serial in serials]}
