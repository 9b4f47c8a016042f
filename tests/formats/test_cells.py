"""Numbers, dates and quotes as spreadsheets and other programs save them."""

import json
import os
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from scraper.formats.reading import text
from tests.formats.test_read import copying, read, run_for_a_while
from tests.support import cli, read_jsonl, run, save

SPEND = "as: {day: date, spend: 'float?'}"
SPENT = [
    {"day": "2024-03-04", "spend": 1234.5},
    {"day": "2024-03-15", "spend": None},
    {"day": "2024-12-01", "spend": -7.0},
]


def column(cells, shape, delimiter=",", options=""):
    lines = "".join(f'x{delimiter}"{cell}"\n' for cell in cells)
    rows, failures = read("a.csv", f"a{delimiter}v\n{lines}", f"as: {{v: '{shape}'}}, {options}")
    return [row["v"] for row in rows], failures


@pytest.mark.parametrize("kind", ["csv", "jsonl", "json"])
@pytest.mark.parametrize(
    ("days", "spends"),
    [
        ("3/4/2024|3/15/2024|12/1/2024", " $1,234.50 |N/A| $(7.00)"),
        ("3/4/24|3/15/24|12/1/24", "1,234.50|#N/A|(7)"),
        ("04/03/2024|15/03/2024|01/12/2024", "£1,234.50|-|-£7.00"),
        ("04.03.2024|15.03.2024|01.12.2024", "1.234,50 €|#NV|-7,00 €"),
        ("04.03.24|15.03.24|01.12.24", "CHF 1’234.50|k.A.|7.00-"),
        ("4-3-2024|15-3-2024|1-12-2024", "€ 1.234,50|#N/B|€ -7,00"),
        ("04/03/2024 00:00|15/03/2024 00:00|01/12/2024 00:00", "1\u202f234,5|#DIV/0!|−7"),
        ("2024/03/04|2024/3/15|2024/12/1", "1.2345E+03|NaN|-7"),
        ("2024. 03. 04.|2024. 03. 15.|2024. 12. 01.", "1 234,50 Ft|NULL|-7 Ft"),
        ("2024年3月4日|2024年3月15日|2024年12月1日", "¥1,234.5|\\N|¥-7"),
        ("4 Mar 2024|15 Mar 2024|1 Dec 2024", "1234.5|NA|-7.0"),
        ("4-Mar-24|15-Mar-24|1-Dec-24", "1234.5|<NA>|-7.0"),
        ("Monday, March 4, 2024|Mar 15, 2024|December 1st, 2024", "USD 1,234.50|None|-7"),
        ("4. März 2024|15. Mrz 24|01. Dez 2024", "1234,5||-7"),
        ("04-mars-24|15 de marzo de 2024|1 déc. 2024", "1234,5|nan|-7"),
    ],
)
def test_each_country_s_habits(kind, days, spends):
    frame = pd.DataFrame({"day": days.split("|"), "spend": spends.split("|")})
    if kind == "csv":
        frame.to_csv("a.csv", index=False)
    else:
        frame.to_json(f"a.{kind}", orient="records", lines=kind == "jsonl")
    assert read(f"a.{kind}", None, SPEND) == (SPENT, [])


@pytest.mark.parametrize(
    ("cells", "shape", "delimiter", "values"),
    [
        (["1,234", "5.5"], "float", ",", [1234, 5.5]),
        (["1,234", "5,5"], "float", ",", [1.234, 5.5]),
        (["1.234", "5,5"], "float", ",", [1234, 5.5]),
        (["1.234", "5"], "float", ",", [1.234, 5]),
        (["1,234", "5"], "float", ";", [1.234, 5]),
        (["1,200", "987"], "float", ",", [1200, 987]),
        (["1.200", "987"], "float", ";", [1200, 987]),
        (["1,234", "2,000"], "int", ",", [1234, 2000]),
        (["１，２３４．５"], "float", ",", [1234.5]),
        (["$1,234"], "float", ",", [1234]),
        (["12.5%", "7%", "(0.1%)"], "float", ",", [12.5, 7, -0.1]),
        (["99¢", "$1.50"], "float", ",", [0.99, 1.5]),
        (["12,5 %"], "float", ";", [12.5]),
        ([" $-   ", " -   ", "-"], "float?", ",", [0, 0, None]),
        (["N/A", "NaT", ""], "date?", ",", [None, None, None]),
        (["N/A", "NA"], "str?", ",", ["N/A", "NA"]),
        (["15-janv.-24"], "date", ",", ["2024-01-15"]),
        (["5 lip 2024", "6 sty 2024"], "date", ",", ["2024-07-05", "2024-01-06"]),
        (["01.02.2024"], "date", ",", ["2024-02-01"]),
        (["5/5/2024"], "date", ",", ["2024-05-05"]),
        (
            ["24/03/15", "24/03/16", "99/01/02"],
            "date",
            ",",
            ["2024-03-15", "2024-03-16", "1999-01-02"],
        ),
    ],
)
def test_a_column_settles_its_cells(cells, shape, delimiter, values):
    assert column(cells, shape, delimiter) == (values, [])


