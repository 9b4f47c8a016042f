"""Paths, streams, changed specs, replaced files and failing disks."""

import os
import resource
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from scraper.formats.layout import layout_for
from scraper.values.failures import Failure, Refused, StorageError
from scraper.values.types import FLOAT, INT, NEVER, STR, Record, nullable
from tests.outputs.runs import BOOK, Run, book, books_in, snapshot, write

CSV = layout_for(".csv", BOOK)
KINDS = ["books.csv", "books.json", "books.db"]


def test_spellings_of_a_file_are_one_output():
    run = Run("out/books.csv").start()
    os.symlink("out", "link")
    for path in ("./out//books.csv", os.path.abspath("out/books.csv"), "link/books.csv"):
        assert run.outputs.open(path, CSV) is run.output
    assert run.finish(book(1)).outputs.written() == {"out/books.csv": 1}


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("folder.csv", "it is a folder"),
        ("file/a.csv", "is a file, not a folder"),
        ("books.csv/a.csv", "is a file, not a folder"),
        ("new/", "not the name of a file"),
        ("a\0.csv", "not the name of a file"),
        ("\ud800.csv", "encode"),
        ("x" * 300 + ".csv", "too long"),
        ("new/" + "x" * 300 + ".csv", "too long"),
        ("loop.csv", "symbolic links"),
    ],
)
def test_a_path_that_cannot_be_a_file_fails_one_flow(path, cause):
    os.mkdir("folder.csv")
    Path("file").touch()
    os.symlink("loop.csv", "loop.csv")
    run = Run("books.csv").start()
    with pytest.raises(Failure, match=cause) as caught:
        run.outputs.open(path, CSV)
    assert caught.value.kind == "io"
    with pytest.raises(Refused, match=cause):
        run.outputs.verify([(path, CSV)])
    run.finish(book(1))
    assert books_in("books.csv") == [book(1)]


@pytest.mark.parametrize("other", [layout_for(".csv", Record({"x": INT})), layout_for(".db", BOOK)])
def test_one_file_has_one_layout(other):
    with pytest.raises(Failure, match="this run gives it csv rows of"):
        Run("books.csv").start().outputs.open("books.csv", other)


@pytest.mark.parametrize("path", KINDS)
def test_a_folder_without_permission_is_refused(path, monkeypatch):
    os.mkdir("locked", 0o555)
    if os.geteuid() == 0:  # Root may write anywhere.
        monkeypatch.setattr(os, "access", lambda path, mode, **_: os.stat(path).st_mode & 0o200)
    with pytest.raises(Refused, match=r"Permission denied \(.*locked\)"):
        Run(f"locked/new/{path}").start()


def test_computed_paths_resume_and_hold_no_descriptors():
    run = Run("books.csv").start()
    descriptors = len(os.listdir("/dev/fd"))
    for n in range(300):
        run.outputs.open(f"by/{n % 7}/{n}.csv", CSV).add([book(n)])
    run.checkpoint()
    assert len(os.listdir("/dev/fd")) <= descriptors
    run.start().outputs.open("by/0/0.csv", CSV).add([book(1)])
    run.finish()
    assert books_in("by/0/0.csv") == [book(0), book(1)]
    assert sum(run.outputs.written().values()) == 301
    assert run.outputs.cut() == []


@pytest.mark.parametrize("path", KINDS)
def test_rows_can_be_added_while_a_thread_writes(path):
    run = Run(path).start()
    rows = []
    with ThreadPoolExecutor(1) as pool:
        for step in (run.outputs.apply, run.outputs.publish) * 5:
            run.commit()
            if step == run.outputs.publish:
                run.outputs.apply()
            writing = pool.submit(step)
            for _ in range(2000):
                rows.append(book(len(rows)))
                run.output.add(rows[-1:])
            writing.result()
    run.finish()
    assert books_in(path) == rows


def test_a_write_that_no_row_can_reach_makes_nothing():
    write("books.db", [], NEVER, unique=["id"])
    assert snapshot() == {}


@pytest.mark.parametrize("path", KINDS)
def test_a_mended_spec_goes_on_with_the_same_columns(path):
    run = write(path, [book(1)])
    run.row = Record({"title": nullable(STR), "id": FLOAT})
    run.start().finish(book(2))
    assert books_in(path) == [book(1), book(2)]
    for run.row in (Record({"id": INT}), Record({"id": STR, "title": STR})):
        with pytest.raises(Refused, match=r"cannot take .*--fresh"):
            run.start()


@pytest.mark.parametrize("append", [False, True])
@pytest.mark.parametrize("path", KINDS)
def test_columns_may_change_while_there_are_no_rows(path, append):
    run = write(path, [], Record({"isbn": STR}), append=append)
    run.row = BOOK
    run.start().finish(book(1))
    assert (books_in(path), run.outputs.replaced) == ([book(1)], [])


def test_resuming_from_another_directory_is_refused(tmp_path):
    run = Run("books.csv", folder=tmp_path / ".state").start().commit(book(1))
    os.mkdir("elsewhere")
    os.chdir("elsewhere")
    with pytest.raises(Refused, match=r"from this working directory .*elsewhere/books\.csv"):
        run.start()


