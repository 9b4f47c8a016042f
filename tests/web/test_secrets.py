"""Nothing that a run leaves behind holds a secret."""

import os
import re
from base64 import b64encode
from urllib.parse import quote

import pytest

from tests.support import cli, read_jsonl, save

# Each has a part that no escaping changes, which is what is searched for.
ENV = {name: f"zq{name.lower()}zq &'/é*" for name in ("QUERY", "PATH_", "FORM", "BASIC", "PROXY")}
ENV["HEADER"] = "zqheaderzq-0123"
TOKEN, COOKIE = "zqtokenzq-0123456789", "zqcookiezq-0123456789"
BASIC = b64encode(f"me:{ENV['BASIC']}".encode()).decode()

SPEC = """
    args: {url: "", proxy: ""}
    env: [QUERY, PATH_, FORM, BASIC, PROXY, HEADER]
    http:
      login: enter
      cache: 1h
      retries: 0
      proxies: ["socks5://me:${env.PROXY}@${proxy}"]
      headers: {X-Key: "${env.HEADER}"}
    graphs:
      enter:
        - fetch: ${url}/form
        - submit: form
          form: {password: "${env.FORM}"}
        - sleep: 300ms
        - let: {headers: {X-Token: "${page.text}"}}
      start:
        - each: [ok, denied, bounce, lost, tiny]
        - let: {address: "${url}/${item}?key=${env.QUERY}"}
        - fetch: ${address}
          auth: {user: me, password: "${env.BASIC}"}
        - cookies: default
        - log: ${page.url} ${to_json(cookies)}
        - write: out.jsonl
          from: {url: "${page.url}"}
        - dispatch: [fetch: "${url}/files/${env.PATH_}"]
        - dispatch: [{download: "${url}/denied?${env.QUERY}", path: a}]
        - fetch: nowhere/and/long/enough/to/be/cut/short/by/a/message/${env.HEADER}
"""


def test_a_run_leaves_no_secret_behind(site, proxy, folder):
    def echo(request):
        return f"{request.path} {request.headers}"

    def bounce(request):
        back = quote(request.path, safe="")
        target = f"/echo/{ENV['HEADER']}?back={back}&token={TOKEN}#{COOKIE}"
        return 302, {"Location": target, "Set-Cookie": f"seen={ENV['HEADER']}"}, ""

    site.pages |= {
        "/form": "<form method=post action=/token>",
        "/token": (200, {"Set-Cookie": f"id={COOKIE}"}, TOKEN),
        "/ok": "fine",
        "/tiny": (200, {"Link": f"</next?key={ENV['HEADER']}>"}, f"{TOKEN} {ENV['HEADER']}"),
        "/denied": lambda request: (403, {}, echo(request)),
        "/bounce": bounce,
        f"/echo/{ENV['HEADER']}": echo,
        "/lost": (302, {"Location": f"app:{'x' * 185}{TOKEN}"}, ""),
    }
    address = proxy("socks5", "127.0.0.11", "me", ENV["PROXY"]).removeprefix("socks5://")
    words = save(SPEC), f"url={site.url}", f"proxy={address}", "--stats", "stats.json"
    commands = [
        ("run", *words, "--max-requests", 5),
        ("run", *words),
        ("failures", "spec.yaml", "--json", "--all"),
    ]
    left = {}
    for n, command in enumerate(commands):
        done = cli(*command, env=os.environ | ENV)
        left[f"output {n}"] = (done.stdout + done.stderr).encode()
        left |= {f"{p} {n}": p.read_bytes() for p in folder.rglob("*") if p.is_file()}

    received = " ".join(f"{r.path} {r.headers} {r.body}" for r in site.requests)
    assert set(re.findall(r"zq([a-z_]+)zq", received)) == {
        "query",
        "path_",
        "form",
        "header",
        "token",
        "cookie",
    }
    assert BASIC in received
    assert (
        b"/bounce" not in left[f"{folder}/out.jsonl 2"]
        and b"/echo/***" in left[f"{folder}/out.jsonl 2"]
    )
    assert b"X-Key" in left[f"{folder}/.scraper/spec/cache.sqlite 2"]
    assert b"HTTP 403" in left["output 2"]
    leak = re.compile(
        rb"zq(?:query|path_|form|basic|proxy|header|token|cookie)|" + BASIC[:20].encode()
    )
    assert {name: leak.findall(data) for name, data in left.items() if leak.search(data)} == {}


@pytest.mark.parametrize(
    ("query", "shown"),
    [("${env.NAME}", "?plan=planning&me=***"), ("dear${env.NAME}", "?plan=pl***ing&me=dear***")],
)
def test_a_short_name_is_left_in_other_words_unless_the_spec_joins_it_to_one(
    site, folder, query, shown
):
    site.pages["/"] = "<p>Hello"
    save(f"""
        env: [NAME]
        graphs:
          start:
            - fetch: {site.url}/?plan=planning
              query: {{me: "{query}"}}
            - write: out.jsonl
              from: ${{page.url}}
            - fail: ann, %3Dann and cannot
    """)
    done = cli("run", "spec.yaml", env=os.environ | {"NAME": "ann"})
    assert read_jsonl("out.jsonl") == [f"{site.url}/{shown}"]
    assert "***, %3D*** and c" in done.stderr
    assert ("cannot" in done.stderr) == ("planning" in shown)


PASSWORD = "*zqwordzq &\"'</é😀_\\"
ESCAPED = [
    "*zqwordzq &#38;&#34;'&#60;/é😀_\\",  # a rendered page
    "*zqwordzq &amp;\"'&lt;/é😀_\\",  # a text node
    "*zqwordzq &amp;&quot;&#039;&lt;/&eacute;&#x1F600;_\\",  # PHP's htmlentities
    "*zqwordzq &amp;&quot;&#x27;&lt;/é😀_\\",  # Python's html.escape
    r"*zqwordzq &\"'<\/\u00e9\ud83d\ude00_\\",  # PHP's json_encode
    r"*zqwordzq \u0026\"'\u003c/é😀_\\",  # Go's JSON
    "*zqwordzq%20&amp;%22'%3C/%C3%A9%F0%9F%98%80_%5C",  # a link
]


def test_a_secret_is_hidden_however_a_page_escapes_it_and_comes_back_the_same(site, folder):
    text = "".join(f"<p>{each}\n" for each in ESCAPED)
    site.pages["/"] = 200, {"Content-Type": "text/html; charset=utf-8"}, text
    save(f"""
        env: [PASSWORD]
        graphs:
          start:
            - {{fetch: "{site.url}/", cache: 1h}}
            - extract: {{markdown: {{css: p, as: markdown}}, markup: {{css: p, html: true}}}}
            - let: {{text: "${{page.text}}"}}
            - write: out.jsonl
              from: "${{{{**item, text: text}}}}"
            - {{fetch: "{site.url}/late", put: late}}
            - {{fetch: "{site.url}/", cache: 1h, put: cached}}
            - fetch: {site.url}/late
              method: POST
              body: ${{text}}${{page.text}}${{cached.text}}
    """)
    env = os.environ | {"PASSWORD": PASSWORD}
    assert "HTTP 404" in cli("run", "spec.yaml", env=env).stderr
    assert read_jsonl("out.jsonl")[0]["text"] == "<p>***\n" * len(ESCAPED)
    assert [p for p in folder.rglob("*") if p.is_file() and b"zqwordzq" in p.read_bytes()] == []
    site.pages["/late"] = "here"
    assert cli("retry", "spec.yaml", env=env).returncode == 0
    assert site.requests[-1].body == text.encode() * 3
    assert site.paths.count("/") == 1
