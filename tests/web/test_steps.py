"""Steps, in a real Chromium. Most pages are driven by one run, since Chromium is slow to start."""

import json
import shutil
import subprocess
import threading
import time
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support import SCRAPER, Site, cli, read_jsonl, require, run, save, until
from tests.web.test_render import command_of, descendants

# The first test to need `crawl` waits for all of it.
pytestmark = pytest.mark.timeout(600)

VUE = Path("/usr/share/javascript/vue/vue.min.js")
PASSWORD = "correct-horse-battery"
TOKEN = "4f9c2d7be1a04c55a3f0"
HOSTILE = "\"'); document.title = 1 // <b>é${x}"
HELPERS = """<!doctype html><body><script>
const $ = selector => document.querySelector(selector);
const show = text => document.body.appendChild(document.createElement("p")).append(text);
const load = async (path, number) => (await fetch(`${path}?page=${number}`)).json();
</script>"""


def page(markup, script=""):
    return f"{HELPERS}{markup}<script>{script}</script>"


def as_json(value, status=200):
    return status, {"Content-Type": "application/json"}, json.dumps(value)


def asked(request, name):
    return parse_qs(urlsplit(request.path).query).get(name, [""])[0]


def names(count):
    return [f"item {n}" for n in range(count)]


def items(request):
    number = int(asked(request, "page"))
    return as_json({"items": names(9)[3 * number : 3 * number + 3], "more": number < 2})


def load_more(path="/api/items", pause=0):
    script = """let number = 0;
    const more = async () => {
        const {items, more} = await load("%s", number++);
        items.forEach(show);
        $("button").hidden = !more;
    };
    $("button").onclick = () => setTimeout(more, %d);
    more();"""
    return page("<button>More</button>", script % (path, pause))