@pytest.mark.parametrize("path", KINDS)
def test_a_project_can_be_moved_whole(path, tmp_path):
    os.mkdir("here")
    os.chdir("here")
    run = Run(path).start().checkpoint(book(1)).commit(book(2))
    os.chdir(tmp_path)
    os.chdir(shutil.move("here", "there"))
    run.start().finish(book(3)).start()
    assert books_in(path) == [book(1), book(2), book(3)]


@pytest.mark.parametrize("path", ["books.csv", "books.json"])
def test_a_link_and_a_mode_outlast_replacement(path):
    write(f"real/{path}", [book(1)])
    os.chmod(f"real/{path}", 0o600)
    os.symlink(f"real/{path}", path)
    run = write(path, [book(2)], number=2)
    assert os.path.islink(path)
    assert os.stat(path).st_mode & 0o777 == 0o600
    assert books_in(f"real/{path}") == [book(2)]
    assert run.outputs.replaced == [Path(f".state/replaced/2/real/{path}").resolve()]


@pytest.mark.parametrize("path", ["books.csv", "books.json.gz"])
def test_the_last_three_versions_with_rows_are_kept(path):
    for number in range(1, 12):
        write(path, [book(number)] if number <= 5 else [], number=number)
        write("log.jsonl", [book(number)], number=number)
    kept = sorted(Path(".state/replaced").glob(f"*/{path}"))
    assert [books_in(file) for file in kept] == [[book(3)], [book(4)], [book(5)]]


def test_run_numbers_that_begin_again_destroy_nothing():
    for id in (1, 2, 3):
        run = write("books.csv", [book(id)])
    assert sorted(books_in(file)[0]["id"] for file in run.outputs.replaced) == [1, 2]


@pytest.mark.parametrize("path", ["books.csv", "books.json"])
def test_an_edit_during_the_run_stops_it_and_is_not_overwritten(path):
    run = write(path, [book(1)])
    Path(path).write_text("mine")
    with pytest.raises(StorageError, match=f"{path}: it was"):
        run.finish(book(2))
    assert Path(path).read_text() == "mine"


@contextmanager
def files_limited_to(size):
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))


@pytest.mark.parametrize("added", [1, 5000])
@pytest.mark.parametrize("path", ["books.csv", "books.json", "books.jsonl"])
def test_a_full_disk_leaves_whole_rows_and_the_run_resumes(path, added):
    rows = [book(n) for n in range(1000 + added)]
    run = write(path, rows[:1000])
    with files_limited_to(os.path.getsize(path) + 3):
        with pytest.raises(StorageError, match=f"{path}: File too large"):
            run.finish(*rows[1000:])
        with pytest.raises(StorageError):
            run.outputs.cut()
    assert books_in(path) == rows[:1000]
    assert set(os.listdir()) - {".state"} == {path}
    run.start().finish()
    assert books_in(path) == rows


def test_a_full_disk_rejects_no_row_of_a_table():
    rows = [book(n) for n in range(9000)]
    run = write("books.db", rows[:1])
    with files_limited_to(50_000), pytest.raises(StorageError, match=r"books\.db: "):
        run.finish(*rows[1:])
    run.start().finish()
    assert books_in("books.db") == rows


def test_stdout_takes_any_rows_in_order_at_least_once(capfd):
    run = Run("-").start()
    run.output.add([book(1, "a")])
    run.outputs.open("/dev/stdout", layout_for("-", INT)).add([5])
    run.checkpoint().start().finish(book(2, "b")).start()
    assert capfd.readouterr().out == '{"id":1,"title":"a"}\n5\n' * 2 + '{"id":2,"title":"b"}\n'


def test_a_link_to_stdout_is_a_stream_even_when_that_is_a_file(capfd):
    os.symlink("/dev/stdout", "a.csv")
    os.write(1, b"before\n")
    write("a.csv", []).start().finish(book(1, "a"))
    assert capfd.readouterr().out == "before\nid,title\n1,a\n"


def test_dev_null_only_counts():
    os.symlink("/dev/null", "a.json")
    run = write("a.json", []).start().finish(book(1)).start()
    assert run.outputs.written() == {"a.json": 1}
    assert os.listdir() == ["a.json"]


def test_a_named_pipe_stays_open_between_batches():
    os.mkfifo("a.csv")
    with open(os.open("a.csv", os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as pipe:
        run = Run("a.csv").start().checkpoint(book(1, "a"))
        assert (pipe.read(99), pipe.read(99)) == (b"id,title\n1,a\n", None)
        run.checkpoint(book(2, "b"))
        assert pipe.read(99) == b"2,b\n"


def test_a_closed_pipe_is_told_apart(pytestconfig):
    reader, writer = os.pipe()
    os.close(reader)
    code = "from tests.outputs.runs import *; write('-', [book(1)])"
    environment = os.environ | {"PYTHONPATH": str(pytestconfig.rootpath)}
    with open(writer, "wb") as pipe:
        done = subprocess.run(
            [sys.executable, "-c", code], stdout=pipe, stderr=subprocess.PIPE, env=environment
        )
    assert done.stderr.endswith(b"PipeClosed: cannot write -: its reader has closed the pipe\n")
