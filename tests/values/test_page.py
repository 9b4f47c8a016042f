import codecs

import pytest
from selectolax.lexbor import LexborHTMLParser
from w3lib.encoding import resolve_encoding

from scraper.values.html_tree import parse_html
from tests.extraction.support import URL, failure, get, page, public


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        ("<p>café €".encode(), "text/html"),
        ("<p>café €".encode("cp1252"), "text/html; charset=ISO-8859-1"),
        ("<meta charset=iso-8859-15><p>café €".encode("iso-8859-15"), "text/html; charset=made-up"),
        (codecs.BOM_UTF8 + "<p>café €".encode(), "text/html; charset=latin1"),
        ("<p>café €".encode("utf-16"), "text/html; charset=utf-8"),
    ],
)
def test_charset(body, content_type):
    fetched = page(body, content_type)
    assert fetched.text.startswith("<")
    assert fetched.text.endswith("<p>café €")
    assert fetched.tree.body.text() == "café €"


def test_broken_utf8_is_replaced_wherever_it_is():
    fetched = page(b"<p title='\xff'>a\xc3<x\xff y\xff>\x00b", "text/html; charset=utf-8")
    assert fetched.tree.body.text() == "a\ufffdb"
    assert fetched.lxml_copy.root.xpath("//p/@title") == ["\ufffd"]


def test_html5lib_encodings():
    cases = [
        case.split(b"\n#encoding\n")
        for path in sorted(public("html5lib-encoding").glob("*.dat"))
        for case in path.read_bytes().split(b"#data\n")[1:]
    ]
    # A byte that is not UTF-8 makes the many ASCII cases show which charset was chosen.
    misses = [
        body
        for body, label in cases
        if page(body + b"\n caf\xe9 ").encoding != resolve_encoding(label.decode().strip())
    ]
    # docs/extraction.md gives the reason for each.
    known = (b'"Content-Type "', b"<script", b"<style", b"<meta charset=euc-jp", b"charset='utf-8'")
    assert len(cases) == 82
    assert len(misses) <= 7
    assert [body for body in misses if not any(mark in body for mark in known)] == []


@pytest.mark.parametrize(
    ("body", "base"),
    [
        ("<p>", URL),
        ("<!-- <base href=/no/> --><base target=a><p><base href=/a/><base href=/b/>", "/a/"),
        ("<script>'<base href=/no/>'</script><template><base href=/no/></template>", URL),
        ("<p>" * 9000 + "<BASE HREF='/far/'>", "/far/"),
        ("<base href='http://['>", URL),
        ("<base href='javascript:1'>", URL),
        ("<base href><base href=/no/>", URL),
    ],
    ids=range(7),
)
def test_base_url(body, base):
    assert page(body).base_url == (base if base == URL else f"https://shop.example{base}")


def test_language():
    header = {"content-language": "fr"}
    assert page("<html lang=de-CH>", **header).language == "de-CH"
    assert page("<meta http-equiv=Content-Language content=nl>", **header).language == "nl"
    assert page("<rss><channel><language>it</language></channel></rss>").language == "it"
    assert page("", **header).language == "fr"
    assert page("", **{"content-language": "de, en"}).language is None


def test_a_links_query_is_in_the_charset_of_its_page():
    old = page(b"", "text/html; charset=windows-1251")
    assert old.resolve("/я?q=я€😀#я").endswith("/%D1%8F?q=%FF%88%26%23128512%3B#%D1%8F")
    assert page("").resolve("?q=я").endswith("?q=%D1%8F")


HOSTILE = {
    "nested": ("<div>" * 100_000, "5,000 deep"),
    "formatting": ("".join(f"<b id={n}>" for n in range(100_000)), "5,000 deep"),
    "attributes": ("<p " + " ".join(f"a{n}='>'" for n in range(200_000)) + ">", "5,000 attributes"),
    "stray end tags": ("<span>" * 4000 + "</x>" * 1_000_000, "tangled"),
    "xml": ("<rss>" + "<a>" * 100_000, "5,000 deep"),
}


@pytest.mark.parametrize(("body", "limit"), HOSTILE.values(), ids=HOSTILE)
def test_a_hostile_page_is_an_overrun(body, limit):
    failed = failure(get, body, "p")
    assert failed.kind == "overrun"
    assert limit in failed.message


def test_large_and_sloppy_pages_are_read():
    words = "a b " * 500_000
    assert get(f"<p title='{words}'>", "p::attr(title)") == words
    assert get(f"<script>if (a<b) {words}</script><p>end", "p") == "end"
    unclosed = "".join(f"<div><h2>{n}</h2><p>{'word ' * 40}</p>" for n in range(3000))
    assert len(get(unclosed, "h2", all=True)) == 3000
    assert get("<div>" * 4000 + "deep", "body") == "deep"
    assert len(get("<select>" + "<option>a" * 50_000, "option", all=True)) == 50_000


@pytest.mark.parametrize("doctype", ["<!doctype html>", ""])
def test_parsing_in_chunks_builds_the_same_tree(doctype):
    piece = "<p a='é\r\n'>é&eacute;&notit;\r\n<!--c--><b><table>x<td>😀</table><script>a<b</script>"
    for shift in range(len(piece.encode())):
        source = (doctype + "x" * shift + piece * 300).encode()
        assert parse_html(source).html == LexborHTMLParser(source).html
