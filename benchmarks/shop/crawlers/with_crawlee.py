"""Crawlee at its quickest: Parsel, storage in memory, and no wait for it to scale up."""

import asyncio
import json
import sys
from typing import TextIO

from crawlee import ConcurrencySettings
from crawlee.configuration import Configuration
from crawlee.crawlers import ParselCrawler, ParselCrawlingContext
from crawlee.storage_clients import MemoryStorageClient


async def crawl(url: str, connections: int, rows: TextIO) -> None:
    crawler = ParselCrawler(
        concurrency_settings=ConcurrencySettings(
            min_concurrency=connections,
            desired_concurrency=connections,
            max_concurrency=connections,
        ),
        configuration=Configuration(log_level="WARNING"),
        respect_robots_txt_file=True,
        storage_client=MemoryStorageClient(),
    )

    @crawler.router.default_handler
    async def listing(context: ParselCrawlingContext) -> None:
        await context.enqueue_links(selector="a.next", strategy="all")
        await context.enqueue_links(selector=".card a", label="product")

    @crawler.router.handler("product")
    async def product(context: ParselCrawlingContext) -> None:
        await context.enqueue_links(selector=".card a", label="product")
        css = context.selector.css
        row = {
            "sku": css(".sku::text").get(),
            "title": css("h1::text").get(),
            "price": float(css(".price::text").get().lstrip("£").replace(",", "")),
            "tags": css(".tags li::text").getall(),
        }
        rows.write(json.dumps(row) + "\n")

    await crawler.run([url])


if __name__ == "__main__":
    with open("rows.jsonl", "w") as file:
        asyncio.run(crawl(sys.argv[1], int(sys.argv[2]), file))
