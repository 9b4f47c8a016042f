"""Crawlee's PlaywrightCrawler at its quickest.

One browser and one context serve the whole crawl, so Chromium's cache holds the scripts. Images are
off by a flag, since a route would turn that cache off. There are no fingerprints, storage is in
memory, and it does not wait to scale up. One call reads all that is wanted from a page.
"""

import asyncio
import json
import sys
from typing import TextIO

from crawlee import ConcurrencySettings, Request
from crawlee.browsers import BrowserPool, PlaywrightBrowserPlugin
from crawlee.configuration import Configuration
from crawlee.crawlers import PlaywrightCrawler, PlaywrightCrawlingContext
from crawlee.storage_clients import MemoryStorageClient
from flags import FLAGS

# Waiting in the page is cheaper than `wait_for_selector`, which loads Playwright's own scripts.
READ = """async () => {
    const all = css => [...document.querySelectorAll(css)];
    while (!all(".card").length) await new Promise(go => setTimeout(go, 10));
    const [sku, title, price] = [".sku", "h1", ".price"].map(css => all(css)[0]?.textContent);
    const row = sku && {sku, title, price, tags: all(".tags li").map(each => each.textContent)};
    return JSON.stringify([row, all("a.next, .card a").map(each => each.href)]);
}"""


async def crawl(url: str, browser: str, tabs: int, rows: TextIO) -> None:
    plugin = PlaywrightBrowserPlugin(
        browser_launch_options={
            "executable_path": browser,
            "args": FLAGS,
            "chromium_sandbox": False,
        }
    )
    crawler = PlaywrightCrawler(
        browser_pool=BrowserPool([plugin], retire_browser_after_page_count=1_000_000),
        concurrency_settings=ConcurrencySettings(
            min_concurrency=tabs, desired_concurrency=tabs, max_concurrency=tabs
        ),
        configuration=Configuration(log_level="WARNING"),
        goto_options={"wait_until": "domcontentloaded"},
        respect_robots_txt_file=True,
        storage_client=MemoryStorageClient(),
        use_session_pool=False,
    )

    @crawler.router.default_handler
    async def page(context: PlaywrightCrawlingContext) -> None:
        row, links = json.loads(await context.page.evaluate(READ))
        await context.add_requests([Request.from_url(link) for link in links])
        if row:
            row["price"] = float(row["price"].lstrip("£").replace(",", ""))
            rows.write(json.dumps(row) + "\n")

    await crawler.run([url])


if __name__ == "__main__":
    with open("rows.jsonl", "w") as file:
        asyncio.run(crawl(sys.argv[1], sys.argv[2], int(sys.argv[3]), file))