BANNER = (
    "<div id=banner style='position:fixed; inset:0'><a onclick=banner.remove()>Accept</a></div>"
)
# Each has a page, the options of its `fetch`, and the texts of its `p`s at the end.
CASES = {
    "banner": (
        page(
            "<button onclick=show(event.isTrusted)>Buy</button>",
            f"setTimeout(() => document.body.insertAdjacentHTML('beforeend', `{BANNER}`), 900)",
        ),
        """steps: [{click: "a:contains(Accept)", optional: true}, {click: .ad, optional: true},
        {click: button}]""",
        ["true"],
    ),
    "more": (load_more(pause=700), "steps: [{click: button, repeat: 2}]", names(9)),
    "idle_button": (
        page("<p>all</p><button>More</button>"),
        "steps: [{click: button, repeat: 50}]",
        ["all"],
    ),
    "endless": (
        page(
            "<style>p {height: 500px}</style><main></main><hr>",
            """let number = 0;
            new IntersectionObserver(async ([seen]) => {
                if (!seen.isIntersecting) return;
                (await load("/api/items", number++)).items.forEach(show);
                document.body.append($("hr"));
            }).observe($("hr"))""",
        ),
        "steps: [{scroll: end, repeat: 50}]",
        names(9),
    ),
    "form": (
        page(
            """<form action=/echo target=_blank><input name=q value=old><input name=day type=date>
            <select name=size><option>S<option value=l>Large</select>
            <input id=new name=new type=checkbox hidden><label for=new>New</label>
            <input name=used type=checkbox checked></form>"""
            "<script>document.forms[0].append(document.createElement('button'))</script>"
        ),
        """steps: [{select: select, with: Large}, {check: "#new"},
        {check: "[name=used]", with: false}, {fill: "[name=day]", with: "2024-02-29"},
        {fill: "[name=q]", with: "${term}"}, {press: Enter}]""",
        [HOSTILE, "2024-02-29", "l", "on"],
    ),
    "menu": (
        page(
            "<style>nav a {display: none} nav:hover a {display: block}</style>"
            "<nav>Shop<a onclick='setTimeout(() => $(`p`).hidden = false, 3500)'>Tea</a></nav>"
            "<p hidden>tea</p>"
        ),
        """steps: [{hover: nav}, {click: {xpath: //nav/a}}, {wait: p},
        {script: "show(`${$('p').hidden}`)"}]""",
        ["tea", "false"],
    ),
    "shadow": (
        page(
            "<x-card>12</x-card>",
            """const root = $("x-card").attachShadow({mode: "open"});
            root.innerHTML = "<style>p {}</style><p>Costs <slot></slot> €</p><button>Go</button>";
            root.lastChild.onclick = () => root.querySelector("p").append(" <net>");""",
        ),
        "steps: [{click: x-card button}]",
        ["Costs 12 € <net>"],
    ),
    "frame": (
        page("<iframe src=/inner/ style='margin: 900px 90px; padding: 40px'></iframe>"),
        """steps: [{fill: input, with: 2.50}, {click: "iframe + * button"}]""",
        ["2.50"],
    ),
    "vue": (
        """<!doctype html><script src=/vue.js></script><div id=app>
        <input v-model=wanted><button v-if=more @click=load>More</button>
        <p v-for="name in names" v-if="!name.endsWith(wanted || '?')">{{name}}</p></div>
        <script>new Vue({
            el: "#app", data: {names: [], number: 0, more: true, wanted: ""},
            created() { this.load() },
            methods: {async load() {
                const answer = await (await fetch(`/api/items?page=${this.number++}`)).json();
                this.names.push(...answer.items);
                this.more = answer.more;
            }},
        })</script>""",
        "steps: [{click: button, repeat: 50}, {fill: input, with: m 8}]",
        names(8),
    ),
    "files": (
        page(
            "<p>stays</p><a id=link href=/report download>CSV</a><button>Export</button>",
            """$("button").onclick = () => {
                const link = document.createElement("a");
                link.href = URL.createObjectURL(new Blob(["made,here"]));
                link.download = "x.csv";
                link.click();
                URL.revokeObjectURL(link.href);
            }""",
        ),
        """steps: [{click: "#link", download: got/a.csv}, {click: button, download: got/b.csv},
        {screenshot: got/page.png}]""",
        ["stays"],
    ),
    "timid": (
        page(
            "<style>p {height: 500px}</style>",
            """let number = 0, isLoading = false;
            setInterval(async () => {
                if (isLoading || scrollY + innerHeight < document.body.offsetHeight) return;
                isLoading = true;
                (await load("/api/items", number++)).items.forEach(show);
                isLoading = false;
            }, 900)""",
        ),
        "render: p, steps: [{scroll: end, repeat: 50}]",
        names(9),
    ),
    "disabled_for_a_while": (
        page(
            "<button>More</button>",
            """let number = 0;
            const button = $("button");
            button.onclick = () => {
                button.disabled = true;
                setTimeout(() => {
                    show(number++);
                    Object.assign(button, {disabled: false, hidden: number > 1});
                }, number ? 0 : 3000);
            }""",
        ),
        "steps: [{click: button, repeat: 9}]",
        ["0", "1"],
    ),
    "polling": (
        page(
            "<button onclick=window.open('/echo?q=opened')>Open</button>",
            "setInterval(() => fetch(`/inner/?_=${Date.now()}`), 500)",
        ),
        "steps: [{click: button}]",
        ["opened"],
    ),
    "capped": (load_more(), "steps: [{click: button, repeat: 1}]", names(6)),
    "partial": (load_more(), "steps: [{click: button, repeat: 1, partial: true}]", names(6)),
}
# Each has a page, the options of its `fetch`, and the cause of its failure.
FAILING = {
    "covered": (
        page(f"<input><button>Buy</button>{BANNER}"),
        "steps: [{fill: input, with: '${env.PASSWORD}'}, {click: button}], timeout: 20s",
        "step 2, `click: button`: it is covered by `div#banner` at the timeout",
    ),
    "mistaken": (
        page(f"<h1>Your password is {PASSWORD}</h1>"),
        "steps: [{fill: h1, with: x}]",
        "step 1, `fill: h1`: it is not a text field",
    ),
    "throwing": (page(""), "steps: [{script: nothing()}]", "step 1, `script`: the script failed"),
    "dead_link": (
        page("<a href=/gone>Next</a>"),
        "steps: [{click: a}]",
        "step 1, `click: a`: HTTP 404 Not Found",
    ),
    "broken": (
        page(
            "<button>More</button>",
            """$("button").onclick = async () => {
                await fetch("/api/broken", {method: "POST"});
                $("button").remove();
                show("Sorry"), show("Try later");
            }""",
        ),
        "steps: [{click: button, repeat: 9}]",
        "step 1, `click: button`: more did not arrive",
    ),
    "forbidden": (
        load_more("/private/items"),
        "steps: [{click: button, repeat: 9}]",
        "step 1, `click: button`: more did not arrive",
    ),
}
VIRTUAL_LIST = page(
    "<main style='height: 300px; overflow: auto'><div style='height: 900px'></div></main>",
    """const seen = new Set();
    ($("main").onscroll = async () => {
        const number = Math.floor($("main").scrollTop / 300);
        if (seen.has(number)) return;
        seen.add(number);
        $("main div").innerText = (await load("/api/items", number)).items;
    })()""",
)
PAGES = {
    "/robots.txt": "User-agent: *\nDisallow: /private/",
    "/api/items": items,
    "/private/items": items,
    "/api/broken": as_json({}, 500),
    "/virtual": VIRTUAL_LIST,
    "/inner/": page("<input><button onclick=show($('input').value)>Go</button>"),
    "/report": (200, {"Content-Type": "text/csv"}, "a,b\n1,2\n"),
    "/echo": lambda request: "".join(
        f"<p>{value.replace('<', '&lt;')}</p>"
        for (value,) in parse_qs(urlsplit(request.path).query).values()
    ),
    "/vue.js": lambda _: (200, {"Content-Type": "text/javascript"}, VUE.read_bytes()),
    **{f"/{name}": markup for name, (markup, *_) in (CASES | FAILING).items()},
}


