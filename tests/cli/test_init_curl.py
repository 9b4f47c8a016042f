"""`scraper init --curl`: the spec makes the browser's request, and holds none of its secrets."""

import json
import shlex
import subprocess
from pathlib import Path
from urllib.parse import parse_qsl

import pytest

from scraper import Spec
from scraper.tools.curl_spec import as_yaml, spec_from_curl
from scraper.values.failures import Refused
from tests.support import SCRAPER, cli

pytestmark = pytest.mark.usefixtures("folder")

BODY = {"q": "it's 5% é! 😀", "path": 'a\\b "c"', "token": "leak-body"}
COPIED = {
    "chrome": r"""curl 'URL/api?ids\[\]=1&api_key=leak%2Fquery' \
  -H 'content-type: application/json' \
  -b 'sid=leak-cookie; theme=dark' \
  -H 'sec-ch-ua: "Chromium";v="130"' \
  -H 'user-agent: Mozilla/5.0' \
  --data-raw $'{"q":"it\'s 5% é\u0021 \ud83d\ude00","path":"a\\\\b \\"c\\"","token":"leak-body"}'
""",
    "firefox": r"curl 'URL/api?ids[]=1&api_key=leak%2Fquery' --globoff --compressed -X POST "
    r"-H 'User-Agent: Mozilla/5.0' -H 'Accept-Encoding: gzip' -H 'Content-Type: application/json' "
    r"-H 'Cookie: sid=leak-cookie; theme=dark' -H 'Sec-Fetch-Mode: cors' -H 'TE: trailers' "
    r"""--data-raw $'{"q":"it\'s 5% \xe9\041 😀","path":"a\\\\b \\"c\\"","token":"leak-body"}'""",
    "safari": r"""curl 'URL/api?ids\[\]=1&api_key=leak%2Fquery' \
-X 'POST' \
-H 'Content-Type: application/json' \
-H 'Content-Length: 3' \
-H 'Host: elsewhere' \
-H 'Cookie: sid=leak-cookie; theme=dark' \
--data-binary $'{"q":"it\'s 5% \xe9! 😀","path":"a\\\\b \\"c\\"","token":"leak-body"}'""",
    "cmd": r"""curl ^"URL/api?ids^\[^\]=1^&api_key=leak^%^2Fquery^" ^
  -H ^"content-type: application/json^" ^
  -b ^"sid=leak-cookie; theme=dark^" ^
  --data-raw ^"^{^\^"q^\^":^\^"it's 5^% ^é^! 😀^\^",^

^\^"path^\^":^\^"a^\^\^\^\b ^\^\^\^"c^\^\^\^"^\^",^\^"token^\^":^\^"leak-body^\^"^}^"
""".replace("\n", "\r\n"),
}


def sent_by(command, site):
    site.pages["/api"] = "ok"
    begun = spec_from_curl(command.replace("URL", site.url))
    text = as_yaml(begun.data)
    assert "leak" not in text
    spec = Spec.parse(text)
    assert not spec.diagnostics
    spec.run(env=begun.env, is_trial=True)
    return site.requests[-1]


@pytest.mark.parametrize("browser", COPIED)
def test_each_browsers_copy_makes_its_request_under_our_own_name(browser, site):
    sent = sent_by(COPIED[browser], site)
    assert (sent.method, sent.path) == ("POST", "/api?ids[]=1&api_key=leak%2Fquery")
    assert json.loads(sent.body) == BODY
    assert sent.headers["Cookie"] == "sid=leak-cookie; theme=dark"
    assert sent.headers["User-Agent"].lower().startswith("scraper")
    assert not [name for name in sent.headers if name.lower().startswith("sec-")]


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("application/json", '{"a":[1,"1e3",null,{"b":"${env.HOME}"}],"no":"no","c":"$${x}"}'),
        ("application/json", '{"auth":{"id":"leak"},"f":[{"name":"csrf","value":"leak2"}]}'),
        ("application/json", '{"pin":1234,"who":"leak"}'),
        ("application/json", '{"n":1.10,"big":123456789012345678901234567890}'),
        ("application/json", '{"big":123456789012345678901234567890,"${a}":{},"e":[]}'),
        ("application/x-www-form-urlencoded", "a=1&b=2&a=3&pass%77ord=leak"),
        ("application/x-www-form-urlencoded", "a=%E9&b"),
        ("text/xml", "<in><Password>leak</Password></in>"),
        ("multipart/form-data; boundary=b", '--b\r\nA: b; name="_token"\r\n\r\nleak\r\n--b--\r\n'),
    ],
)
def test_a_body_arrives_as_it_was(kind, body, site):
    sent = sent_by(f"curl URL/api -H 'Content-Type: {kind}' --data-raw {shlex.quote(body)}", site)
    assert (sent.body.decode(), sent.headers["Content-Type"]) == (body, kind)


