import pytest

from scraper.extraction.records import Selector, XPath, extractor
from tests.extraction.support import failure, field, get, page


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("  a \n b&nbsp;c ", "a b c"),
        ("un<b>believ</b>able", "unbelievable"),
        ("a<br>b<p>c</p>d<ul><li>e<li>f</ul>", "a b c d e f"),
        ("<table><tr><td>a<td>b<tr><th>c</table>", "a b c"),
        ("a<script>1</script><style>p{}</style><template>t</template>b", "ab"),
        ("<svg><title>cart</title></svg>Buy", "Buy"),
        ("$<!-- -->12<!-- -->.50 Donau&shy;schiff", "$12.50 Donauschiff"),
        ("", ""),
    ],
)
def test_text_as_a_reader_sees_it(body, text):
    assert get(f"<main>{body}</main>after", "main") == text


SAMPLE = """<h1>Big <i>sale</i> now</h1><img src=a.png><a name=top></a>
<a href=/b class="x y" data-Id=7>B, <b>bold</b></a><img src=c.png alt>
<table><tr><th><b>UPC</b><td>123<tr><th>Tax<td>0</table><script>  a  = 1 </script>"""


@pytest.mark.parametrize(
    ("selector", "texts"),
    [
        ("h1::text", ["Big now"]),
        ("h1 ::text", ["Big sale now"]),
        ("a::attr(href)", ["/b"]),
        ("::attr(src)", ["a.png", "c.png"]),
        ("body ::attr( 'data-id' )", ["7"]),
        ("img::attr(alt)", [""]),
        ("a::attr(href), img::attr(src)", ["a.png", "/b", "c.png"]),
        ("td, h1::text", ["Big now", "123", "0"]),
        (".x, .y", ["B, bold"]),
        ('a:contains("B, ")', ["B, bold"]),
        ("th:contains(UPC) + td", ["123"]),
        ("tr:not(:contains('UPC')) td", ["0"]),
        ("[title='::text,'], i", ["sale"]),
        ("script", ["  a  = 1 "]),
        ("script::text", ["  a  = 1 "]),
    ],
)
def test_css(selector, texts):
    assert get(SAMPLE, selector, all=True) == texts
    assert get(SAMPLE, selector) == texts[0]


ROWS = """<div><div class=row id=1><a>a</a><div><a>b</a></div></div><p>c<i>d</i></p><p>e</p>
<div class="row odd" id=2>own<a>f</a></div><p>g</p></div>"""


@pytest.mark.parametrize(
    ("selector", "texts"),
    [
        ("a", [["a", "b"], ["f"]]),
        ("div", [["b"], []]),
        ("div div a", [["b"], []]),
        (".row > a", [["a"], ["f"]]),
        ("body a", [[], []]),
        ("> a", [["a"], ["f"]]),
        (":scope > div a", [["b"], []]),
        (":scope", [["a b"], ["ownf"]]),
        (":scope.odd::attr(id)", [[], ["2"]]),
        ("::attr(id)", [["1"], ["2"]]),
        ("::text", [[], ["own"]]),
        ("::attr(id), > a", [["1", "a"], ["2", "f"]]),
        ("+ p", [["cd"], ["g"]]),
        ("+ p i", [["d"], []]),
        ("+ p + p", [["e"], []]),
        ("~ p", [["cd", "e", "g"], ["g"]]),
        (XPath("a"), [["a"], ["f"]]),
        (XPath("(//a)[last()] | //i"), [["b"], ["f"]]),
        (XPath("@id"), [["1"], ["2"]]),
        (XPath("following-sibling::p[1]"), [["cd"], ["g"]]),
        (XPath("/descendant::i"), [["d"], ["d"]]),
    ],
    ids=str,
)
@pytest.mark.parametrize("rows", [Selector(".row"), XPath("//*[has-class('row')]")], ids=str)
@pytest.mark.parametrize("depth", [0, 100])
def test_a_selector_is_relative_to_its_row(depth, rows, selector, texts):
    fetched = page("<span>" * depth + ROWS)
    source = fetched.tree.html
    found = extractor({"x": field(selector, all=True)}, rows)(fetched)
    assert [row["x"] for row in found] == texts
    first = extractor({"x": field(selector, optional=True)}, rows)(fetched)
    assert [row["x"] for row in first] == [each[0] if each else None for each in texts]
    assert fetched.tree.html == source


@pytest.mark.parametrize(
    ("expression", "texts"),
    [
        ("//table/tbody/tr[th='UPC']/td", ["123"]),
        ("//h1/text()", ["Big", "now"]),
        ("//a/@href | //img/@src", ["a.png", "/b", "c.png"]),
        ("normalize-space(//h1)", ["Big sale now"]),
        ("count(//img)", ["2"]),
        ("boolean(//h2)", ["false"]),
        ("string(//h2)", []),
        ("number(//h1)", []),
        (r"//td[re:test(., '^\d{3}$')]", ["123"]),
        ("//comment()", ["a -- b"]),
        ("//node()[has-class('y', 'x')]", ["B, bold"]),
        ("//*[@ok]", ["x"]),
    ],
)
def test_xpath(expression, texts):
    odd = "<!--a -- b--><a:b:c @click=1 :x=2 ok='\x01' {y}=3 xmlns:z=4 xml:lang=a>x\x0c</a:b:c>"
    assert get(SAMPLE + odd, XPath(expression), all=True) == texts


