"""A file that is built whole, and grows round after round, takes a bounded share of the time."""

import time
from pathlib import Path

import pytest
import trio

from scraper import Spec
from scraper.formats.jsons import JsonArray
from scraper.outputs import built
from tests.outputs.runs import Run, book, books_in, write
from tests.support import spec_text, until


@pytest.mark.parametrize("earlier", [b"[]", b'[{"id": 0, "title": "book 0"}\r\n]'])
def test_an_array_that_this_run_has_built_is_not_parsed_again(earlier, monkeypatch):
    for path in ("books.json", "whole.json"):
        Path(path).write_bytes(earlier)
    write("whole.json", [book(id) for id in range(1, 5)], append=True)
    run = Run("books.json", append=True).start().finish(book(1))
    monkeypatch.delattr(JsonArray, "entries")
    run.finish(book(2), book(3))
    run.start().finish(book(4))
    assert Path("books.json").read_bytes() == Path("whole.json").read_bytes()


@pytest.mark.parametrize("path", ["books.xlsx", "books.json.gz"])
def test_a_slow_build_is_put_off_until_the_run_stops(path, monkeypatch):
    monkeypatch.setattr(built, "SLOW_BUILD_SECONDS", -1)
    monkeypatch.setattr(built, "PAUSE_IN_BUILDS", 1e9)
    run = Run(path, append=True).start()
    for id in range(3):
        run.checkpoint(book(id)).outputs.publish_round()
        run.outputs.publish_due()
    assert books_in(path) == [book(0)]
    run.start().outputs.publish()
    assert books_in(path) == [book(0), book(1), book(2)]


def test_a_build_that_was_put_off_does_not_wait_for_a_round_to_end(site, monkeypatch):
    publish = built.BuiltFile.publish

    def slowly(file):
        yield from publish(file)
        file.publish_after = time.monotonic() + 1

    monkeypatch.setattr(built.BuiltFile, "publish", slowly)
    site.pages["/"] = lambda request: str(len(site.requests) - 1)
    text = f"""
        - every: 1ms
        - fetch: {site.url}
        - if: ${{page.text == '3'}}
          then: [sleep: 1h]
        - {{write: books.json, append: true, from: {{id: "${{int(page.text)}}", title: a}}}}
    """
    stop = trio.Event()

    def has_two_rows():
        return Path("books.json").exists() and len(books_in("books.json")) == 2

    async def watch(inputs):
        await trio.to_thread.run_sync(until, has_two_rows)
        stop.set()

    trio.run(lambda: Spec.parse(spec_text(text)).run_async(stop=stop, feed=watch))
    assert books_in("books.json") == [book(1, "a"), book(2, "a")]
