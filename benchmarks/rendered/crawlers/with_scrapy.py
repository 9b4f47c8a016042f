"""scrapy-playwright at its quickest.

One context serves the whole crawl, and each tab is handed on to a later request, as opening one
is most of the cost. Images are off by a flag, and the browser sends its own headers.
"""

import sys
from collections.abc import AsyncIterator, Iterator
from typing import Any

from flags import FLAGS
from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import TextResponse
from scrapy_playwright.page import PageMethod

URL, BROWSER, TABS = sys.argv[1:]
HANDLER = "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"
# Waiting in the page is cheaper than `wait_for_selector`, which loads Playwright's own scripts.
WAIT = """async () => {
    while (!document.querySelector(".card")) await new Promise(go => setTimeout(go, 10));
}"""


class Shop(Spider):
    name = "shop"

    async def start(self) -> AsyncIterator[Request]:
        self.seen, self.waiting, self.idle_tabs = {URL}, [URL], [None] * int(TABS)
        for request in self.requests():
            yield request

    def requests(self) -> Iterator[Request]:
        while self.waiting and self.idle_tabs:
            meta = {
                "playwright": True,
                "playwright_include_page": True,
                "playwright_page": self.idle_tabs.pop(),
                "playwright_page_goto_kwargs": {"wait_until": "domcontentloaded"},
                "playwright_page_methods": [PageMethod("evaluate", WAIT)],
            }
            yield Request(self.waiting.pop(), meta=meta)

    def parse(self, response: TextResponse) -> Iterator[Any]:
        css = response.css
        for link in map(response.urljoin, css("a.next::attr(href), .card a::attr(href)").getall()):
            if link not in self.seen:
                self.seen.add(link)
                self.waiting.append(link)
        self.idle_tabs.append(response.meta["playwright_page"])
        yield from self.requests()
        if sku := css(".sku::text").get():
            yield {
                "sku": sku,
                "title": css("h1::text").get(),
                "price": float(css(".price::text").get("").lstrip("£").replace(",", "")),
                "tags": css(".tags li::text").getall(),
            }


if __name__ == "__main__":
    process = AsyncCrawlerProcess(
        {
            "CONCURRENT_REQUESTS_PER_DOMAIN": int(TABS),
            "DOWNLOAD_DELAY": 0,
            "DOWNLOAD_HANDLERS": {"http": HANDLER},
            "FEEDS": {"rows.jsonl": {"format": "jsonlines"}},
            "LOG_LEVEL": "WARNING",
            "PLAYWRIGHT_LAUNCH_OPTIONS": {"executable_path": BROWSER, "args": FLAGS},
            "PLAYWRIGHT_PROCESS_REQUEST_HEADERS": None,
            "ROBOTSTXT_OBEY": True,
            "TELNETCONSOLE_ENABLED": False,
        }
    )
    process.crawl(Shop)
    process.start()
