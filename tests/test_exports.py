"""Exports as libraries' and shops' systems write them: each gives its right values, or a question."""

import datetime
import re
import uuid
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from simulation import InputError, Service
from simulation.clock import TICKS_PER_DAY
from simulation.config import load_config
from simulation.config.data import Data
from simulation.data.loading import load_dataset
from simulation.data.logs import read_log_table
from simulation.data.sales import keep_sales
from simulation.scenario.building import ScenarioBuilder
from simulation.tables import forms, read_table

CASES = Path(__file__).parent / "cases" / "exports"


def case(name, **overrides):
    return load_config(CASES / name / "config.yaml", overrides)


def texts(table, name):
    return [table.ids[name][number] if number >= 0 else None for number in table[name]]


def clocks(table, name="time"):
    return [None if np.isnan(ticks) else str(np.datetime64(int(ticks), "us"))[:16] for ticks in table[name]]


@pytest.fixture
def read(tmp_path):
    def reading(*contents, form=forms.DATED_LOG, **options):
        sources = [tmp_path / f"{'tuv'[at]}.csv" if isinstance(one, str) else one for at, one in enumerate(contents)]
        for source, content in zip(sources, contents, strict=True):
            if isinstance(content, str):
                source.write_text(content, "utf-8")
        return read_table(tuple(sources), form, "data.log", Data(**options))

    return reading


@pytest.mark.parametrize(
    ("name", "overrides"),
    [
        *((name, {}) for name in "clean checkin-time compact-time copy-as-item koha-timestamp".split()),
        *((name, {}) for name in "null-user open-9999 weekday-date".split()),
        ("year-first-short", {"data.dates": "year_first"}),
    ],
)
def test_twenty_loans_of_a_week_with_three_open(name, overrides):
    table = read_log_table(case(name, **overrides), forms.DATED_LOG)
    assert [time[:10] for time in clocks(table)] == [f"2024-03-{day:02}" for day in range(1, 21)]
    lengths = (table["returned"] - table["time"]) / TICKS_PER_DAY
    assert lengths[:17].tolist() == [7] * 17 and np.isnan(lengths[17:]).all()
    assert (len(table.ids["user"]), len(table.ids["item"])) == (7, 8 if name == "koha-timestamp" else 4)
    assert (table["user"] < 0).sum() == (10 if name == "null-user" else 0)


def test_date_and_time_in_two_columns():
    table = read_log_table(case("date-and-time-columns"), forms.DATED_LOG)
    assert clocks(table)[::19] == ["2024-03-01T09:00", "2024-03-20T10:00"] and "'Date' + 'Time'" in table.notes[0]


@pytest.mark.parametrize(
    ("name", "users", "items", "words"),
    [
        ("amazon-item-first", 2, 6, "user = column 1, such as 'B000000AA1'; item = column 2, such as 'AUSER0000001'"),
        ("cp1251", 2, 2, "Windows-1252, which is a guess; data.encoding changes it"),
        ("pandas-012-header", 3, 2, "4 rows, 3 users, 2 items. No header, so from line 2"),
        ("recbole-header", 2, 2, "3 rows, 2 users, 2 items"),
        ("zip-with-readme", 2, 2, "file 'ratings.csv'"),
    ],
)
def test_what_was_read_is_said(name, users, items, words):
    dataset = load_dataset(case(name))
    assert words in dataset.notes[0] and (len(dataset.users), len(dataset.items)) == (users, items)


@pytest.mark.parametrize(
    ("name", "overrides", "copies"),
    [
        ("branch-available", {"stock.copies.columns.copies": "available"}, [7, 7] * 3),
        ("negative-stock", {}, [4, 0, 1]),
        ("shopify-qty", {}, [30, 9, 6]),
        ("shopify-qty", {"stock.copies.columns": {}}, [30, 9, 6]),
        ("total-then-footer", {}, [2, 3, 1]),
    ],
)
def test_copies_of_mug_pot_and_rug(name, overrides, copies):
    builder = ScenarioBuilder()
    assert builder.build(case(name, **overrides)).copies.tolist() == copies
    assert ("oversold stock, such as 'pot' with -2" in " ".join(builder.notes)) == (name == "negative-stock")


@pytest.mark.parametrize(
    ("command", "name", "words"),
    [
        ("run", "branch-available", "stock.copies.columns: {copies: available}"),
        ("run", "excel-isbn", "line 2: item is '9.78014E+12', but ids like that were rounded by a spreadsheet"),
        ("fit", "year-first-short", "data.dates to day_first or year_first"),
    ],
)
def test_a_question_exits_2(shelfsim, command, name, words):
    status, printed = shelfsim(command, CASES / name / "config.yaml")
    assert status == 2 and words in printed


