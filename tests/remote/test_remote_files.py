"""Writing, downloading to and reading from S3 and SFTP."""

import io
import shutil
import zipfile
from pathlib import Path

import paramiko
import pytest
import trio

from scraper import Refused, Spec
from scraper.values.failures import StorageError
from tests.outputs.runs import rows_in, snapshot
from tests.remote_servers import SECRET
from tests.runtime.crashing import crash_everywhere
from tests.support import codes, read_jsonl, run, spec_text

pytestmark = pytest.mark.usefixtures("folder")


@pytest.fixture(params=["s3", "sftp"])
def server(request):
    return request.getfixturevalue(request.param)


def numbers(url, ids, options=""):
    """An id of 0 fails its flow."""
    row = '{id: "${item * item // item}"}'
    return f"- each: {ids}\n- {{write: '{url}', from: {row}, {options}}}"


def csv(*ids):
    return "".join(f"{each}\n" for each in ["id", *ids]).encode()


def causes(outcome):
    return " ".join(str(group) for group in outcome.failures)


def test_the_last_good_file_stays_until_a_run_is_accepted(server):
    url = f"{server.url}/new folder/é 100%.csv"
    assert run(numbers(url, [1, 2, 3])).summary.outputs == {url: 3}
    assert server.files() == {"new folder/é 100%.csv": csv(1, 2, 3)}
    shutil.rmtree(".scraper")  # As on another machine.
    assert list(run(numbers(url, [0, 7])).summary.held_back) == [url]
    assert [*server.files().values()] == [csv(1, 2, 3)]
    assert Spec.parse(spec_text(numbers(url, [0, 7]))).accept() == [url]
    assert [*server.files().values()] == [csv(7)]


def test_nothing_appears_before_the_run_has_finished(s3, site):
    site.pages = {f"/{n}": "a" for n in range(5)}
    text = f"""
        - each: ${{range(5)}}
        - fetch: {site.url}/${{item}}
        - {{write: "{s3.url}/${{item % 2}}.txt", from: "${{page.text}}"}}
    """
    assert run(text, max_requests=3).summary.rows
    assert s3.files() == {}
    assert run(text).ok
    assert s3.files() == {"0.txt": b"a\n" * 3, "1.txt": b"a\n" * 2}


def test_a_workbook_is_kept_current(s3):
    for ids in ([1, 2], [2, 3]):
        shutil.rmtree(".scraper", ignore_errors=True)
        assert run(numbers(f"{s3.url}/a.xlsx", ids, "unique: [id], missing: mark")).ok
    Path("a.xlsx").write_bytes(s3.files()["a.xlsx"])
    rows = [(row["id"], bool(row["missing_since"])) for row in rows_in("a.xlsx")]
    assert rows == [(1, True), (2, False), (3, False)]


@pytest.mark.parametrize("mode", ["run", "fresh"])
@pytest.mark.parametrize("when", ["before", "after"])
def test_a_failed_upload_is_loud_and_loses_no_row(server, when, mode):
    url = f"{server.url}/a.csv"
    server.put("a.csv", csv(1))
    server.fails = when
    with pytest.raises(StorageError, match=f"cannot upload {url}: ") as raised:
        run(numbers(url, [2], "append: true"))
    assert server.files() == {"a.csv": csv(1) if when == "before" else csv(1, 2)}
    server.fails = None
    assert run(numbers(url, [2 if mode == "run" else 3], "append: true"), mode=mode).ok
    assert server.files() == {"a.csv": csv(1, 2) if mode == "run" else csv(1, 2, 3)}
    assert SECRET not in str(raised.value)
    assert not any(data and SECRET.encode() in data for data in snapshot().values())


def test_rows_that_someone_else_has_added_are_not_overwritten(s3):
    text = numbers(f"{s3.url}/a.csv", [2], "append: true")
    run(text)
    s3.put("a.csv", csv(2, 8))
    run(text)
    assert s3.files() == {"a.csv": csv(2, 8, 2)}
    s3.fails = "before"
    with pytest.raises(StorageError):
        run(text)
    s3.fails = None
    s3.put("a.csv", csv(2, 8, 2, 9))
    with pytest.raises(StorageError, match="something else has changed it"):
        run(text)
    with pytest.raises(Refused, match="something else has changed it"):
        run(text, mode="fresh")
    assert s3.files() == {"a.csv": csv(2, 8, 2, 9)}


@pytest.mark.parametrize(("options", "ids"), [("", [1]), ("unique: [id]", [9, 1])])
def test_a_kill_at_any_moment(sftp, options, ids):
    def check():
        assert Path("a.csv").read_bytes() == csv(*ids)

    def check_whole():
        assert Path("a.csv").read_bytes() in (csv(9), csv(*ids))

    sftp.root = Path()  # So each copy of the working directory has the server's state too.
    text, files = numbers(f"{sftp.url}/a.csv", [1], options), {"a.csv": "id\n9\n"}
    assert crash_everywhere(text, check, files=files, at_crash=check_whole) > 10