@pytest.fixture(scope="module", autouse=True)
def chromium():
    require(shutil.which("chromium"), "Chromium")


class CountingSite(Site):
    """It notes how many requests it has had in hand at once."""

    def __init__(self):
        super().__init__()
        self.most, self._open = 0, set()

    def answer(self, request):
        self._open.add(id(request))
        self.most = max(self.most, len(self._open))
        time.sleep(0.02)
        self._open.remove(id(request))
        return super().answer(request)


@pytest.fixture(scope="module")
def crawl(chromium, tmp_path_factory):
    folder = tmp_path_factory.mktemp("steps")
    with CountingSite() as site, chdir(folder):
        site.pages = PAGES
        graphs = [
            f"""  {name}:
    - {{fetch: "{site.url}/{name}", {options}}}
    - extract: {{texts: {{css: p, all: true}}}}
    - write: {name}.jsonl"""
            for name, (_, options, _) in (CASES | FAILING).items()
        ]
        starts = ", ".join(f"dispatch: {name}" for name in [*FAILING, *CASES, "virtual"])
        spec = f"""name: shop
env: [PASSWORD]
args: {{term: ""}}
http: {{per_host: 1, timeout: 90s}}
graphs:
  start: [{starts}]
  virtual:
    - {{fetch: "{site.url}/virtual", steps: [scroll: end], capture: /api/}}
    - each: ${{page.captured}}
      put: page
    - decode: ${{page.text}}
      as: {{items: [str]}}
    - write: virtual.jsonl
      from: '${{{{url: page.url, items: item.items}}}}'
"""
        save(spec + "\n".join(graphs), "shop.yaml")
        outcome = run(spec + "\n".join(graphs), {"term": HOSTILE}, env={"PASSWORD": PASSWORD})
        failures = {
            example.located_message.partition(": ")[0].rpartition("/")[2]: example
            for group in outcome.failures
            for example in group.examples
        }
        yield SimpleNamespace(site=site, folder=folder, summary=outcome.summary, failures=failures)


@pytest.mark.parametrize("name", CASES)
def test_steps_build_the_page_that_a_person_would_see(crawl, name):
    require(name != "vue" or VUE.exists(), "libjs-vue")
    assert name not in crawl.failures, crawl.failures[name].message
    assert read_jsonl(crawl.folder / f"{name}.jsonl") == [{"texts": CASES[name][2]}]


def test_capture_has_the_rows_that_a_virtual_list_has_dropped(crawl):
    rows = read_jsonl(crawl.folder / "virtual.jsonl")
    assert [row["url"] for row in rows] == [
        f"{crawl.site.url}/api/items?page={n}" for n in range(3)
    ]
    assert [name for row in rows for name in row["items"]] == names(9)


def test_steps_save_downloads_and_screenshots(crawl):
    assert (crawl.folder / "got/a.csv").read_text() == "a,b\n1,2\n"
    assert (crawl.folder / "got/b.csv").read_text() == "made,here"
    assert (crawl.folder / "got/page.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", FAILING)
def test_a_step_that_fails_names_itself(crawl, name):
    assert crawl.failures[name].cause == FAILING[name][2]
    assert ".png and " in crawl.failures[name].message


def test_failures_lead_to_the_screenshot_and_the_page_without_secrets(crawl):
    listed = cli("failures", "shop.yaml", cwd=crawl.folder).stdout
    (line,) = (line for line in listed.splitlines() if "/mistaken" in line)
    screenshot, markup = (crawl.folder / p for p in line.partition("; see ")[2].split(" and "))
    assert screenshot.read_bytes().startswith(b"\x89PNG")
    assert "<h1>Your password is ***</h1>" in markup.read_text()
    assert not files_with(PASSWORD, crawl.folder)


