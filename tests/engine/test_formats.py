"""What an earlier release stored opens, whole.

Each folder in journals/ was left by a stopped run, in the first release with its format, and is
never changed. Its journal is kept as SQL text.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import httpx
import pytest

from scraper import Spec
from scraper.store.tables import FORMAT
from tests.support import read_jsonl

JOURNALS = Path(__file__).with_name("journals")


@pytest.mark.parametrize("format", range(1, FORMAT + 1))
def test_a_stopped_run_of_each_format_is_resumed(folder, format):
    shutil.copytree(JOURNALS / f"format-{format}", folder, dirs_exist_ok=True)
    Path(".scraper/spec").mkdir(parents=True)
    with closing(sqlite3.connect(".scraper/spec/journal.sqlite")) as db:
        db.executescript(Path("journal.sql").read_text())
    transport = httpx.MockTransport(lambda request: httpx.Response(200))
    outcome = Spec.load("spec.yaml").run(transport=transport)
    assert (outcome.summary.resumed, outcome.summary.status) == (True, "finished")
    assert [group.cause for group in outcome.failures] == ["kept for retry"]
    rows = ["18", "19", "[1,2,3] 2.0", "first", "x 1970-01-01T00:00:00.005000Z done 3"]
    assert sorted(read_jsonl("rows.jsonl")) == rows
