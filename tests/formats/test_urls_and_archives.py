"""`read` of a URL, of the files in a zip archive, and of a table without a header."""

import gzip
import io
import shutil
import zipfile
from pathlib import Path

import httpx
import openpyxl
import pytest

from scraper.formats.reading import archives
from scraper.values.failures import Refused
from tests.formats.test_read import CLEAN, SALE, SALES, read
from tests.runtime.crashing import crash_everywhere
from tests.support import cli, codes, read_jsonl, run, save


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", method) as archive:
        for name, content in members.items() if isinstance(members, dict) else members:
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return data.getvalue()


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(data := io.BytesIO())
    return data.getvalue()


def file(data):
    return 200, {"Content-Type": "application/octet-stream"}, data


def numbers(path, **orders):
    rows, failures = read(path, options="as: {n: int}", **orders)
    return [row["n"] for row in rows], failures


def copies():
    return list(Path().glob("**/remote-files/*"))


@pytest.mark.parametrize(
    ("written", "asked", "data"),
    [
        ("/a.csv", "/a.csv", CLEAN),
        ('/a.csv?q=${"x.zip/*.b c"}', "/a.csv?q=x.zip%2F%2A.b%20c", CLEAN),
        ("/a.csv.gz", "/a.csv.gz", gzip.compress(CLEAN.encode())),
        ("/a.xlsx", "/a.xlsx", workbook(["shop", "unit_price"], ["Café", 1.5], ["b", 1200])),
        ("/a.zip/*.csv?v=${1 + 1}", "/a.zip?v=2", zipped({"a.csv": CLEAN, "b.txt": ""})),
        ("/get?id=7/*.csv", "/get?id=7", zipped({"a.csv": CLEAN})),
    ],
    ids=range(6),
)
def test_a_url_is_read_as_a_file_is(site, written, asked, data):
    site.pages[asked] = file(data)
    assert read(site.url + written) == (SALES, [])
    assert site.paths == [asked]


def test_the_request_is_made_as_any_other(site, monkeypatch):
    monkeypatch.setenv("KEY", "correct-horse")
    site.pages["/robots.txt"] = "User-agent: *\nDisallow: /private"
    site.pages["/in"] = 200, {"Set-Cookie": "id=1"}, ""
    site.pages["/a.csv"] = file("n\n1\nx\n")
    outcome = run(f"""
        env: [KEY]
        http: {{headers: {{X-Team: us}}}}
        graphs:
          start:
            - fetch: {site.url}/in
            - each: [private, a]
            - read: {site.url}/${{item}}.csv?key=${{env.KEY}}
              as: {{n: int}}
            - write: out.jsonl
    """)
    assert site.paths == ["/in", "/a.csv?key=correct-horse"]
    assert [site.requests[-1].headers[name] for name in ("Cookie", "X-Team")] == ["id=1", "us"]
    assert outcome.rows["out.jsonl"] == [{"n": 1}]
    assert outcome.failures[0].examples[0].message.startswith(f"{site.url}/a.csv?key=***, line 3")
    assert not any(b"correct-horse" in p.read_bytes() for p in Path().rglob("*") if p.is_file())


@pytest.mark.parametrize(
    ("answer", "options", "cause"),
    [
        (None, "", "404"),
        ("<!doctype html><p>Are you a robot?", "", "is a web page"),
        (file("a\n" * 1000), "max_size: 1KB", "max_size"),
        (file(zipped({"a.txt": "a"})), "", "it is a zip archive"),
    ],
    ids=range(4),
)
def test_what_is_not_the_file_gives_no_rows(site, answer, options, cause):
    site.pages["/a.txt"] = answer
    rows, (failure,) = read(f"{site.url}/a.txt", options=options)
    assert not rows and cause in failure and f"{site.url}/a.txt" in failure


def test_only_the_spec_and_its_args_choose_between_a_path_and_a_url(site):
    site.pages["/a.csv"] = file("n\n1\n")
    Path("a.csv").write_text("n\n2\n")
    url, rest = f"{site.url}/a.csv", "format: csv, as: {n: int}}, write: out.jsonl]}"

    def outcome(nodes, value):
        return run(f"args: {{given: x}}\ngraphs: {{start: [{nodes}, {rest}", {"given": value})

    for value, n in ((url, 1), ("a.csv", 2)):
        assert outcome("{read: '${given}'", value).rows["out.jsonl"] == [{"n": n}]
    data = "each: ['${given}'], {read: '${item}'"
    assert "method: GET" in outcome(data, url).failures[0].cause
    assert "not an absolute" in outcome(f"{data}, method: GET", "a.csv").failures[0].cause
    assert site.paths == ["/a.csv"]
    assert outcome(f"{data}, method: GET", url).rows["out.jsonl"] == [{"n": 1}]


