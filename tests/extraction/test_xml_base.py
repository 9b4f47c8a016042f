import pytest

from scraper.extraction import sitemaps
from scraper.extraction.records import Selector, XPath, extractor
from scraper.values.types import URL
from tests.extraction.support import field, page

FEED = page(
    """<feed xml:base="https://notes.example/blog/">
    <entry xml:base="2024/"><link xml:base="05/" href="rain"/></entry>
    <entry xml:base="//other.example/"><link href="snow"/></entry>
    <entry><link href="hail"/></entry>
    <entry xml:base="javascript:x"><link href="fog"/></entry>
    </feed>"""
)
LINKS = [
    "https://notes.example/blog/2024/05/rain",
    "https://other.example/snow",
    "https://notes.example/blog/hail",
    "https://notes.example/blog/fog",
]
QUERIES = [Selector("link"), Selector("link::attr(href)"), XPath("//link"), XPath("//link/@href")]


@pytest.mark.parametrize("query", QUERIES, ids=str)
def test_fields_and_links_go_by_each_elements_base(query):
    assert extractor({"x": field(query, shape=URL, all=True)})(FEED) == {"x": LINKS}
    rows = extractor({"x": field(query, shape=URL)}, Selector("entry"))(FEED)
    assert [row["x"] for row in rows] == LINKS
    assert query.links(FEED) == (LINKS, 0)


@pytest.mark.parametrize("query", ["link::text", XPath("//link/text()")], ids=str)
def test_a_link_that_is_text(query):
    feed = page('<rss xml:base="/a/"><link xml:base="b/"><x xml:base="no/"/>c</link></rss>')
    assert extractor({"x": field(query, shape=URL)})(feed) == {"x": "https://shop.example/a/b/c"}


def test_a_sitemap_goes_by_them_too():
    assert [entry.url for entry in sitemaps.read(FEED, 10_000).entries] == LINKS
    urlset = page('<urlset xml:base="/a/"><url><loc>b</loc></url></urlset>')
    assert sitemaps.read(urlset, 10_000).entries[0].url == "https://shop.example/a/b"


def test_html_has_no_xml_base():
    links = Selector("a").links(page('<p xml:base="/x/"><a href="b">'))
    assert links == (["https://shop.example/books/b"], 0)
