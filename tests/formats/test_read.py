"""Reading files as people save them."""

import gzip
import json
import os
import random
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import trio

from scraper import Spec
from scraper.formats import xlsx
from scraper.formats.reading import text
from scraper.values.failures import Refused
from tests.outputs.runs import write
from tests.support import (
    SCRAPER,
    SHARED_DATA,
    cli,
    codes,
    needs_shared_data,
    read_jsonl,
    run,
    save,
    spec_text,
)

SALE = "as: {shop: str, unit_price: float}"
SALES = [{"shop": "Café", "unit_price": 1.5}, {"shop": "b", "unit_price": 1200.0}]
CLEAN = "shop,unit_price\nCafé,1.5\nb,1200\n"


def copying(path, options=SALE):
    return f"- {{read: '{path}', {options}}}\n- write: out.jsonl"


def read(path, data=None, options=SALE, **orders):
    """The rows, and the messages of the failures."""
    if data is not None:
        Path(path).write_bytes(data.encode() if isinstance(data, str) else data)
    failures = run(copying(path, options), **orders).summary.failures
    return read_jsonl("out.jsonl"), [each.message for group in failures for each in group.examples]


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        CLEAN.strip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        f"\ufeff{CLEAN}",
        gzip.compress(CLEAN.encode(), mtime=0),
        "shop;unit_price\nCafé;1,5\nb;1.200,00\n",
        "sep=|\nshop|unit_price\nCafé|1.5\nb|1200\n",
        'SHOP , Unit Price\nCafé,"1,5"\nb,"1,200.00"\n',
        'shop, unit_price\n"Café", 1.5\nb, "1200"\n',
        "Sales, March\n\n,Unit-price,shop,\n0,1.5,Café,\n\n,,,\n1,1200,b,\n \n",
    ],
)
def test_a_file_as_people_save_it(data):
    assert read("a.csv", data) == (SALES, [])


@pytest.mark.parametrize("title", ["", "Sales\n\n", "Sales;\n", "# one\n# two\n"])
def test_without_a_shape_a_row_is_a_map_of_text(title):
    rows, _ = read("a.csv", f"{title}Shop ;n\na;1,5\nb;\n", "")
    assert rows == [{"Shop": "a", "n": "1,5"}, {"Shop": "b", "n": ""}]


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ("shop,cost\na,1\n", SALE, "no column `unit_price`; its header is 'shop, cost'"),
        ("shop,shop,unit_price\na,b,1\n", SALE, "2 columns named `shop`"),
        ("a,a\n1,2\n", "", "2 columns named `a`"),
        ("price\n1,5\n2,5\n", "", "a title or the header"),
        ('shop,unit_price\na,"1,200"\n', SALE, "which mark is for decimals"),
        ("shop;unit_price\nb;1.200\n", SALE, "line 2: `unit_price`: '1.200'"),
        ("a;n\nx;2.000\n", "as: {n: int}", "which mark is for decimals"),
        (CLEAN.encode("cp1252"), SALE, "line 2: it has bytes of another encoding"),
        (CLEAN.encode("utf-16-le"), SALE, "not UTF-8"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], SALE, "cannot read a.csv"),
        ('{"a": 1}\n{"a": 2}\n', "format: json", "`format: jsonl`"),
        ("[1,\n2,\n]", "format: json", "not JSON at line 3"),
        (CLEAN, "format: xlsx", "not a whole xlsx"),
        (CLEAN, "format: parquet", "not Parquet"),
    ],
)
def test_the_cause_is_named(data, options, cause):
    [message] = read("a.csv", data, options)[1]
    assert cause in message


@pytest.mark.parametrize(
    "row", ["x", "x,", "x,nan", "x,1_0", "x,1,2", '"x"y,1', '"x,1', "x,1e999", "x\n1,2,3"]
)
def test_a_bad_row_fails_alone_with_its_line(row):
    rows, failures = read("a.csv", f"shop,unit_price\nCafé,1.5\n{row}\nb,1200\n")
    assert rows == SALES
    assert len(failures) == len(row.split("\n"))
    assert any(message.startswith("a.csv, line 3: ") for message in failures)