def files_with(text, folder):
    return [p for p in folder.rglob("*") if p.is_file() and text.encode() in p.read_bytes()]


def test_only_a_repeat_that_leaves_more_to_come_troubles_the_run(crawl):
    (trouble,) = crawl.summary.troubles
    assert "on 1 page, step 1, `click: button`, ended at `repeat: 1` with more to come" in trouble


def test_the_sites_log_shows_robots_txt_and_the_host_limit_kept(crawl):
    assert crawl.site.requests[0].path == "/robots.txt"
    assert not [path for path in crawl.site.paths if path.startswith("/private")]
    assert crawl.site.most == 1


def test_a_login_by_steps_keeps_its_token_in_local_storage(site, folder):
    def log_in(request):
        is_right = request.body == PASSWORD.encode()
        return as_json([{"token": TOKEN}]) if is_right else as_json({}, 401)

    def orders(request):
        return as_json(TOKEN if request.headers["Authorization"] == f"Bearer {TOKEN}" else "nobody")

    site.pages = {
        "/login": page(
            "<input type=password><button>Log in</button>",
            """$("button").onclick = async () => {
                const answer = await fetch("/api/login", {method: "POST", body: $("input").value});
                localStorage.user = await answer.text();
                location = "/home";
            }""",
        ),
        "/api/login": log_in,
        "/home": "<h1>Welcome</h1>",
        "/api/orders": orders,
        "/orders": page(
            "",
            """const headers = {Authorization: `Bearer ${JSON.parse(localStorage.user)[0].token}`};
            localStorage.visits = (localStorage.visits ?? "") + "x";
            fetch("/api/orders", {headers}).then(answer => answer.json())
                .then(user => show(`${user} ${localStorage.visits}`))""",
        ),
    }
    visit = f"""
    - {{fetch: "{site.url}/orders", render: p}}
    - extract: {{text: p}}
    - write: out.jsonl"""
    spec = f"""
env: [PASSWORD]
http: {{login: sign_in, timeout: 90s}}
graphs:
  sign_in:
    - fetch: {site.url}/login
      steps: [{{fill: input, with: "${{env.PASSWORD}}"}}, click: button, wait: h1]
  start:{visit * 2}
"""
    assert run(spec, env={"PASSWORD": PASSWORD}).summary.ok
    assert read_jsonl("out.jsonl") == [{"text": "*** x"}, {"text": "*** xx"}]
    assert site.paths.count("/api/login") == 1
    assert not files_with(PASSWORD, folder) + files_with(TOKEN, folder)


def test_a_failed_step_of_a_login_leaves_no_token_on_disk(site, folder):
    site.pages["/login"] = 200, {"Set-Cookie": f"id={TOKEN}"}, f"<html><input value={TOKEN}>"
    spec = f"""
http: {{login: sign_in, timeout: 90s}}
graphs:
  sign_in:
    - fetch: {site.url}/login
      steps: [script: throw 1]
  start:
    - fetch: {site.url}/orders
"""
    [group] = run(spec).summary.failures
    assert ".png" in group.examples[0].message and not files_with(TOKEN, folder)


def test_local_storage_lasts_through_a_resume(site):
    site.pages = {"/": page("", "show(localStorage.n = (localStorage.n ?? '') + 'x')")}
    visit = f"- {{fetch: '{site.url}/', render: p}}\n- extract: {{n: p}}\n- write: out.jsonl\n"
    assert run(visit * 2, max_requests=1).summary.status == "limited"
    assert run(visit * 2).summary.resumed
    assert read_jsonl("out.jsonl") == [{"n": "x"}, {"n": "xx"}]


def test_a_retry_has_what_was_captured_and_a_capture_that_never_matches_is_trouble(site):
    site.pages = PAGES | {"/": load_more()}
    spec = f"""
        - {{fetch: "{site.url}/", render: p, capture: /typo/}}
        - {{fetch: "{site.url}/", render: p, capture: /api/}}
        - {{write: first.jsonl, from: {{n: 1}}}}
        - {{fetch: "{site.url}/late", put: late}}
        - each: ${{page.captured}}
        - decode: ${{item}}
          as: {{items: [str]}}
        - write: out.jsonl
    """
    assert "on 1 page, `capture` matched no request" in cli("run", save(spec)).stderr
    site.pages["/late"] = "here"
    cli("retry", "spec.yaml")
    assert read_jsonl("out.jsonl") == [{"items": names(3)}]
    assert site.paths.count("/") == 2


