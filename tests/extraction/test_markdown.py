"""`as: markdown`, `main`, `drop`, and HTML that is held in a text."""

import json
import random
from html import escape

import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from scraper.extraction.records import extractor
from scraper.extraction.selectors import Selector
from scraper.extraction.xpath import XPath
from scraper.values.types import INT
from tests.extraction.support import failure, field, get, page
from tests.support import cli, codes, read_jsonl, run

pytestmark = pytest.mark.usefixtures("folder")

READER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def markdown(html, selector="body", **options):
    return get(html, selector, markdown=True, **options)


@pytest.mark.parametrize(
    "html, written",
    [
        ("<h2>A <em>b</em><a href=#a>¶</a></h2><p>c<p>d", "## A *b*\n\nc\n\nd"),
        ("<a href='b(1).html' title=x>c</a>", "[c](https://shop.example/books/b%281%29.html)"),
        ("<base href=/x/><img src='data:,' data-src=i.png alt=I>",
         "![I](https://shop.example/x/i.png)"),
        ("<a href=' JavaScript:go()'>c</a> <img src='data:,x' alt=I>", "c I"),
        ("<p>a<span hidden>b</span><script>c</script><svg><text>d</text></svg>", "a"),
        ("<p>A well-known snake_case (1+1=2). Yes! C# & R",
         "A well-known snake_case (1+1=2). Yes! C\\# & R"),
        ("<div class=highlight-python3><div><pre>a\\-b\n\n\n  *c*</pre>",
         "```python3\na\\-b\n\n\n  *c*\n```"),
        ("<pre><code class='x language-c++'>```</code></pre>", "````c++\n```\n````"),
        ("<pre>a<br>b <a href=x>c</a> <b>d</b></pre>", "```\na\nb c d\n```"),
        ("<table><tr><th>a<th>b<tr><td>1|2<td>3</table>",
         "| a | b |\n| --- | --- |\n| 1\\|2 | 3 |"),
        ("<ol start=3><li>a<ul><li>b</ul></ol>", "3. a\n   - b"),
        ("<p>a\n b<br>c", "a b  \nc"),
        ("<p>-1.5<p>- 1", "-1.5\n\n\\- 1"),
        ("10<sup>3</sup>", "10<sup>3</sup>"),
        ("<table><tr><td class=linenos><pre>1\n2</pre><td><pre>a\n b</pre>", "```\na\n b\n```"),
        ("<nav>a</nav><form><p>b</form>", "a\n\nb"),
    ],
)  # fmt: skip
def test_markdown(html, written):
    assert markdown(html) == written


def test_a_selected_image_keeps_only_a_safe_source():
    assert markdown("<img src='javascript:go()' alt=I>", "img") == "I"
    assert markdown("<img src=/i.png alt=I>", "img") == "![I](https://shop.example/i.png)"


def test_the_selected_element_may_be_hidden_or_a_part_of_another():
    assert markdown("<p hidden><b>a</b>", "p") == "**a**"
    assert markdown("<table><tr><td><b>a</b>", "td") == "**a**"
    code = "<table><!-- --><tr><td>a<td>b<td><pre>c\nd</pre>"
    assert markdown(code, "table") == "a\n\nb\n\n```\nc\nd\n```"
    assert markdown("<pre><code>a\n  b</code></pre>", "code") == "```\na\n  b\n```"


@pytest.mark.parametrize(
    "around",
    ["<p>{}", "<h2>{}</h2>", "<ul><li>{}", "<blockquote>{}", "<a href=x>{}</a>", "<code>{}</code>",
     "<table><tr><th>{}<th><tr><td><td></table>", "<p>a<br>\n{}"],
)  # fmt: skip
def test_the_sites_text_stays_text(around):
    parts = [*"ab1 \\`*_-+=#!&<>[]()|~.:", "<b>", "&amp;", "](x)", "---", "1. ", "  ", "![", "a_a"]
    pick = random.Random(around).choices

    def seen(html):
        body = LexborHTMLParser(html).body
        tags = {each.tag for each in body.css("*")} - {"p", "thead", "tbody"}
        return "".join(body.text().split()), tags

    for _ in range(150):
        text = "".join(pick(parts, k=5))
        html = around.format(escape(text if text.strip() else "a"))
        assert seen(READER.render(markdown(html))) == seen(html), html


