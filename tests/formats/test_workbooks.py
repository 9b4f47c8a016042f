"""Other people's workbooks: reading them, and adding rows to them."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from lxml import etree
from openpyxl.chart import BarChart
from openpyxl.comments import Comment
from openpyxl.styles import Font, PatternFill
from openpyxl.workbook.defined_name import DefinedName

from scraper.formats.reading.inputs import Bookmark, Input
from scraper.formats.reading.reader import Reading
from scraper.values.failures import Refused
from scraper.values.types import JSON
from tests.formats.test_cells import SPEND, SPENT
from tests.formats.test_read import read
from tests.support import read_jsonl, run


def saved(rows, change=lambda sheet: None, **attributes):
    book = openpyxl.Workbook()
    for name, value in attributes.items():
        setattr(book, name, value)
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save("a.xlsx")


def spending(missing=None):
    return [
        ["Day", "Spend"],
        *([date.fromisoformat(r["day"]), r["spend"] or missing] for r in SPENT),
    ]


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
@pytest.mark.parametrize(
    "options", [{}, {"index": False, "na_rep": "N/A", "startrow": 3, "startcol": 2}]
)
def test_from_pandas_on_a_later_sheet(engine, options):
    with pd.ExcelWriter("a.xlsx", engine=engine) as book:
        pd.DataFrame({"Read me": ["Day", "is the day"]}).to_excel(book, sheet_name="Notes")
        pd.DataFrame(SPENT).astype({"day": "datetime64[s]"}).to_excel(book, **options)
    assert read("a.xlsx", None, SPEND) == (SPENT, [])


@pytest.mark.parametrize("date_1904", [False, True])
@pytest.mark.parametrize("number_format", [None, 14, 31, "dd.mm.yyyy", "[$-F800]dddd, mmmm dd"])
def test_dates_in_any_format_or_none(number_format, date_1904):
    with xlsxwriter.Workbook("a.xlsx", {"date_1904": date_1904}) as book:
        sheet, style = book.add_worksheet(), book.add_format({"num_format": number_format or 0})
        for down, (day, spend) in enumerate(spending()):
            sheet.write(down, 0, day, style)
            sheet.write(down, 1, spend)
    assert read("a.xlsx", None, SPEND) == (SPENT, [])


def test_strict_open_xml():
    saved(spending(), iso_dates=True)
    with ZipFile("a.xlsx") as usual, ZipFile("strict.xlsx", "w") as strict:
        for name in usual.namelist():
            old = rb"http://schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006"
            strict.writestr(name, re.sub(old, rb"http://purl.oclc.org/ooxml/\1", usual.read(name)))
    assert read("strict.xlsx", None, SPEND) == (SPENT, [])


def test_a_number_cell_is_never_in_doubt():
    saved([["n"], [1.234], ["1.234"], ["0,5"]])
    assert read("a.xlsx", None, "as: {n: int}")[0] == [{"n": 1234}]
    assert read("a.xlsx", None, "as: {n: float}", mode="retry")[0][1:] == [{"n": 1.234}, {"n": 0.5}]


@pytest.mark.parametrize("shape", ["", "as: {Region: str, From: str, To: str}"])
def test_merged_cells(shape):
    def merge(sheet):
        for area in ("A1:C1", "A2:A3", "B2:B3", "C2:C3", "A4:A5", "B5:C5"):
            sheet.merge_cells(area)

    rows = [["North", "a", "b"], [None, "c"], ["South", None, "d"]]
    saved([["Routes"], ["Region", "From", "To"], [], *rows], merge)
    values = [list(row.values()) for row in read("a.xlsx", None, shape)[0]]
    assert values == [["North", "a", "b"], ["North", "c", "c"], ["South", "", "d"]]


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_a_text_that_looks_like_an_escape(engine):
    pd.DataFrame({"s": ["a_x0020_b", "x005F_"]}).to_excel("a.xlsx", engine=engine, index=False)
    assert read("a.xlsx", None, "") == ([{"s": "a_x0020_b"}, {"s": "x005F_"}], [])


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_a_formula_that_was_never_computed(engine):
    pd.DataFrame({"n": [2], "twice": ["=A2*2"]}).to_excel("a.xlsx", engine=engine, index=False)
    assert read("a.xlsx", None, "as: {n: int}") == ([{"n": 2}], [])
    assert "saved without a result" in read("a.xlsx", None, "as: {twice: 'int?'}")[1][0]


APPEND = "- {write: a.xlsx, append: true, from: {Day: '2025-01-02', Spend: 3.5}}"


def test_append_keeps_the_sheet_s_name_and_columns():
    def design(sheet):
        sheet.title, sheet.column_dimensions["B"].width = "Ads", 40
        sheet["A1"].font = Font(bold=True)
        for cell in sheet["B"][1:]:
            cell.number_format = "#,##0.00"

    saved(spending(missing=0), design)
    for _ in range(2):
        run(APPEND)
    sheet = openpyxl.load_workbook("a.xlsx")["Ads"]
    assert [sheet["A2"].value, sheet["A6"].value] == [datetime(2024, 3, 4), datetime(2025, 1, 2)]
    assert {cell.number_format for cell in sheet["B"][1:]} == {"#,##0.00"}
    assert sheet.column_dimensions["B"].width == 40


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda s: setattr(s["A2"], "hyperlink", "https://example.com/"), "hyperlinks"),
        (lambda s: setattr(s["A2"], "comment", Comment("check", "me")), "comments"),
        (lambda s: setattr(s["A2"], "fill", PatternFill("solid", "FFFF00")), "colour.* in A2"),
        (lambda s: setattr(s["A2"], "font", Font(strike=True)), "emphasis in A2"),
        (lambda s: setattr(s["B4"], "number_format", "0%"), "number format in B4"),
        (lambda s: setattr(s["B3"], "value", "=B2"), "a formula in B3"),
        (lambda s: setattr(s["B3"], "value", "N/A"), "row 3 does not fit"),
        (lambda s: setattr(s["D3"], "value", "note"), "row 3 does not fit"),
        (lambda s: setattr(s.row_dimensions[2], "hidden", True), "hidden"),
        (lambda s: s.add_chart(BarChart()), "a chart"),
        (lambda s: s.merge_cells("B2:B3"), "merged cells"),
        (lambda s: s.insert_cols(2), "has the columns"),
        (lambda s: s.parent.defined_names.add(DefinedName("a", attr_text="1")), "named ranges"),
    ],
)
def test_append_refuses_what_it_would_lose(change, cause):
    saved(spending(missing=0), change)
    before = Path("a.xlsx").read_bytes()
    with pytest.raises(Refused, match=cause):
        run(APPEND)
    assert Path("a.xlsx").read_bytes() == before


def test_times_are_written_in_the_zone_that_they_are_read_in():
    times = ["2024-07-01T10:00:00Z", "2024-10-27T00:30:00Z"]  # The clocks show the second twice.
    Path("in.txt").write_text("\n".join(times))
    head = "zone: Europe/Berlin\ngraphs:\n  start: "
    for _ in range(2):
        run(
            head
            + "[{read: in.txt, as: time}, {write: a.xlsx, append: true, from: {at: '${item}'}}]"
        )
    assert openpyxl.load_workbook("a.xlsx").active["A2"].value == datetime(2024, 7, 1, 12)
    run(head + "[{read: a.xlsx, as: {at: time}}, write: out.jsonl]")
    assert [row["at"] for row in read_jsonl("out.jsonl")] == times * 2


def test_a_workbook_is_read_whole_whichever_threads_advance_the_reading():
    saved([["n"], *([n] for n in range(3000))])
    for _ in range(5):
        pieces, rows = Input("a.xlsx", Reading("xlsx", JSON), print).pieces(Bookmark()), []
        with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
            second.submit(etree.XML, "<other/>").result()
            while piece := (second if rows else first).submit(next, pieces, None).result():
                rows += piece[1]
        assert rows == [{"n": str(n)} for n in range(3000)]
