"""A run is killed at each of its steps in turn, and resumed."""

import gzip
import os
import shutil
import sqlite3
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from scraper.values.failures import Refused
from tests.outputs.runs import Run, book, books_in, snapshot, write

EARLIER = [book(1, "old"), book(9, "old")]
ROUNDS = [[[book(1), book(2)], [book(3)]], [[book(2, "again")], [book(4)]]]
NEW = [row for batches in ROUNDS for batch in batches for row in batch]
UPSERTED = [book(1), book(9, "old"), book(2, "again"), book(3), book(4)]
UNIQUE = {"unique": ["id"]}
CASES = [
    ("books.csv", {}, NEW),
    ("books.jsonl.gz", {}, NEW),
    ("books.csv.gz", {"append": True}, EARLIER + NEW),
    ("books.json", {}, NEW),
    ("books.json.gz", {"append": True}, EARLIER + NEW),
    ("books.tsv", UNIQUE, UPSERTED),
    ("books.jsonl", UNIQUE, UPSERTED),
    ("books.xlsx", UNIQUE, UPSERTED),
    ("books.parquet", {"append": True}, EARLIER + NEW),
    ("books.db", {}, EARLIER + NEW),
    ("books.db", UNIQUE, UPSERTED),
]


class Killed(BaseException):
    pass