@pytest.mark.parametrize("command", ["run", "fit", "evaluate"])
def test_commands_print_and_reports_list_what_was_read(shelfsim, here, command):
    status, printed = shelfsim(command, CASES / "copy-as-item" / "config.yaml", "--out", "out")
    assert status == 0 and "item = 'biblionumber'" in printed
    assert "loans.csv: 20 rows, 7 users, 4 items, 8 copies" in (here / "out/report.html").read_text("utf-8")


def test_a_whole_float_is_the_same_user():
    lists = [Service(CASES / "service-float-id" / "config.yaml", "none").rank(user) for user in (7, 7.0)]
    assert lists[0] == lists[1] and len(lists[0]) == 10


def test_an_id_with_an_underscore_is_no_number():
    assert load_dataset(case("yaml-underscore-id")).items.tolist() == ["1020", "mug"]


@pytest.mark.parametrize("name", ["svd", "user_knn"])
def test_one_outlier_does_not_drown_the_ratings(name):
    market = ScenarioBuilder().build(case("skewed-hours", recommender=name)).market
    leaders = market.items[market.candidates.items[market.candidates.offsets[:-1]]]
    assert set(leaders) <= {"g0", "g1", "g2"}


ALMA = """Loans by title,,,,,,,,
Date: all,Title: all,,,,,,,

MMS Id,Title,Item Id,Barcode,Primary Identifier,Loan Date,Loan Time,Return Date,Return Time
991,Emma,231,b1,p1,3/13/2024 12:00:00 AM,09:30,3/14/2024 12:00:00 AM,17:05
991,Emma,232,b2,None,3/14/2024 12:00:00 AM,10:00,,
Grand Total,,,,,,,,
"""
KOHA = """borrowernumber;cardnumber;biblionumber;itemnumber;date_due;returndate;lastreneweddate;timestamp;issuedate
p1;c1;991;1;2024-03-20;2024-03-14 17:05:00;NULL;2024-03-14 17:05:00;2024-03-13 09:30:00
\\N;\\N;991;2;2024-03-21;0000-00-00 00:00:00;NULL;2024-03-15 10:00:00;2024-03-14 10:00:00
"""
MYTURN = """Membership ID,Item ID,Item Name,Checked Out,Checked In,Due Date,Renewal
p1,991,Drill,3/13/2024 9:30 AM,3/14/2024 5:05 PM,3/20/2024,
,991,Drill,3/14/2024 10:00 AM,12/31/2099,3/21/2024,Renewal
2 records"""
SHOPIFY = """Name,Email,Paid at,Fulfilled at,Total,Created at,Lineitem quantity,Lineitem price,Lineitem sku
#1,p1,2024-03-13 09:31:00 -0400,2024-03-15 09:00:00 -0400,8,2024-03-13 09:30:00 -0400,1,8.00,991
#2,,,,8,2024-03-14 10:00:00 -0400,2,8.00,991
"""
SQUARE = """Date,Time,Time Zone,Category,Item,Qty,SKU,Gross Sales,Event Type,Location,Customer ID,Customer Name
03/13/24,09:30:00,Eastern Time,Cups,991,1.0,,$8.00,Payment,Main,p1,Ann
03/14/24,10:00:00,Eastern Time,Cups,991,2.0,,$16.00,Payment,Main,,
03/15/24,10:00:00,Eastern Time,Cups,991,-1.0,,-$8.00,Refund,Main,,
"""
WOO = """Order ID,Status,Order Date,Paid Date,Email (Billing),SKU,Item #,Item Name,Quantity (- Refund),Item Cost
1,Completed,2024-03-13 09:30,2024-03-13 09:35,p1,991,1,Mug,1,8
2,Completed,2024-03-14 10:00,2024-03-14 10:35,guest,991,1,Mug,3,8
"""


@pytest.mark.parametrize("name", ["ALMA", "KOHA", "MYTURN", "SHOPIFY", "SQUARE", "WOO"])
def test_each_system_s_log_needs_no_setting(read, name):
    table = read(globals()[name])
    keep_sales(table, [])
    assert (texts(table, "user"), texts(table, "item")) == (["p1", None], ["991", "991"])
    assert clocks(table) == ["2024-03-13T09:30", "2024-03-14T10:00"]
    if name in ("ALMA", "KOHA", "MYTURN"):
        assert clocks(table, "returned") == ["2024-03-14T17:05", None]
    else:
        assert "returned" not in table.columns