@pytest.mark.parametrize("path", ["a.csv", "a.jsonl", "a.json", "a.xlsx", "a.parquet"])
def test_a_retry_gives_just_the_rows_that_failed(path):
    run(f"- each: [{{n: '1'}}, {{n: '2.5'}}, {{n: '3'}}]\n- write: {path}")
    assert read(path, None, "as: {n: int}")[0] == [{"n": 1}, {"n": 3}]
    os.remove(path)
    assert len(read(path, None, "as: {n: int}", mode="retry")[1]) == 1
    assert read(path, None, "as: {n: float}", mode="retry") == ([{"n": n} for n in (1, 3, 2.5)], [])


def test_a_retry_can_name_the_decimal_mark():
    assert read("a.csv", "shop;unit_price\nCafé;1,500\nb;1.200\n")[1]
    assert read("a.csv", None, f"{SALE}, decimal: ','", mode="retry") == (SALES, [])


def test_a_retry_can_name_the_encoding():
    read("a.csv", CLEAN.encode("cp1252"))
    assert read("a.csv", None, f"{SALE}, encoding: cp1252", mode="retry") == (SALES[::-1], [])


def test_a_collected_list_is_never_short_of_a_bad_row():
    Path("a.csv").write_text("n\n1\n2.5\n3\n")
    spec = "- {read: a.csv, as: {n: %s}, do: [keep: true], collect: '${item.n}'}\n- log: ${items}"
    assert run(spec % "int").summary.failed == 1
    assert run(spec % "float", mode="retry").logs == ["[1,2.5,3.0]"]


def test_globs():
    for name, data in {"b": "n\n2\n", "a": "n\n1\n", "c": "other\n3\n", "d": "n\n4\n"}.items():
        Path(f"{name}.csv").write_text(data)
    rows, [failure] = read("*.csv", None, "as: {n: int}")
    assert ([row["n"] for row in rows], "c.csv" in failure) == ([1, 2, 4], True)
    Path("c.csv").write_text("n\n3\n")
    assert read("*.csv", None, "as: {n: int}", mode="retry") == ([*rows, {"n": 3}], [])
    assert read("*.tsv")[1] == ["no file matches *.tsv"]
    assert not run("- each: ['*']\n- read: ${item}.csv\n- log: ${item}").logs


def test_lines_and_text():
    assert read("a.txt", "a\r\n\nb\u2028c", "") == (["a", "", "b\u2028c"], [])
    assert read("a.txt", None, "format: text") == (["a\r\n\nb\u2028c"], [])
    assert run('- {write: b.txt, format: lines, from: "a\\nb"}').summary.failed == 1


@needs_shared_data
def test_csv_spectrum():
    paths = sorted((SHARED_DATA / "csv-spectrum" / "csvs").glob("*.csv"))
    for path in paths:
        expected = json.loads((path.parents[1] / "json" / f"{path.stem}.json").read_text())
        if path.stem == "location_coordinates":  # Its answer is no list, and has another number.
            expected = [expected | {"Contact Phone Number": "2095257564"}]
        assert read(path, None, "") == (expected, []), path.name
    assert len(paths) > 10


PIECES = [*"ab,;\t|\"' =+-@1.é\n\r😀\\_\x01", "\r\n", "<r>", "</r>", "_x0041_", "null", "sep=;"]
MIXED = (
    "{s: str, n: 'int?', f: 'float?', b: 'bool?', t: 'time?', l: '[str]?', j: json, m: 'map[int]?'}"
)


def mixed_row(rng):
    def words():
        return "".join(rng.choices(PIECES, k=rng.randrange(5)))

    time = datetime(rng.choice([1850, 2024]), 3, 1, 0, 0, 7, rng.choice([0, 5000, 123456]), UTC)
    others = {
        "n": rng.choice([0, -7, 2**63 - 1]),
        "f": rng.choice([rng.random(), -1e300, 1.051, 1234.567]),
        "b": rng.random() < 0.5,
        "t": time.isoformat().replace("+00:00", "Z"),
        "l": [words()],
        "j": rng.choice([words(), "5", 5, "", {"a": [None]}, True]),
        "m": {words(): 1},
    }
    is_blank = rng.random() < 0.1
    return {"s": rng.choice([words(), f"<r>{words()}</r>", ""])} | {
        name: None if is_blank else value for name, value in others.items()
    }