def test_credentials_are_found_by_name_by_looks_and_by_repetition(site):
    headers = {
        "Authorization": "Bearer leak-bearer",
        "X-Client": "leak0123456789abcdefghij",
        "X-Echo": "leak-repeated",
        "Referer": "http://shop.test/?next=%2F%3Ftoken%3Dleak",
        "Cookie": "a=leak-repeated",
    }
    words = " ".join(f"-H '{name}: {value}'" for name, value in headers.items())
    path = "/api;jsessionid=leak?v=%7B%22token%22%3A%22leak%22%7D&author=ada"
    sent = sent_by(f"curl -sL 'URL{path}' {words} -d 'x=leak-repeated&t=a+b' -d t=c -XPUT", site)
    assert (sent.method, sent.path) == ("PUT", path)
    assert {name: sent.headers[name] for name in headers} == headers
    assert parse_qsl(sent.body.decode()) == [("x", "leak-repeated"), ("t", "a b"), ("t", "c")]
    assert not spec_from_curl("curl 'http://shop.test/?author=ada&keyword=a&pageToken=b'").env


def test_a_login_moves_out_of_the_url(site):
    command = f"curl {site.url.replace('//', '//ada:leak%21@')}/api"
    assert sent_by(command, site).headers["Authorization"] == "Basic YWRhOmxlYWsh"


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ("wget http://shop.test/", "begin with `curl`"),
        ("curl http://shop.test/ ; touch made", "';' outside quotes"),
        ('curl "http://shop.test/$(touch made)"', "only a shell"),
        ("curl 'http://shop.test/", "character 6, the command has a quote"),
        ("curl http://shop.test/ -d @notes", "names a file"),
        ("curl http://shop.test/ -o page", "`-o`"),
        ("curl http://shop.test/ -H", "needs a value"),
        ("curl http://shop.test/ -H $'A: b\\nC: d'", "on one line"),
        ("curl ftp://shop.test/", "`http://`"),
        ("curl -s", "one URL"),
    ],
)
def test_what_is_not_one_plain_request_is_refused(command, problem):
    with pytest.raises(Refused) as refused:
        spec_from_curl(command)
    assert problem in str(refused.value)


def test_the_command_writes_a_spec_that_runs_as_it_says(site):
    site.pages["/"] = "hello"
    command = f"""curl {site.url}/ -b $'sid=leak\\'$(touch made)' -A Mozilla"""
    done = cli("init", "--curl", "-", input=command)
    assert "leak" not in done.stdout + done.stderr + Path("spec.yaml").read_text()
    assert "browser: User-Agent" in done.stderr
    assert Path("spec.env").stat().st_mode & 0o077 == 0
    told = done.stderr.rpartition("Run it with: ")[2].replace("scraper", shlex.join(SCRAPER))
    ran = subprocess.run(told, shell=True, capture_output=True, timeout=100)
    assert json.loads(ran.stdout) == {"status": 200, "text": "hello"}
    assert site.requests[-1].headers["Cookie"] == "sid=leak'$(touch made)"
    assert cli("init", "spec.json", "--curl", command).returncode == 2  # for spec.env
    assert not Path("spec.json").exists()
