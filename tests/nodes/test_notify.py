"""`notify`, against a real mail server and webhooks on loopback."""

import json
from pathlib import Path

import pytest

from scraper.values.failures import Refused
from tests.support import cli, codes, run, save

pytestmark = pytest.mark.usefixtures("folder")

TEXT = '<b>Tee</b> *süß* [a](http://a.test/x_y) @all \\n :smile: & "so"\n.\nnext'
SPEC = """
args: {text: Hello, title: ""}
env: [ALERTS]
graphs:
  start:
    - notify: ${text}
      title: ${title}
      to: ${env.ALERTS}
      retries: 0
"""


def hook(site, scheme="json", path="/hook"):
    return site.url.replace("http", scheme) + path


def bodies(site):
    return [json.loads(request.body) for request in site.requests]


def test_a_mail_is_plain_text_and_its_subject_is_one_line(mailbox):
    title = "Größe\r\nBcc: other@shop.test"
    assert run(SPEC, {"text": TEXT, "title": title}, env={"ALERTS": mailbox.url}).ok
    (mail,) = mailbox.mails
    assert (mail["Subject"], mail["Bcc"]) == ("Größe Bcc: other@shop.test", None)
    assert mailbox.recipients == ["me@shop.test"]
    assert mail.get_content_type() == "text/plain"
    assert mail.get_content().replace("\r\n", "\n").strip() == TEXT


def test_a_webhook_gets_the_text_as_it_is(site):
    site.pages["/hook"] = "ok"
    assert run(SPEC, {"text": TEXT, "title": "Hi"}, env={"ALERTS": hook(site)}).ok
    assert [(each["title"], each["message"]) for each in bodies(site)] == [("Hi", TEXT)]


def test_a_chat_is_given_no_markup_or_mention_and_long_text_in_parts(site):
    site.pages["/hooks/token1234"] = "ok"
    env = {"ALERTS": hook(site, "mmost", "/token1234")}
    assert run(SPEC, {"text": "*a* [b](http://a.test/x_y) @all me@a.test"}, env=env).ok
    assert bodies(site)[0]["text"] == "\\*a\\* \\[b\\](http://a.test/x_y) @\u200ball me@a.test"
    assert run(SPEC, {"text": "word " * 2000}, env=env).ok
    parts = [each["text"] for each in bodies(site)[1:]]
    assert len(parts) > 1 and " ".join(parts).split() == ["word"] * 2000


def test_a_refused_mail_is_a_failure(mailbox):
    mailbox.refusal = "550 no such user"
    (group,) = run(SPEC, env={"ALERTS": mailbox.url}).failures
    assert (group.kind, group.cause) == ("network", "the notification by E-Mail was not delivered")
    assert "no such user" in group.examples[0].message


@pytest.mark.parametrize("answer", [(500, {}, "no"), (302, {"Location": "/login"}, "")])
def test_so_is_any_answer_but_success(site, answer):
    site.pages = {"/hook": answer, "/login": "welcome"}
    (group,) = run(SPEC, env={"ALERTS": hook(site)}).failures
    assert str(answer[0]) in group.examples[0].message


def test_a_failure_is_loud_and_gives_no_part_of_the_url_away(site, monkeypatch):
    site.pages["/t0ken-abc"] = (403, {}, "t0ken-abc and s3cret-pw are wrong")
    url = hook(site, path="/t0ken-abc").replace("://", "://ann:s3cret-pw@")
    monkeypatch.setenv("ALERTS", url)
    done = cli("run", save(SPEC))
    assert done.returncode == 1 and "spec.yaml:5:7: `notify` failed 1 time" in done.stderr
    assert "*** and *** are wrong" in done.stderr
    stored = b"".join(each.read_bytes() for each in Path().rglob("*") if each.is_file())
    for secret in ("t0ken-abc", "s3cret-pw"):
        assert secret not in done.stderr and secret.encode() not in stored
    site.pages["/t0ken-abc"] = "ok"
    assert run(SPEC, mode="retry").ok and len(site.requests) == 2


def test_only_the_recipient_that_failed_is_tried_again(site, mailbox):
    answers = iter([(503, {}, ""), "ok"])
    site.pages["/hook"] = lambda request: next(answers)
    env = {"ALERTS": f"{hook(site)} {mailbox.url}"}
    assert run(SPEC.replace("retries: 0", "retries: 1"), env=env).ok
    assert (len(site.requests), len(mailbox.mails)) == (2, 1)


@pytest.mark.parametrize("url", ["", "me@shop.test", "nonesuch://s3cret-pw"])
def test_a_wrong_url_is_refused_before_the_run(url):
    with pytest.raises(Refused, match=r"^spec.yaml:7:\d+: this is no URL that Apprise") as refused:
        run(SPEC, env={"ALERTS": url})
    assert "s3cret" not in str(refused.value)


@pytest.mark.parametrize(("text", "kind"), [(" ", "missing"), ("x" * 100_001, "overrun")], ids=len)
def test_an_empty_or_huge_text_fails(site, text, kind):
    (group,) = run(SPEC, {"text": text}, env={"ALERTS": hook(site)}).failures
    assert (group.kind, site.requests) == (kind, [])


def test_data_cannot_choose_the_recipient_and_no_secret_is_sent():
    assert codes("- each: [a]\n- {notify: hi, to: 'json://${item}'}") == ["bad-value"]
    assert codes(SPEC.replace("${text}", "${env.ALERTS}")) != []