@pytest.mark.parametrize(
    "text",
    [
        "ID,Type,SKU,Name,Published,In stock?,Stock,Low stock amount\n1,simple,a,A,1,1,5,2\n2,simple,b,B,1,1,3,\n",
        "Handle,SKU,Location,Incoming,Available,On hand\n,a,N,0,1,2\n,a,S,0,3,3\n,b,N,4,3,3\n,b,S,,,not stocked\n",
        "item,copies\na,2\na,3\na Total,5\nb,3\nb Total,3\nGrand Total,8\nPage 1 of 1\n",
        "branch,item,copies\nN,a,5\nN,Subtotal,5\nS,b,3\nS,Total for S,3\n,Sum,8\nPrinted by admin\n",
        "item,copies\nTotal,8\na,5\nb,3\n",
        "biblionumber,barcode,issues\n" + "".join(f"{item},x{n},7\n" for n, item in enumerate("aaaaabbb")),
        "item\n" + "a\n" * 5 + "b\n" * 3 + "\nTotal\nGenerated on 2024-03-01 09:00",
    ],
)
def test_stock_of_five_and_three(read, text):
    table = read(text, form=forms.STOCK)
    assert table.ids["item"].tolist() == ["a", "b"]
    assert np.bincount(table["item"], table.columns.get("copies")).tolist() == [5, 3]


def test_a_title_that_sounds_like_a_total_stays(read):
    table = read("title,copies\nUp,2\nTotal Recall,3\nSum,1\nPrinted 2024 calendar,4\n", form=forms.STOCK)
    assert table["copies"].tolist() == [2, 3, 1, 4]
    assert len(read("title\nRun Lola Run (1998)\nTotal Recall (1990)\n", form=forms.STOCK)) == 2


@pytest.mark.parametrize(
    ("form", "text", "role", "columns"),
    [
        ("LOG", "user,sku,product_id\nu,a,1", "item", "sku|product_id"),
        ("DATED_LOG", "user,item,order_date,invoice_date\nu,a,1,2", "time", "order_date|invoice_date"),
        ("REPLAYED_LOG", "user,item,timestamp,lent\nu,a,2024-01-09,2024-01-02", "time", "lent|timestamp"),
        ("DATED_LOG", "item,date,due,zurück\na,2024-01-02,2024-01-09,2024-01-05", "returned", "zurück|null"),
        ("DATED_LOG", "user,item,date,Actual Return\nu,a,2024-01-02,", "returned", "Actual Return|null"),
        ("DATED_LOG", "Patron Key,Patron Group,item,date\nu,staff,a,2024-01-02", "user", "Patron Key|null"),
        ("DATED_LOG", "user,Item ID,Item Name,date\nu,1,Saw,1\nu,2,Saw,2", "item", "Item Name|Item ID"),
        ("STOCK", "SKU,Price,New Quantity,Current Quantity\na,3,1,4", "copies", "Current Quantity|null"),
        ("STOCK", "item,Grams,Bestand\na,300,4\na,300,2", "copies", "Bestand|null"),
        ("STOCK", "item,barcode,copies\na,x,2\na,y,2", "copies", "null|copies"),
    ],
)
def test_two_readings_get_a_question_with_only_the_lines_that_could_be_right(read, form, text, role, columns):
    with pytest.raises(InputError) as raised:
        read(text, form=getattr(forms, form))
    assert re.findall(r"columns: \{(.*?)\}", str(raised.value)) == [f"{role}: {one}" for one in columns.split("|")]
    for column in columns.split("|"):
        table = read(text, form=getattr(forms, form), columns={role: None if column == "null" else column})
        assert table.headers.get(role, "null") == column


def test_returns_in_rows_of_their_own_are_not_loans(read):
    with pytest.raises(InputError, match="'type' shows that returns have rows of their own"):
        read("datetime,type,itemnumber\n2024-03-01,issue,1\n2024-03-08,return,1\n")


def test_a_log_by_copy_is_not_matched_to_a_stock_by_title():
    def read(log, stock, **data):
        config = {"data": {"log": pl.DataFrame(log), **data}, "stock": {"copies": pl.DataFrame(stock)}}
        return texts(read_log_table(load_config(config), forms.LOG), "item")

    log = {"user": ["u"], "itemnumber": [1]}
    with pytest.raises(InputError, match="'itemnumber' may number copies"):
        read(log, {"biblionumber": [1], "copies": [2]})
    stock = {"biblionumber": [2, 1], "itemnumber": [1, 2], "barcode": [2, 1]}
    with pytest.raises(InputError, match=r"data.columns: \{copy: itemnumber\}"):
        read(log, stock)
    assert read(log, stock, columns={"copy": "itemnumber"}) == ["2"]


