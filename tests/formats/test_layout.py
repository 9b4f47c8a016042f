import subprocess
import sys

import pytest

from scraper.formats.layout import layout_for
from scraper.values.failures import Failure
from scraper.values.types import INT, JSON, NEVER, PAGE, STR, ListOf, Record
from tests.outputs.runs import BOOK


@pytest.mark.parametrize(
    ("path", "row", "options", "format", "gzip"),
    [
        ("out/Books.CSV", BOOK, {}, "csv", False),
        (".ndjson.gz", ListOf(INT), {}, "jsonl", True),
        ("a.json.gz", JSON, {}, "json", True),
        ("a.sqlite3", NEVER, {"unique": ["id"]}, "sqlite", False),
        ("a.dat", BOOK, {"format": "tsv"}, "tsv", False),
        ("a.txt", STR, {}, "text", False),
        ("-", INT, {}, "jsonl", False),
        ("/dev/null", BOOK, {"unique": ["id"]}, "jsonl", False),
    ],
)
def test_formats(path, row, options, format, gzip):
    layout = layout_for(path, row, **options)
    assert (layout.format, layout.gzip) == (format, gzip)


@pytest.mark.parametrize(
    ("path", "row", "options", "message"),
    [
        ("a.cvs", BOOK, {}, r"`\.cvs` names no format"),
        ("v1.0/books", BOOK, {}, "no extension"),
        ("a.csv", BOOK, {"format": "xml"}, "`xml` is not a format"),
        ("a.csv", BOOK, {"table": "t"}, "`table` is for databases"),
        ("a.csv", BOOK, {"unique": ["isbn"]}, "`isbn`, which is not a column"),
        ("a.csv", STR, {}, "needs a record"),
        ("a.txt", BOOK, {}, "one text, number"),
        ("a.json", Record({"page": PAGE}), {}, "page or a secret"),
        ("a.db.gz", BOOK, {}, "cannot be gzipped"),
        ("a.db", BOOK, {"table": "sqlite_master"}, "name of a table"),
        ("a.db", Record({"a": INT, "A": INT}), {}, "letter case"),
        ("-", BOOK, {"unique": ["id"]}, "needs a file"),
        ("-", BOOK, {"format": "json"}, "use jsonl"),
    ],
)
def test_mistakes(path, row, options, message):
    with pytest.raises(Failure, match=message):
        layout_for(path, row, **options)


def test_the_checker_pays_for_no_format():
    code = (
        "import sys, scraper.formats.layout; print({'csv', 'orjson', 'sqlite3'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
