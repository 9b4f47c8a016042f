import json
import random
import re

import ada_url
import pytest

from scraper.values.urls import absolute, host, is_web, origin, same_site, without_fragment
from tests.extraction.support import public


def test_whatwg_set():
    cases = json.loads((public("whatwg-url") / "urltestdata.json").read_text())
    cases = [case for case in cases if isinstance(case, dict)]
    misses = [c["input"] for c in cases if absolute(c["input"], c["base"]) != c.get("href")]
    assert len(cases) > 800
    assert misses == []
    for case in cases:
        if "href" in case:
            assert host(case["href"]) == case["hostname"]
            if re.match("https?:", case["href"]) and "origin" in case:
                assert origin(case["href"]) == case["origin"]


@pytest.mark.parametrize(
    ("reference", "href"),
    [
        ("../b c?é#x", "http://a.example/b%20c?%C3%A9#x"),
        ("//B.example:80", "http://b.example/"),
        (" \n/p\t", "http://a.example/p"),
        ("", "http://a.example/d/e"),
        ("http://[", None),
        ("http://a b/", None),
    ],
)
def test_absolute(reference, href):
    assert absolute(reference, "http://a.example/d/e") == href


def test_a_relative_url_needs_a_base():
    assert absolute("/a") is None
    assert absolute("/a", "no url") is None


def test_parts():
    url = "https://me:pw@[::1]:8443/a@b:c?d=/e#f#g"
    assert (origin(url), host(url)) == ("https://[::1]:8443", "[::1]")
    assert without_fragment(url) == "https://me:pw@[::1]:8443/a@b:c?d=/e"
    assert is_web(url)
    assert not is_web("httpx://a/")
    assert host("mailto:a@b.example") == ""


def test_same_site():
    assert same_site("http://www.a.example/", "https://a.example:8443/x")
    assert not same_site("http://shop.a.example/", "http://a.example/")
    assert not same_site("http://a.example@b.example/", "http://a.example/")


def test_the_shortcut_for_plain_paths_agrees_with_the_parser():
    pick = random.Random(1)
    sites = [
        "http://a.example",
        "https://A.example:443",
        "http://0x7f.1:080",
        "http://a:b",
        "http://",
    ]
    pieces = ["/", "/", "/", "a", "B", ".", "..", "%2e", "?", "#", "=", "'", " ", "\\", "é", "\n"]
    for _ in range(20_000):
        site, path = pick.choice(sites), "".join(pick.choices(pieces, k=pick.randrange(6)))
        for reference, base in ((site + path, None), (path, f"{site}/d/e")):
            try:
                href = ada_url.join_url(base, reference) if base else ada_url.URL(reference).href
            except ValueError:
                href = None
            assert absolute(reference, base) == href
