"""Scrapy with frostwork in place of Parsel, and on asyncio with no Twisted reactor."""

from collections.abc import Iterator
from typing import Any

from frostwork import Page
from scrapy import Spider
from scrapy.http import TextResponse
from with_scrapy import SETTINGS, crawl, to_price

LISTING = Page().field_all("next", "a.next::attr(href)").field_all("links", ".card a::attr(href)")
PRODUCT = (
    Page()
    .field("sku", ".sku::text")
    .field("title", "h1::text")
    .field("price", ".price::text")
    .field_all("tags", ".tags li::text")
    .field_all("links", ".card a::attr(href)")
)


class Shop(Spider):
    name = "shop"

    def parse(self, response: TextResponse) -> Iterator[Any]:
        found = LISTING.extract_response(response).to_dict()
        yield from response.follow_all(found["next"])
        yield from response.follow_all(found["links"], self.parse_product)

    def parse_product(self, response: TextResponse) -> Iterator[Any]:
        found = PRODUCT.extract_response(response).to_dict()
        yield from response.follow_all(found.pop("links"), self.parse_product)
        yield found | {"price": to_price(found["price"])}


if __name__ == "__main__":
    crawl(Shop, SETTINGS | {"TWISTED_REACTOR_ENABLED": False})
