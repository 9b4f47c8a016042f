"""Scrapy as its tutorial teaches it, with more connections, verified TLS and quiet logs."""

import sys
from collections.abc import Iterator
from typing import Any

from scrapy import Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import TextResponse

SETTINGS = {
    "CONCURRENT_REQUESTS": int(sys.argv[2]),
    "CONCURRENT_REQUESTS_PER_DOMAIN": 32,
    "DOWNLOAD_VERIFY_CERTIFICATES": True,
    "FEEDS": {"rows.jsonl": {"format": "jsonlines", "encoding": "utf-8"}},
    "LOG_LEVEL": "WARNING",
    "ROBOTSTXT_OBEY": True,
    "TELNETCONSOLE_ENABLED": False,
}


class Shop(Spider):
    name = "shop"

    def parse(self, response: TextResponse) -> Iterator[Any]:
        yield from response.follow_all(css="a.next")
        yield from response.follow_all(css=".card a", callback=self.parse_product)

    def parse_product(self, response: TextResponse) -> Iterator[Any]:
        yield from response.follow_all(css=".card a", callback=self.parse_product)
        yield {
            "sku": response.css(".sku::text").get(),
            "title": response.css("h1::text").get(),
            "price": to_price(response.css(".price::text").get()),
            "tags": response.css(".tags li::text").getall(),
        }


def to_price(text: str) -> float:
    return float(text.lstrip("£").replace(",", ""))


def crawl(spider: type[Spider], settings: dict[str, Any]) -> None:
    process = AsyncCrawlerProcess(settings)
    process.crawl(spider, start_urls=[sys.argv[1]])
    process.start()


if __name__ == "__main__":
    crawl(Shop, SETTINGS)