def test_each_round_uploads(s3):
    text = f"- every: 0.01s\n- {{write: '{s3.url}/a.json', from: 1}}"

    async def main():
        async with trio.open_nursery() as nursery:
            stop = trio.Event()
            nursery.start_soon(lambda: Spec.parse(spec_text(text)).run_async(stop=stop))
            with trio.fail_after(60):
                while s3.files().get("a.json", b"").count(b"1") < 2:  # noqa: ASYNC110
                    await trio.sleep(0.1)
            stop.set()

    trio.run(main)


def test_download(server, site):
    site.pages["/a"] = (200, {"Content-Type": "application/pdf"}, b"%PDF" * 1000)
    text = f"""
        - each: [a, b]
        - download: {site.url}/${{item}}
          path: {server.url}/d/${{item}}.pdf
    """
    server.fails = "before"
    assert run(text).summary.failed == 2 and server.files() == {}
    server.fails = None
    assert run(text, mode="retry").summary.failed == 1
    assert server.files() == {"d/a.pdf": b"%PDF" * 1000}
    assert not list(Path().rglob("*.part"))


def test_read(server):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as packing:
        packing.writestr("x.csv", csv(5))
    files = {"in/b.csv": csv(2), "in/a.csv": csv(1), "in/.c.csv": csv(0), "in/d/e.csv": csv(3)}
    for name, data in (files | {"in/f[1].csv": csv(4), "z.zip": archive.getvalue()}).items():
        server.put(name, data)

    def read(path):
        text = (
            "args: {at: ''}\ngraphs: {start: [{read: '${at}/PATH', as: {id: int}}, write: o.jsonl]}"
        )
        outcome = run(text.replace("PATH", path), {"at": server.url})
        return causes(outcome) or [row["id"] for row in read_jsonl("o.jsonl")]

    assert read("in/a.csv") == [1]
    assert read("in/*.csv") == [1, 2, 4]
    assert read("**/*.csv") == [1, 2, 3, 4]
    assert read("in/f[1].csv") == [4]
    assert read("*.zip/*.csv") == [5]
    assert "no file matches" in read("out/*.csv")
    assert "no such" in read("absent.csv").lower()


@pytest.mark.parametrize(
    ("path", "data"),
    [
        ("URL/in/${item}.csv", "../out"),
        ("${item}.csv", "URL/a"),
        ("${at}${item}.csv", "/a"),
        ("${at}${item}.csv", "0/a"),
        ("URL/in/${item}.csv", "a\\nb"),
    ],
)
def test_data_stays_within_its_path(s3, path, data):
    text = f"""
        args: {{at: {s3.url}}}
        graphs: {{start: [each: ["{data}"], {{write: "{path}", from: {{id: 1}}}}]}}
    """
    assert run(text.replace("URL", s3.url)).summary.failed == 1
    assert s3.files() == {}


@pytest.mark.parametrize(
    "path",
    [
        "s3://${item}/a.csv",
        "sftp://ann@shop.${item}/a.csv",
        "sftp://ann:secret@localhost/a.csv",
        "s3:///a.csv",
        "s3://bucket/../a.csv",
        "s3://bucket/a.db",
    ],
)
def test_the_checker_refuses(path):
    [code] = codes(f"- each: [a]\n- {{write: '{path}', from: {{id: '${{item}}'}}}}")
    assert code in ("bad-value", "bad-output")


def test_a_password_in_an_arg_is_refused_and_not_shown(sftp):
    text = "args: {to: ''}\ngraphs: {start: [{write: '${to}/a.csv', from: {id: 1}}]}"
    with pytest.raises(Refused, match="SFTP_PASSWORD") as raised:
        run(text, {"to": sftp.url.replace("@", f":{SECRET}@")})
    assert SECRET not in str(raised.value)
    assert not any(data and SECRET.encode() in data for data in snapshot().values())


def test_a_server_with_another_key_or_an_unknown_one_gets_no_password(sftp):
    text = numbers(f"{sftp.url}/a.csv", [1])
    sftp.trust(paramiko.ECDSAKey.generate())
    with pytest.raises(Refused, match="is not the one that"):
        run(text)
    Path("~/.ssh/known_hosts").expanduser().unlink()
    with pytest.raises(Refused, match=r"is not in ~/\.ssh/known_hosts"):
        run(text)
    assert not sftp.logins


def test_a_wrong_password_is_refused_before_the_run(sftp, monkeypatch):
    monkeypatch.setenv("SFTP_PASSWORD", "wrong")
    with pytest.raises(Refused, match="accepts neither"):
        run(numbers(f"{sftp.url}/a.csv", [1]))


def test_a_host_from_the_ssh_config_and_the_mode_of_the_earlier_file(sftp):
    config = f"Host localhost\n HostName 127.0.0.1\n Port {sftp.port}\n User ann"
    Path("~/.ssh/config").expanduser().write_text(config)
    sftp.put("a.csv", csv(9))
    (sftp.root / "a.csv").chmod(0o640)
    assert run(numbers(f"sftp://localhost:{sftp.port}/a.csv", [1])).ok
    assert sftp.files() == {"a.csv": csv(1)}
    assert (sftp.root / "a.csv").stat().st_mode & 0o777 == 0o640
