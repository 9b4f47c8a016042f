"""`scraper mend`, after a good run and a run on a redesigned site with other content."""

import argparse
import json
import re
from pathlib import Path

import httpx
import pytest

from scraper.cli import mend as command
from scraper.spec import Spec
from tests.support import cli, save

pytestmark = pytest.mark.usefixtures("folder")

SPEC = """\
# Our shop.
args: {urls: [str]}
graphs:
  start:
    - visit: ${urls}
      to:
        - fetch: ${url}
        - extract:
            name:   h1.name   # as printed
            price: {css: ".price", as: float}
            parts: {css: '.parts li', all: true}
            photo: img.photo::attr(src)
        - write: rows.jsonl
"""
OLD = """<title>{name} | Shop</title>
<ul class=menu><li><a href=/>Home</a><li><a href=/a>About</a></ul>
<main><h1 class=name>{name}</h1><p class=price>${price}</p><p class=shipping>Shipping: $3.50</p>
<img class=photo src=/photos/{price}.jpg><h2>In the box</h2><ul class=parts>{parts}</ul>
<h2>Care</h2><ol class=care><li>Rinse it with warm water after each use.<li>Keep it dry.</ol>
</main>"""
NEW = """<title>{name} | Shop</title>
<ul class=nav><li><a href=/>Home</a><li><a href=/a>About</a></ul>
<img class=logo src=/logo.svg><main><div class=head><h1 class=heading>{name}</h1></div>
<div class=buy>DECOY<p class=amount>${price}</p><p class=delivery>Shipping: $3.50</p></div>
<h2>Care</h2><ol class=tips><li>Rinse it with warm water after each use.<li>Keep it dry.</ol>
<h2>In the box</h2><ul class=contents>{parts}</ul><img class=picture src=/photos/{price}.jpg>
</main>"""
EARLIER = {"Steel Kettle": "24.90", "Tea Pot": "31.00", "Milk Jug": "8.25"}
LATER = {"Blue Mug": "6.40", "Sugar Bowl": "12.10", "Oak Tray": "44.00"}


def pages_of(template, products):
    return {
        f"/{price}": template.format(
            name=name, price=price, parts=f"<li>1 {name.lower()}<li>2 spare lids<li>1 leaflet"
        )
        for name, price in products.items()
    }


def crawl(pages, starts=None, name="spec.yaml"):
    def answer(request):
        body = pages.get(request.url.path)
        return httpx.Response(200 if body else 404, html=body or "")

    urls = [f"http://shop.test{path}" for path in starts or pages]
    return Spec.load(name).run({"urls": urls}, transport=httpx.MockTransport(answer))


def mend(name="spec.yaml"):
    return command.perform(argparse.Namespace(spec=name, state=None, write=True))


def redesign(template, products=LATER):
    save(SPEC)
    assert crawl(pages_of(OLD, EARLIER)).ok
    crawl(pages := pages_of(template, products))
    return pages


def prices(pages):
    return sorted(row["price"] for row in crawl(pages).rows["rows.jsonl"])


def test_a_diff_is_shown_and_then_written_with_the_layout_kept():
    pages = redesign(NEW.replace("DECOY", ""))
    shown = cli("mend", "spec.yaml")
    assert shown.returncode == 1 and Path("spec.yaml").read_text() == SPEC
    assert re.search(r'^\+ +price: \{css: "p?\.amount", as: float\}$', shown.stdout, re.M)
    assert "http://shop.test/6.40: '6.4'" in shown.stderr and "Not sure" not in shown.stderr
    assert mend() == 0
    assert "   # as printed\n" in (text := Path("spec.yaml").read_text())
    assert text.splitlines()[:8] == SPEC.splitlines()[:8]
    row = min(crawl(pages).rows["rows.jsonl"], key=lambda row: row["price"])
    parts = ["1 blue mug", "2 spare lids", "1 leaflet"]
    assert row == {"name": "Blue Mug", "price": 6.4, "parts": parts, "photo": "/photos/6.40.jpg"}
    assert mend() == 0 and Path("spec.yaml").read_text() == text


@pytest.mark.parametrize(
    "decoy",
    [
        "<del>$99.00</del>",
        "<p class=was-price>$99.00</p>",
        "<p>Was <span>$99.00</span></p>",
        "<p class=price style='text-decoration: line-through'>$99.00</p>",
    ],
)
def test_an_old_price_is_not_taken_for_the_price(decoy):
    pages = redesign(NEW.replace("DECOY", decoy))
    assert mend() == 0
    assert prices(pages) == [6.4, 12.1, 44.0]


def test_the_price_that_was_seen_may_have_become_the_old_price():
    template = NEW.replace("DECOY", "<s>${price}</s>").replace("amount>${price}", "amount>$5.00")
    pages = redesign(template, {"Steel Kettle": "24.90"})
    mend()
    assert prices(pages) == [5.0]


