"""Drives `Outputs` as the engine does, with a dict for a journal."""

import csv
import gzip
import io
import json
from pathlib import Path

import openpyxl
import pyarrow.parquet

from scraper.formats.layout import layout_for
from scraper.outputs.outputs import Outputs
from scraper.values.secrets import Vault
from scraper.values.types import INT, STR, Record
from tests.support import sql

BOOK = Record({"id": INT, "title": STR})


def book(id, title=None):
    return {"id": id, "title": f"book {id}" if title is None else title}


class Run:
    def __init__(self, path, row=BOOK, *, number=1, folder=".state", **options):
        self.path, self.row, self.options = path, row, options
        self.number, self.folder = number, Path(folder)
        self.token = f"token{number}"
        self.journal, self.vault = {}, Vault({})

    def start(self):
        """Begin, or resume as a new process would."""
        layout = layout_for(self.path, self.row, **self.options)
        self.outputs = Outputs(
            self.folder, self.number, self.token, self.journal.values(), self.vault
        )
        self.outputs.verify([(self.path, layout)])
        self.outputs.recover()
        self.output = self.outputs.open(self.path, layout)
        return self

    def commit(self, *rows):
        self.output.add(rows)
        self.journal.update({stored.key: stored for stored in self.outputs.cut()})
        return self

    def checkpoint(self, *rows):
        self.commit(*rows).outputs.apply()
        return self

    def finish(self, *rows):
        self.checkpoint(*rows).outputs.publish()
        self.checkpoint().outputs.replace_earlier(self.outputs.waiting(), is_troubled=False)
        return self.checkpoint()


def write(path, rows, row=BOOK, **options):
    return Run(path, row, **options).start().finish(*rows)


def rows_in(path):
    """Read with other libraries than those that wrote."""
    name = str(path)
    if name.endswith(".db"):
        table = Path(name).stem
        header = [
            column for (column,) in sql(name, f"SELECT name FROM pragma_table_info('{table}')")
        ]
        return [dict(zip(header, row, strict=True)) for row in sql(name, f"SELECT * FROM {table}")]
    if name.endswith(".xlsx"):
        header, *rows = openpyxl.load_workbook(name).active.values
        return [dict(zip(header, row, strict=True)) for row in rows]
    if name.endswith(".parquet"):
        return pyarrow.parquet.ParquetFile(name).read().to_pylist()
    data = Path(name).read_bytes()
    text = (gzip.decompress(data) if name.endswith(".gz") else data).decode()
    if ".jsonl" in name:
        return [json.loads(line) for line in text.split("\n")[:-1]]
    if ".json" in name:
        return json.loads(text)
    delimiter = "\t" if ".tsv" in name else ","
    return list(csv.DictReader(io.StringIO(text, newline=""), delimiter=delimiter))


def books_in(path):
    rows = rows_in(path)
    if ".json" in str(path) or str(path).endswith(".parquet"):
        return rows
    is_text = ".csv" in str(path) or ".tsv" in str(path)
    return [book(int(row["id"]) if is_text else row["id"], row["title"]) for row in rows]


def snapshot():
    """Everything under the working directory."""
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