@pytest.mark.parametrize("zones", [("GMT-0500", "UTC+2"), ("-05:00", "+0200"), ("Z", "+07"), ("-01:30", "GMT+5:30")])
def test_a_loan_starts_on_its_own_clock_and_keeps_its_length(read, zones):
    table = read("user,item,date,returned\nu,a,2024-03-01 23:00 {},2024-03-03 06:00 {}\n".format(*zones))
    assert (clocks(table), clocks(table, "returned")) == (["2024-03-01T23:00"], ["2024-03-02T23:00"])


@pytest.mark.parametrize(
    ("start", "end", "never"),
    [("45352", "45359", "2958465"), ("1709251200", "1709856000", "0"), ("20240301", "20240308", "99991231"),
     ("20240301", "20240308", "0"), ("1 Mar 2024", "8 Mar 2024", "01/01/1900"), ("2024-03-01", "2024-03-08", "-")],
)  # fmt: skip
def test_ways_to_write_an_open_loan(read, start, end, never):
    table = read("user,item,date,returned\n" + f"u,a,{start},{never}\n" * 3 + f"u,a,{start},{end}\n")
    assert clocks(table, "returned") == [None, None, None, "2024-03-08T00:00"]


@pytest.mark.parametrize("cell", ["240301", "13032024", "May 2024", "09:30", "2024-02-30", "2024-03-01 25:00"])
def test_what_is_no_date_is_refused(read, cell):
    with pytest.raises(InputError, match="line 2: time is"):
        read(f"user,item,date\nu,a,{cell}\n" + ("u,a,2024-01-01\n" if ":" in cell else ""))


def test_a_placeholder_does_not_settle_the_order_of_dates(read):
    with pytest.raises(InputError, match="dates to day_first or month_first"):
        read("user,item,date,returned\nu,a,01/03/2024,31/12/9999\n")


def test_one_impossible_date_does_not_change_the_order_of_the_rest(read):
    with pytest.raises(InputError, match=r"line 22: time is '31/02/24'.*which are day first"):
        read("item,date\n" + "".join(f"a,{day:02}/03/24\n" for day in range(1, 21)) + "a,31/02/24\n")


