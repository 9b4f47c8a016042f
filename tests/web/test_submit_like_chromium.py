"""`submit` and a real Chromium send the same forms to one server, and must agree."""

import random
import re
import shutil
from importlib.util import find_spec

import pytest

from tests.support import Site, cli, require, run, save

pytestmark = pytest.mark.usefixtures("folder")

# Each page has a button `#go`, which is pressed. `<F>` is a form and `<I>` an input, each with
# an action or a name of its own.
GO = "<button id=go name=go></button>"

MISNESTED = [
    f"<div><F><I></div><div><I>{GO}</div></form><I>",
    f"<table><tr><td><F><I></td><td><I>{GO}</form><I></table>",
    f"<table><F><tr><td><I>{GO}</td></tr></form><tr><td><I></table>",
    f"<table><F><I type=hidden><tr><td><I></table><I>{GO}</form>",
    f"<table><tr><td><F><I></td></tr><I><tr><td>{GO}</form></td></tr><I></table>",
    f"<F><div><I></form><I>{GO}</div><I>",
    f"<F><table><tr><td><I></form><I></table><I>{GO}",
    f"<F><I><F><I>{GO}</form><I></form>",
    f"<div><F><I></div><F><I>{GO}</form>",
    f"<F><div></form><F><I></div><I>{GO}</form><I>",
    f"<table><F><tr><td><I><font><p><I></font><I></p>{GO}</table>",
    f"<b><div><div><F></div><I></div></b><I>{GO}",
    f"<b><div><span><div><F></div><I></span><I></b><I>{GO}",
    f"<p><b>x</p><div><F></div><div><I>{GO}</div>",
    f"<div><F></div><!-- </form> --><I><!--><I><?php '</form>' ?><I>{GO}",
    f"<div><F></div><a title='></form>'><I><br </form><I></FORM\n><I>{GO[:-10]} form=f1>",
    f"<div><F></div><script>'</form>'</script><I><textarea name=t></form></textarea>{GO}",
    f"<div><F></div><script><!-- '<script></script></form>' --></script><I>{GO}",
    f"<div><F></div><template></form><F></template><I>{GO}",
    f"<template><F></template><I><div><F></div><I>{GO}",
    f"<svg><title/></svg><div><F></div><I><select name=s><option>a</select>{GO}",
    f"<div><F></div><select name=s><option>a</form></select><I>{GO[:-10]} form=f1>",
    f"<I form=f1><F><I form=''><I form=none><I form=f2>{GO}</form><F><I form=f1>",
    f"<p id=f1></p><F><I form=f1><I>{GO}",
    f"<div><F></div><fieldset disabled><I></fieldset><I>{GO}",
]


def inputs(kind, *values):
    return "".join(f"<I type={kind} value='{value}'>" for value in values)


FIELDS = [
    "<fieldset disabled><I><legend><I><fieldset disabled><I></fieldset></legend><legend><I>"
    "</legend></fieldset><fieldset><legend><I disabled></legend><I readonly hidden></fieldset>",
    "<datalist><I></datalist><noscript><I></noscript><output name=o>1</output><object name=p>",
    "<I type=checkbox checked value=''><I type=checkbox checked><I type=checkbox><I type=odd>",
    "<input type=radio name=r value=1 checked><input type=radio name=r value=2 checked disabled>",
    "<input type=radio name=r value=1 checked><input type=radio name=R value=2 checked>",
    "<select name=a><option disabled selected>x<option>y</select>"
    "<select name=b><optgroup disabled><div><option>x</div></optgroup><option>y</select>"
    "<select name=c size=0><option label=l> x&nbsp;\n y<script>1</script></select>"
    "<select name=d size=+2><option>x</select><select name=e size=1 multiple><option>x</select>"
    "<select name=f><datalist><option>x</datalist><option hidden><b>y</b></select>",
    "<textarea name='a\nb'>\n\nx\r\ny\rz&#13;&lt;</textarea>" + inputs("hidden", "a\nb&#13;c"),
    inputs("text", " a\nb ", "*~-._!()+%") + inputs("url", " a\n ") + inputs("email", " a , b "),
    "<I type=email multiple value=' a@b , c@d '>" + inputs("tel", " 1 ") + inputs("password", " "),
    inputs("number", "1.50", "1,5", " 1", "+1", "1e3", ".5", "1e999", "-0", ""),
    inputs("range", "", "7", "200", "-1", "2.5")
    + "<I type=range min=1 max=4><I type=range min=0 max=1 step=0.1 value=0.25>"
    "<I type=range min=0 max=10 step=4 value=10><I type=range min=5 max=1>"
    "<I type=range max=5 step=any>",
    inputs("color", "", "#AABBCC", "#abc", "nonsense"),
    inputs("date", "2024-02-29", "2023-02-29", "15.03.2024", "0000-00-00", "2024-03-15 10:00")
    + inputs("time", "09:05", "9:05", "09:05:00", "24:00")
    + inputs("month", "2024-03", "2024-13")
    + inputs("week", "2020-W53", "2021-W53"),
    inputs("datetime-local", *(f"2024-03-15{t}" for t in (" 10:00", "T10:00:00", "T10:00:10.50")))
    + inputs("datetime-local", "2024-03-15T10:00Z", "2024-03-15T10:00:00.000"),
    "<I dirname=a.dir><p dir=RTL><textarea name=t dirname=t.dir></textarea><I dirname=b dir=ltr>"
    "</p><I type=checkbox checked dirname=c><I dir=auto value='1 שלום' dirname=d>",
    "<I type=file value=x><input type=hidden name=_CHARSET_><I type=submit><I type=image>",
]

