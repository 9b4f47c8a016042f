"""What the failure of a request tells the user."""

import json

import pytest

from scraper.web.failures import MAX_EXCERPT
from tests.support import run

pytestmark = pytest.mark.usefixtures("folder")
JSON = {"Content-Type": "application/json"}
SECRET = "s3cr3t/k€y  0123456789"


def told(site, body, headers=JSON, node="fetch", options=""):
    site.pages["/"] = 400, headers, body
    text = f"env: [KEY]\ngraphs: {{start: [{{{node}: '{site.url}/', {options}}}]}}"
    [group] = run(text, env={"KEY": SECRET}).failures
    assert group.cause == "HTTP 400 Bad Request"
    return group.examples[0].message.removeprefix(f"{site.url}/: {group.cause}")


@pytest.mark.parametrize(
    ("body", "headers", "shown"),
    [
        ('{\n "id": 7,\n "message": "caf\\u00e9"\n}', JSON, ': {"message":"café","id":7}'),
        ("bad\r\n\x1b[31mpage\u202e size", {"Content-Type": "text/plain"}, ": bad [31mpage size"),
        ("<style>a{}</style><h1>No</h1><p>Try &lt;q&gt;", {}, ": No Try <q>"),
        ("<title>Blocked</title>" + "<a>menu</a>" * 500, {}, ": Blocked"),
        ("<?xml version='1.0'?><Error><Code>Expired</Code></Error>", {}, ": Expired"),
        ("trop élevé".encode("latin-1"), {"Content-Type": "a/b; charset=latin1"}, ": trop élevé"),
        ("<h1>400 Bad Request</h1>", {}, ""),
        (b"\x89PNG\0\0", {}, ""),
        ("", {}, ""),
    ],
)
def test_the_sites_reason_is_shown_on_one_line(site, body, headers, shown):
    assert told(site, body, headers) == shown


def test_a_download_has_the_reason_too(site):
    assert told(site, "link expired", node="download", options="path: file") == ": link expired"


@pytest.mark.parametrize("form", [str, json.dumps, lambda x: json.dumps(x).replace("/", "\\/")])
def test_the_cut_leaves_no_part_of_a_secret(site, form):
    shown = told(
        site, form("x" * (MAX_EXCERPT - 10) + f" {SECRET} " + "y" * 100_000)[:60_000] + '"'
    )
    assert (len(shown), "s3c" in shown, "***" in shown) == (MAX_EXCERPT + 2, False, True)


@pytest.mark.parametrize(
    ("then", "named"),
    [("fail: '${error.kind}, told ${page.status}'", "/item/1"), ("extract: {a: h2}", "/alert")],
)
def test_a_request_in_catch_is_not_the_flows_page(site, then, named):
    site.pages |= {"/item/1": "<p>", "/alert": "<p>"}
    outcome = run(f"""
        - try: [fetch: {site.url}/item/1, extract: {{name: h1}}]
          catch:
            - fetch: {site.url}/alert
              json: {{text: "${{error.message}}"}}
            - {then}
    """)
    assert outcome.failures[0].examples[0].url == site.url + named
