"""specs/price_watch.yaml over several mornings, with a real mail server and with kills."""

import io
import shutil
import tempfile
from contextlib import chdir
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import openpyxl
import pytest

from scraper import Spec
from tests.runtime.crashing import MEMORY, at_each_moment
from tests.runtime.virtual import run_for
from tests.support import ROOT, sql

# Berlin's clocks go forward on the night before the third morning.
MORNINGS = ["2030-03-29T05:00", "2030-03-30T05:00", "2030-03-31T04:00"]
FIRST = {"kettle": 30, "mug": 5, "pot": 20}
SECOND = {"kettle": 25, "mug": 6}
PAGE = "<div class=product_main><h1>{}</h1><p class=price_color>£{}.00</p></div>"
REDESIGNED = "<div class=product_main><h1>{}</h1><p class=amount>£{}.00</p></div>"
DROP = "A price has dropped", "kettle fell from 30.0 to 25.0: https://shop.test/kettle"
ALERT = "The price watch needs a look"


class Job:
    def __init__(self, mailbox, reports="reports"):
        self._mailbox = mailbox
        self._spec = Spec.load(ROOT / "specs" / "price_watch.yaml", {"reports": reports})
        assert self._spec.diagnostics == []
        book = openpyxl.Workbook()
        for row in [["Note", "URL"], *([name, f"https://shop.test/{name}"] for name in FIRST)]:
            book.active.append(row)
        book.save("watchlist.xlsx")

    def night(self, number, prices, page=PAGE, early=timedelta(seconds=30)):
        """Run from `early` before a morning's round until after it."""

        def answer(request):
            name = request.url.path[1:]
            body = page.format(name, prices[name]) if name in prices else ""
            headers = {"content-type": "text/html; charset=utf-8"}
            stream = httpx.ByteStream(body.encode())
            return httpx.Response(200 if body else 404, headers=headers, stream=stream)

        options = {"env": {"ALERTS": self._mailbox.url}, "transport": httpx.MockTransport(answer)}
        due = datetime.fromisoformat(MORNINGS[number]).replace(tzinfo=UTC)
        return run_for(early.total_seconds() + 90, self._spec, due - early, **options)

    def take_mails(self):
        mails, self._mailbox.mails = self._mailbox.mails, []
        return [(mail["Subject"], mail.get_content().strip()) for mail in mails]


def table():
    rows = sql("prices.db", "SELECT title, price, missing_since FROM prices ORDER BY title")
    return [(title, price, bool(since)) for title, price, since in rows]


def rows_in(workbook):
    _, *rows = openpyxl.load_workbook(io.BytesIO(workbook)).active.values
    return [(title, price, bool(since)) for _, title, price, _, since in rows]


AT_FIRST = [("kettle", 30, False), ("mug", 5, False), ("pot", 20, False)]
AT_SECOND = [("kettle", 25, False), ("mug", 6, False), ("pot", 20, True)]


def reports():
    return {file.name: rows_in(file.read_bytes()) for file in Path("reports").glob("*.xlsx")}


def test_three_mornings(folder, mailbox, s3):
    job = Job(mailbox, s3.url)
    summary = job.night(0, FIRST).summary
    assert (summary.ok, summary.rounds, summary.next_due) == (True, 1, f"{MORNINGS[1]}:00+00:00")
    assert (table(), job.take_mails()) == (AT_FIRST, [])

    summary = job.night(1, SECOND).summary
    assert (summary.ok, summary.rounds, summary.next_due) == (True, 2, f"{MORNINGS[2]}:00+00:00")
    assert (table(), job.take_mails()) == (AT_SECOND, [DROP])

    assert not job.night(2, SECOND, REDESIGNED).ok
    ((subject, text),) = job.take_mails()
    assert subject == ALERT and "`extract` failed 2 times" in text and ".price_color" in text
    assert table() == AT_SECOND
    uploaded = {name: rows_in(data) for name, data in s3.files().items()}
    assert uploaded == {"2030-03-29.xlsx": AT_FIRST, "2030-03-30.xlsx": AT_SECOND}


def test_a_site_that_has_moved_its_pages_is_no_empty_shop(folder, mailbox):
    job = Job(mailbox)
    job.night(0, FIRST)
    job.night(1, {"mug": 5})
    ((subject, text),) = job.take_mails()
    assert subject == ALERT and "`pages` is 3, `rows` is 1" in text
    assert table() == AT_FIRST


def test_a_day_with_two_rounds_has_each_product_once(folder, mailbox, s3):
    job = Job(mailbox, s3.url)
    job.night(0, FIRST)
    assert job.night(2, SECOND, early=timedelta(minutes=10)).summary.rounds == 3
    assert rows_in(s3.files()["2030-03-31.xlsx"]) == AT_SECOND


@pytest.mark.parametrize("page", [PAGE, REDESIGNED], ids=["ok", "troubled"])
def test_a_kill_at_any_moment_of_a_round_loses_nothing(mailbox, page):
    expected = {"2030-03-29.xlsx": AT_FIRST} | (
        {"2030-03-30.xlsx": AT_SECOND} if page == PAGE else {}
    )
    with tempfile.TemporaryDirectory(dir=MEMORY) as scratch:
        whole, crashes = Path(scratch, "whole"), {}
        whole.mkdir()

        def copy_folder():
            crashes[copy := Path(scratch, str(len(crashes)))] = [
                m["Subject"] for m in mailbox.mails
            ]
            shutil.copytree(whole, copy, ignore=shutil.ignore_patterns("lock", "running", "*-shm"))

        with chdir(whole):
            (job := Job(mailbox)).night(0, FIRST)
            with at_each_moment(copy_folder):
                job.night(1, SECOND, page)
            job.take_mails()
        for copy, mailed in crashes.items():
            with chdir(copy):
                # A workbook is there whole, or not at all.
                assert all(rows == expected[name] for name, rows in reports().items())
                job.night(1, SECOND, page)
                assert reports() == expected
                assert table() == (AT_SECOND if page == PAGE else AT_FIRST)
                subjects = {*mailed, *(subject for subject, _ in job.take_mails())}
                assert subjects == {DROP[0] if page == PAGE else ALERT}
    assert len(crashes) > 30
