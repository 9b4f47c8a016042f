"""A site that answers a wrong password with status 200, and shows guests other prices."""

import os

import pytest

from tests.support import cli, read_jsonl, run, save

pytestmark = pytest.mark.usefixtures("folder")
FORM = "<form method=post action=/login><input name=user><input type=password name=pass></form>"
SUBMIT = "{fetch: '${url}/login'}, {submit: form, form: {user: ann, pass: '${env.PASS}'}, %s}"
POST = "{fetch: '${url}/login', form: {user: ann, pass: '${env.PASS}'}, %s}"
CRAWL = "{fetch: '${url}/price'}, {extract: {price: b}}, {write: out.jsonl}"
AS_LOGIN = "http: {login: enter}\ngraphs: {enter: [%s], start: [%s]}"
INLINE = "graphs: {start: [%s, %s]}"


@pytest.fixture
def shop(site):
    def log_in(request):
        if request.body.endswith(b"pass=right"):
            return 200, {"Set-Cookie": "in=1"}, site.welcome
        return site.refusal if request.body else FORM

    site.welcome, site.refusal = "Welcome", f"Try again {FORM}"
    site.pages["/login"] = log_in
    site.pages["/price"] = lambda request: f"<b>{8 if request.headers['Cookie'] else 10}</b>"
    return site


def spec(shop, layout, way, options=""):
    return f"env: [PASS]\nargs: {{url: '{shop.url}'}}\n" + layout % (way % options, CRAWL)


@pytest.mark.parametrize(
    ("layout", "way"), [(AS_LOGIN, SUBMIT), (AS_LOGIN, POST), (INLINE, SUBMIT)]
)
def test_the_run_fails_and_the_last_good_file_stays(shop, layout, way):
    assert run(spec(shop, layout, way), env={"PASS": "right"}).ok
    done = cli("run", save(spec(shop, layout, way)), env=os.environ | {"PASS": "wrong"})
    assert (done.returncode, read_jsonl("out.jsonl")) == (1, [{"price": "8"}])
    assert "the site shows the login form again" in done.stderr


def test_a_later_page_that_asks_for_the_login_fails(shop):
    shop.refusal, shop.pages["/price"] = "No", f"<b>Log in</b>{FORM}"
    [group] = run(spec(shop, AS_LOGIN, SUBMIT), env={"PASS": "wrong"}).failures
    assert group.cause == "still logged out after logging in"


def test_a_session_that_is_sent_back_to_the_form_logs_in_again(shop):
    answers = iter([(302, {"Location": "/login"}, ""), "<b>8</b>"])
    shop.pages["/price"] = lambda _: next(answers)
    assert run(spec(shop, AS_LOGIN, SUBMIT), env={"PASS": "right"}).rows["out.jsonl"] == [
        {"price": "8"}
    ]


@pytest.mark.parametrize("layout", [AS_LOGIN, INLINE])
def test_the_nodes_logged_out_decides_where_every_page_has_the_form(shop, layout):
    shop.welcome, shop.pages["/price"] = FORM, f"<b>8</b>{FORM}"
    text = spec(shop, layout, SUBMIT, """logged_out: '${"Try again" in page.text}'""")
    assert run(text, env={"PASS": "right"}).ok
    [group] = run(text, env={"PASS": "wrong"}).failures
    assert "`logged_out` holds" in group.cause


@pytest.mark.parametrize(
    "welcome",
    [
        "<form><input name=user><input type=password name=pass><input type=password name=new>",
        "<form><input name=user><input type=password name=pass autocomplete=new-password>",
        "<form>Close your account <input type=password name=pass>",
    ],
)
def test_other_forms_with_a_password_are_not_the_login(shop, welcome):
    shop.welcome = welcome
    assert run(spec(shop, AS_LOGIN, SUBMIT), env={"PASS": "right"}).ok