@pytest.mark.parametrize(
    ("cells", "shape", "delimiter", "cause"),
    [
        (["3/4/2024", "5/6/2024"], "date", ",", "set `date_order`"),
        (["3/4/2024", "13/4/2024", "4/13/2024"], "date", ",", "day first in some dates"),
        (["15/03/24"], "date", ",", "set `date_order`"),
        (["24. 8. 26.", "24. 8. 27."], "date", ",", "set `date_order`"),
        (["22/12/01", "23/12/01", "24/12/01"], "date", ",", "set `date_order`"),
        (["5 lip 2024"], "date", ",", "different languages"),
        (["31/02/2024"], "date", ",", "no such date"),
        (["45366"], "date", ",", "a count of days"),
        (["2024"], "date", ",", "expected a date"),
        (["15.03.2024 10:30"], "time", ",", "`zone"),
        (["1.234", "5.678"], "float", ";", "set `decimal"),
        (["1,234", "1.5", "2,5"], "float", ",", "set `decimal"),
        (["N/A"], "float", ",", "write `float?`"),
        (["1.23457E+11"], "int", ",", "cut its digits short"),
        *(
            ([cell], "float?", ",", "expected float")
            for cell in ("<5", "5 kg", "1-2", "(5", "--5", "5k", "#####", "#12", "1,2,3", "inf")
        ),
    ],
)
def test_what_cannot_be_settled_fails(cells, shape, delimiter, cause):
    _, failures = column(cells, shape, delimiter)
    assert failures
    assert all(cause in message for message in failures)


def test_the_order_can_be_stated():
    values, [failure] = column(["3/4/2024", "13/4/2024"], "date", options="date_order: mdy")
    assert (values, "`date_order: mdy`" in failure) == (["2024-03-04"], True)


def test_a_retry_can_state_the_order():
    read("a.csv", "day,spend\n3/4/2024,1234.5\n", SPEND)
    assert read("a.csv", None, f"{SPEND}, date_order: mdy", mode="retry") == (SPENT[:1], [])


def test_a_retried_row_is_settled_only_by_the_file_that_it_came_from():
    for is_replaced in (False, True):
        read("a.csv", "n,day\n1.5,3/4/2024\n2,3/15/2024\n", "as: {n: int, day: date}", mode="fresh")
        if is_replaced:
            Path("a.csv").write_text("n,day\n2,15/3/2024\n")
        rows, failures = read("a.csv", None, "as: {n: float, day: date}", mode="retry")
        assert (rows[1:], len(failures)) == (
            ([], 1) if is_replaced else ([{"n": 1.5, "day": "2024-03-04"}], 0)
        )


@pytest.mark.parametrize("kind", ["csv", "csv.gz", "jsonl", "xlsx"])
@pytest.mark.parametrize("telling", [0, 2999])
def test_one_telling_row_settles_all_the_others_through_resumes(kind, telling, monkeypatch):
    monkeypatch.setattr("scraper.runtime.core.scheduler.SLICE_SECONDS", 0.0002)
    monkeypatch.setattr(text, "_BLOCK", 1000)
    rows = [{"n": n, "day": "3/4/2024", "spend": "1.234"} for n in range(3000)]
    rows[telling] |= {"day": "3/15/2024", "spend": "0,5"}
    frame = pd.DataFrame(rows)
    if kind == "jsonl":
        frame.to_json("a.jsonl", orient="records", lines=True)
    else:
        (frame.to_excel if kind == "xlsx" else frame.to_csv)(f"a.{kind}", index=False)
    stops, spec = 0, copying(f"a.{kind}", "as: {n: int, day: date, spend: float}")
    while run_for_a_while(spec, 800).waiting:
        monkeypatch.setattr("scraper.formats.reading.inputs._surveyed", {})
        stops += 1
    wanted = [{"n": n, "day": "2024-03-04", "spend": 1234} for n in range(3000)]
    wanted[telling] |= {"day": "2024-03-15", "spend": 0.5}
    assert (read_jsonl("out.jsonl"), stops > 0) == (wanted, True)


def test_a_pipe_goes_by_the_rows_that_have_come():
    save(f"- {{read: '-', format: csv, {SPEND}}}\n- write: out.jsonl")
    cli("run", "spec.yaml", input="day,spend\n3/4/2024,1234.5\n3/15/2024,\n")
    assert read_jsonl("out.jsonl") == SPENT[:2]