@pytest.mark.parametrize("extension", ["csv", "tsv.gz", "jsonl", "json", "xlsx", "parquet"])
def test_what_is_written_is_read_back(extension, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK", 97)
    monkeypatch.setattr(xlsx, "SHEET_ROWS", 150)
    rng = random.Random(1)
    rows = [mixed_row(rng) for _ in range(400)]
    Path("in.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    run(f"- {{read: in.jsonl, as: {MIXED}}}\n- write: a.{extension}")
    assert read(f"a.{extension}", None, f"as: {MIXED}") == (rows, [])


def test_a_workbook_has_typed_cells_and_no_formula():
    run("""
        - write: a.xlsx
          from: {s: "=1+1", r: "<r></r></is><f>1</f><is><r></r>", n: 2, t: "${from_seconds(1e9)}"}
    """)
    cells = openpyxl.load_workbook("a.xlsx").active[2]
    assert [cell.data_type for cell in cells] == ["s", "s", "n", "d"]
    assert [cell.value for cell in cells[:2]] == ["=1+1", "<r></r></is><f>1</f><is><r></r>"]
    long = run("- write: b.xlsx\n  from: {s: '${pad(\"x\", 40000)}'}").summary
    assert "32,767" in long.failures[0].cause


def test_someone_s_workbook():
    book = openpyxl.Workbook()
    sheet = book.create_sheet("March")
    for row in (
        ["Sales"],
        [],
        ["Shop", "Unit price"],
        ["Café", 1.5],
        [],
        ["b", "1200"],
        ["c", "?"],
    ):
        sheet.append(row)
    book.save("a.xlsx")
    assert read("a.xlsx") == (SALES, ["a.xlsx, row 7: `unit_price`: expected float, got '?'"])
    assert "only 'Sheet', 'March'" in read("a.xlsx", None, "sheet: May")[1][0]
    with pytest.raises(Refused, match="other sheets"):
        write("a.xlsx", [], append=True)


def test_parquet_columns():
    run("- {write: a.parquet, from: {n: 1, l: [1.5], t: '${now()}'}}")
    types = [pa.int64(), pa.list_(pa.float64()), pa.timestamp("us", "UTC")]
    assert pq.read_schema("a.parquet").types == types
    price = pa.array(["1.50", "1200"]).cast(pa.decimal128(8, 2))
    pq.write_table(pa.table({"Shop": ["Café", "b"], "Unit Price": price}), "a.parquet")
    assert read("a.parquet") == (SALES, [])


def run_for_a_while(spec, rows):
    """Stop, as Ctrl-C does, soon after some rows."""
    from scraper.runtime.config import Observer

    stop, seen = trio.Event(), []

    class Stopper(Observer):
        def wrote(self, path, written):
            seen.extend(written)
            if len(seen) >= rows:
                stop.set()

    async def main():
        return await Spec.parse(spec_text(spec)).run_async(stop=stop, observer=Stopper())

    return trio.run(main).summary


@pytest.fixture
def short_slices(monkeypatch):
    monkeypatch.setattr("scraper.runtime.core.scheduler.SLICE_SECONDS", 0.0002)
    monkeypatch.setattr("scraper.formats.parquet._GROUP_BYTES", 25_000)
    monkeypatch.setattr(text, "_BLOCK", 1000)


@pytest.mark.parametrize("kind", ["csv", "csv.gz", "utf16.csv", "jsonl", "json", "xlsx", "parquet"])
def test_a_resumed_read_gives_each_row_and_failure_once(kind, short_slices):
    run(f"""
        - each: ${{range(0, 1500)}}
        - write: in1.{kind}
          from: {{n: "${{'x' if item % 100 == 7 else str(item)}}", s: "é\\n${{item}}"}}
    """)
    data = Path(f"in1.{kind}").read_bytes()
    for number in (1, 2):
        Path(f"in{number}.{kind}").write_bytes(
            data.decode().encode("utf-16") if "16" in kind else data
        )
    stops = 0
    while (summary := run_for_a_while(copying(f"in*.{kind}", "as: {n: int}"), 400)).waiting:
        stops += 1
    assert [row["n"] for row in read_jsonl("out.jsonl")] == [
        n for n in range(1500) if n % 100 != 7
    ] * 2
    assert (summary.failed, stops > 2) == (30, True)


def test_a_half_read_file_that_changed_is_refused(short_slices):
    Path("a.csv").write_text("n\n" + "1\n" * 20_000)
    run_for_a_while(copying("a.csv", ""), 100)
    before = Path("out.jsonl").read_bytes()
    Path("a.csv").write_text("n\n" + "2\n" * 20_000)
    with pytest.raises(Refused, match=r"a\.csv has changed"):
        run(copying("a.csv", ""))
    assert Path("out.jsonl").read_bytes() == before


def test_a_run_does_not_write_what_it_reads():
    Path("a.csv").write_text(CLEAN)
    deep = [("'**/*.csv'", "new.csv"), ("'**/*.csv'", "a/b/new.csv")]
    for source, target in [("a.csv", "./a.csv"), ("'*.csv'", "new.csv"), *deep]:
        with pytest.raises(Refused, match="writes it too"):
            run(f"- read: {source}\n  {SALE}\n- write: {target}")
    computed = run("""
        - each: [a]
        - {read: "${item}.csv", put: row, as: {shop: str}}
        - {write: "${item}.csv", from: "${row}"}
    """)
    assert "reads it too" in computed.summary.failures[0].cause
    assert Path("a.csv").read_text() == CLEAN


def test_standard_input_is_read_as_it_comes():
    save(f"- {{read: '-', format: csv, {SALE}}}\n- write: '-'")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*SCRAPER, "run", "spec.yaml"], **pipes) as process:
        process.stdin.write(CLEAN.encode())
        process.stdin.flush()
        assert [json.loads(process.stdout.readline()) for _ in SALES] == SALES
        process.terminate()
        assert process.wait(20) == 143
    resumed = cli("run", "spec.yaml", input="shop,unit_price\nc,1\n")
    assert '"c"' in resumed.stdout