def test_markdown_is_bounded():
    assert markdown("<div>" * 150 + "a") == "a"
    assert failure(markdown, "<div>" * 4000 + "a").kind == "overrun"
    spans = "<table><tr>" + "<td colspan=1000>x" * 2000
    assert failure(markdown, spans).kind == "overrun"


def test_drop_leaves_the_page_as_it_is():
    html = "<div>1<s>9</s>2<p class=ad>3<i class=ad>4</i></p>x</div><pre><code><b>1</b> a\n b"
    drop = Selector("s, .ad, b")
    fields = {
        "text": field("div", drop=drop),
        "number": field("div", drop=drop, shape=INT),
        "html": field("div", drop=XPath(".//p"), html=True),
        "code": field("code", drop=drop),
        "whole": field("div"),
    }
    assert extractor(fields)(page(html)) == {
        "text": "12 x",
        "number": 12,
        "html": "<div>1<s>9</s>2 x</div>",
        "code": " a\n b",
        "whole": "1 9 2 34 x",
    }


TEXT = "<h1>Tea</h1><p>Warm the pot, and pour the water when it boils.<div class=share>Tell</div>"


@pytest.mark.parametrize(
    "html",
    [
        f"<header>Shop</header><main><nav>Home</nav>{TEXT}</main><p>Imprint",
        f"<div class=content-sidebar><article class=tag-social>{TEXT}</article><aside>Ad</aside>",
        f"<div id=menu>Home</div><div><a href=/>Shop</a></div><div>{TEXT}</div><footer>Imprint",
        f"<div>{TEXT}</div><div id=comments>{'So very nice. ' * 50}</div>",
        f"<main>{TEXT}</main><div>{'All rights reserved. ' * 20}</div>",
        f"<main></main><article>Teaser</article><div>{TEXT}</div>",
    ],
)
def test_main(html):
    assert get(html, main=True) == "Tea Warm the pot, and pour the water when it boils."


def test_main_keeps_notes_and_indexes():
    notes = "<aside class=sidebar><pre>x</pre></aside><aside>Note</aside><aside><a href=/>More</a>"
    assert get(f"<main>{TEXT}{notes}", main=True).split()[-3:] == ["boils.", "x", "Note"]
    assert get("<div>Shop</div><main><a href=a>Assam</a>", main=True) == "Assam"


def test_selectors_search_in_the_main_content():
    html = f"<nav><a href=/>Home</a></nav><main>{TEXT}<a href=b.html>b</a></main>"
    assert get(html, XPath("//a"), main=True, all=True) == ["b"]
    assert markdown(html, None, main=True, drop=Selector("p, h1")).endswith("/books/b.html)")


def test_a_text_is_read_as_html_that_came_with_the_page(site):
    html = "<tr><td><a href=a>Käse</a><td>1.250<tr><td><a href='//other.test/'>b</a><td>2"
    headers = {"Content-Type": "application/json", "Content-Language": "de"}
    site.pages["/api/more"] = 200, headers, json.dumps({"x": "<base href=/no/>", "html": html})
    run(f"""
        - fetch: {site.url}/api/more
        - {{decode: "${{page}}", as: {{html: str}}}}
        - {{follow: a, from: "${{item.html}}", to: [{{write: urls.jsonl, from: "${{{{url: url}}}}"}}]}}
        - extract: {{name: a, link: {{css: a, as: url}}, n: {{css: td + td, as: int}}}}
          rows: tr:first-child
          from: ${{item.html}}
        - {{write: out.jsonl, from: "${{items}}"}}
    """)  # noqa: E501
    assert read_jsonl("out.jsonl") == [{"name": "Käse", "link": f"{site.url}/api/a", "n": 1250}]
    assert read_jsonl("urls.jsonl") == [{"url": f"{site.url}/api/a"}]


def test_without_a_page_a_relative_link_leads_nowhere():
    spec = "- {extract: {a: {css: a, as: url}}, from: '<a href=\"%s\">'}"
    assert run(spec % "http://a.test/b").result["item"] == {"a": "http://a.test/b"}
    assert [group.kind for group in run(spec % "b").failures] == ["convert"]
    assert codes("- {follow: a, from: '<a>', to: [log: '${url}']}") == ["missing-option"]


def test_try_shows_markdown(site):
    site.pages["/"] = "<p><b>a</b>"
    assert cli("try", site.url, "p", "--as", "markdown").stdout == "**a**\n"
