import gzip
import zipfile
from io import StringIO

import numpy as np
import pandas as pd
import polars as pl
import pytest

from simulation import InputError
from simulation.clock import TICKS_PER_DAY
from simulation.config.data import Data, Reading
from simulation.tables import delimited, forms, read_table

CLEAN = "user,item,rating\n007,Amélie,4.5\n7,B 2,3\nNA,Amélie,1\n"
ROWS = [("007", "Amélie", 4.5), ("7", "B 2", 3.0), ("NA", "Amélie", 1.0)]
FRAME = pd.DataFrame(ROWS, columns=["user", "item", "rating"])


@pytest.fixture
def read(tmp_path):
    def reading(content, form=forms.RATINGS, **options):
        if isinstance(content, str | bytes):
            (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
            content = tmp_path / "t.csv"
        return read_table(content, form, "data.ratings", Data(), Reading(**options))

    return reading


def rows(table):
    columns = [table.ids[name][table[name]] if name in table.ids else table[name] for name in table.columns]
    names = list(table.columns)
    return list(zip(*(columns[names.index(name)] for name in ("user", "item", "rating")), strict=True))


SAVED = {
    "clean": CLEAN,
    "no last line end": CLEAN.strip(),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "movielens": "007::Amélie::4.5::978300760\n7::B 2::3::978300760\nNA::Amélie::1::978300760\n",
    "no header": CLEAN.partition("\n")[2],
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "marked utf-8": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "title and blank rows": "Ratings export, 2024\n,,\n\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "other names and order": "Rating , Movie ID,note,UserID\n4.5,Amélie,x,007\n3,B 2,,7\n1,Amélie,y,NA\n",
    "pandas without names": FRAME.set_axis(range(3), axis=1).to_csv(),
    "accents apart from their letters": CLEAN.replace("é", "e\u0301", 1),
    "padded": CLEAN.replace(",", " , "),
    "quoted": '"user","item","rating"\r\n"007","Amélie","4,5"\r\n"7","B 2","3"\r\n"NA","Amélie","1"\r\n',
    "stray quotes": 'user,item,rating,note\n007,Amélie,4.5,12" disc\n7,B 2,3,"two\nlines"\nNA,Amélie,1,\n',
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "totals": CLEAN + "Total,,8.5\n",
    "two exports joined": CLEAN.replace("NA,", "user,item,rating\nNA,"),
    "gzip": gzip.compress(CLEAN.encode()),
    "pandas": FRAME,
    "pandas with an index": FRAME.set_index(["user", "item"]),
    "polars": pl.from_pandas(FRAME),
    "parquet": FRAME.to_parquet(),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_rows(read, name):
    assert rows(read(SAVED[name])) == ROWS


def test_workbooks_and_archives(read, tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"About": ["An export"]}).to_excel(book, sheet_name="Notes", index=False)
        FRAME.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("ratings.csv", CLEAN)
    assert rows(read(tmp_path / "t.xlsx")) == rows(read(tmp_path / "t.zip")) == ROWS
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        FRAME.to_excel(book, sheet_name="2023", index=False)
        FRAME[:1].to_excel(book, sheet_name="2024", index=False)
    with pytest.raises(InputError, match=r"2023, 2024 would all fit.*data\.sheet"):
        read(tmp_path / "two.xlsx")
    assert rows(read(tmp_path / "two.xlsx", sheet="2024")) == ROWS[:1]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_blocks_may_end_anywhere(read, monkeypatch, encoding):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 202)
    frame = pd.DataFrame(
        {"user": [f"u{n % 7}" for n in range(200)], "item": ["a"] * 50 + ["é\n,é"] * 150, "rating": np.arange(200.0)}
    )
    text = frame.to_csv(index=False)
    assert rows(read(text.encode(encoding))) == list(frame.itertuples(index=False, name=None))
    with pytest.raises(InputError, match="line 352: rating is 'x'"):
        read((text + "u,i,x\n").encode(encoding))


def test_named_columns_and_encodings(read):
    text = "Кто,Что,Оценка\nя,книга,5\n".encode("cp1251")
    assert rows(read(text, encoding="cp1251", columns={"user": "кто", "item": "Что", "rating": 3})) == [
        ("я", "книга", 5)
    ]


def test_whole_numbers_that_pandas_made_floats_are_the_same_ids(read):
    frame = pd.read_csv(StringIO("user,item,rating\n17850,1,4\n,2,3\n"))
    assert rows(read(frame)) == rows(read(frame.to_csv(index=False))) == [("17850", "1", 4)]


