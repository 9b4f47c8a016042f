"""Reading the pages and the tables of a PDF."""

import io
from pathlib import Path

import pytest
from PIL import Image as Picture
from reportlab import rl_config
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Image, PageBreak, Paragraph, SimpleDocTemplate, Spacer, Table

from scraper.formats.reading import pdf as reader
from tests.formats.test_read import SALE, SALES, read
from tests.runtime.crashing import crash_everywhere
from tests.support import codes, read_jsonl, run

GRID = [("GRID", (0, 0), (-1, -1), 0.5, "black")]
UNDERLINED = [("LINEBELOW", (0, 0), (-1, -1), 0.5, "black"), ("ALIGN", (1, 0), (1, -1), "RIGHT")]
STRIPED = [("GRID", (0, n), (-1, n), 0.5, "black") for n in (0, 3, 6)]
TALL = [("BOX", (n, 0), (n, -1), 0.5, "black") for n in (0, 1)] + STRIPED[:1]
HEADER = ["Shop", "Unit Price"]
ROWS = [HEADER, ["Café", "1.5"], ["b", "$1,200.00"]]


def pdf(*parts, **options):
    style = getSampleStyleSheet()["Normal"]
    story = [Paragraph(part, style) if isinstance(part, str) else part for part in parts]
    SimpleDocTemplate(data := io.BytesIO(), **options).build(story)
    return data.getvalue()


def scan():
    Picture.new("L", (20, 20)).save(data := io.BytesIO(), "PNG")
    return Image(data)


@pytest.fixture(autouse=True)
def plain_deflate(monkeypatch):
    monkeypatch.setattr(rl_config, "useA85", 0)


@pytest.mark.parametrize("options", ["", "as: {text: str, page: int}"])
def test_a_row_is_a_page(options):
    data = pdf("Café", "two", PageBreak(), Spacer(1, 1), PageBreak(), "3")
    pages = [{"page": n, "text": text} for n, text in enumerate(["Café\ntwo", "", "3"], 1)]
    assert read("a.pdf", data, options) == (pages, [])


@pytest.mark.parametrize("style", [GRID, UNDERLINED, STRIPED, TALL, []], ids=range(5))
@pytest.mark.parametrize("repeats", [0, 1])
def test_a_table_goes_on_over_pages(style, repeats):
    more = [[f"Shop no. {n}", f"{n}.25"] for n in range(10)]
    table = Table(ROWS + more, [120, 120], style=style, repeatRows=repeats)
    data = pdf("Prices of the shop", table, Spacer(1, 30), "The end.", pagesize=(500, 300))
    expected = SALES + [{"shop": shop, "unit_price": float(price)} for shop, price in more]
    assert read("a.pdf", data) == (expected, [])


def test_only_the_tables_with_the_columns_are_read_and_spans_are_filled():
    other = Table([["Town", "People"], ["Alby", "7"]], style=GRID)
    rows = [["Sales", ""], HEADER, ["a\nshop", "1"], ["", "2"], ["c", "soon"]]
    spans = [("SPAN", (0, 0), (1, 0)), ("SPAN", (0, 2), (0, 3))]
    data = pdf(other, "and", Table(rows, style=GRID + spans), PageBreak(), other)
    found, (failure,) = read("a.pdf", data)
    assert found == [{"shop": "a shop", "unit_price": n} for n in (1, 2)]
    assert failure.startswith("a.pdf, page 1: `unit_price`")
    assert read("a.pdf", pdf(other), "as: 'map[str]'") == ([{"Town": "Alby", "People": "7"}], [])


def test_a_part_of_a_ruled_table_is_not_left_out_in_silence():
    data = pdf(Table(ROWS, style=GRID), "More shops", Table([["c", "3"]], style=GRID))
    rows, (failure,) = read("a.pdf", data)
    assert rows == SALES and "may continue the one before it: 'c 3'" in failure


def test_tightly_set_words_stay_apart():
    page = Canvas("a.pdf")
    page.drawString(100, 700, "tight")
    page.drawString(102.5 + page.stringWidth("tight"), 700, "words")
    page.save()
    assert read("a.pdf", None, "")[0] == [{"page": 1, "text": "tight words"}]


def test_a_wrapped_cell_without_rules_is_a_failure():
    _, (failure,) = read("a.pdf", pdf(Table([*ROWS, ["c", "3"], ["and sons", ""]])))
    assert "may continue a cell: 'and sons'" in failure


def test_a_scanned_page_fails_alone():
    rows, (failure,) = read("a.pdf", pdf("one", PageBreak(), scan(), PageBreak(), "three"), "")
    assert [row["page"] for row in rows] == [1, 3]
    assert "page 2" in failure and "OCR" in failure


def with_damaged_page():
    data = pdf("one " * 50)
    at = data.index(b"stream\n") + 30
    return data[:at] + bytes(8) + data[at + 8 :]


@pytest.mark.parametrize(
    ("make", "options", "cause"),
    [
        (lambda: b"", "", "not a PDF"),
        (lambda: pdf("one")[:-40], "", "cut short"),
        (lambda: b"%PDF-1.4\nnothing\n%%EOF", "", "damaged"),
        (with_damaged_page, "", "page 1: the PDF is damaged"),
        (lambda: pdf("one", encrypt="secret"), "", "needs a password"),
        (lambda: pdf(*["word " * 100] * 6), "", "unpacks to over"),
        (lambda: pdf(scan()), SALE, "OCR"),
        (lambda: pdf("one"), SALE, "no table"),
        (lambda: pdf(Table([["Shop", "Cost"], ["a", "1"]], style=GRID)), SALE, "'Shop, Cost'"),
    ],
    ids=range(9),
)
def test_a_pdf_that_cannot_be_read_says_why(make, options, cause, monkeypatch):
    monkeypatch.setattr(reader, "MAX_CONTENT", 2000)
    rows, (failure,) = read("a.pdf", make(), options)
    assert not rows and cause in failure and "a.pdf" in failure


def test_a_pdf_that_opens_without_a_password_is_read():
    assert read("a.pdf", pdf(Table(ROWS, style=GRID), encrypt="")) == (SALES, [])


def test_a_retry_reads_a_mended_row(folder):
    Path("a.pdf").write_bytes(pdf(Table(ROWS, style=GRID)))
    spec = f"- {{read: a.pdf, {SALE}}}\n- write: out.jsonl"
    assert run(spec.replace("float", "int"), state="state").summary.failed == 1
    assert run(spec, state="state", mode="retry").ok
    assert read_jsonl("out.jsonl") == SALES[::-1]


def test_no_crash_loses_or_repeats_a_page(folder):
    Path("a.pdf").write_bytes(pdf("one", PageBreak(), "two"))

    def observe():
        assert [row["text"] for row in read_jsonl("out.jsonl")] == ["one", "two"]

    assert crash_everywhere(f"- read: {folder}/a.pdf\n- write: out.jsonl", observe) > 3


def test_a_page_is_typed():
    assert codes("- read: a.pdf\n- log: ${item.txt}") == ["unknown-field"]
    assert codes("- {read: a.pdf, as: str}\n- log: ${item}") == ["type-mismatch"]
