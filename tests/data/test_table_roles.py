"""Columns that are no features: groups, times and ids."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mbbcli.data.sources import Reading, open_source
from mbbcli.data.tables.matching import read_new_rows
from mbbcli.errors import MbbError, WrongCallError


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("roles") / "table.csv"

    def read(columns, **flags):
        table = pd.DataFrame(columns)
        rows = np.arange(len(table))
        table.assign(x=np.sin(rows), y=rows % 2).to_csv(path, index=False)
        return open_source(str(path), Reading(**flags))

    return read


def test_a_named_group_is_no_feature_and_is_not_needed_later(source, tmp_path):
    read = source({"ward": ["A1", "b2", "a1 ", "", "B2", ""]}, group="WARD")
    rows = read.whole(0)
    assert (list(rows.groups), list(rows.features)) == ([0, 1, 0, 2, 1, 3], ["x"])
    (tmp_path / "new.csv").write_text("x\n5\n")
    assert len(read_new_rows(str(tmp_path / "new.csv"), Reading(), read.schema).features) == 1


def test_a_test_table_has_its_groups_and_names_those_of_training(source, tmp_path, caplog):
    (tmp_path / "test.csv").write_text("ID,x,y\n10,1,0\n99,2,1\n10.0,3,0\n")
    read = source({"id": np.arange(120) // 4}, test=str(tmp_path / "test.csv"))
    assert list(read.test.groups) == [0, 1, 0]
    assert "shares 1 group with the training rows" in caplog.text


@pytest.mark.parametrize("name", ["patient_id", "Subject ID", "id", "userId", "subject"])
@pytest.mark.parametrize("spell", ["P{}".format, int])
def test_an_id_that_recurs_is_the_group(source, caplog, name, spell):
    columns = {name: [spell(row // 4) for row in range(120)]}
    rows = source(columns).whole(0)
    assert (list(rows.groups), list(rows.features)) == (list(np.arange(120) // 4), ["x"])
    assert f"Took {name!r} for the group" in caplog.text
    for flags in [{"keep": [name]}, {"independent": True}]:
        rows = source(columns, **flags).whole(0)
        assert (rows.groups, list(rows.features)) == (None, [name, "x"])


@pytest.mark.parametrize("name", ["subject", "user", "Patient", "customer_no", "userName"])
@pytest.mark.parametrize("spell", ["P{}".format, int])
@pytest.mark.parametrize("visits", [2, 250])
def test_ten_people_who_recur_are_the_group(source, caplog, name, spell, visits):
    people = np.arange(10 * visits) // visits
    columns = {name: list(map(spell, people))}
    assert list(source(columns).whole(0).groups) == list(people)
    assert "give --keep" in caplog.text
    assert source(columns, keep=[name]).schema.features == (name, "x")


@pytest.mark.parametrize(
    ("name", "values", "features"),
    [
        ("subject", np.arange(120) % 9, ["subject", "x"]),
        ("users", np.arange(120) % 20, ["users", "x"]),
        ("store_id", np.arange(120) % 20, ["store_id", "x"]),
        ("device", [f"P{row // 3}" for row in range(120)], ["device", "x"]),
        ("StoreID", np.arange(120) % 5, ["StoreID", "x"]),
        ("paid", np.arange(120) // 4, ["paid", "x"]),
        ("id", np.arange(120) // 4 / 7, ["id", "x"]),
        ("id", np.arange(120), ["x"]),
    ],
)
def test_other_columns_are_no_group(source, name, values, features):
    rows = source({name: values}).whole(0)
    assert (rows.groups, list(rows.features)) == (None, features)


SPELLINGS = [
    *["%Y-%m-%d", "%Y/%m/%d", "%Y年%m月%d日", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M"],
    *["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d.%m.%y", "%m/%d/%y %I:%M %p", "%d-%m-%Y %H:%M"],
    *["%d %B %Y", "%b %d, %Y", "%d-%b-%y", "%d%b%Y", "%A, %B %d, %Y", "%d. %b %Y"],
]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_dates_as_people_write_them(source, spelling):
    days = np.array([19_753, 19_754, 10_956, 19_725, 19_782, 19_755])
    dates = pd.to_datetime(days, unit="D").strftime(spelling)
    rows = source({"day": dates}, time="day").whole(0)
    assert (list(rows.times), list(rows.features)) == (list(days), ["x"])
    assert list(source({"day": dates}).whole(0).features) == ["x"]


@pytest.mark.parametrize(
    "rising",
    [
        ["-3", "2.5", "10", "1,000"],
        ["11.2019", "12.2019", "01.2020", "02.2020"],
        ["Nov-19", "Dec 2019", "2020-01", "2/2020"],
        ["9:30", "11:00 AM", "12:30 PM", "1:00 PM"],
        ["1650-01-01", "2024-03-01T12:00+09:00", "2024-03-01T04:00Z", "2 March 2024"],
    ],
)
def test_times_keep_their_order(source, rising):
    assert (np.diff(source({"t": rising}, time="t").whole(0).times) > 0).all()


@given(st.lists(st.integers(0, 30_000), min_size=4, max_size=8, unique=True), st.booleans())
def test_a_date_is_read_rightly_or_asked_about(source, days, day_first):
    dates = pd.to_datetime(days, unit="D").strftime("%d/%m/%Y" if day_first else "%m/%d/%Y")
    flags = {"day_first": day_first, "month_first": not day_first}
    assert list(source({"t": dates}, time="t", **flags).whole(0).times) == days
    if any(int(part) > 12 for date in dates for part in date.split("/")[:2]):
        assert list(source({"t": dates}, time="t").whole(0).times) == days


@pytest.mark.parametrize(
    ("cells", "flags", "cause"),
    [
        (["1/1/2024", "1/2/2024", "2/3/2024"], {}, "'1/2/2024'.*--day-first or --month-first"),
        (["24/01/05", "24/01/20", "24/02/11"], {}, "may start or end with its year"),
        (["13/1/2024", "14/1/2024", "1/15/2024"], {}, "row 4, column 't': '1/15/2024'"),
        (["1/2/2024", "13/1/2024", "1/3/2024"], {"month_first": True}, "row 3.*'13/1/2024'"),
        (["2024-01-05", "2024-02-30", "2024-03-01"], {}, "row 3.*'2024-02-30'"),
        (["2024-01-05", "2024-13-01", "2024-03-01"], {}, "row 3.*'2024-13-01'"),
        (["2024-01-05", "May", "2024-03-01"], {}, "row 3.*'May' cannot be read as a date"),
        (["1", "2", "soon"], {}, "row 4.*'soon'"),
        (["1", "", "3"], {}, "row 3.*the time is missing"),
        (["5", "5", "5.0"], {}, "one time only"),
        (["1", "2", "3"], {"day_first": True, "month_first": True}, "one of --day-first"),
        (["a", "a", "a "], {"time": None, "group": "t"}, "a single group"),
        (["1", "2", "3"], {"label": "t"}, "cannot be the --group or --time"),
    ],
)
def test_what_cannot_order_or_group_the_rows_is_refused(source, cells, flags, cause):
    with pytest.raises(MbbError, match=cause):
        source({"t": cells}, **{"time": "t"} | flags)


def test_groups_and_times_enter_the_fingerprint_only_when_present(source):
    columns = {"t": [0, 0, 1, 1]}
    flags = [{"drop": ["t"]}, {"group": "t"}, {"time": "t"}]
    prints = [source(columns, **given).fingerprint for given in flags]
    assert len(set(prints)) == 3
    assert prints[0] == source(columns, id=["t"]).fingerprint


def test_rows_keep_their_numbers_and_ids_when_others_are_left_out(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("Title\n\nx,y,ref\n1,a,007\n2,,1.50\n\n,,\n1,a,NA\n3,b,\n5,b,NA\n")
    rows = open_source(str(path), Reading(id=["ref"], drop_duplicates=True)).whole(0)
    assert list(rows.row_numbers) == [1, 5, 6]
    assert rows.ids.to_dict("list") == {"ref": ["007", "", "NA"]}


@pytest.mark.parametrize("flags", [{"group": "x1"}, {"time": "x1"}, {"id": ["x1"]}])
def test_a_catalog_set_refuses_them(flags):
    with pytest.raises(WrongCallError, match="needs a table file"):
        open_source("german", Reading(**flags))