class Killer:
    """Stops the n-th step that changes the disk, and all later ones: no clean-up gets through."""

    def __init__(self, patch):
        self.left = None
        for name in ("replace", "link", "unlink", "truncate", "ftruncate", "mkdir"):
            patch.setattr(os, name, self._before(getattr(os, name)))
        patch.setattr(os, "fsync", self._before(lambda descriptor: None))
        patch.setattr(shutil, "copystat", self._before(shutil.copystat))
        # XlsxWriter's own temporary files are many steps, and none of them matters.
        patch.setattr(shutil, "rmtree", lambda *_, **__: None)
        write, connect, killer = os.write, sqlite3.connect, self

        class Connection(sqlite3.Connection):
            def execute(self, statement, *values):
                if statement == "COMMIT":
                    killer.step()
                return super().execute(statement.replace("= EXTRA", "= OFF"), *values)

        def torn_write(descriptor, data):
            self.step()
            return write(descriptor, data[: max(len(data) // 2, 16)])

        patch.setattr(os, "write", torn_write)
        patch.setattr(sqlite3, "connect", lambda *a, **k: connect(*a, **k, factory=Connection))

    def _before(self, function):
        def stepped(*arguments, **options):
            self.step()
            return function(*arguments, **options)

        return stepped

    def step(self):
        if self.left == 0:
            raise Killed
        if self.left:
            self.left -= 1


def play(run, killer):
    """Write whichever rows the journal does not have."""
    run.start()
    done, seen = run.outputs.written()[run.path], 0

    def checkpoint(rows=()):
        killer.step()
        run.commit(*rows)
        killer.step()
        run.outputs.apply()

    for batches in ROUNDS:
        for batch in batches:
            if (seen := seen + len(batch)) > done:
                checkpoint(batch)
        run.outputs.publish()
        checkpoint()
        run.outputs.replace_earlier(run.outputs.waiting(), is_troubled=False)
        checkpoint()


def no_links(source, target):
    raise OSError(18, "Invalid cross-device link")


@pytest.mark.filterwarnings("ignore:.*ZipFile.__del__")  # Killed with the archive open.
@pytest.mark.parametrize("start", ["nothing", "a file", "a file on another disk"])
@pytest.mark.parametrize(("path", "options", "expected"), CASES)
def test_every_row_is_there_once(path, options, expected, start, tmp_path, monkeypatch):
    if start == "a file on another disk":
        monkeypatch.setattr(os, "link", no_links)
    if start == "nothing":
        expected = [row for row in expected if row not in EARLIER]
    is_replaced = start != "nothing" and ".db" not in path and path != "books.csv.gz"
    killer = Killer(monkeypatch)
    for steps in count():
        (tmp_path / str(steps)).mkdir()
        monkeypatch.chdir(tmp_path / str(steps))
        if start != "nothing":
            write(path, EARLIER)
        run = Run(path, number=2, **options)
        kills = 0
        # The second kill often lands in the recovery from the first.
        for killer.left in (steps, steps % 7, None):
            with suppress(Killed):
                play(run, killer)
                break
            kills += 1
        killer.left = None
        assert books_in(path) == expected, steps
        assert run.outputs.written() == {path: len(NEW)}
        assert [books_in(kept) for kept in run.outputs.replaced] == [EARLIER] * is_replaced, steps
        assert set(os.listdir()) - {".state"} == {path}
        assert not any(stored.pending for stored in run.journal.values())
        if not kills:
            break
    assert steps > 10


def test_a_file_holds_no_row_that_is_not_committed():
    run = Run("books.csv").start().commit(book(1))
    run.output.add([book(2)])
    run.outputs.apply()
    run.outputs.publish()
    assert books_in("books.csv") == [book(1)]


def test_a_cut_whose_commit_failed_is_not_published():
    run = Run("books.json").start()
    run.output.add([book(1)])
    run.outputs.cut()
    with pytest.raises(RuntimeError, match="not been applied"):
        run.outputs.publish()
    assert snapshot() == {}


@pytest.mark.parametrize("path", ["books.csv", "books.csv.gz"])
def test_blocks_that_a_power_cut_left_as_zeros_are_written_again(path):
    run = Run(path).start().checkpoint(book(1))
    synced = os.path.getsize(path)
    run.checkpoint(book(2), book(3))
    with open(path, "r+b") as file:
        file.seek(synced + 2)
        file.write(bytes(9))
    run.start()
    assert books_in(path) == [book(1), book(2), book(3)]


@pytest.mark.parametrize("level", [0, 9])
def test_rows_that_another_zlib_has_compressed_are_no_edit(level):
    path = Path("books.csv.gz")
    run = Run(path.name).start().checkpoint(book(1))
    synced = path.read_bytes()
    run.checkpoint(book(2), book(3))
    last = gzip.decompress(path.read_bytes()[len(synced) :])
    path.write_bytes(synced + gzip.compress(last, level, mtime=1))
    run.start()
    assert books_in(path.name) == [book(1), book(2), book(3)]


EDITS = {
    "removed": lambda file: file.unlink(),
    "cut short": lambda file: file.write_bytes(file.read_bytes()[:9]),
    "edited": lambda file: file.write_bytes(file.read_bytes().replace(b"book 1", b"Book 1")),
}


@pytest.mark.parametrize("how", EDITS)
@pytest.mark.parametrize("path", ["books.csv", "books.json"])
def test_a_hand_edit_is_refused_and_nothing_is_touched(path, how):
    run = write(path, [book(1)]).commit(book(2))
    original = Path(path).read_bytes()
    EDITS[how](Path(path))
    before = snapshot()
    with pytest.raises(Refused, match=f"{path}: it was {how}.*--fresh"):
        run.start()
    assert snapshot() == before
    Path(path).write_bytes(original)
    run.start().finish()
    assert books_in(path) == [book(1), book(2)]


@pytest.mark.parametrize("path", ["books.csv", "books.json"])
def test_an_edit_is_noticed_before_the_journal_knows_of_the_file(path):
    run = Run(path).start().checkpoint(book(1))
    run.outputs.publish()
    EDITS["edited"](Path(path))
    with pytest.raises(Refused, match="edited"):
        run.start()


def test_a_line_added_by_hand_is_not_taken_for_a_torn_batch():
    run = Run("books.csv").start().checkpoint(book(1)).commit(book(2), book(3))
    with open("books.csv", "a") as file:
        file.write("7,x\n")
    with pytest.raises(Refused, match="edited"):
        run.start()


def test_a_lost_spool_is_refused():
    run = Run("books.json").start().checkpoint(book(1)).checkpoint()
    shutil.rmtree(".state/spool")
    with pytest.raises(Refused, match=r"waiting in .*removed"):
        run.start()


def test_spools_do_not_pile_up():
    Run("books.json").start().checkpoint(book(1, "abandoned"))
    write("books.json", [book(2)], number=2)
    assert not any(
        b"title" in (data or b"") for p, data in snapshot().items() if "spool" in p.parts
    )