def test_a_kill_in_the_middle_of_steps_leaves_every_row_once_and_no_chromium(site):
    def stall_once(request):
        if asked(request, "page") == "1" and not stalled.is_set():
            stalled.set()
            killed.wait(120)
        return items(request)

    stalled, killed = threading.Event(), threading.Event()
    site.pages = PAGES | {"/a": load_more(), "/b": load_more("/api/slow"), "/api/slow": stall_once}
    spec = save(f"""
        - each: [a, b]
          put: list
          concurrency: 1
        - fetch: {site.url}/${{list}}
          steps: [{{click: button, repeat: 9}}]
          capture: /api/
          timeout: 90s
        - write: out.jsonl
          from: '${{{{list: list, text: "first"}}}}'
        - each: ${{page.captured}}
        - write: out.jsonl
          from: '${{{{list: list, text: item.text}}}}'
    """)
    with subprocess.Popen([*SCRAPER, "run", spec]) as process:
        assert stalled.wait(180)
        until(lambda: Path("out.jsonl").exists() and Path("out.jsonl").stat().st_size)
        started = descendants(process.pid)
        assert b"--type=renderer" in b"".join(map(command_of, started))
        process.kill()
    killed.set()
    until(lambda: not any(map(command_of, started)))
    assert cli("run", spec).returncode == 0
    rows = [(row["list"], row["text"]) for row in read_jsonl("out.jsonl")]
    assert len(rows) == len(set(rows)) == 8
    assert site.paths.count("/a") == 1


def test_steps_go_on_in_the_answer_to_a_form_which_is_sent_once(site):
    site.pages = PAGES | {
        "/": "<form method=post action=/found><input name=term><input name=lang value=en></form>",
        "/found": load_more(),
    }
    spec = f"""
        - fetch: {site.url}/
        - submit: form
          form: {{term: tea}}
          steps: [{{click: button, repeat: 9}}]
          capture: /api/
          timeout: 90s
        - extract: {{names: {{css: p, all: true}}}}
        - write: out.jsonl
          from: '${{{{**item, url: page.url, answers: len(page.captured)}}}}'
    """
    run(spec)
    assert read_jsonl("out.jsonl") == [
        {"names": names(9), "url": f"{site.url}/found", "answers": 3}
    ]
    sent = [(each.method, each.body) for each in site.requests if each.path == "/found"]
    assert sent == [("POST", b"term=tea&lang=en")]


def test_a_recorded_test_needs_no_browser(site):
    search = """$("input").onkeyup = async () => {
        history.pushState(null, "", `/found/${$("input").value}`);
        show((await load("/api/items", $("input").value)).items[0]);
    }"""
    site.pages = PAGES | {"/": page("<input>", search)}
    spec = f"""
        args: {{browser: chromium}}
        http: {{browser: "${{browser}}", timeout: 90s}}
        graphs:
          start:
            - each: [1, 2]
            - {{fetch: "{site.url}/", steps: [{{fill: input, with: "${{item}}"}}], capture: /api/}}
            - extract: {{text: p}}
            - write: out.jsonl
              from: '${{{{**item, url: page.url, got: [[c.url, c.text] for c in page.captured]}}}}'
    """
    save(spec)
    rows = [
        {
            "text": f"item {3 * n}",
            "url": f"{site.url}/found/{n}",
            "got": [[f"{site.url}{path}", items(SimpleNamespace(path=path))[2]]],
        }
        for n, path in ((n, f"/api/items?page={n}") for n in (1, 2))
    ]
    test = Path("shop.test.yaml")
    test.write_text(f"spec: spec.yaml\nexpect: {json.dumps(rows)}\n")
    recorded = cli("test", "--record", test)
    assert recorded.returncode == 0, recorded.stdout + recorded.stderr
    site.pages = {}
    test.write_text(test.read_text() + "\nargs: {browser: no-such-program}\n")
    replayed = cli("test", test)
    assert replayed.returncode == 0, replayed.stdout + replayed.stderr


def test_try_takes_steps_and_points_to_the_json(site):
    site.pages = PAGES | {"/": load_more() + BANNER}
    steps = "--step", "click: #banner a", "--step", "click: button, repeat: 9"
    tried = cli("try", f"{site.url}/", "p", "--all", *steps)
    assert tried.stdout.splitlines() == names(9), tried.stderr
    assert f"This data is in the JSON from {site.url}/api/items?page=0" in tried.stderr
