import pytest

from scraper.extraction.records import Labelled, XPath
from tests.extraction.support import get

CODE = "def total(xs):\n    return sum(xs)"
TEXTS = {
    "a<i hidden>x</i>b": "ab",
    "a<div hidden><p>x</p></div>b": "ab",
    "a<i style='color:red; DISPLAY : None !important'>x</i>b": "ab",
    "a<i style='display:none;display:inline'>x</i>b": "axb",
    "a<i style='display:none!important;display:inline'>x</i>b": "ab",
    "a<i style='--display:none;border:none'>x</i>b": "axb",
    "a<i hidden style='display:inline'>x</i>b": "axb",
    "a<i hidden=until-found>x</i><i aria-hidden=true>y</i><i style>z</i>b": "axyzb",
    "a<i style='visibility:hidden'>x<b>y</b></i>b": "a b",
    "a<i style='visibility:hidden'>x<b style='visibility:visible'>y</b></i>b": "a yb",
    "a<template>x</template><dialog>y</dialog><video>No video</video>b": "ab",
    "a<div hidden id='S:0'>streamed</div>": "a streamed",
    "a<dialog open>x</dialog>b": "a x b",
    "1250<sup>1</sup>": "1250 1",
    "1250<sup><a>1</a></sup>": "1250 1",
    "<sup>1</sup>1250": "1 1250",
    "It was 1250.<sup>1</sup>": "It was 1250. 1",
    "12.<sup>99</sup>, 1<sup>st</sup>, m<sup>2</sup>, H<sub>2</sub>O": "12.99, 1st, m2, H2O",
    "$<b>42</b><b>95</b>, <b>1.299</b><i>00</i> €": "$42 95, 1.299 00 €",
    "<s>50</s><b>40</b> €, un<s>seen</s>": "50 40 €, unseen",
    "<mark>20</mark>24": "2024",
    f"<pre>\n{CODE}\n</pre>": CODE,
    f"<textarea>{CODE}</textarea>": CODE,
    "<pre>\n\n  a\n\n\tb  c</pre>": "  a\n\n\tb  c",
    "<pre><b>if</b> a:<br>  <i>b</i><br><br>c<i hidden>x</i></pre>": "if a:\n  b\n\nc",
    "<pre><div>if a:</div><div>  b</div></pre>": "if a:\n  b",
    f"Like\n  this: <pre>{CODE}</pre> and  so <pre> on</pre>": f"Like this:\n{CODE}\nand so\n on",
}


@pytest.mark.parametrize("selector", ["main", XPath("//main")], ids=str)
def test_text_is_what_a_reader_sees(selector):
    assert {body: get(f"<main>{body}</main>", selector) for body in TEXTS} == TEXTS


@pytest.mark.parametrize("selector", ["div", "p", XPath("//div"), XPath("//p")], ids=str)
def test_a_hidden_element_that_is_selected_gives_its_text(selector):
    assert get("<div hidden><p>a<i hidden>x</i></p></div>", selector) == "a"
    assert get("<div style='visibility:hidden'><p>a <b>b</b></p></div>", selector) == "a b"


@pytest.mark.parametrize("selector", ["pre", "code", "code::text", XPath("//code")], ids=str)
def test_an_element_in_a_pre_keeps_its_lines(selector):
    assert get(f"<pre><code>{CODE}</code></pre>", selector) == CODE


def test_xml_has_no_hidden_or_preformatted_elements():
    assert get("<rss><a><b hidden=''>x</b><pre>y\n z</pre></a></rss>", "a") == "x y z"


def test_a_labels_value_is_the_one_that_is_seen():
    for body in (
        "<b>Tax</b><span hidden>0</span><span>5 %</span>",
        "<b>Tax:</b> 5<span hidden>0</span> %",
        "<dl><dt>Tax<dd style='display:none'>0<dd>5 %</dl>",
    ):
        value = get(body, Labelled("Tax"))
        assert (value, type(value)) == ("5 %", str)
