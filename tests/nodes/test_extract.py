"""Extraction as specs use it."""

import json
import textwrap
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support import cli, codes, run, save

pytestmark = pytest.mark.usefixtures("folder")


@pytest.fixture
def scrape(site):
    def scrape(body, nodes, written="item"):
        site.pages["/"] = body
        nodes = textwrap.dedent(nodes).strip()
        return run(f"- fetch: {site.url}/\n{nodes}\n- write: o.jsonl\n  from: ${{{written}}}")

    return scrape


@pytest.fixture
def field(scrape):
    """One field's value, or the kind of its failure in a set."""

    def field(body, options):
        outcome = scrape(body, f"- extract:\n    x: {options}")
        return outcome.rows["o.jsonl"][0]["x"] if outcome.ok else {outcome.failures[0].kind}

    return field


def test_xpath_css_and_nested_fields_mix(scrape):
    body = """<html lang=de><div class=p><h3>Tee</h3><b>1.051 €</b><time>3.4.2024</time>
        <ul><li data-n=1>grün<li data-n=2>schwarz</ul></div>"""
    nodes = """
    - extract:
        name: {xpath: //h3}
        offer:
          fields:
            price: {css: b, as: float}
            since: {xpath: .//time/text(), as: date}
        sorts:
          css: li
          all: true
          fields: {n: {xpath: "@data-n", as: int}, name: ":scope"}
      rows: {xpath: '//div[has-class("p")]'}"""
    assert scrape(body, nodes, "items").rows["o.jsonl"] == [
        {
            "name": "Tee",
            "offer": {"price": 1051, "since": "2024-04-03"},
            "sorts": [{"n": 1, "name": "grün"}, {"n": 2, "name": "schwarz"}],
        }
    ]


RSS = """<rss xmlns:dc="d"><channel><item><title><![CDATA[A & B]]></title><link>/a</link>
<dc:creator>Ada</dc:creator><pubDate>Fri, 15 Mar 2024 01:30:00 -0800</pubDate>
</item></channel></rss>"""
ATOM = """<?xml version="1.0"?><feed xmlns="http://www.w3.org/2005/Atom"><entry><link href="/a"/>
<title>A &amp; B</title><author><name>Ada</name></author><updated>2024-03-15T09:30:00Z</updated>
</entry></feed>"""


@pytest.mark.parametrize("feed", [RSS, ATOM], ids=["rss", "atom"])
def test_feeds(scrape, site, feed):
    nodes = """
    - extract:
        title: title
        link: {css: link, as: url}
        by: {xpath: dc:creator | author/name}
        at: {css: "pubDate, updated", as: time}
      rows: item, entry"""
    at = datetime(2024, 3, 15, 9, 30, tzinfo=UTC)
    assert scrape(feed, nodes, "items").rows["o.jsonl"] == [
        {"title": "A & B", "link": f"{site.url}/a", "by": "Ada", "at": at}
    ]


PRODUCT = {"@type": "Product", "name": "Tea", "offers": {"price": "4.50"}}


@pytest.mark.parametrize("block", [PRODUCT, [PRODUCT], {"@graph": [{"@type": "Site"}, PRODUCT]}])
def test_json_ld(scrape, block):
    script = '<script type="application/ld+json">{}</script>'.format
    nodes = """
    - extract:
        blocks: {css: 'script[type="application/ld+json"]', as: json, all: true}
    - decode: ${item.blocks}
      path: $..[?@['@type'] == 'Product']
      as: [{name: str, offers: {price: float}}]"""
    outcome = scrape(script('{"@type": "BreadcrumbList"}') + script(json.dumps(block)), nodes)
    assert outcome.rows["o.jsonl"] == [{"name": "Tea", "offers": {"price": 4.5}}]


@pytest.mark.parametrize(
    "body",
    [
        "<table><tr><th>Price (incl. sales tax)<td>9<tr><th>Sales tax<td>2 €</table>",
        "<table><tr><td><b>SALES\n TAX:</b></td> <td>2 €</td></table>",
        "<table><tr><td>Sales <i>tax</i><td>:<td>2 €</table>",
        "<dl><dt>Sales tax<dt>VAT<dd>2 €<dt>Total<dd>9</dl>",
        "<div><span>Sales&nbsp;tax</span><!-- --><span>2 €</span></div>",
        "<p><b>Sales tax</b>: 2 <span>€</span><br><b>Total</b>: 9",
        "<p><b>Sales tax:</b> 2 € <b>Total:</b> 9",
        "<ul><li>Total: 9<li>Sales tax : 2 €</ul>",
    ],
)
def test_a_label_finds_its_value(field, body):
    assert field(body, "{label: Sales tax, all: true}") == ["2 €"]


@pytest.mark.parametrize(
    "body",
    [
        "<table><tr><th>Tax<th>Total<tr><td>2<td>9</table>",
        "<table><tr><th>Tax<tr><th>Total<td>9</table>",
        "<table><tr><th>Tax<td><tr><th>Total<td>9</table>",
        "<p><b>Tax:</b> <b>Total:</b> 9",
        "<p>Tax rate: 9",
    ],
)
def test_a_label_never_takes_its_neighbours_value(field, body):
    assert field(body, "{label: Tax, as: int}") == {"missing"}


