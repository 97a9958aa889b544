"""ARFF, KEEL, LIBSVM, Orange, Parquet and workbooks give their declared types and label."""

import datetime
import io
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import arff
from sklearn.datasets import dump_svmlight_file

from mbbcli.data.limits import LIMITS
from mbbcli.data.sources import Reading, open_source
from mbbcli.data.tables.matching import read_new_rows
from mbbcli.errors import MbbError


@pytest.fixture
def write(tmp_path):
    def write(content, name="table"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(tmp_path / name)

    return write


@pytest.fixture
def read(write):
    """The features as lists, with None for a gap, and the labels under the label's name."""

    def read(content, **flags):
        source = open_source(write(content), Reading(**flags))
        rows = source.whole(0)
        features = rows.features.astype(object).where(rows.features.notna(), None).to_dict("list")
        return features, {source.schema.label: [rows.classes[label] for label in rows.labels]}

    return read


WEKA = r"""% Fruit, made up

@RELATION 'ripe fruit'
@ATTRIBUTE	'size, in cm'	REAL
@attribute count integer % of pips
@attribute picked date "yyyy-MM-dd"
@attribute grade {1,2, 3}
@attribute note string
@attribute ripe { 'not yet', yes}
@DATA
1.5,2,2024-01-01,1,'it\'s 5%, or ?',yes
% checked
?, 2.5, 2024-01-02, 2, "?", 'not yet' % bruised

3,7,2024-01-03,?,"?",yes
{0 4, 4 'it\'s 5%, or ?'}
"""
KEEL = """@relation fruit
@attribute Ripe{no, very much}
@attribute Size real[0.5, 9.0]
@attribute Pips integer [0, 9]
@attribute Crate integer [0, 9]
@inputs Size, Pips
@outputs Ripe
@data
no, 0.5, 3, 1
very much, <null>, 0, 2
no, 9.0, ?, 1
"""


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_arff(read, end):
    assert read(WEKA.replace("\n", end)) == (
        {
            "size, in cm": [1.5, None, 3, 4],
            "count": [2, 2.5, 7, 0],
            "grade": ["1", "2", None, "1"],
            "note": ["it's 5%, or ?", "?", "?", "it's 5%, or ?"],
        },
        {"ripe": ["yes", "not yet", "yes", "not yet"]},
    )


def test_plain_arff_is_read_as_scipy_reads_it(read):
    rng = np.random.default_rng(0)
    rows = [
        f"{x:.5g},'{rng.choice(['a b', 'c'])}',{rng.choice(['p', 'q'])}" for x in rng.random(30)
    ]
    head = ["@relation r", "@attribute x numeric", "@attribute t {'a b',c}", "@attribute y {p,q}"]
    text = "\n".join([*head, "@data", *rows])
    theirs, _ = arff.loadarff(io.StringIO(text))
    features, labels = read(text)
    assert features == {"x": list(theirs["x"]), "t": list(theirs["t"].astype(str))}
    assert labels == {"y": list(theirs["y"].astype(str))}


def test_blanks_separate_values_as_commas_do(read):
    head = "@relation r\n@attribute x real\n@attribute t {p 'q r'}\n@attribute y {no yes}\n@data\n"
    assert read(head + "1 p yes\n2\t'q r' , no\n? 'q r',yes\n{0 4 2 yes}\n{}\n") == (
        {"x": [1, 2, None, 4, 0], "t": ["p", "q r", "q r", "p", "p"]},
        {"y": ["yes", "no", "yes", "yes", "no"]},
    )


@pytest.mark.parametrize(
    ("java", "python"),
    [
        ("ddMMyyyy", "%d%m%Y"),
        ("MM/dd/yy", "%m/%d/%y"),
        ("yyyyMMdd'T'HHmm", "%Y%m%dT%H%M"),
        ("EEE d MMM yyyy h:mm a", "%a %d %b %Y %I:%M %p"),
    ],
)
def test_a_declared_date_is_read_by_its_pattern(write, java, python):
    days = [19_724, 19_755, 19_726, 19_787]
    dates = pd.to_datetime(days, unit="D").strftime(python)
    head = (
        f'@relation r\n@attribute t date "{java}"\n@attribute x real\n@attribute y {{0,1}}\n@data'
    )
    path = write(head + "".join(f"\n'{date}',{k}.5,{k % 2}" for k, date in enumerate(dates)))
    assert open_source(path).schema.features == ("x",)
    assert list(open_source(path, Reading(time="t")).whole(0).times) == days


def test_keel_names_its_inputs_and_its_output(read):
    features = {"Size": [0.5, None, 9], "Pips": [3, 0, None]}
    assert read(KEEL) == (features, {"Ripe": ["no", "very much", "no"]})
    assert read(KEEL, keep=["Crate"])[0] == features | {"Crate": [1, 2, 1]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (KEEL + "no, 1\n", "row 12 has 2 values, not 4"),
        (KEEL + "no, 1, 2, 3, {5}\n", "row 12 ends in a weight"),
        (KEEL + "no, 1, 2, 3 {2}\n", "row 12 ends in a weight"),
        (KEEL + "no 1 2 3 4\n", "row 12 has 5 values"),
        (KEEL + "{1 1 2}\n", "row 12 is no sparse row"),
        ("1 1:2\n1,3 1:3\n", "row 2 has several labels"),
        ("1,3 1:2\n1 1:3\n", "row 1 has several labels"),
        (KEEL + "no, big, 2, 3\n", "row 12, column 'Size': 'big'"),
        (KEEL + "no, inf, 2, 3\n", "row 12, column 'Size': 'inf'"),
        (KEEL + "{4 1}\n", "row 12 is no sparse row"),
        (KEEL + "{1 1}, {5}\n", "row 12 ends in a weight"),
        (KEEL.replace("real", "relational"), "line 3"),
        (KEEL.partition("@data")[0], "no @data"),
        (KEEL.partition("no, 0.5")[0], "no rows"),
        ("1 1:2\n-1 1:3\n1 1:x\n", "row 3: '1 1:x'"),
        (b"PAR1\x15 and no more", "damaged or cut-off Parquet"),
    ],
    ids=range(16),
)
def test_a_broken_file_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(MbbError, match=cause):
        read(text)