BUTTONS = [
    "<I id=go type=image value=v><I>",
    "<I><input id=go type=image>",
    "<I id=go type=submit><I>",
    "<I><button name=b value=1 type=odd><b id=go>x</b></button><button name=c></button>",
    "<button name=a></button><button name=b value=1><b id=go>x</b></button>",
    "<I><button id=go formmethod=get formaction='/to?old#x'></button>",
    "<I><button id=go formmethod=put formaction=' /to '></button>",
    "<I value='a b'><button id=go formenctype=TEXT/PLAIN></button>",
    "<I><button id=go formenctype=odd formaction='/to?é'></button>",
]

TEXT = "é€ж日本¥‾～①한😀十−ｱ髙"
ENCODED = [
    (charset, f"<F {attributes}><input type=hidden name=_charset_><I value='{TEXT}'>{GO}")
    for charset, attributes in [
        *((each, "") for each in ("latin1", "iso-8859-2", "koi8-r", "windows-1251", "utf-16")),
        *((each, "") for each in ("shift_jis", "euc-jp", "euc-kr", "gbk", "gb18030", "big5")),
        *((each, "") for each in ("ibm866", "macintosh", "tis-620")),
        ("utf-8", "accept-charset='odd,ISO-8859-1 utf-8'"),
        ("latin1", "accept-charset=odd"),
        ("latin1", "accept-charset=utf-16"),
        ("latin1", "enctype=text/plain"),
        ("latin1", "enctype=multipart/form-data"),
    ]
]

PARTS = ["<I>"] * 8 + ["<F>"] * 3 + ["</form>"] * 2 + ["<I type=hidden>", "<I form=f1>", "x"]
PARTS += ["<table><tr><td>", "<table>", "<tr>", "<fieldset disabled>", "<legend>", "</table>"]
PARTS += [f"<{end}{name}>" for name in ("div", "div", "td", "p", "b", "font") for end in ("", "/")]
PARTS += ["</fieldset>", "<span>", "<li>", "<select name=s><option>a</select>"]


def generated(seed):
    choose = random.Random(seed).choices
    return "".join([*choose(PARTS, k=4), "<F>", *choose(PARTS, k=20)])


def written_out(short):
    forms, fields = iter(range(1, 999)), iter(range(999))
    short = re.sub("<I", lambda _: f"<input name=i{next(fields)}", short)
    return re.sub(
        "<F", lambda _: "<form id=f{0} action=/to?{0} method=post".format(next(forms)), short
    )


@pytest.fixture(scope="module")
def tab():
    require(find_spec("playwright"), "Playwright")
    chromium = require(shutil.which("chromium"), "Chromium")
    from playwright.sync_api import sync_playwright

    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=[only_loopback])
        yield browser.new_page(java_script_enabled=False)
        browser.close()


@pytest.fixture(scope="module")
def server():
    with Site() as site:
        site.pages["/to"] = (204, {}, "")
        yield site


# Sites turn validation off or fill the fields first, so it is not what is compared.
PRESS = """element => {
    for (const form of document.forms) form.noValidate = true;
    element.tagName == "FORM" ? element.submit() : element.click();
}"""


def last_sent(server):
    request = next(each for each in reversed(server.requests) if each.path.startswith("/to"))
    kind, _, boundary = request.headers.get("Content-Type", "").partition("; boundary=")
    return request.method, request.path, kind, request.body.replace(boundary.encode(), b"")


def compare(tab, server, short, selector="#go", charset="utf-8"):
    body = written_out(short).encode(charset if "utf" in charset else "ascii", "xmlcharrefreplace")
    server.pages["/"] = (200, {"Content-Type": f"text/html; charset={charset}"}, body)
    server.requests.clear()
    tab.goto(server.url)
    with tab.expect_response(re.compile("/to")):
        tab.eval_on_selector(selector, PRESS)
    expected = last_sent(server)
    server.requests.clear()
    outcome = run(f"- fetch: {server.url}/\n- submit: '{selector}'")
    assert outcome.ok, outcome.failures
    assert last_sent(server) == expected, short


@pytest.mark.parametrize("page", MISNESTED)
def test_misnested_forms(tab, server, page):
    compare(tab, server, page)


@pytest.mark.parametrize("seed", range(40))
def test_generated_misnested_forms(tab, server, seed):
    compare(tab, server, generated(seed), "form")


@pytest.mark.parametrize("fields", FIELDS)
def test_values_of_fields(tab, server, fields):
    compare(tab, server, f"<F>{GO}{fields}")


@pytest.mark.parametrize("enctype", ["multipart/form-data", "text/plain"])
def test_other_bodies(tab, server, enctype):
    fields = "<I type=file><textarea name='a\"\nb'>é\ny</textarea><I type=hidden value='&#13;'>"
    compare(tab, server, f"<F enctype={enctype}>{GO}{fields}")


@pytest.mark.parametrize("fields", BUTTONS)
def test_buttons(tab, server, fields):
    compare(tab, server, f"<F>{fields}")


@pytest.mark.parametrize(("charset", "page"), ENCODED)
def test_charsets(tab, server, charset, page):
    compare(tab, server, page, charset=charset)


def test_a_rendered_page_keeps_the_fields_of_a_misnested_form(tab, server):
    page = "<table><form action=/to><tr><td><input name=a></form><input name=b></table>"
    server.pages["/"] = page
    spec = save(f"- fetch: {server.url}/\n  render: true\n- submit: form")
    assert cli("run", spec).returncode == 0
    assert last_sent(server)[1] == "/to?a="