def test_labels_with_selectors_and_rows(field, scrape, site):
    body = "<table><tr><th>АВТОР<td>by <a href=/ada>Ada</a></table>"
    assert field(body, "{label: Автор, css: a, as: url}") == f"{site.url}/ada"
    nodes = "- extract: {n: {label: Size, as: int, default: 0}}\n  rows: li"
    rows = scrape("<li><b>Size</b> 1<li><b>Size</b><li>Size: 3", nodes, "items").rows["o.jsonl"]
    assert rows == [{"n": 1}, {"n": 0}, {"n": 3}]
    assert "bad-field" in codes("- fetch: http://a.test/\n- extract: {x: {label: ':'}}")


def test_a_whole_table_becomes_a_map(scrape):
    nodes = """
    - extract: {name: th, value: td}
      rows: tr
    - let:
        item: {table: "${{row.name: row.value for row in items}}"}"""
    outcome = scrape("<table><tr><th>A<td>1<tr><th>B<td>2</table>", nodes)
    assert outcome.rows["o.jsonl"] == [{"table": {"A": "1", "B": "2"}}]


@pytest.mark.parametrize(
    ("text", "hour"),
    [
        ("January 15, 2024 at 9:00 am Pacific time", 17),
        ("July 15, 2024, 9:00 a.m. (Pacific Time)", 16),
        ("9:00 am Eastern on July 15, 2024", 13),
        ("July 15, 2024 9:00 ET", 13),
        ("July 15, 2024 9:00 a.m. E.T.", 13),
        ("July 15, 2024 9:00, pst", 17),
        ("July 15, 2024 9:00 Central Standard Time", 15),
        ("July 15, 2024 9:00 Europe/Paris", 7),
        ("Mon Jul 15 2024 09:00:00 GMT+0200 (Central European Summer Time)", 7),
        ("Start time: July 15, 2024 9:00 by Ada", 9),
    ],
)
def test_a_zone_in_words_counts(field, text, hour):
    assert field(f"<p>{text}", "{css: p, as: time, zone: UTC}").hour == hour


@pytest.mark.parametrize(
    "text",
    [
        "July 15, 2024 9:00 Australian Eastern Time",
        "July 15, 2024 9:00 London time",
        "India Standard Time: July 15, 2024 9:00",
        "9:00 on July 15, 2024 EST",
        "15/07/2024 9:00 (heure de Paris)",
        "15.07.2024 9:00 Uhr Ortszeit",
        "北京时间2024年7月15日 09:00",
        "November 3, 2024 1:30 am Pacific time",
    ],
)
def test_a_zone_that_is_not_understood_is_never_taken_for_utc(field, text):
    assert field(f"<p>{text}", "{css: p, as: time, zone: UTC}") == {"convert"}


def test_a_zone_within_a_format_counts(field):
    options = "{css: p, as: time, format: '%d/%m/%Y %H:%M Pacific time'}"
    assert field("<p>03/01/2024 09:00 Pacific time", options).hour == 17


def test_a_runaway_xpath_costs_one_flow(site):
    site.pages = {"/large": "<p>x" * 5_000, "/small": "<p>x" * 60}
    outcome = run(f"""
    - each: [large, small]
      concurrency: 1
    - fetch: {site.url}/${{item}}
    - extract:
        n: {{xpath: "count(//p[count(//p[count(//p) > 1]) > 1])", as: int}}
    - write: o.jsonl""")
    assert [group.kind for group in outcome.failures] == ["overrun"]
    assert outcome.rows["o.jsonl"] == [{"n": 60}]


def test_the_summary_tells_which_fields_have_changed(site):
    site.pages = {f"/{n}": "<h1>Tea</h1><b>4</b><i>new</i><p><a>Ada</a>" for n in range(3)}
    site.pages["/3"] = "<b>call us</b><p>"
    save(f"""
    - each: ${{range(4)}}
    - fetch: {site.url}/${{item}}
    - extract:
        title: h1
        price: {{css: b, as: int}}
        badge: {{css: i, optional: true}}
        stock: {{css: .stock, default: none}}
        seller: {{css: p, fields: {{name: a}}}}
    - write: o.jsonl""")
    said = cli("run", "spec.yaml", "--stats", "stats.json").stderr
    assert json.loads(Path("stats.json").read_text())["fields"] == {
        "title": {"found": 3, "missing": 1},
        "price": {"found": 3, "unreadable": 1},
        "badge": {"found": 3, "default": 1},
        "stock": {"default": 4},
        "seller": {"found": 4},
        "seller.name": {"found": 3, "missing": 1},
    }
    assert "field `stock` was found 0 of 4 times: 4 left at its default" in said
    assert "field `title` was found 3 of 4 times: 1 missing" in said
    assert "`badge`" not in said


@pytest.mark.parametrize(
    ("options", "is_warned"),
    [
        ("{name: h3, rows: .product}", True),
        ("{name: h3, rows: {xpath: //li, optional: true}}", True),
        ("{name: h3, rows: .seats}\n  rows: .hall", False),
        ("{name: h3, rows: {css: tr, all: true}}", False),
        ("{name: h3, rows: {css: .count, as: int}}", False),
        ("{name: h3, rows: 'textarea::attr(rows)'}", False),
    ],
)
def test_rows_among_the_fields(options, is_warned):
    found = codes(f"- fetch: http://a.test/\n- extract: {options}")
    assert ("option-as-field" in found) == is_warned


@pytest.mark.parametrize(("text", "suggests"), [("Tea", True), ("1984", True), ('["a",', False)])
def test_a_list_shape_on_plain_text_suggests_all(scrape, text, suggests):
    [group] = scrape(f"<h1>{text}</h1>", "- extract: {x: {css: h1, as: [str]}}").failures
    assert ("`all: true`" in group.examples[0].message) == suggests