@pytest.mark.parametrize("text", [KEEL, "1 1:2\n-1 2:3\n1 3:1\n"], ids=["ARFF", "LIBSVM"])
def test_the_limits_hold(read, monkeypatch, text):
    monkeypatch.setitem(LIMITS, "cells", 8)
    with pytest.raises(MbbError, match="limit of 8 cells"):
        read(text)


PIECES = ["1", "a", ",", " ", "'", '"', "\\", "{", "}", "%", "?", "\n", "0 1", "2:1", "\t", "d"]


@given(
    st.sampled_from([KEEL, "@relation r\n@attribute ", "1 1:2\n", "a\tb\nd\td\n\tclass\n"]),
    st.lists(st.sampled_from(PIECES), max_size=20).map("".join),
)
def test_any_ending_is_read_or_refused(tmp_path_factory, start, ending):
    path = tmp_path_factory.getbasetemp() / "any"
    path.write_text(start + ending)
    try:
        rows = open_source(str(path)).whole(0)
    except MbbError:
        return
    assert len(rows.features) == len(rows.labels) > len(rows.classes) >= 2


@pytest.mark.parametrize("zero_based", [False, True])
@pytest.mark.parametrize("filled", [0.3, 1])
def test_libsvm_as_scikit_learn_writes_it(read, zero_based, filled):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(40, 4)) * (rng.random((40, 4)) < filled), rng.integers(3, size=40)
    x[0] = 0
    file = io.BytesIO()
    dump_svmlight_file(x, y, file, zero_based=zero_based, comment="made up", query_id=y)
    features, labels = read(file.getvalue())
    np.testing.assert_allclose(pd.DataFrame(features), x)
    assert labels == {"label": list(map(str, y))}


def test_a_later_libsvm_file_has_zeros_for_the_indices_that_it_lacks(write):
    source = open_source(write("+1 1:2 5:1\n-1 2:3 # odd\n+1 1:4\n"))
    later = read_new_rows(write("0 2:7 9:1\n0\n", "later"), Reading(), source.schema)
    assert source.whole(0).classes == ("-1", "+1")
    assert later.features.to_dict("list") == {"1": [0, 0], "2": [7, 0], "5": [0, 0]}


@pytest.mark.parametrize(
    "header",
    [
        "ripe\tname\tsize\tcrate\nno yes\tstring\tc\td\nclass\tmeta\t\t\n",
        "ripe\tname\tsize\tcrate\ndiscrete\ts\tcontinuous\t1 2\nc unit=none\ti\n",
        "ripe\tname\tsize\tcrate\ncategorical\ttext\tnumeric\t1 2\nclass\t\tunit=square\\ cm\t\n",
        "ripe\tname\tsize\tcrate\nno yes\tp q\t\t1 2\nclass\tw\t\t\n",
        "cD#ripe\tmS#name\tsize\tD#crate\n",
        "c#ripe\tm#name\tsize\tD#crate\n",
    ],
)
@pytest.mark.parametrize("sep", ["\t", ","])
def test_orange(read, header, sep):
    text = header + "no\tp\t1.5\t1\nyes\tp\t?\t2\n?\tq\t1\t1\nno\tq\t3\t?\nno\tq\t1\t1\n"
    assert read(text.replace("\t", sep)) == (
        {"size": [1.5, None, 3, 1], "crate": ["1", "2", None, "1"]},
        {"ripe": ["no", "yes", "no", "no"]},
    )


