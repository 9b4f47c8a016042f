"""Many large robots.txt files stay in bounded memory, and each is read once."""

import tracemalloc
from collections import Counter

import httpx
import trio
from protego import Protego

from scraper.values.memory import MemoryBudget
from scraper.values.page_memory import counting_pages
from scraper.web.settings import Skipped
from tests.web.calls import Web, fetch_all


def peak_of(act):
    Web().fetch_all(["http://a/"])  # so that imports are not measured
    tracemalloc.start()
    try:
        act()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_rules_that_were_dropped_hold_again_without_another_read(folder):
    rules = "".join(f"Disallow: /private/{n}\n" for n in range(300))
    web = Web(
        robots=lambda: httpx.Response(
            200, text=f"User-agent: *\n{rules}Disallow: /{web.robots_reads}$"
        )
    )

    async def scenario(client):
        for n in [*range(1, 61)] * 2:
            urls = [f"http://host{n}/{n}", f"http://host{n}/{n + 1}"]
            own, other = await fetch_all(client, urls)
            assert (type(own), other.status) == (Skipped, 200)

    with counting_pages(MemoryBudget(10**6), folder):
        assert peak_of(lambda: web.run(scenario)) < 2_500_000
    assert web.robots_reads == 60


def test_other_tasks_run_between_the_parsing_of_two_large_files(monkeypatch):
    padding, turns, parsed_at, parse = "#" * 60_000, [0], [], Protego.parse
    web = Web(robots=lambda: httpx.Response(200, text=f"{padding}{web.robots_reads}"))
    monkeypatch.setattr(Protego, "parse", lambda text: parsed_at.append(turns[0]) or parse(text))

    async def count_turns():
        while len(parsed_at) < 20:
            turns[0] += 1
            await trio.lowlevel.checkpoint()

    async def scenario(client):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(count_turns)
            await fetch_all(client, [f"http://host{n}/" for n in range(20)])

    web.run(scenario)
    assert max(Counter(parsed_at).values()) <= 2


def test_rules_for_other_crawlers_take_no_room():
    agents = "".join(f"User-agent: bot{n}\nUser-agent: scraper{'*' * n}\n" for n in range(300))
    web = Web(robots=agents + "".join(f"Disallow: /{n}$\n" for n in range(500)))
    results = []
    assert peak_of(lambda: results.extend(web.fetch_all(["http://a/7", "http://a/x"]))) < 2_500_000
    assert (type(results[0]), results[1].status) == (Skipped, 200)
