"""A script tuned by hand. It has no robots.txt, retries, cookies or resume."""

import asyncio
import sys
from collections.abc import Callable
from typing import BinaryIO

import aiohttp
import orjson
import uvloop
from ada_url import join_url
from selectolax.lexbor import LexborHTMLParser

Handler = Callable[[str, LexborHTMLParser], None]


async def crawl(start: str, connections: int, rows: BinaryIO) -> None:
    waiting: asyncio.Queue[tuple[str, Handler]] = asyncio.Queue()
    seen = {start}

    def follow(base: str, page: LexborHTMLParser, selector: str, handler: Handler) -> None:
        for link in page.css(selector):
            url = join_url(base, link.attrs["href"])
            if url not in seen:
                seen.add(url)
                waiting.put_nowait((url, handler))

    def listing(url: str, page: LexborHTMLParser) -> None:
        follow(url, page, "a.next", listing)
        follow(url, page, ".card a", product)

    def product(url: str, page: LexborHTMLParser) -> None:
        follow(url, page, ".card a", product)
        row = {
            "sku": page.css_first(".sku").text(),
            "title": page.css_first("h1").text(),
            "price": float(page.css_first(".price").text().lstrip("£").replace(",", "")),
            "tags": [tag.text() for tag in page.css(".tags li")],
        }
        rows.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))

    async def work(session: aiohttp.ClientSession) -> None:
        while True:
            url, handler = await waiting.get()
            async with session.get(url) as response:
                handler(url, LexborHTMLParser(await response.read()))
            waiting.task_done()

    waiting.put_nowait((start, listing))
    connector = aiohttp.TCPConnector(limit=connections)
    session = aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())
    async with session, asyncio.TaskGroup() as tasks:
        workers = [tasks.create_task(work(session)) for _ in range(connections)]
        await waiting.join()
        for worker in workers:
            worker.cancel()


if __name__ == "__main__":
    # Once glibc has seen a block this large freed, it keeps each tree's memory for the next.
    bytes(8 * 2**20)
    with open("rows.jsonl", "wb") as file:
        uvloop.run(crawl(sys.argv[1], int(sys.argv[2]), file))