@pytest.mark.parametrize(
    "header", ["ripe\tbox\n\t\nclass\t\n", "ripe\tbox\nno yes\tl s\nclass\t\n", "c#ripe\tbox\n"]
)
def test_orange_needs_no_name_of_a_type(read, header):
    expected = {"box": ["l", "s", "l", "s"]}, {"ripe": ["no", "yes", "no", "no"]}
    assert read(header + "no\tl\nyes\ts\nno\tl\nno\ts\n") == expected


@pytest.mark.parametrize("later", ["box\tsize\nl s\t1 2\n\t\ns\t2\n", "D#box\tC#size\ns\t2"])
def test_orange_rows_without_a_class(write, later):
    schema = open_source(write("box,size,y\nl,1,a\ns,2,b\nl,2,a\n")).schema
    rows = read_new_rows(write(later, "later"), Reading(), schema).features
    assert rows.to_dict("list") == {"box": ["s"], "size": [2]}


def test_rows_of_letters_declare_nothing(read):
    assert read("cap,kind\nd,c\nm,c\nd,s\nm,s\n")[1] == {"kind": ["c", "c", "s", "s"]}


def test_parquet(read, monkeypatch):
    frame = pd.DataFrame(
        {
            "size": pd.array([1, None, 3, 3], "Int64"),
            "zip": ["007", "7", None, "7"],
            "grade": pd.Categorical(["1", "2", "1", "2"]),
            "picked": pd.date_range("2024-01-01", periods=4),
            "wait": pd.to_timedelta([1, 90, 2, 1500], "min"),
            "ripe": [True, False, True, False],
        },
        index=[7, 3, 9, 4],
    )
    assert read(frame.to_parquet()) == (
        {
            "size": [1, None, 3, 3],
            "zip": ["007", "7", None, "7"],
            "grade": ["1", "2", "1", "2"],
            "wait": [60, 5400, 120, 90_000],
        },
        {"ripe": ["True", "False", "True", "False"]},
    )
    content = frame.to_parquet()
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(MbbError, match="needs pyarrow"):
        read(content)


def test_parquet_leaves_out_lists_and_the_unnamed_levels_of_an_index(read):
    lists = pd.array([[1], [2, 3], None, [1]], pd.ArrowDtype(pa.list_(pa.int64())))
    index = pd.MultiIndex.from_product([["p", "q"], [0, 1]], names=["farm", None])
    frame = pd.DataFrame({"size": [1.5, 2, 1, 4], "ripe": [0, 1, 1, 0], "tags": lists}, index)
    assert read(frame.to_parquet()) == (
        {"farm": ["p", "p", "q", "q"], "size": [1.5, 2, 1, 4]},
        {"ripe": ["0", "1", "1", "0"]},
    )


def test_a_duration_past_all_bounds_is_refused(read):
    book = openpyxl.Workbook()
    for row in [["took", "ripe"], [1e12, "yes"], [0.5, "no"]]:
        book.active.append(row)
    book.active["A2"].number_format = "[h]:mm:ss"
    book.save(file := io.BytesIO())
    with pytest.raises(MbbError, match="duration that is too long"):
        read(file.getvalue())


def test_a_workbook_fills_merged_cells_and_has_times_as_numbers(read):
    time, span = datetime.time, datetime.timedelta
    book = openpyxl.Workbook()
    for row in [
        [],
        [None, "Harvest"],
        [None, "farm", "start", "took", "ripe"],
        [None, "North", time(8, 30), span(minutes=90), "yes"],
        [None, None, time(0, 0, 5), span(days=2, seconds=1), None],
        [None, "South", time(23, 0), "#DIV/0!", "no"],
        [None, None, time(12, 0), span(0), "no"],
    ]:
        book.active.append(row)
    for cells in ["B2:E2", "B4:B5", "B6:B7", "E4:E5"]:
        book.active.merge_cells(cells)
    book.save(file := io.BytesIO())
    assert read(file.getvalue()) == (
        {
            "farm": ["north", "north", "south", "south"],
            "start": [30_600, 5, 82_800, 43_200],
            "took": [5400, 172_801, None, 0],
        },
        {"ripe": ["yes", "yes", "no", "no"]},
    )


def test_an_open_document_sheet(read):
    space = "urn:oasis:names:tc:opendocument:xmlns"
    cell = '<table:table-cell office:value-type="string" office:string-value="{}"/>'.format
    rows = [["size", "ripe"], [1.5, "no"], [4, "yes"], [2, "no"]]
    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content xmlns:office="{space}:office:1.0" '
            f'xmlns:table="{space}:table:1.0"><office:body><office:spreadsheet>'
            f'<table:table table:name="Fruit">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert read(file.getvalue()) == ({"size": [1.5, 4, 2]}, {"ripe": ["no", "yes", "no"]})
