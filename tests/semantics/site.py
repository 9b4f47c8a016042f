"""The site that generated specs crawl: as data for the reference, and as HTTP for the engine.

It changes on the hour. Each run and each round of a scenario has an hour of its own.
"""

import io
import zlib
from typing import NamedTuple
from zipfile import ZipFile, ZipInfo

import httpx
import trio

URL = "http://shop.test"
HOUR = 3600
# The files in `/rows.zip`, each of one column without a header.
FILES = {"a.csv": [2, 0], "b.csv": [1]}
# For each item, its price in each hour.
PRICES = [(100, 80, 100), (5, 5, 5), (7, 7, 9), (1, 2, 3)]
LINKS = [
    ["/page/1", "/page/2", "/page/0#top"],
    ["/page/2", "/moved/0", "/flaky/1"],
    ["/moved/3", "/page/3", "/private/1", "http://other.test/page/1"],
    ["/page/0", "/gone/1"],
]
# A page's number `N` again, and the fields that read it as the record `{price: int}`.
DATA = """<script id=state>var state = {price: N, show() {}};</script>
<script type="application/ld+json">{"@type": "AggregateOffer", "price": ["N"]}</script>"""
RECORD_FIELDS = [{"schema": "Offer"}, {"css": "#state"}, {"regex": r"price: (?P<price>\d+)"}]


class Page(NamedTuple):
    url: str
    fields: dict
    links: list


def is_forbidden(url):
    return "/private/" in url


def destination(url):
    """Where a URL leads, after a permanent redirect if there is one."""
    return url.replace("/moved/", "/page/")


def page_at(url, hour):
    """None is a 404. `/flaky/N` answers from hour N on, and only `/price/N` changes."""
    *_, folder, name = url.split("/")
    number = int(name)
    if folder == "gone" or (folder == "flaky" and hour < number):
        return None
    fields = {"number": PRICES[number % 4][hour] if folder == "price" else number}
    if number % 2:
        fields["odd"] = number
    return Page(url, fields, LINKS[number % 4])


def cells_of(url):
    """The one column of a page's table. A row with a word in place of a number fails."""
    number = int(url.rpartition("/")[2])
    return [(number, 7), ("x", number), ("x", number, "y"), ("x",)][number % 4]


def link_header_of(url):
    """Each page with an even number names the next."""
    start, _, number = url.rpartition("/")
    return {} if int(number) % 2 else {"next": f"{start}/{int(number) + 1}"}


def archive():
    with ZipFile(data := io.BytesIO(), "w") as zipped:
        for name, numbers in FILES.items():
            zipped.writestr(ZipInfo(name), "".join(f"{number}\n" for number in numbers))
    return data.getvalue()


class Transport(httpx.AsyncBaseTransport):
    async def handle_async_request(self, request):
        url = str(request.url)
        if url.endswith("/robots.txt"):
            return httpx.Response(200, text="User-agent: *\nDisallow: /private/")
        await trio.sleep((0, 0.001, 0.003, 0.3)[zlib.crc32(url.encode()) % 4])
        if url.endswith(".zip"):
            return httpx.Response(200, content=archive())
        if destination(url) != url:
            return httpx.Response(301, headers={"Location": destination(url)})
        if not (page := page_at(url, hour_now())):
            return httpx.Response(404)
        fields = "".join(f'<p class="{name}">{value}</p>' for name, value in page.fields.items())
        cells = "".join(f"<tr><td>{cell}<sup>[1]</sup>" for cell in cells_of(url))
        fields += f"<table><tr><th>N{cells}</table>"
        links = "".join(f'<a href="{link}">link</a>' for link in page.links)
        data = DATA.replace("N", str(page.fields["number"]))
        header = ", ".join(f"<{to}>; rel={rel}" for rel, to in link_header_of(url).items())
        return httpx.Response(200, html=fields + links + data, headers={"Link": header})


def hour_now():
    # A timer that is set for the full hour may be a rounding error early.
    return int((trio.current_time() + 0.001) // HOUR)