def test_followed_links_to_archives_are_read(site):
    site.pages["/"] = "<a href=/1?x=y>one</a><a href=/2>two</a>"
    site.pages |= {f"/{n}": file(zipped({"a.csv": f"n\n{n}\n"})) for n in (1, 2)}
    outcome = run(f"""
        graphs:
          start: [fetch: "{site.url}/", {{follow: a, to: file}}]
          file: [{{read: "${{url}}/*.csv", as: {{n: int}}}}, write: out.jsonl]
    """)
    assert sorted(row["n"] for row in outcome.rows["out.jsonl"]) == [1, 2]


@pytest.mark.parametrize("has_copy", [True, False])
def test_a_resume_goes_on_with_the_same_rows_or_is_refused(site, has_copy):
    site.pages |= {"/a.csv": file("n\n1\n2\n3\n4\n"), "/item": "ok"}
    spec = f"""
        - read: {site.url}/a.csv
          concurrency: 1
        - fetch: {site.url}/item
        - write: out.jsonl
          from: ${{item}}
    """
    run(spec, state="state", max_requests=3)
    assert len(read_jsonl("out.jsonl")) == 2
    first, site.pages["/a.csv"] = site.pages["/a.csv"], file("n\n0\n1\n2\n3\n")
    if not has_copy:
        shutil.rmtree("state/remote-files")
        with pytest.raises(Refused, match=r"a\.csv has changed"):
            run(spec, state="state")
        site.pages["/a.csv"] = first
    assert run(spec, state="state").ok
    assert read_jsonl("out.jsonl") == [{"n": n} for n in "1234"]
    assert not copies()


@pytest.mark.parametrize("keeps_copy", [True, False])
def test_no_crash_loses_or_repeats_a_row(keeps_copy):
    data = zipped({"a.csv": "n\n1\nx\n", "b.csv": "m\n2\n", "c.csv": "n\n3\n"})
    web = httpx.MockTransport(lambda _: httpx.Response(200, content=data))
    spec = "- {read: 'http://a.test/a.zip/*.csv', as: {n: int}, robots: false}\n- write: out.jsonl"

    def observe():
        assert read_jsonl("out.jsonl") == [{"n": 1}, {"n": 3}]

    def at_crash():
        for copy in [] if keeps_copy else copies():
            copy.unlink()

    assert crash_everywhere(spec, observe, transport=web, at_crash=at_crash) > 10


def test_a_retry_gives_just_what_failed_and_asks_only_if_it_must(site):
    members = {"a.csv": "n,d\n1,3/15/2024\n1.5,3/16/2024\n2.5,03.04.2024\n", "b.csv": "d\n3/15/24"}
    site.pages["/a.zip"] = file(zipped(members))
    spec = f"- read: {site.url}/a.zip/*.csv\n  as: {{n: int, d: date}}\n- write: out.jsonl"
    assert run(spec, state="state").summary.failed == 3
    assert run(spec.replace("int", "'float?'"), state="state", mode="retry").ok
    assert sorted((row["n"] or 0, row["d"]) for row in read_jsonl("out.jsonl")) == [
        (0, "2024-03-15"),
        (1, "2024-03-15"),
        (1.5, "2024-03-16"),
        (2.5, "2024-03-04"),
    ]
    assert site.paths == ["/a.zip"] * 2


def test_a_url_is_recorded_and_replayed_by_a_test(site):
    site.pages["/a.zip"] = file(zipped({"a.csv": CLEAN}))
    save(f"- {{read: '{site.url}/a.zip/*.csv', {SALE}}}\n- write: out.jsonl")
    Path("spec.test.yaml").write_text("spec: spec.yaml\n")
    recorded = cli("test", "spec.test.yaml", "--record", "--update")
    assert recorded.returncode == 0, recorded.stderr
    site.pages.clear()
    assert cli("test", "spec.test.yaml").returncode == 0
    assert "Café" in Path("spec.test.yaml").read_text()


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("*.csv", [1, 2, 6]),
        ("**/*.csv", [5, 1, 2, 3, 4, 6]),
        ("sub/*.csv", [3, 4]),
        ("é[1].csv", [6]),
    ],
)
def test_a_glob_finds_the_members_and_no_litter(pattern, found):
    names = ["A.CSV", "./b.csv", "sub/c.csv", "sub\\d.csv", "/+/e.csv", "e\u0301[1].csv"]
    litter = ["__MACOSX/._A.CSV", "__MACOSX/x.csv", "._b.csv", "~$b.csv", "../up.csv", "f.csv/"]
    members = {name: f"n\n{n}\n" for n, name in enumerate(names, 1)} | dict.fromkeys(litter, "\0")
    Path("data.zip").write_bytes(zipped(members))
    assert numbers(f"data.zip/{pattern}") == (found, [])