def test_skipped_rows_are_counted_by_cause(read):
    table = read("CustomerID,StockCode,Quantity\n1,a,2\n,b,1\n,c,1\n2,a,-3\n\n", forms.HISTORY)
    assert table.notes[1:] == [
        "t.csv: skipped 2 rows with no user.",
        "t.csv: skipped 1 row with a quantity of 0 or less.",
    ]


@pytest.mark.parametrize(
    "spellings",
    [
        ("2024-02-01 09:30", "2024-02-13 15:00:00"),
        ("2024-02-01T09:30:00Z", "2024-02-13T15:00:00+01:00"),
        ("Thu Feb 01 2024 09:30:00 GMT-0500 (Eastern Standard Time)", "Tue Feb 13 15:00:00 CET 2024"),
        ("2024-02-01 09:30:00 -0500", "2024-02-13 15:00 UTC+2"),
        ("Do. 01.02.2024, 09:30", "mar. 13/02/2024 15:00"),
        ("Thursday, February 1st, 2024 at 9:30 a.m.", "2024-02-13 (Tue) 3 PM"),
        ("01FEB2024:09:30:00", "15:00 13 Feb 24"),
        ("20240201093000", "202402131500"),
        ("20240201T093000Z", "20240213 15:00:00"),
        ("2024年2月1日 09:30", "2024-02-13 15:00:00.000"),
        ("01/02/24 09:30", "13/02/24 15:00"),
        ("01/02/2024 09:30", "13/02/2024 15:00"),
        ("2/1/24 9:30 AM", "2/13/24 3:00 PM"),
        ("1.2.2024 09:30:00", "13.2.2024 15:00:00"),
        ("2024/02/01 09:30", "2024/2/13 15:00"),
        ("1 Feb 2024 09:30", "13-Feb-2024 15:00"),
        ("February 1, 2024 9:30", "Tue, 13 Feb 2024 15:00:00"),
        ("1706779800", "1707836400"),
        ("1706779800000", "1707836400000"),
        ("45323.395833333", "45335.625"),
    ],
)
def test_date_spellings(read, spellings):
    table = read("time;user\n" + "".join(f"{time};u\n" for time in spellings), forms.ARRIVALS)
    assert table.dated and table["time"].tolist() == [1706779800e6, 1707836400e6]


def test_a_date_that_reads_two_ways_needs_its_key(read):
    text = "time,user\n01/02/2024,u\n03/02/2024,u\n"
    with pytest.raises(InputError, match=r"line 2: time is '01/02/2024'.*data\.dates to day_first or month_first"):
        read(text, forms.ARRIVALS)
    spans = [
        np.ptp(read(text, forms.ARRIVALS, dates=order)["time"]) / TICKS_PER_DAY
        for order in ("day_first", "month_first")
    ]
    assert spans == [2, 60]


@pytest.mark.parametrize(
    ("cells", "numbers"), [(["1,200", "3"], [1200, 3]), (["1.200", "3"], [1200, 3]), (["2.0", "1 000"], [2, 1000])]
)
def test_thousands_of_copies(read, cells, numbers):
    assert (
        read("item\tcopies\n" + "".join(f"i{n}\t{cell}\n" for n, cell in enumerate(cells)), forms.STOCK)[
            "copies"
        ].tolist()
        == numbers
    )


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "line 1: the file is empty"),
        ("user,item,rating\n", "no usable rows"),
        (CLEAN + "8,B", "line 5: the file ends after 2 of 3 cells"),
        (CLEAN + '8,"B', "line 5: a quote is not closed"),
        (CLEAN + "8,B,4,5\n", "line 5: it has more than 3 cells"),
        (CLEAN + "\n8,B,good\n", "line 6: rating is 'good', but should be a number"),
        ("who,what,how\na,b,1\n", r"line 1: found no user column among 'who'.*data.columns: \{user: NAME\}"),
        ("user,item,rating,rating\na,b,1,2\n", "two columns are named 'rating'"),
        ("user\titem\trating\na\tb\t1,234\n", "line 2: .*two ways. Set data.decimal"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "binary data"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        (FRAME.to_parquet()[:-20], "cut short"),
        (b"PK\x03\x04 not a workbook", "cut short"),
        ("x" * 2_000_001, "passes the limit"),
    ],
    ids=range(14),
)
def test_a_wrong_file_is_named_with_its_line_and_cause(read, content, words):
    with pytest.raises(InputError, match=rf"t\.csv.*{words}"):
        read(content)


@pytest.mark.parametrize("text", ["days\n3,5\n14\n", "3,5\n14\n", "Loan days\n3.5\n14\n", "item,days\na,3.5\nb,14\n"])
def test_a_single_column_of_lengths(read, text):
    assert read(text, forms.LOAN_LENGTHS)["days"].tolist() == [3.5, 14]
