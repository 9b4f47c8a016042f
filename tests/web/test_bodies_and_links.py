"""`body` on a request, and `page.links`."""

import pytest

from scraper.values.page import Page
from tests.support import Site, codes, read_jsonl, run

pytestmark = pytest.mark.usefixtures("folder")


@pytest.mark.parametrize(
    ("options", "sent", "kind"),
    [
        ("body: <a>é</a>", "<a>é</a>".encode(), "text/xml; charset=utf-8"),
        ("""body: ' {"a": 1}'""", b' {"a": 1}', "application/json"),
        ("body: a=${1 + 1}&b=/", b"a=2&b=/", "text/plain; charset=utf-8"),
        ("body: ''", b"", "text/plain; charset=utf-8"),
        ("body: é, headers: {content-type: a/b; charset=latin1}", b"\xe9", "a/b; charset=latin1"),
    ],
)
def test_a_body_is_sent_as_it_is(site, options, sent, kind):
    site.pages["/"] = "ok"
    lines = options.replace(", headers", "\n  headers")
    assert run(f"- fetch: {site.url}/\n  {lines}").ok
    got = site.requests[-1]
    assert (got.method, got.body, got.headers.get_all("Content-Type")) == ("POST", sent, [kind])


def test_a_body_that_its_charset_cannot_spell_is_not_sent(site):
    options = "body: €\n  headers: {Content-Type: text/plain; charset=latin1}"
    (failure,) = run(f"- fetch: {site.url}/\n  {options}").failures
    assert "latin1" in failure.cause
    assert not site.requests


def test_a_secret_body_stays_with_its_origin_and_out_of_the_state(site, folder, monkeypatch):
    monkeypatch.setenv("KEY", "correct-horse")
    with Site() as other:
        site.pages["/"] = 307, {"Location": f"{other.url}/"}, ""
        fetch = f"{{fetch: '{site.url}/', body: '<key>${{env.KEY}}</key>'}}"
        assert not run(f"env: [KEY]\ngraphs: {{start: [{fetch}]}}").ok
    assert site.requests[-1].body == b"<key>correct-horse</key>"
    assert not other.paths
    assert not any(b"correct-horse" in p.read_bytes() for p in folder.rglob("*") if p.is_file())


@pytest.mark.parametrize(
    ("nodes", "code"),
    [
        ("- {fetch: 'http://a.example', body: x, json: 1}", "bad-value"),
        ("- {fetch: 'http://a.example', body: x, form: {a: 1}}", "bad-value"),
        ("- {fetch: 'http://a.example', body: {a: 1}}", "type-mismatch"),
        ("- fetch: http://a.example\n- {submit: form, body: x}", "bad-value"),
    ],
)
def test_a_request_has_one_body(nodes, code):
    assert codes(nodes) == [code]


@pytest.mark.parametrize(
    ("header", "links"),
    [
        ("", {}),
        ('</b>; rel="next", <?p=9>; rel=last', {"next": "/b", "last": "/a?p=9"}),
        ('</b?ids=1,2;x>;REL="Next  last"', {"next": "/b?ids=1,2;x", "last": "/b?ids=1,2;x"}),
        (r'</b>; title="a, <c>; rel=\"up\""; rel=next; rel=prev', {"next": "/b"}),
        ("</b>; rel='next', </c>; rel=next, </d>", {"next": "/b"}),
        ('</b>; rel=next; anchor="/other"', {}),
        ("<" * 50_000 + "<a>" + '; a="' * 10_000, {}),
    ],
    ids=range(7),
)
def test_the_link_header_is_a_map_of_absolute_urls(header, links):
    page = Page("http://a.example/a", 200, {"link": header}, b"")
    assert page.links == {rel: f"http://a.example{path}" for rel, path in links.items()}


def test_an_unclosed_quote_in_a_link_header_takes_linear_time():
    header = "<x>; title=" + '"\\' * 200_000 + ", <b>; rel=next"
    page = Page("http://a.example/a", 200, {"link": header}, b"")
    assert page.links == {"next": "http://a.example/b"}


def test_paging_by_links_goes_through_the_cache_and_a_resume(site):
    for n in range(1, 4):
        site.pages[f"/{n}"] = 200, {"Link": f"<{n + 1}>; rel=next"} if n < 3 else {}, "rows"
    spec = f"""
        http: {{cache: 1h}}
        graphs:
          start:
            - fetch: {site.url}/1
            - write: out.jsonl
              from: {{url: "${{page.url}}"}}
              label: save
            - if: ${{page.links.next != null}}
              then:
                - fetch: ${{page.links.next ?? ''}}
                - goto: save
    """
    run(spec, max_requests=1, state="state")
    assert site.paths == ["/1"]
    for _ in range(2):
        assert run(spec, state="state").ok
        assert read_jsonl("out.jsonl") == [{"url": f"{site.url}/{n}"} for n in (1, 2, 3)]
    assert site.paths == ["/1", "/2", "/3"]
