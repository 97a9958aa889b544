"""A later file is read by the training table's columns and types."""

import numpy as np
import pytest

from mbbcli.data.sources import Reading, open_source
from mbbcli.data.tables.matching import read_new_rows, read_test_table
from mbbcli.errors import MbbError

HEADER = "id,size,rooms,kind\n"
ROWS = "p,1.5,1,cat\nq,2.5,3+,dog\nr,0.5,3+,cat\ns,4,1,dog\n"


@pytest.fixture
def files(tmp_path):
    def write(training, later):
        (tmp_path / "training.csv").write_text(training)
        (tmp_path / "later.csv").write_text(later)
        return str(tmp_path / "training.csv"), str(tmp_path / "later.csv")

    return write


@pytest.fixture
def features(files):
    def read(later, training=HEADER + ROWS):
        first, second = files(training, later)
        return read_new_rows(second, Reading(), open_source(first).schema).features

    return read


@pytest.mark.parametrize(
    "later",
    [
        HEADER + "z,7,1,cat\n",
        "rooms,note,size\n1.0,hello,7\n",
        "ROOMS ; Size\n1;7,0\n",
        "New pets,May\n\nsize,rooms\n7,1\n",
        "z,7,1,cat\n",
        "z,7,1\n",
        "7,1",
    ],
)
def test_one_row_in_any_shape(features, later):
    assert features(later).to_dict("list") == {"size": [7], "rooms": ["1"]}


@pytest.mark.parametrize("later", ["z,7,3+\nw,7,1\nv,7,1\n", "a,b,c\nz,7,3+\nw,7,1\nv,7,1\n"])
def test_a_model_without_names_goes_by_position(features, later):
    assert list(features(later, training=ROWS)["2"]) == [7, 7, 7]


def test_a_model_of_words_alone_loses_no_row(features):
    training = "shape,tone,kind\nround,dark,a\nflat,pale,b\nround,pale,b\nflat,dark,a\n"
    assert len(features("round,dark\nround,pale\n", training)) == 2
    with pytest.raises(MbbError, match=r"lacks the columns 'shape', 'tone'.*--no-header"):
        features("form,colour\nround,dark\nflat,pale\n", training)


def test_every_row_is_kept_but_blank_ones(features):
    rows = features(HEADER + "z,7,1,\n\nNA,NA,NA,NA\nw,,,\nz,7,1,\n,,,\n")
    np.testing.assert_equal(rows["size"].to_numpy(), [7, np.nan, np.nan, 7])


@pytest.mark.parametrize(
    "later", ["x\n1.5\n\n3\n\n", 'x\n1.5\n""\n3\n', "x\n1,5\nNA\n3\n", "1.5\n?\n3"]
)
def test_a_lone_column_keeps_its_gaps(features, later):
    rows = features(later, training="x,y\n1,a\n2,a\n3,b\n4,b\n")
    np.testing.assert_equal(rows["x"].to_numpy(), [1.5, np.nan, 3])


def test_a_doubtful_mark_is_the_training_tables(features):
    training = "x;z;y\n1,5;1;a\n2;5;a\n3;2;b\n4;7;b\n"
    assert list(features("x;z\n1,234;1\n", training)["x"]) == [1.234]
    with pytest.raises(MbbError, match="--decimal"):
        features("size;rooms\n1,234;1\n")