@pytest.mark.parametrize(
    ("node", "code"),
    [
        ("read: a.docx", "bad-input"),
        ("read: a.csv, sheet: x", "bad-input"),
        ("read: a.csv, encoding: morse", "bad-encoding"),
        ("read: a.csv, as: int", "type-mismatch"),
        ("read: a.txt, as: {a: int}", "type-mismatch"),
    ],
)
def test_mistakes(node, code):
    assert codes(f"- {{{node}}}\n- log: ${{item}}") == [code]


def one_row_under(path, header):
    cells = {"shop": "a", header: 5}
    run(f"- write: {path}\n  from: {json.dumps(cells, ensure_ascii=False)}")


@pytest.mark.parametrize(
    ("path", "header"), [("a.csv", "Spend (€)"), ("a.xlsx", "spends"), ("a.parquet", "Spénd %")]
)
def test_an_optional_field_is_not_left_null_beside_a_column_like_it(path, header):
    one_row_under(path, header)
    rows, [message] = read(path, None, "as: {shop: str, spend: 'float?'}")
    assert rows == []
    assert f"no column `spend`, but has '{header}'. In `as`, call the field '{header}'" in message
    mended = f"as: {{shop: str, '{header}': 'float?'}}"
    assert read(path, None, mended) == ([{"shop": "a", header: 5.0}], [])


@pytest.mark.parametrize("path", ["a.csv", "a.xlsx", "a.parquet"])
def test_an_optional_field_left_null_beside_other_columns_is_logged(path):
    one_row_under(path, "address_1")
    ended = cli("run", save(copying(path, "as: {shop: str, address_2: 'str?'}")))
    assert ended.returncode == 0
    assert ended.stderr.count("for want of a column: `address_2`. Not read: 'address_1'") == 1
    assert read_jsonl("out.jsonl") == [{"shop": "a", "address_2": None}]
