"""One table, saved in many ways, reads as the same table."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mbbcli.data.limits import LIMITS
from mbbcli.data.sources import Reading, open_source
from mbbcli.errors import MbbError

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "mass": RNG.normal(1200, 900, 30).round(2),
        "count": RNG.integers(1, 4000, 30),
        "colour": RNG.choice(["red", "dark, blue"], 30),
        "kind": RNG.choice(["cat", "dog"], 30),
    }
)


def saved(table=TABLE, **options):
    return table.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def with_line(line, place):
    lines = saved().splitlines()
    return "\n".join([*lines[:place], line, *lines[place:]])


def spelled(spell, **options):
    return saved(
        TABLE.assign(mass=TABLE["mass"].map(spell), count=TABLE["count"].map(spell)), **options
    )


@pytest.fixture
def read(tmp_path):
    def read(content, **flags):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return open_source(str(path), Reading(**flags)).whole(0)

    return read


def labels_of(rows):
    return [rows.classes[label] for label in rows.labels]


def assert_is_the_table(rows):
    np.testing.assert_allclose(rows.features.iloc[:, :2], TABLE[["mass", "count"]])
    assert rows.features.shape[1] == 3
    assert list(rows.features.iloc[:, 2]) == list(TABLE["colour"])
    assert labels_of(rows) == list(TABLE["kind"])


SWAP_MARKS = str.maketrans(",.", ".,")
FORMS = {
    "plain": saved(),
    "tabs": saved(sep="\t"),
    "bars": saved(sep="|"),
    "blanks": saved(sep=" "),
    "padded blanks": "".join(f"  {line} \r\n" for line in saved(sep=" ").splitlines()),
    "decimal commas": saved(sep=";", decimal=","),
    "all quoted": saved(quoting=1),
    "padded": saved(sep=";").replace(";", "  ;  "),
    "windows": saved(lineterminator="\r\n"),
    "old mac": saved(lineterminator="\r"),
    "byte order mark": saved(quoting=1).encode("utf-8-sig"),
    "utf-16": saved(sep="\t", lineterminator="\r\n").encode("utf-16"),
    "gzip": gzip.compress(saved().encode()),
    "blank rows": "\n" + with_line("\n  \n,,,", 5) + "\n\n,,,\n",
    "title": "Pets of 2024\n\n" + saved(),
    "padded title": "Pets,,,\n,,,\nExported,2024,,\n" + saved(),
    "group names": "Size,,Looks,\n" + saved(),
    "comments": "# from: the shelter, May\n" + with_line("# checked", 9),
    "separator line": "sep=;\n" + saved(sep=";"),
    "footnote": saved() + "\nSource: the shelter\n",
    "totals": saved() + f"{TABLE['mass'].sum()},{TABLE['count'].sum()},,Total\n",
    "spelled totals": spelled("{:,}".format) + f'"{TABLE["mass"].sum():,}",,Total,Total\n',
    "units": with_line("g,pieces,,", 1),
    "trailing separators": saved().replace("\n", ",\n"),
    "trailing separators below the header": saved().replace("\n", ",\n").replace(",\n", "\n", 1),
    "pandas index": saved(TABLE.set_axis(RNG.permutation(300)[:30]), index=True),
    "R row names": saved(index=True, index_label=False, quoting=2, sep=" "),
    "thousands commas": spelled("{:,}".format),
    "thousands points": spelled(lambda x: f"{x:,}".translate(SWAP_MARKS), sep=";"),
    "thousands blanks": spelled(lambda x: f"{x:,}".replace(",", "\xa0").replace(".", ","), sep=";"),
    "accounts": spelled(lambda x: f"${x:,}" if x > 0 else f"(${-x:,})"),
    "percent": spelled(lambda x: f"{100 * x:.0f}%"),
}
HEADERLESS = {
    "plain": saved(header=False),
    "decimal commas": saved(header=False, sep=";", decimal=","),
    "title": "Pets\n" + saved(header=False),
    "trailing separators": saved(header=False).replace("\n", ",\n"),
    "index": saved(header=False, index=True),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms(read, form):
    rows = read(FORMS[form])
    assert_is_the_table(rows)
    assert list(rows.features) == ["mass", "count", "colour"]


@pytest.mark.parametrize("form", HEADERLESS)
def test_no_header_loses_no_row(read, form):
    assert_is_the_table(read(HEADERLESS[form]))


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("0,1,label\n.5,.1,a\n.2,.3,b\n.7,.9,a\n", 3),
        ("0,1,2\n.5,.1,0\n.2,.3,1\n.7,.9,0\n", 3),
        ("2019,2020,2021,kind\n5,1,3,0\n2,3,1,1\n7,9,2,0\n", 3),
        ("age,2020,kind\n5,1,a\n2,3,b\n7,9,a\n", 3),
        ("shape,kind\nround,a\nflat,b\nround,b\nflat,a\n", 4),
        ("round,a\nflat,b\nround,b\nflat,a\n", 4),
        ("1,2,3,a\n5,1,3,b\n2,3,1,a\n7,9,2,b\n", 4),
        ("?,,a\n5,1,b\n2,3,a\n7,9,b\n", 4),
        ("0,1\n1,0\n0,1\n1,1\n", 4),
        ("0,1,1\n1,0,1\n0,0,0\n1,1,0\n", 4),
        ("0,1,rare\n1,0,b\n0,0,b\n1,1,b\n", 4),
        ("1.5\t\t2\t1\n2.5\t3\t2\n3.5\t1\t1\n0.5\t5\t\t2\n", 4),
    ],
)
def test_header_or_data(read, text, rows):
    assert len(read(text)) == rows


def test_a_doubtful_first_row_needs_a_flag(read):
    text = "400.5,401.7,kind\n" + saved(TABLE.drop(columns="colour"), header=False)
    with pytest.raises(MbbError, match="--header or --no-header"):
        read(text)
    assert (len(read(text, header=True)), len(read(text, header=False))) == (30, 31)


def test_a_doubtful_mark_needs_a_flag(read):
    text = "n;kind\n1.234;a\n567;b\n2.001;a\n12;b\n"
    with pytest.raises(MbbError, match=r"'1\.234'.*--decimal"):
        read(text)
    assert list(read(text, decimal=",").features["n"]) == [1234, 567, 2001, 12]
    assert list(read(text, decimal=".").features["n"]) == [1.234, 567, 2.001, 12]


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("utf-8", ["合格", "不合格"]),
        ("utf-8", ["élevé", "été"]),
        ("utf-8", ["€5", "é"]),
        ("cp932", ["合格", "不合格"]),
        ("cp932", ["男", "女"]),
        ("cp932", ["はい", "いいえ"]),
        ("cp932", ["①", "②"]),
        ("utf-32", ["合格", "café"]),
        ("cp1252", ["männlich", "Größe"]),
        ("cp1252", ["não", "°C"]),
        ("utf-16", ["合格", "café"]),
        ("cp1252", ["café", "thé"]),
    ],
)
@pytest.mark.parametrize(("rows", "end"), [(6, "\r"), (30, "\r\n")])
def test_labels_survive_each_encoding(read, encoding, names, rows, end):
    table = TABLE.replace(["cat", "dog"], names)[:rows]
    text = saved(table, lineterminator=end)
    assert labels_of(read(text.encode(encoding))) == list(table["kind"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("first", ["tea", "thé"])
def test_a_large_file_is_judged_to_its_end(read, encoding, first):
    kinds = [first] * 60_000 + ["café"] * 60_000
    table = pd.DataFrame({"size": np.arange(120_000) % 977 / 7, "kind": kinds})
    rows = read(table.to_csv(index=False).encode(encoding))
    assert labels_of(rows) == kinds
    np.testing.assert_allclose(rows.features["size"], table["size"])


def test_flags_name_the_encoding_and_the_separator(read):
    table = TABLE.replace("cat", "кот")
    rows = read(saved(table, sep=":").encode("cp1251"), encoding="cp1251", sep=":")
    assert labels_of(rows) == list(table["kind"])


def test_a_workbook_with_notes_and_an_offset_table(read):
    book = io.BytesIO()
    with pd.ExcelWriter(book) as writer:
        pd.DataFrame({"Notes": ["See the next sheet"]}).to_excel(writer, sheet_name="Notes")
        TABLE.to_excel(writer, sheet_name="Pets", index=False, startrow=2, startcol=1)
        pd.DataFrame({"x": [0.5, "oops", 2.5], "y": [5, 6, 5]}).to_excel(
            writer, sheet_name="Other", index=False, startrow=3
        )
    assert_is_the_table(read(book.getvalue()))
    with pytest.raises(MbbError, match="row 6, column 'x'"):
        read(book.getvalue(), sheet="3")
    assert read(book.getvalue(), sheet="other", text=["x"]).classes == ("5", "6")
    with pytest.raises(MbbError, match="Did you mean 'Pets'"):
        read(book.getvalue(), sheet="Pet")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no table"),
        ("a,b\n", "no rows"),
        ("a\n1\n2\n", "one column"),
        (with_line("1,red,cat", 7), "row 8.* 3 cells, not 4"),
        (with_line("1,5,2,red,cat", 1), "row 2.* 5 cells, not 4"),
        (saved() + saved(header=False) * 9 + "1,5,2,red,cat\n", "row 302.* 5 cells, not 4"),
        (saved(sep=";") + '1;2;"red;cat\n', "quotation mark"),
        ("x,y,kind\n1,5,2,5,a\n3,5,4,5,b\n2,5,1,5,a\n", "3 names but row 2 has 5 cells"),
        (saved(decimal=","), "--decimal ,"),
        (gzip.compress(saved().encode())[:-20], "cut-off gzip"),
        (b"PK\x03\x04 not a workbook", "no workbook"),
        ('[{"a": 1, "b": 2}]', "not a text table"),
        (saved().encode("utf-16-le"), "--encoding utf-16-le"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_broken_file_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(MbbError, match=cause):
        read(content)


@pytest.mark.parametrize("kind", ["bytes", "rows", "columns", "cells", "classes"])
def test_limits(read, monkeypatch, kind):
    monkeypatch.setitem(LIMITS, kind, 1)
    with pytest.raises(MbbError, match=f"limit of 1 {kind}"):
        read(saved())


def test_a_fault_far_down_a_large_file_is_found(read):
    text = saved() + saved(header=False) * 9999
    assert len(read(text)) == 300_000
    with pytest.raises(MbbError, match="row 300,002, column 'count': 'many'"):
        read(text + "1,many,red,cat\n")


PIECES = ["1", "2.5", "3,5", "a", "b", "NA", ",", ",", ";", "\t", " ", '"', "\n", "\n", "\r", "#"]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_text_is_read_or_refused(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(text.encode())
    try:
        rows = open_source(str(path)).whole(0)
    except MbbError:
        return
    assert len(rows.features) == len(rows.labels) > len(rows.classes) >= 2


@pytest.mark.parametrize("rows", [(0,), (3,), (3, 4), (0, 29), (2, 9, 20)])
@pytest.mark.parametrize("closing", ['"big', '12"'])
def test_a_stray_quote_swallows_no_row(read, rows, closing):
    boxes = ["m"] * 30
    for row, box in zip(rows, ['"big', closing, '"big'], strict=False):
        boxes[row] = box
    lines = [
        f"{row.mass}\t{box}\t{row.kind}\n"
        for row, box in zip(TABLE.itertuples(), boxes, strict=True)
    ]
    text = "".join(["mass\tbox\tkind\n", *lines])
    assert list(read(text).features["box"]) == boxes
    with pytest.raises(MbbError, match=f"row {rows[0] + 2} has a quotation mark left open"):
        read(text.replace("\t", ","))


@pytest.mark.parametrize("note", ["two\nlines", "a, b\nc, d, e\nf", "x" * 200_000], ids=len)
def test_a_quoted_cell_may_span_lines_and_be_long(read, note):
    assert_is_the_table(read(saved(TABLE.assign(note=[note, *range(29)])), drop=["note"]))


@pytest.mark.parametrize("last", ["{mass},7,Total,cat", "0,0,Total,cat", "5,5,Total,cat"])
def test_a_row_is_no_total_unless_its_numbers_are(read, last):
    assert len(read(saved() + last.format(mass=TABLE["mass"].sum()))) == 31


@pytest.mark.parametrize("cell", [b"caf\xe9,1,a", b"x,1\xb5,a", b"x,1,\xe9"])
def test_a_byte_of_another_encoding_far_down_is_named(mbb, tmp_path, cell):
    rows = "".join(f"é{k % 3},{k % 7}.5,{'ab'[k % 2]}\n" for k in range(1500))
    (tmp_path / "t.csv").write_bytes(f"word,size,y\n{rows}".encode() + cell + b"\n")
    assert "is not in utf-8" in mbb("train", tmp_path / "t.csv").stderr


MONKEY = "Colour?,Pets?,,Cycle?\nResponse,Cat,Dog,Response\n"
IMPORT_IDS = ",".join(['"{""ImportId"":""QID1""}"'] * 4)
ANSWERS = "red,Cat,,yes\nblue,,Dog,no\nred,,Dog,no\nblue,Cat,,yes\n"
HOURS = "red,1,7,yes\nblue,2,3,no\nred,5,3,no\nblue,1,2,yes\n"


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Colour?,Pets?,,Cycle?\n,Open-Ended Response,Two,Response\n" + HOURS, "Colour? Pets? 3"),
        ("Colour?,Pets?,,Cycle?\nResponse,A cat,A dog,Response\n" + ANSWERS, "Colour? Pets? 3"),
        (MONKEY + ANSWERS, "Colour? Pets? 3"),
        (f'A,B,C,Cycle?\nColour?,"Cat,\nor none?",Dog?,Do you?\n{IMPORT_IDS}\n{ANSWERS}', "A B C"),
        (f"A,B,C,Cycle?\nColour?,Hours?,Days?,Do you?\n{IMPORT_IDS}\n{HOURS}", "A B C"),
        ("A,B,Cycle?\nColour?,Hours?,Do you?\nred,1,yes\nblue,2,no\nred,5,no\nred,2,yes\n", "A B"),
    ],
    ids=range(6),
)
def test_a_surveys_first_header_names_the_columns(tmp_path, caplog, text, names):
    caplog.set_level("INFO", "mbbcli")
    (path := tmp_path / "survey.csv").write_text(text)
    source = open_source(str(path), Reading(test=str(path)))
    assert source.schema.columns == (*names.split(), "Cycle?")
    assert labels_of(source.whole(0)) == labels_of(source.test) == ["yes", "no", "no", "yes"]
    assert "row 2 skipped" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "Looks,,Outcome\ncolour,size,Response\nred,1,a\nblue,2,b\nred,5,b\n",
        "colour,size,y\nred,1,Response\nblue,2,None\nred,5,None\n",
        "colour,size,y\nred,s,Response\nblue,l,None\nred,l,Response\n",
    ],
)
def test_the_word_response_alone_makes_no_survey(read, text):
    assert read(text).features.count().to_dict() == {"colour": 3, "size": 3}