@pytest.mark.parametrize(
    ("later", "cause"),
    [
        ("id,rooms\nz,1\n", "lacks the column 'size'"),
        ("a,b\n7,1\n", "lacks the columns 'size', 'rooms'"),
        ("size,rooms,size\n7,1,8\n", "two columns named 'size'"),
        ("size,rooms\nbig,1\nsmall,1\n", "row 2, column 'size'"),
        ("1,2,3,4,5\n", "5 columns.* 4 or 3 or 2"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(features, later, cause):
    with pytest.raises(MbbError, match=cause):
        features(later)


def test_test_labels_take_the_models_numbers(files, caplog):
    first, second = files(HEADER + ROWS, "kind,size,rooms\nDOG,1,1\nNA,1,1\nbird,2,1\n")
    rows = read_test_table(second, Reading(), open_source(first).schema, ("cat", "dog"))
    assert (rows.classes, list(rows.labels)) == (("cat", "dog", "bird"), [1, 2])
    assert "1 row with a label unseen in training, 'bird'" in caplog.text


def test_a_given_test_table_is_used_as_it_is(files):
    first, second = files(HEADER + ROWS, "kind,rooms,size\ndog,1,9\n")
    train, test = open_source(first, Reading(label="4", test=second)).split(3)
    assert (len(train), list(test.labels)) == (4, [1])
    assert test.features.to_dict("list") == {"size": [9], "rooms": ["1"]}


def test_data_that_equal_numeric_names_are_no_header(features):
    training = "0,1,kind\n.5,.1,a\n.2,.3,b\n.7,.9,a\n"
    assert len(features("5,3\n0,1\n2,2\n", training)) == 3


SHOPS = "brand,size,y\nAral,1,a\nTotal,2,b\nAral,5,b\nTotal,1,a\n"


@pytest.mark.parametrize(
    ("later", "sizes"),
    [
        ("brand,size\nAral,1\n,\nAral,3\nTotal,4\n,\n,\n", [1, np.nan, 3, 4]),
        ("brand;size\n;\n\nAral;3\n", [np.nan, 3]),
        ("\t\nAral\t3\n", [np.nan, 3]),
        ("brand,size\nAral,3\n,\nSource: the shops\n", [3]),
        ("name,brand,size\np,Aral,1\nq,Aral,3\nTotal,,4\n", [1, 3]),
    ],
)
def test_every_record_is_a_row(features, later, sizes):
    np.testing.assert_equal(features(later, SHOPS)["size"].to_numpy(), sizes)


@pytest.mark.parametrize("units", [",cm,", "-,[cm],-"])
def test_units_are_skipped_alike_in_training_and_later(features, caplog, units):
    caplog.set_level("INFO", "mbbcli")
    table = SHOPS.replace("\n", f"\n{units}\n", 1)
    assert list(features(table, table)["size"]) == [1, 2, 5, 1]
    assert caplog.text.count("units in row 2 skipped") == 2


def test_a_level_under_the_header_is_no_unit(features):
    assert list(features("size,rooms\n,3+\n1,1\n2,1\n")["rooms"]) == ["3+", "1", "1"]


def test_na_is_what_it_was_in_training(features):
    training = "region,tone,y\nEU,dark,a\nNA,dark,b\nEU,NA,b\nNA,pale,a\n"
    assert features("region,tone\nNA,NA\n", training).isna().to_numpy().tolist() == [[False, True]]


@pytest.mark.parametrize(("trained", "later"), [("1", "1.0"), ("1.0", "1")])
def test_a_code_is_the_same_with_or_without_point_zero(files, trained, later):
    training = f"code,y\n{trained},{trained}\n01,2\n{trained},2\n"
    first, second = files(training, f"code,y\n{later},{later}\n01,2\n")
    test = open_source(first, Reading(text=["code", "y"], test=second)).test
    assert (list(test.features["code"]), test.classes) == ([trained, "01"], (trained, "2"))


@pytest.mark.parametrize("header", [HEADER, ""])
def test_ids_come_through_as_typed(files, header):
    first, second = files(HEADER + ROWS, header + "007,1.50,1,cat\nNA,,1,cat\n")
    rows = read_new_rows(second, Reading(id=["id", "size"]), open_source(first).schema)
    assert rows.ids.to_dict("list") == {"id": ["007", "NA"], "size": ["1.50", ""]}
    np.testing.assert_equal(rows.features["size"].to_numpy(), [1.5, np.nan])


def test_spellings_that_training_kept_apart_stay_apart(features):
    training = "code,y\n" + "aBx,a\nAbx,b\n" * 2
    assert list(features("code\nAbx\naBx\nABX\n", training)["code"]) == ["abx", "aBx", "abx"]


def test_a_time_with_points_is_one_even_if_it_could_be_a_date(features):
    training = "t,y\n18.00.00,a\n07.45.00,b\n12.00.30,a\n"
    assert list(features("t\n10.11.12\n", training)["t"]) == [36_672]


@pytest.mark.parametrize("later", ["cp1252", "utf-8", "utf-16"])
def test_a_file_that_is_not_unicode_has_the_training_files_encoding(mbb, tmp_path, later):
    rows = "ml,café,no\nµl,größe,yes\nml,señor,no\nµl,café,yes\nml,größe,no\nµl,señor,yes\n"
    (tmp_path / "t.csv").write_text("dose,note,y\n" + rows * 5, "cp1252")
    (tmp_path / "new.csv").write_text("dose,note\nµl,\nµl,\n", later)
    mbb("train", tmp_path / "t.csv", "--estimator", "kernel", "--out", tmp_path / "m.npz")
    shown = mbb("predict", tmp_path / "m.npz", tmp_path / "new.csv")
    assert shown.stdout.split()[1:] == ["yes", "yes"]
    assert "unseen" not in shown.stderr