@pytest.mark.parametrize("day", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%y", "%a %d %b %Y", "%B %d, %Y", "%Y%m%d"])
@pytest.mark.parametrize("clock", [" %H:%M", " %I:%M:%S %p", "T%H:%M:%S.%f-0330"])
def test_times_come_back_as_strftime_wrote_them(read, day, clock):
    times = pd.Timestamp("2019-01-01") + pd.to_timedelta(np.random.default_rng(1).integers(0, 2_000_000, 500), "min")
    table = read("item\tdate\n" + "".join(f"a\t{text}\n" for text in times.strftime(day + clock)))
    assert clocks(table) == times.strftime("%Y-%m-%dT%H:%M").tolist()


def test_subtotals_in_a_log(read):
    table = read("date,user,item\n2024-03-01,u,a\nMarch Total,1,1\n" + "2024-04-01,u,a\n" * 20 + "Printed 2024-05-01")
    assert len(table) == 21 and table.notes[1] == "t.csv: skipped 2 rows of totals or a footer."


def test_files_that_overlap_count_a_loan_once(read):
    header = "user,item,date,returned\n"
    table = read(header + "1,a,2023-12-01,2023-12-02\n2,a,2023-12-30,\n", header + "2,a,2023-12-30,2024-01-04\n")
    assert clocks(table, "returned") == ["2023-12-02T00:00", "2024-01-04T00:00"]
    assert table.notes[1:] == [
        "t.csv: 1 row, 1 user, 1 item, from 2023-12-01 to 2023-12-01.",
        "u.csv: 1 row, 1 user, 1 item, from 2023-12-30 to 2023-12-30.",
        "t.csv and 1 more: skipped 1 row that a later file has too.",
    ]
    with pytest.raises(InputError, match=r"u\.csv: it has no returned column, but t\.csv has"):
        read(header + "1,a,2023-12-01,\n", "user,item,date\n2,a,2024-01-01\n")


@pytest.mark.parametrize(
    ("text", "item"),
    [
        ('"User\nID","Item\r\nID",rating\nu,a,4\nv,b,5\n', "a"),
        ("user,item,rating,note\nu,a,4," + "x" * 280_000 + "\nv,b,5,\n", "a"),
        ('user,item,rating,note\nu,a,4,"' + "x" * 280_000 + '\n."\nv,b,5,\n', "a"),
        ('user\titem\trating\nu\t"Weird Al\t4\nv\t12"\t5\n', '"Weird Al'),
        ('user\titem\trating\nu\t"Heroes" live\t4\nv\tb\t5\n', '"Heroes" live'),
        ('"Best of 2024\nuser\titem\trating\nu\t"a, ""b"""\t4\nv\tb\t5\n', 'a, "b"'),
    ],
    ids=range(6),
)
def test_awkward_text(read, text, item):
    table = read(text, form=forms.RATINGS)
    assert texts(table, "item")[0] == item and table["rating"].tolist() == [4, 5]


def test_a_workbook_s_true_numbers_are_exact(read, tmp_path):
    pd.DataFrame(
        {"user": "u", "item": [9780141036144, 2, 3, 4], "score": [12.995, 1.2e-11, "1.234,5", "12.995"]}
    ).to_excel(tmp_path / "t.xlsx", index=False)
    table = read(tmp_path / "t.xlsx", form=forms.SCORES, decimal=",")
    assert table["score"].tolist() == [12.995, 1.2e-11, 1234.5, 12995] and texts(table, "item")[0] == "9780141036144"


def test_a_workbook_s_dates_and_times(read, tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    book.active.append(["user", "item", "Date", "Time"])
    book.active.append(["u", "a", datetime.date(2024, 3, 1), datetime.time(9, 30)])
    book.save(tmp_path / "t.xlsx")
    assert clocks(read(tmp_path / "t.xlsx")) == ["2024-03-01T09:30"]


def test_a_zip_of_several_tables(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("ml/README.txt", "1 2 3")
        archive.writestr("ml/movies.csv", "movieId,title\na,Up\n")
        archive.writestr("ml/ratings.csv", "userId,movieId,rating\nu,a,4\n")
    assert read(tmp_path / "t.zip", form=forms.RATINGS)["rating"].tolist() == [4]
    with pytest.raises(InputError, match=r"ml/movies.csv, ml/ratings.csv would all fit.*data\.sheet"):
        read(tmp_path / "t.zip", form=forms.ITEMS)
    assert read(tmp_path / "t.zip", form=forms.ITEMS, sheet="movies.csv")["title"].tolist() == ["Up"]


@pytest.mark.parametrize("zone", ["+05:30", "-03:30", "America/New_York"])
@pytest.mark.parametrize("medium", ["parquet", "pandas"])
def test_typed_times_ids_and_durations(read, tmp_path, zone, medium):
    key = uuid.UUID(int=2**127 + 5)
    source = pd.DataFrame({"user": [key], "item": "a", "date": pd.Timestamp("2024-03-01 23:30", tz=zone)})
    source = source.assign(days=pd.Timedelta(hours=36), tags=[["x", 1]], month=pd.Period("2024-03"))
    if medium == "parquet":
        stored = pa.table(source.drop(columns=["user", "tags"])).append_column("user", pa.array([key.bytes], pa.uuid()))
        pq.write_table(stored, source := tmp_path / "t.parquet")
    table = read(source)
    assert (texts(table, "user"), clocks(table)) == ([str(key)], ["2024-03-01T23:30"])
    assert read(source, form=forms.LOAN_LENGTHS)["days"].tolist() == [1.5]


@pytest.mark.parametrize(
    "shape",
    [
        lambda f: f.set_index("item"),
        lambda f: f.set_index("item", drop=False),
        lambda f: f.set_index("item").rename_axis(None),
    ],
)
def test_a_frame_with_the_item_as_its_index(read, shape):
    table = read(shape(pd.DataFrame({"item": ["a", "b"], "copies": [5, 3]})), form=forms.STOCK)
    assert (texts(table, "item"), table["copies"].tolist()) == (["a", "b"], [5, 3])


@pytest.mark.slow
def test_real_libraries_are_read_as_they_are(real_data):
    tools = {"log": real_data / "tool-library/loans-*.csv", "columns": {"item": "Item Type"}}
    config = load_config({"data": tools, "stock": {"copies": real_data / "tool-library/inventory.csv"}})
    table = read_log_table(config, forms.DATED_LOG)
    assert "42,738 rows, 3,571 users" in table.notes[0] and len(table) > 42_000
    table = read_log_table(load_config({"data": {"log": real_data / "reed-library/checkouts.csv.gz"}}), forms.DATED_LOG)
    assert (len(table), table.headers["item"], table.headers["returned"]) == (93_563, "Title", "Returned")
