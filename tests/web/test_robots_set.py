"""Google's robots.txt test set, through the client."""

import ast
import re

import httpx

from scraper.values.urls import absolute
from scraper.web.settings import Skipped
from tests.support import SHARED_DATA, needs_shared_data
from tests.web.calls import Web

FIELD = re.compile(r'^\s*(\w+):\s*((?:"(?:[^"\\]|\\.)*"\s*)+|[A-Z]+)', re.MULTILINE)
UNSET = {"useragent": b"", "testurl": b""}
MISSES = []


def cases():
    for path in sorted((SHARED_DATA / "robotstxt").glob("*.textproto")):
        case = {"robotstxt": b"", **UNSET}
        for name, written in FIELD.findall(path.read_bytes().decode("latin-1")):
            escaped = re.sub("[\x80-\xff]", lambda found: f"\\x{ord(found[0]):x}", written)
            is_text = written.startswith('"')
            case[name] = ast.literal_eval(f"({escaped})").encode("latin-1") if is_text else written
            if name == "expected_outcome":
                yield path.stem, case
                case = {"robotstxt": case["robotstxt"], **UNSET}


def is_allowed(case):
    web = Web(robots=lambda: httpx.Response(200, content=case["robotstxt"]))
    url = absolute(case["testurl"].decode(), "http://foo.bar/")
    [result] = web.fetch_all([url], user_agent=case["useragent"].decode())
    assert isinstance(result, Skipped) or result.status == 200
    return not isinstance(result, Skipped)


@needs_shared_data
def test_the_public_set():
    every = list(cases())
    misses = [
        (name, case["useragent"].decode(), case["testurl"].decode())
        for name, case in every
        if is_allowed(case) != (case["expected_outcome"] == "ALLOWED")
    ]
    assert (len(every), misses) == (0, MISSES)