@pytest.mark.parametrize(
    ("template", "said"),
    [
        (NEW.replace("DECOY", "<p class=figure>$99.00</p>"), "Not sure: it might as well be"),
        (NEW.replace("DECOY<p class=amount>${price}</p>", ""), "field `price`"),
        ("<h1>Are you human?</h1><p>Code 4.03</p><ul><li>Try again</ul>", "No proposal is sure"),
    ],
    ids=["two prices", "no price", "captcha"],
)
def test_what_is_not_sure_is_not_written(template, said, capsys):
    redesign(template)
    assert mend() == 1
    assert 'price: {css: ".price", as: float}' in Path("spec.yaml").read_text()
    assert said in capsys.readouterr().err


def test_a_list_that_is_gone_is_not_replaced_by_its_headings():
    headings = "<div class=parts><h5>For the table</h5><h5>For later</h5></div>"
    redesign(NEW.replace("<ul class=contents>{parts}</ul>", headings))
    assert mend() == 1 and "'.parts li'" in Path("spec.yaml").read_text()


def test_one_odd_page_is_no_redesign():
    save(SPEC)
    crawl(pages := pages_of(OLD, EARLIER))
    crawl(pages | pages_of(OLD.replace("class=price", "class=deposit"), {"Urn": "1.00"}))
    assert mend() == 1 and Path("spec.yaml").read_text() == SPEC


def listing(number, names, last):
    row, link, by, pager = names
    rows = "".join(
        f"<div class={row}><a class={link} href=/b/{number}{n}>Book {'x' * n}{number}</a>"
        f"<span class={by}>Writer {'y' * number}{n}</span></div>"
        for n in range(1, 5)
    )
    links = f"<a href=/{number - 1}>Previous</a>" * (number > 1)
    links += f"<a class={pager} href=/{number + 1}>Next</a>" * (number < last)
    return f"<header><a href=/1>Home</a></header><main>{rows}</main><nav>{links}</nav>"


@pytest.mark.parametrize(
    "names", [("card", "go", "who", "onward"), ("book", "title", "by", "more")]
)
def test_rows_their_fields_and_the_link_to_the_next_page(names):
    extract = {"extract": {"title": ".title", "by": ".by"}, "rows": ".book"}
    write = {"write": "r.jsonl", "from": "${items}"}
    page = [{"fetch": "${url}"}, {"follow": ".next", "to": "page"}, extract, write]
    graphs = {"start": [{"visit": "${urls}", "to": "page"}], "page": page}
    Path("spec.json").write_text(json.dumps({"args": {"urls": ["str"]}, "graphs": graphs}))
    old = {f"/{n}": listing(n, ("book", "title", "by", "next"), 3) for n in (1, 2, 3)}
    rows = crawl(old, ["/1"], "spec.json").rows
    crawl(new := {f"/{n}": listing(n, names, 3) for n in (1, 2, 3)}, ["/1"], "spec.json")
    assert mend("spec.json") == 0
    assert crawl(new, ["/1"], "spec.json").rows == rows and len(rows["r.jsonl"]) == 12


def test_a_nested_record_is_mended_and_an_xpath_is_named(capsys):
    fields = SPEC[SPEC.index("            name:") : SPEC.index("        - write")]
    others = """\
            box:
              css: >-
                main .parts
              fields: {first: li}
            price: {xpath: "//p[@class='price']"}
            shop: {regex: 'Shop'}
"""
    save(SPEC.replace(fields, others))
    assert crawl(pages_of(OLD, EARLIER)).ok
    crawl(pages_of(NEW, LATER))
    assert mend() == 1
    assert re.search(r"css: \S*contents\n +fields", Path("spec.yaml").read_text())
    assert "field `price` is broken, and there is no proposal" in capsys.readouterr().err


def test_line_ends_and_a_byte_order_mark_stay():
    redesign(NEW.replace("DECOY", ""))
    Path("spec.yaml").write_bytes(SPEC.replace("\n", "\r\n").encode("utf-8-sig"))
    assert mend() == 0
    data = Path("spec.yaml").read_bytes()
    assert data.startswith(b"\xef\xbb\xbf# Our") and data.count(b"\r\n") == SPEC.count("\n")


def test_rows_are_found_although_each_holds_an_old_price():
    def listing(row, products):
        rows = (row.format(name=name, price=price) for name, price in products.items())
        return {"/": f"<main><h1>Shop</h1>{''.join(rows)}</main>"}

    old = "<div class=product><h3>{name}</h3> <span class=price>${price}</span></div>"
    new = (
        "<div class=tile><h3>{name}</h3> <span class='price was'>$99.00</span>"
        " <span class=amount>${price}</span></div>"
    )
    save("""\
args: {urls: [str]}
graphs:
  start:
    - fetch: ${urls[0]}
    - extract: {name: h3, price: {css: .price, as: float}}
      rows: .product
    - write: rows.jsonl
      from: ${items}
""")
    assert crawl(listing(old, EARLIER)).ok
    crawl(pages := listing(new, LATER))
    assert mend() == 0
    assert prices(pages) == [6.4, 12.1, 44.0]