@pytest.mark.parametrize("kind", ["csv", "json", "xlsx", "parquet"])
def test_a_time_without_an_offset_is_in_the_spec_s_zone(kind):
    frame = pd.DataFrame({"at": [datetime(2024, 7, 1, 12)]})
    options = {"orient": "records", "date_format": "iso"} if kind == "json" else {"index": False}
    getattr(frame, f"to_{kind.replace('xlsx', 'excel')}")(f"a.{kind}", **options)
    steps = f"[{{read: a.{kind}, as: {{at: time}}}}, write: out.jsonl]"
    run(f"zone: Europe/Berlin\ngraphs:\n  start: {steps}")
    assert read_jsonl("out.jsonl") == [{"at": "2024-07-01T10:00:00Z"}]


@pytest.mark.filterwarnings("ignore:.*epoch")
@pytest.mark.parametrize("date_format", ["iso", "epoch"])
@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
def test_json_from_pandas(orient, date_format):
    frame = pd.DataFrame(SPENT).astype({"day": "datetime64[ms]"})
    frame.to_json("a.json", orient=orient, date_format="iso" if orient == "table" else date_format)
    assert read("a.json", None, SPEND) == (SPENT, [])


@pytest.mark.parametrize("kind", ["json", "jsonl", "txt"])
def test_a_late_text_settles_numbers_that_look_plain(kind, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK", 50)
    texts = ["1.234"] * 50 + ["0,5"]
    data = {"json": json.dumps(texts), "jsonl": "\n".join(map(json.dumps, texts))}
    assert read(f"a.{kind}", data.get(kind, "\n".join(texts)), "as: float") == (
        [1234] * 50 + [0.5],
        [],
    )


@pytest.mark.parametrize("key", ["day", "Day"])
def test_json_keys_match_fields_as_columns_do(key):
    rows = [{key: row["day"], "Spend": row["spend"]} for row in SPENT]
    assert read("a.json", json.dumps(rows), SPEND) == (SPENT, [])
    assert read("a.jsonl", "\n".join(map(json.dumps, rows)), SPEND) == (SPENT, [])


def test_python_s_nan_in_json_is_null():
    data = json.dumps([{"s": 'a "NaN', "n": float("nan")}] * 3)
    assert read("a.json", data, "as: {s: str, n: 'int?'}") == ([{"s": 'a "NaN', "n": None}] * 3, [])


@pytest.mark.parametrize(
    ("path", "data"),
    [
        ("a.jsonl", '{"v": ["1"]}\n{"v": [1.10]}\n{"v": [0.1234567890123456789]}\n'),
        ("a.json", '[{"v": ["1"]},{"v": [1.10]},{"v": [0.1234567890123456789]}]'),
        ("a.csv", "v\n[1]\n[1.10]\n[0.1234567890123456789]\n"),
    ],
)
def test_a_json_number_read_as_text_is_as_written(path, data):
    wanted = [{"v": [each]} for each in ("1", "1.10", "0.1234567890123456789")]
    assert read(path, data, "as: {v: [str]}") == (wanted, [])


def test_parquet_s_old_timestamps_and_its_decimals():
    table = pa.table({"at": [datetime(9999, 12, 31)], "n": [Decimal("1.10")], "d": [date.max]})
    pq.write_table(table, "a.parquet", use_deprecated_int96_timestamps=True)
    wanted = {"at": "9999-12-31T00:00:00Z", "n": "1.10", "d": "9999-12-31"}
    assert read("a.parquet", None, "as: {at: time, n: str, d: date}") == ([wanted], [])


@pytest.mark.parametrize(
    "texts",
    [
        ['"well, maybe', "no thanks", 'that is all"', "bye"],
        ['"never closed', "b"],
        ['"Hello" she said', 'a 5" nail', '"'],
        ['"', "b", '"'],
    ],
)
@pytest.mark.parametrize("line", ["{n}\t{text}\tz", "{text}\t{n}\tz", "z\t{n}\t{text}"])
def test_a_stray_quote_in_tsv_is_text(texts, line):
    rows = [{"n": n, "text": each} for n, each in enumerate(texts)]
    data = "".join(line.format(**row) + "\n" for row in [{"n": "n", "text": "text"}, *rows])
    assert read("a.tsv", data, "as: {n: int, text: str}") == (rows, [])


def test_two_stray_quotes_in_csv_swallow_no_row():
    rows, [failure] = read("a.csv", 'n,text\n1,"well\n2,no\n3,all"\n4,bye\n', "")
    assert [row["n"] for row in rows] == ["2", "3", "4"]
    assert "line 2: the row has a stray" in failure


@pytest.mark.parametrize("path", ["a.csv", "a.tsv"])
def test_a_cell_that_looks_like_rows_is_written_so_that_it_stays_one(path):
    rows = [{"n": 1, "text": each} for each in ("a\n2,b", "a\n2\tb", "High St\nLeeds, UK")]
    Path("in.json").write_text(json.dumps(rows))
    run(f"- {{read: in.json, as: {{n: int, text: str}}}}\n- write: {path}")
    os.remove("in.json")
    assert read(path, None, "as: {n: int, text: str}") == (rows, [])