def test_a_bad_member_or_archive_costs_only_itself():
    with pytest.warns(UserWarning, match="Duplicate"):
        twice = zipped([("a.csv", "n\n1\n"), ("a.csv", "n\n2\n"), ("b.csv", "n\n3\n")])
    stored = zipped({"a.csv": "n\n444\n", "b.csv": "n\n5\n"}, zipfile.ZIP_STORED)
    for n, data in enumerate([twice, stored[:-9], stored.replace(b"444", b"445")]):
        Path(f"{n}.zip").write_bytes(data)
    rows, failures = numbers("*.zip/*.csv")
    assert rows == [3, 5]
    several, cut, damaged = sorted(failures)
    assert "0.zip/a.csv: the archive has several" in several
    assert "1.zip: it is not a whole zip" in cut
    assert "2.zip/a.csv" in damaged and "CRC" in damaged


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zipped({"in/a.csv": ""}), "it has 'in/a.csv'"),
        (zipped({"a.csv": "1\n" * 500_000}), "over 500 times its size"),
        (zipped({"a.csv": gzip.compress(bytes(5_000_000))}), "shrinks over tenfold"),
        (zipped({"a.csv": "n"}, zipfile.ZIP_BZIP2), "other than Deflate"),
        (zipped({"a.csv": "n"}).replace(b"\x14\0\0\0\x08", b"\x14\0\1\0\x08"), "password"),
    ],
    ids=range(5),
)
def test_an_archive_that_cannot_be_read_says_why(data, cause, monkeypatch):
    monkeypatch.setattr(archives, "_SMALL", 100_000)
    Path("data.zip").write_bytes(data)
    rows, (failure,) = numbers("data.zip/*.csv")
    assert not rows and cause in failure


def test_a_folder_may_be_named_like_an_archive():
    Path("data.zip").mkdir()
    assert read("data.zip/a.csv", CLEAN) == (SALES, [])


@pytest.mark.parametrize(
    ("path", "data"),
    [
        ("a.csv", "Café,1.5\nb,1200\n"),
        ("a.csv", "\ufeff\r\nCafé;1,5\r\nb;1200,0"),
        ("a.csv", 'Café, 1.5\nb, "1,200.0"\n'),
        ("a.tsv", "Café\t1.5\t\nb\t1200\t\n"),
        ("a.xlsx", workbook(["Café", 1.5], ["b", 1200])),
    ],
    ids=range(5),
)
def test_without_a_header_the_columns_are_the_fields(path, data):
    assert read(path, data, f"{SALE}, header: false") == (SALES, [])


def test_without_a_header_a_cell_too_many_is_not_dropped():
    rows, (failure,) = read("a.csv", "a,1\nb,2,3\nc,4\n", f"{SALE}, header: false")
    assert [row["shop"] for row in rows] == ["a", "c"]
    assert failure == "a.csv, line 2: the row has more cells than `as` has fields: 3, not 2"


@pytest.mark.parametrize(
    "options",
    [
        "read: a.csv, header: false",
        "read: a.json, header: false, as: {a: int}",
        "read: a.csv, headers: {a: b}",
        "read: a.zip",
        "read: 'http://a.example/export?as=a.csv'",
    ],
)
def test_the_checker_refuses_what_cannot_be_read(options):
    assert codes(f"- {{{options}}}\n- log: x") == ["bad-input"]


@pytest.mark.parametrize(
    ("path", "found"),
    [("'${at}/a?.csv'", []), ("'${at}/a.csv?b=1'", []), ("[a.csv]", ["type-mismatch"])],
)
def test_a_read_is_checked_before_its_args_are_known(path, found):
    nodes = f"{{read: {path}, format: csv}}" if found else f"read: {path}"
    spec = f"args: {{at: {{as: str}}}}\ngraphs: {{start: [{nodes}, log: '${{at}}']}}"
    assert codes(spec) == found