@pytest.mark.parametrize(
    ("kind", "text", "why"),
    [
        (Selector, "", "empty"),
        (Selector, "a,", "comma"),
        (Selector, "a[href", "`]` is missing"),
        (Selector, "a[href='x]", "quote"),
        (Selector, "a >", "stray"),
        (Selector, "a[href=/x]", "in quotes"),
        (Selector, ".1a", "digit"),
        (Selector, "a::href", "`::attr(name)`"),
        (Selector, "a::attr()", "`::attr(name)`"),
        (Selector, "a::text b", "`::text`"),
        (Selector, "li:first", "pseudo-class"),
        (Selector, "//h1/text()", "XPath"),
        (Selector, "a[@href]", "XPath"),
        (Selector, ":not(" * 99 + "a" + ")" * 99, "nests"),
        (XPath, "//a[", "not valid XPath"),
        (XPath, "", "not valid XPath"),
        (XPath, "//a[ends-with(., 'x')]", "no function `ends-with`"),
        (XPath, "//a[@id=$x]", "variable"),
        (XPath, "count()", "arguments"),
    ],
)
def test_a_bad_selector_says_why(kind, text, why):
    failed = failure(kind, text)
    assert failed.kind == "convert"
    assert why in failed.message


def test_a_long_selector_on_a_deep_page():
    body = "<p>a</p><main>" + "<div>" * 2000 + "<i title='x y'>b"
    assert get(body, "p div div div div", optional=True) is None
    assert get(body, "p, main div > div  div [title='x y']", all=True) == ["a", "b"]


def test_links():
    fetched = page(
        """<base href=/d/><a href="a#x"></a><a href="http://["></a><a href="mailto:a@b.example"></a>
        <a name=top></a><a href=" javascript:go()"></a><iframe src=//b.example></iframe>
        <a href=a data-next=/n></a><li>Next</li>"""
    )
    first = "https://shop.example/d/a"
    assert Selector("a, iframe").links(fetched) == ([first, "https://b.example/", first], 1)
    assert Selector("a::attr(data-next)").links(fetched) == (["https://shop.example/n"], 0)
    assert Selector("li").links(fetched) == ([], 1)
    assert Selector("nav a").links(fetched) == ([], 0)


FEED = """
<?xml version="1.0" encoding="ISO-8859-1"?><!-- feed -->
<rss xmlns:dc="http://purl.org/dc/elements/1.1/"><channel><atom:link href="/self"/><link>/</link>
<item><title><![CDATA[A <b> &amp; é]]></title><link>/a?x=1&y=2</link><dc:creator>Jo</dc:creator>
<pubDate>Fri</pubDate><guid isPermaLink="false">1&nbsp;&amp;\x0b&#50;</guid>
<by><name>A</name><mail>b</mail></by></item></channel></rss>"""


@pytest.mark.parametrize(
    ("css", "xpath", "text"),
    [
        ("item title", "//item/title", "A <b> &amp; é"),
        ("item > link", "//item/link/text()", "/a?x=1&y=2"),
        ("channel > link", "/rss/channel/link", "/"),
        (r"dc\:creator", "//dc:creator", "Jo"),
        ("dc|creator", "//*[local-name()='creator']", "Jo"),
        ("pubDate", "//pubDate", "Fri"),
        ("guid::attr(isPermaLink)", "//@isPermaLink", "false"),
        ("guid", "//guid", "1 &2"),
        ("by", "//by", "A b"),
    ],
)
def test_a_feed(css, xpath, text):
    feed = FEED.lstrip().encode("latin-1")
    assert (
        get(feed, css) == get(feed, XPath(xpath)) == get(FEED.replace("ISO-8859-1", "utf-8"), css)
    )
    assert get(feed, css) == text


def test_atom_with_a_default_namespace():
    feed = "<feed xmlns='urn:atom'><entry><link href='/a'/><id>1</id></entry></feed>"
    assert get(feed, XPath("/feed/entry/id")) == "1"
    assert get(feed, "entry", html=True) == '<entry><link href="/a"/><id>1</id></entry>'
    assert Selector("link").links(page(feed)) == (["https://shop.example/a"], 0)


def test_xhtml_is_html():
    assert get("<?xml version='1.0'?><!DOCTYPE html><html><p>a<br>b", "p") == "a b"


def test_a_feed_cut_short_is_not_half_read():
    failed = failure(get, "\n<rss>\n<item>a</item><item>", "item", all=True)
    assert failed.kind == "convert"
    assert "line 3" in failed.message


def test_xml_entities_reach_no_file_and_do_not_explode(tmp_path):
    (tmp_path / "private").write_text("private")
    entities = f'<!ENTITY a "ok"><!ENTITY f SYSTEM "{(tmp_path / "private").as_uri()}">'
    assert get(f"<!DOCTYPE rss [{entities}]><rss>&a;</rss>", "rss") == "ok"
    using_it = f"<!DOCTYPE rss [{entities}]><rss>&a;&f;</rss>"
    assert "external entity" in failure(get, using_it, "rss").message
    levels = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    bomb = f'<!DOCTYPE rss [<!ENTITY e0 "{"x" * 1000}">{levels}]><rss>&e10;</rss>'
    assert "amplification" in failure(get, bomb, "rss").message
