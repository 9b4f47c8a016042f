"""Google's robots.txt test set, through the client."""

import ast
import re
from collections import Counter

import httpx

from scraper.values.urls import absolute
from scraper.web.settings import Skipped
from tests.support import SHARED_DATA, needs_shared_data
from tests.web.calls import Web

# Each match is a field, or with no name the brace that ends a case.
FIELD = re.compile(r'(?:(\w+):\s*((?:"(?:[^"\\]|\\.)*"\s*)+|[A-Z]+)|})')
# The reasons are in docs/politeness.md.
MISSES = {"non-ascii-paths": 3, "user-agent-name": 8}


def cases():
    for path in sorted((SHARED_DATA / "robotstxt").glob("*.textproto")):
        case = {}
        for name, written in FIELD.findall(path.read_bytes().decode("latin-1")):
            if written.startswith('"'):
                escaped = re.sub("[\x80-\xff]", lambda found: f"\\x{ord(found[0]):x}", written)
                case[name] = ast.literal_eval(f"({escaped})").encode("latin-1")
            elif name:
                case[name] = written
            elif "expected_outcome" in case:
                yield path.stem, case
                case = {"robotstxt": case["robotstxt"]}


def is_allowed(case):
    web = Web(robots=lambda: httpx.Response(200, content=case["robotstxt"]))
    url = absolute(case["testurl"].decode(), "http://foo.bar/")
    [result] = web.fetch_all([url], user_agent=case["useragent"].decode())
    assert isinstance(result, Skipped) or result.status == 200
    return not isinstance(result, Skipped)


@needs_shared_data
def test_the_public_set():
    every = list(cases())
    misses = Counter(
        name for name, case in every if is_allowed(case) != (case["expected_outcome"] == "ALLOWED")
    )
    assert (len(every), misses) == (146, MISSES)
