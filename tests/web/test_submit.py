"""Forms, as a browser sends them."""

import email

import pytest

from tests.support import Site, run

pytestmark = pytest.mark.usefixtures("folder")


def sent(site, html, options="", selector="form", charset="utf-8"):
    headers = {"Content-Type": f"text/html; charset={charset}"}
    site.pages |= {"/a/page": (200, headers, html.encode(charset)), "/to": "done"}
    outcome = run(f"- fetch: {site.url}/a/page?old=1\n- submit: '{selector}'\n  {options}")
    assert outcome.ok, outcome.failures
    return site.requests[-1]


FIELDS = {
    "<input type=hidden name=t value='a b&c'><input name=e><input value=x>": "t=a+b%26c&e=",
    "<input type=checkbox name=a checked><input type=checkbox name=b>": "a=on",
    "<input type=radio name=r value=1 checked><input type=RADIO name=r value=2 checked>": "r=2",
    "<select name=s><option disabled>x<option> a\n b <option>c</select>": "s=a+b",
    "<select name=s><option selected>a<option selected value=''>b</select>": "s=",
    "<select name=s multiple><option selected>a<option>b<option selected>c</select>": "s=a&s=c",
    "<select name=s size=3><option>a</select><select name=t></select>": "",
    "<select name=s><optgroup disabled><option>a</optgroup><option>b</select>": "s=b",
    "<textarea name=t>\n a\nb</textarea>": "t=+a%0D%0Ab",
    "<input name=a disabled><fieldset disabled><legend><input name=b></legend><input name=c>": "b=",
    "<button type=button name=x></button><button name=a value=1></button><button name=b>": "a=1",
    "<input type=reset name=r><input type=submit name=go>": "go=Submit",
    "<input type=image name=map>": "map.x=0&map.y=0",
    "<input type=file name=f><input type=hidden name=_charset_>": "f=&_charset_=UTF-8",
    "<input name=a form=other></form><input name=b form=f><input name=c>": "b=",
    "<template><input name=a></template><!-- <input name=b> -->": "",
}


@pytest.mark.parametrize("html", FIELDS)
def test_which_fields_are_sent(site, html):
    request = sent(site, f"<form id=f method=POST action=/to>{html}</form>")
    assert (request.method, request.path, request.body.decode()) == ("POST", "/to", FIELDS[html])


def test_a_form_between_the_rows_of_a_table_keeps_its_fields(site):
    rows = "<form action=/to><tr><td><input name=a></form><form><tr><td><input name=b></form>"
    assert sent(site, f"<table>{rows}</table>").path == "/to?a="


def test_a_form_lasts_to_its_end_tag_whatever_closes_its_element(site):
    html = "<div><form action=/to><input name=a></div><input name=b></form><input name=c>"
    assert sent(site, html).path == "/to?a=&b="


def test_given_fields_go_over_the_forms(site):
    html = """<form action=/to?dropped#x><input name=a value=1><input name=b><input name=c>
        <input type=checkbox name=d value=yes><input type=checkbox name=e checked>
        <button name=save></button><button name=delete></button></form>"""
    given = "form: {new: 1.5, a: [x, y], b: null, d: true, e: false, delete: it}"
    assert sent(site, html, given).path == "/to?a=x&a=y&c=&delete=it&new=1.5&d=yes"


def test_a_selected_button_is_pressed_and_may_overrule_the_form(site):
    html = "<form action=/no><button name=a></button><button name=b formaction=/to formmethod=post>"
    request = sent(site, html, selector="[name=b]")
    assert (request.path, request.body) == ("/to", b"b=")
    assert request.headers["Origin"] == site.url
    assert request.headers["Referer"] == f"{site.url}/a/page?old=1"


def test_an_empty_action_is_the_page_and_any_other_goes_by_its_base(site):
    assert sent(site, "<base href=/b/><form method=post>").path == "/a/page?old=1"
    assert sent(site, "<base href=/><form action=to method=post>").path == "/to"


@pytest.mark.parametrize(
    ("attribute", "query"), [("", "%E9%26%2326085%3B"), ("accept-charset=utf-8", "%C3%A9%E6%97%A5")]
)
def test_fields_are_in_the_pages_charset(site, attribute, query):
    request = sent(site, f"<form action=/to {attribute}>", "form: {q: é日}", charset="latin1")
    assert request.path == f"/to?q={query}"


def test_multipart(site):
    html = """<form action=/to method=post enctype=multipart/form-data>
        <input name='a"b' value=é><input type=file name=f>"""
    request = sent(site, html, 'form: {t: "x\\ny"}')
    head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
    parts = [
        (
            p.get_param("name", header="content-disposition"),
            p.get_filename(),
            p.get_payload(decode=1),
        )
        for p in email.message_from_bytes(head + request.body).get_payload()
    ]
    assert parts == [("a%22b", None, "é".encode()), ("f", "", b""), ("t", None, b"x\r\ny")]


@pytest.mark.parametrize(
    ("html", "kind", "posts"),
    [
        ("<p>", "missing", 0),
        ("<form action=javascript:go()>", "convert", 0),
        ("<dialog><form method=dialog>", "convert", 0),
        ("<form action=/busy method=post>", "http", 1),
    ],
)
def test_failures(site, html, kind, posts):
    site.pages |= {"/": html, "/busy": (503, {}, "")}
    [group] = run(f"- fetch: {site.url}/\n- submit: form, p").failures
    assert (group.kind, len(site.paths)) == (kind, 1 + posts)


SECRET_FORM = """
    env: [KEY]
    graphs:
      start:
        - fetch: %s/?key=${env.KEY}
        - submit: form
          form: {password: "${env.KEY}"}
"""


def test_a_form_goes_back_to_its_page_although_that_url_is_masked(site):
    site.pages["/"] = "<form method=post>"
    assert run(SECRET_FORM % site.url, env={"KEY": "k3y"}).result["page"].url.endswith("=***")
    assert site.paths == ["/?key=k3y"] * 2


def test_a_redirect_cannot_take_a_password_to_another_origin(site):
    with Site("127.0.0.2") as other:
        site.pages |= {
            "/": "<form method=post action=/to>",
            "/to": (307, {"Location": other.url}, ""),
        }
        [group] = run(SECRET_FORM % site.url, env={"KEY": "k3y"}).failures
    assert ("another origin" in group.cause, other.requests) == (True, [])
