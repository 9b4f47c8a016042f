import pytest

from scraper.learning.names import is_generated
from scraper.learning.steady import FRAGILE, steady_selectors
from scraper.values.page import Page


def best(html, **options):
    """The best selector for the elements marked `x`, from the one marked `row` if there is one."""
    page = Page("https://shop.example/", 200, {}, html.encode())
    return steady_selectors(page.root.css("[x]"), page, page.root.css_first("[row]"), **options)[0]


@pytest.mark.parametrize(
    ("html", "css"),
    [
        ('<h1 x class="css-15pzlx3 mb-4">Tea</h1>', "h1"),
        ('<p>a<p x class="text-lg price sc-bdVaJa active">1', ".price"),
        ('<p>a<p x class="Card_price__x7Fq2">1', '[class*="Card_price__"]'),
        ('<p>a<p x id="post-1234" itemprop="sku">1', "[itemprop=sku]"),
        ('<ul><li>a</ul><div class="tags"><ul><li x>b</ul><ul><li x>c</ul></div>', ".tags li"),
        ('<p>a</p><div id="about"></div><p x>b<p>c', "#about + p"),
        ("<h2>Care</h2><p>a<h2>Size</h2><p x>b", 'h2:contains("Size") + p'),
        ("<a>a</a><div row><a>b</a><h3><a x>c</a></h3></div>", "h3 a"),
        ("<dl><dt row>a<dd x>b<dt>c<dd>d</dl>", "+ dd"),
        ("<p row x>a", ":scope"),
    ],
)
def test_meaning_comes_before_looks_and_position(html, css):
    assert best(html).css == css


def test_a_position_is_the_last_resort():
    found = best("<div><p>a<p>b</div><div><p>c<p x>d</div><div><p>e<p>f</div>")
    assert found.css == "div:nth-of-type(2) p:nth-of-type(2)"
    assert found.cost >= FRAGILE


def test_further_matches_may_follow_the_first():
    assert best('<p x class="price">1<p class="price">2', first=True).css == ".price"


def test_a_name_like_the_hint_is_preferred():
    assert best('<p x class="big product-prices">1', hint="price").css == ".product-prices"


def test_generated_names():
    made = ["css-nr17no", "e9l0kn00", "exadjwu4", "post-18513", "kXzPqa", "a_b__48J1c", "md:flex"]
    written = ["price_color", "card__title", "productTitle", "h2", "col-6", "card__subTitle"]
    assert [name for name in made + written if is_generated(name)] == made
