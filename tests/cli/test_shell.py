"""`scraper shell`, and what it shares with `scraper try`: a spec's settings and session."""

import json
import os
from pathlib import Path

import pytest

from scraper.cli import main
from tests.support import cli, run, save

pytestmark = pytest.mark.usefixtures("folder")

PAGE = """<li class=product><h3>Assam\x1b[2J</h3><b>4.50</b><li class=product><h3>Urn</h3><b>?</b>
<script type="application/ld+json">{"@type": "Product", "name": "Tea", "sku": "7"}</script>
<table><tr><th>Tea<th>Price<tr><td>Assam<td>$4.50<tr><td>Sencha<td>$12</table>"""


@pytest.fixture
def tried(capsys):
    """Runs `scraper try` in this process, which is much quicker."""
    Path("page.html").write_text(PAGE)

    def tried(*words):
        assert main._perform(["try", *words]) == 0, capsys.readouterr().err
        return capsys.readouterr().out.splitlines()

    return tried


def test_each_line_is_answered_with_its_type_and_a_mistake_changes_nothing():
    Path("page.html").write_text(PAGE)
    lines = [
        "names = css h3",
        "extract: {price: {css: b, as: float}}, rows: .product",
        "items[0].price * 2",
        "names = items[0].prize",
        "names = 1 / (len(items) - 1)",
        "names[1].upper()",
        "css .prodcut",
        "raw = xpath //script/text()",
        "decode: ${raw[0]}, as: {sku: int}",
        "keys",
        "exit",
        "1",
    ]
    done = cli("shell", "page.html", input="\n".join(lines))
    assert done.stdout.splitlines()[:8] == [
        "names: [str], 2 items",
        r'  "Assam\u001b[2J"',
        '  "Urn"',
        "items: [{price: float}], 1 item",
        '  {"price": 4.5}',
        "it: float = 9.0",
        'it: str = "URN"',
        "it: [str] = []",
    ]
    assert 'item: {sku: int} = {"sku": 7}\nnames: [str]\n' in done.stdout
    assert done.stdout.endswith("item: {sku: int}\n")
    for told in ("1 failed", "did you mean `price`", "error[arithmetic]", "`.product`"):
        assert told in done.stderr
    assert done.returncode == 1


def test_schema_org_items_and_tables(tried):
    assert json.loads(tried("page.html", "Product", "--schema")[0])["name"] == "Tea"
    assert tried("page.html", "Product", "--schema", "--as", "{sku: int}") == ['{"sku":7}']
    assert tried("page.html", "table", "--table")[1] == '{"Tea":"Sencha","Price":"$12"}'
    assert tried("page.html", "table", "--column", "price", "--as", "float") == ["4.5", "12.0"]


def echo(request):
    return f"<p>{request.headers['Cookie']} {request.headers['X-Shop']}"


def test_a_specs_login_and_headers_are_used_and_nothing_else_of_it_runs(site, tried, monkeypatch):
    site.pages |= {"/in": (200, {"Set-Cookie": "sid=1"}, ""), "/me": echo}
    monkeypatch.setenv("WORD", "open-sesame")
    Path("logins.jsonl").write_text("earlier\n")
    save(f"""
        args: {{url: {{as: url}}, shop: {{as: str}}}}
        env: [WORD]
        functions:
          twice(x): ${{x * 2}}
        http: {{login: enter, headers: {{X-Shop: "${{shop}}"}}}}
        graphs:
          start:
            - fetch: ${{url}}
            - write: out.jsonl
              from: {{n: 1}}
          enter:
            - fetch: {site.url}/in
              form: {{word: "${{env.WORD}}"}}
            - write: logins.jsonl
              from: {{n: 1}}
          ticking:
            - every: 1h
            - fetch: {site.url}/tick
          last:
            - finish: any
            - fetch: {site.url}/finish
    """)
    assert tried(f"{site.url}/me", "p", "--spec", "spec.yaml", "shop=tea") == ["sid=1 tea"]
    assert site.paths == ["/in", "/me"]
    lines = "css p\ntwice(len(shop))\nenv.WORD"
    done = cli("shell", f"{site.url}/me", "--spec", "spec.yaml", "shop=urns", input=lines)
    assert '"sid=1 urns"\nit: int = 8\nit: secret = "***"' in done.stdout
    assert sorted(os.listdir()) == ["logins.jsonl", "page.html", "spec.yaml"]
    assert Path("logins.jsonl").read_text() == "earlier\n"


def test_the_last_runs_cookies_and_args_are_used(site, tried):
    site.pages |= {"/in": (200, {"Set-Cookie": "sid=2"}, ""), "/me": echo}
    spec = f"""
        args: {{shop: {{as: str}}}}
        http: {{headers: {{X-Shop: "${{shop}}"}}}}
        graphs:
          start:
            - fetch: {site.url}/in
              session: ada
    """
    run(spec, {"shop": "pots"})
    words = f"{site.url}/me", "p", "--spec", save(spec)
    assert tried(*words, "--session", "ada") == ["sid=2 pots"]
    assert tried(*words) == ["None pots"]
