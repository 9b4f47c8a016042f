"""The memory budget: failures hold no pages, and what does not fit goes to disk and comes back."""

import errno
import gc
import gzip
import os
import pickle
import random
import tracemalloc
from pathlib import Path

import pytest

from scraper.values.buffers import Buffer, SpillFile
from scraper.values.failures import Refused, StorageError
from scraper.values.memory import MemoryBudget
from scraper.values.page import Page
from scraper.values.page_memory import counting_pages
from tests.support import cli, read_jsonl, run, save

pytestmark = pytest.mark.usefixtures("folder")

PLUGIN = '''
from scraper.api import Page, function

@function()
def broken(page: Page) -> str:
    """Raise an error from another."""
    try:
        return page.root.attributes["absent"]
    except KeyError as error:
        kept = error
        raise ValueError("no") from kept
'''
MISS = "{extract: {price: .price}}"


@pytest.fixture
def no_collector():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


@pytest.mark.usefixtures("no_collector")
@pytest.mark.parametrize(
    "nodes",
    [
        MISS,
        "{extract: {price: {xpath: //b}}}",
        "{extract: {price: {css: h1, as: int}}}",
        f"{{try: [{MISS}], catch: [{{log: none}}]}}",
        f"{{try: [{MISS}], retries: 2}}",
        f"{{try: [{{log: first}}, {MISS}], retries: 1}}",
        f"{{each: [1, 2], do: [{MISS}]}}",
        f"{{try: [{{each: [1, 2], do: [{MISS}]}}], retries: 1, catch: [{{log: none}}]}}",
        "{follow: a, to: other, with: {n: '${int(page.url)}'}}",
        "{fetch: '${page.url}/gone', put: other}, {log: '${page.url}'}",
        "{fetch: '${page.url}/gone', cache: round}",
        "{log: '${broken(page)}'}",
        f"{{try: [{{each: [1, 2, 3], do: [{MISS}], collect: 1}}], catch: [{{log: none}}]}}",
    ],
)
def test_failures_hold_no_pages(site, nodes):
    site.pages = {f"/{n}": "<h1>Title</h1><a href=x>" for n in range(10)}
    Path("broken.py").write_text(PLUGIN)
    outcome = run(f"""
        plugins: [broken.py]
        graphs:
          start:
            - each: ${{range(10)}}
              put: n
              do: [{{fetch: '{site.url}/${{n}}'}}, {nodes}]
          other: [{{fetch: '${{url}}'}}]
    """)
    assert outcome.failures or "none" in outcome.logs
    assert [o.url for o in gc.get_objects() if type(o) is Page and site.url in o.url] == []


def chunked(body):
    pieces = [body[at : at + 50_000] for at in range(0, len(body), 50_000)] + [b""]
    framed = b"".join(b"%x\r\n%b\r\n" % (len(piece), piece) for piece in pieces)
    return 200, {"Transfer-Encoding": "chunked"}, framed


@pytest.mark.parametrize(
    "sent",
    [
        lambda body: (200, {}, body),
        lambda body: (200, {"Content-Encoding": "gzip"}, gzip.compress(body, 1)),
        chunked,
    ],
    ids=["plain", "compressed", "of unknown length"],
)
def test_flows_hold_pages_larger_than_the_budget_while_they_fetch_others(site, sent):
    site.pages = {f"/{n}": sent(b"<p>%b</p><h1>%d</h1>" % (b"x" * 1_100_000, n)) for n in range(40)}
    site.pages["/small"] = "<h1>small</h1>"
    spec = f"""
        - each: ${{range(40)}}
          put: n
        - fetch: {site.url}/${{n}}
          per_host: 40
        - {{extract: {{first: h1}}, put: before}}
        - {{fetch: {site.url}/small, put: other}}
        - extract: {{again: {{xpath: //h1}}}}
        - write: out.jsonl
          from: {{n: "${{n}}", first: "${{before.first}}", again: "${{item.again}}"}}
    """
    run(spec.replace("range(40)", "range(1)"))  # so that imports are not measured
    tracemalloc.start()
    try:
        run(spec, memory="1MB")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    rows = sorted(read_jsonl("out.jsonl"), key=lambda row: row["n"])
    assert rows == [{"n": n, "first": str(n), "again": str(n)} for n in range(40)]
    assert peak < 20_000_000


def test_pages_go_into_the_journal_and_come_back_one_at_a_time(site):
    site.pages = {f"/{n}": f"<p>{'x' * 1_000_000}</p><h1>{n}</h1>" for n in range(40)}
    spec = f"""
        - each: ${{range(40)}}
        - fetch: {site.url}/${{item}}
        - {{write: begun.jsonl, from: 1}}
        - extract: {{n: h2}}
        - write: out.jsonl
    """
    run(spec.replace("range(40)", "range(1)"))  # so that imports are not measured
    tracemalloc.start()
    try:
        run(spec, memory="1MB")
        run(spec.replace("h2", "h1"), memory="1MB", mode="retry")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert sorted(int(row["n"]) for row in read_jsonl("out.jsonl")) == [*range(40)]
    assert len(site.paths) <= 43 and peak < 40_000_000


def test_a_full_disk_stops_the_run_and_blames_no_page(site, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    site.pages["/"] = "x" * 500_000
    with (
        monkeypatch.context() as patch,
        pytest.raises(StorageError, match="does not fit in memory"),
    ):
        patch.setattr(os, "pwrite", refuse)
        run(f"- fetch: {site.url}/", memory="1MB")
    assert run(f"- fetch: {site.url}/", memory="1MB").result["page"].body == b"x" * 500_000


def test_buffers_give_back_what_was_written_and_then_their_room(folder):
    draw, budget, file = random.Random(1), MemoryBudget(300_000), SpillFile(folder)
    account, held = budget.account(1), {}
    for _ in range(400):
        key = draw.randrange(6)
        data = draw.randbytes(draw.choice([0, 1, 65_535, 65_536, 100_000]))
        if key in held and draw.random() < 0.7:
            held[key][0].write(data)
            held[key][1].extend(data)
        else:
            held[key] = Buffer(account, file, data), bytearray(data)
        assert all(buffer.read() == written for buffer, written in held.values())
        assert budget.used <= budget.limit
    held.clear()
    assert budget.used == 0


@pytest.mark.parametrize("kind", ["text/html", "text/xml"])
def test_an_element_stays_part_of_its_page_when_the_tree_is_dropped(folder, kind):
    with counting_pages(budget := MemoryBudget(10**6), folder):
        pages = [Page("", 200, {"content-type": kind}, b"<a>%d</a>" % n) for n in range(20)]
    element = pages[0].root.css_first("a") or pages[0].root
    assert [page.root.text() for page in pages] == [str(n) for n in range(20)]
    assert budget.used < 250_000
    assert pages[0].lxml_copy.copy_of(element).text == "0"
    assert pickle.loads(pickle.dumps(pages[1])).root.text() == "1"
    del pages
    assert budget.used == 0


@pytest.mark.parametrize("size", ["lots", "400", "0"])
def test_a_bad_size_is_refused(size, monkeypatch):
    done = cli("run", save("- log: hi"), "--memory", size)
    assert (done.returncode, f"memory: `{size}`" in done.stderr) == (2, True)
    monkeypatch.setenv("SCRAPER_MEMORY", size)
    with pytest.raises(Refused, match="SCRAPER_MEMORY"):
        run("- log: hi")
    assert run("- log: hi", memory=10**9).ok
