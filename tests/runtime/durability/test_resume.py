"""Resuming, retrying and beginning anew: after edits too, and when they must be refused."""

import json
import os
import resource
import sqlite3
import stat
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from scraper import Refused
from tests.support import SCRAPER, cli, read_csv, read_jsonl, run, save

pytestmark = pytest.mark.usefixtures("folder")

JOURNAL = Path(".scraper/spec/journal.sqlite")
SHOP = """
args: {url: "", note: plain}
graphs:
  start:
    - fetch: ${url}
    - let: {shelf: 1}
    - follow: a
      to: product
  product:
    - fetch: ${url}
    - extract: {name: h1}
    - write: products.csv
      from: {name: "${item.name}", shelf: "${shelf}"}
"""


@pytest.fixture
def shop(site):
    """Twenty products, of which every fourth has its name in another element."""
    site.pages["/"] = "".join(f"<a href=/p/{n}></a>" for n in range(20))
    site.pages |= {f"/p/{n}": f"<h{1 if n % 4 else 2}>{n}" for n in range(20)}
    return {"url": f"{site.url}/"}


def names():
    return sorted(int(row["name"]) for row in read_csv("products.csv"))


def edited(old, new):
    assert old in SHOP
    return SHOP.replace("h1}", "'h1, h2'}").replace(old, new)


MENDED = edited("", "")


def snapshot():
    with closing(sqlite3.connect(JOURNAL)) as db:
        return list(db.iterdump()), Path("products.csv").read_bytes()


def test_a_selector_misses_and_is_mended_and_retried(site, shop):
    first = cli("run", save(SHOP), f"url={shop['url']}")
    assert (first.returncode, len(names())) == (1, 15)
    assert "scraper retry spec.yaml" in first.stderr

    listed = cli("failures", "spec.yaml")
    assert "spec.yaml:10:7: `extract` failed 5 times [missing]" in listed.stdout
    (group,) = json.loads(cli("failures", "spec.yaml", "--format", "json", "--all").stdout)
    assert {each["url"] for each in group["examples"]} == {
        f"{site.url}/p/{n}" for n in range(0, 20, 4)
    }

    assert cli("retry", "spec.yaml").returncode == 1
    save(MENDED)
    site.requests.clear()
    mended = cli("retry", "spec.yaml")
    assert (mended.returncode, "missing" in mended.stderr) == (0, False)
    assert (names(), len(site.paths)) == (list(range(20)), 5)
    assert cli("failures", "spec.yaml").stdout == ""


def test_a_retry_goes_on_after_the_last_effect_even_in_a_fork():
    text = """
        - fork:
            - [{write: out.jsonl, from: left}, sleep: 50ms, {write: out.jsonl, from: later}]
            - [{write: out.jsonl, from: right}, {write: out.jsonl, from: "${str(1 // %d)}"}]
        - {write: out.jsonl, from: joined}
    """
    assert run(text % 0).summary.failed == 1
    assert run(text % 1, mode="retry").ok
    assert read_jsonl("out.jsonl") == ["left", "right", "1", "later", "joined"]


def test_max_requests_is_a_planned_stop(site, shop):
    words = ["run", save(MENDED), f"url={shop['url']}", "--max-requests", "8", "--stats", "s.json"]
    for rows, status in [(7, "limited"), (15, "limited"), (20, "finished")]:
        assert cli(*words).returncode == 0
        stats = json.loads(Path("s.json").read_text())
        assert (len(names()), stats["rows"], stats["status"]) == (rows, rows, status)
    assert len(site.paths) == len(set(site.paths)) == 21


def test_a_paging_loop_without_effects_makes_headway(site):
    site.pages["/"] = lambda request: f"<b>{int(request.path.partition('=')[2]) + 1}</b>"
    text = f"""
        - let: {{n: 0}}
        - {{fetch: "{site.url}/?n=${{n}}", label: again}}
        - extract: {{n: {{css: b, as: int}}}}
        - let: {{n: "${{item.n}}"}}
        - {{if: "${{n < 6}}", then: [goto: again]}}
    """
    assert run(text, max_requests=4).result is None
    assert run(text, max_requests=4).result["n"] == 6
    assert len(site.paths) == 6


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("graphs:\n", "# A comment.\n\ngraphs:\n  unused: [log: 1]\n"),
        ("  product:\n", "  product:\n    - log: ${note}\n"),
        ("product:\n    - fetch: ${url}", "product:\n    - fetch: ${url}\n      retries: 1"),
        ("note: plain", "note: plain, added: 1"),
        ("shelf: 1}", "shelf: 2}"),
    ],
)
def test_edits_that_fit(shop, old, new):
    run(MENDED, shop, max_requests=8)
    assert run(edited(old, new), shop).summary.resumed
    assert names() == list(range(20))


@pytest.mark.parametrize(
    ("text", "args", "cause"),
    [
        (edited("product", "thing").replace("things", "products"), {}, "not in the spec any more"),
        (edited("shelf: 1", "shelf: top"), {}, "hold `shelf` as int, not as str"),
        (edited("shelf: 1", "shelf: 1, a: 1") + "    - log: ${a}", {}, "now reads `a`"),
        (edited('shelf: "${shelf}"', 'row: "${shelf}"'), {}, "cannot take"),
        (MENDED, {"note": "other"}, "begun with note=plain"),
    ],
)
def test_edits_that_do_not_fit_touch_nothing(site, shop, text, args, cause):
    run(MENDED, shop, max_requests=8)
    before, asked = snapshot(), len(site.requests)
    with pytest.raises(Refused, match=cause) as refusal:
        run(text, shop | args)
    assert "--fresh" in str(refusal.value)
    assert (snapshot(), len(site.requests)) == (before, asked)
    assert run(text, shop | args, mode="fresh").summary.rows == 20


def test_once_keeps_its_keys_when_nodes_are_added_around_it(site):
    site.pages["/"] = "here"
    text = f"- each: [1, 2, 1, 2, 3]\n  concurrency: 1\n%s- once: ${{item}}\n- fetch: {site.url}\n"
    text += "- write: out.jsonl"
    run(text % "", max_requests=2)
    run(text % "- once: ${now()}\n")
    assert read_jsonl("out.jsonl") == [1, 2, 3]


LIMITED = """
    - each: ${range(20)}
      concurrency: 1
    %s
    - fetch: %s
    - write: out.jsonl
"""


@pytest.mark.parametrize("before", ["", "- log: new\n    ", "- log: a\n    - keep: true\n    "])
def test_an_edited_limit_keeps_its_count(site, before):
    site.pages["/"] = "here"
    run(LIMITED % ("- limit: 5", site.url), max_requests=3)
    assert run(LIMITED % (f"{before}- limit: 6", site.url)).summary.resumed
    assert read_jsonl("out.jsonl") == list(range(6))


@pytest.mark.parametrize(
    "new", ["- log: a\n    - limit: 6\n    - log: b", "- limit: 9\n    - limit: 6"]
)
def test_a_limit_that_cannot_be_told_again_is_refused(site, new):
    site.pages["/"] = "here"
    run(LIMITED % ("- limit: 5", site.url), max_requests=3)
    with pytest.raises(Refused, match=r"this `limit` may be the one that was at line 5"):
        run(LIMITED % (new, site.url))
    run(LIMITED % ("- limit: 5", site.url))
    assert read_jsonl("out.jsonl") == list(range(5))


def test_a_limit_may_be_removed_before_another_that_no_flow_has_reached(site):
    site.pages["/"] = "here"
    later = LIMITED.replace("- write", "- limit: 7\n    - write")
    run(later % ("- limit: 5", site.url), max_requests=0)
    run(later % ("", site.url))
    assert read_jsonl("out.jsonl") == list(range(7))


def test_times_pages_and_secrets_are_stored_but_no_secrets_value(site):
    site.pages["/"] = "<h1>é</h1>"
    text = f"""
        env: [TOKEN]
        graphs:
          start:
            - fetch: {site.url}
            - let: {{at: ["${{from_millis(5)}}"], auth: "Bearer ${{env.TOKEN}}"}}
            - dispatch:
                - {{fetch: "{site.url}", headers: {{Authorization: "${{auth}}"}}, put: second}}
                - extract: {{title: h1}}
                - log: ${{item.title}} ${{to_millis(at[0])}}
    """
    run(text, max_requests=1, env={"TOKEN": "first-value"})
    stored = [path.read_bytes() for path in JOURNAL.parent.rglob("*") if path.is_file()]
    assert all(b"first-value" not in each for each in stored)
    assert run(text, env={"TOKEN": "second-value"}).logs == ["é 5"]
    assert site.requests[-1].headers["Authorization"] == "Bearer second-value"


def test_a_secret_that_a_site_repeats_is_neither_stored_nor_written(site):
    def listing(request):
        key = request.headers["X-Key"]
        return f"<h1>Hello, {key}</h1>" + "".join(f"<a href=/{n}?key={key}></a>" for n in "ab")

    site.pages |= {"/": listing, "/a": "", "/b": ""}
    text = f"""
        env: [KEY]
        graphs:
          start:
            - {{fetch: "{site.url}/", headers: {{X-Key: "${{env.KEY}}"}}}}
            - extract: {{greeting: h1}}
            - write: out.jsonl
            - {{follow: a, to: [fetch: "${{url}}"]}}
            - dispatch: [{{fetch: "{site.url}/a", put: next}}, {{follow: a, to: []}}]
    """
    run(text, max_requests=1, env={"KEY": "first-value"})
    stored = [path.read_bytes() for path in JOURNAL.parent.rglob("*") if path.is_file()]
    assert all(b"first-value" not in each for each in stored)
    assert run(text, env={"KEY": "second-value"}).ok
    assert sorted(site.paths[1:]) == ["/a", "/a?key=second-value", "/b?key=second-value"]
    assert read_jsonl("out.jsonl") == [{"greeting": "Hello, ***"}]


def test_a_new_run_keeps_the_last_ones_output(site, shop):
    run(MENDED, shop)
    good = Path("products.csv").read_bytes()
    outcome = run(MENDED, shop)
    assert not outcome.summary.resumed
    assert Path(outcome.summary.replaced[0]).read_bytes() == good


def test_only_its_owner_can_read_the_state():
    run("- log: hello")
    assert stat.S_IMODE(JOURNAL.parent.stat().st_mode) == 0o700


def test_another_spec_of_the_same_name_does_not_take_over_a_run(shop):
    Path("other").mkdir()
    words = [f"url={shop['url']}", "--max-requests", "3"]
    cli("run", save(MENDED), *words)
    refused = cli("run", save(MENDED, "other/spec.yaml"), *words)
    assert (refused.returncode, "belongs to another spec" in refused.stderr) == (2, True)


def test_a_second_run_on_the_same_state_is_refused():
    save("- log: begun\n- sleep: 1h")
    with subprocess.Popen([*SCRAPER, "run", "spec.yaml"], stderr=subprocess.PIPE) as first:
        first.stderr.readline()
        second, listed = cli("run", "spec.yaml", "--fresh"), cli("failures", "spec.yaml")
        first.kill()
    assert (second.returncode, listed.returncode) == (2, 0)
    assert "another run is using .scraper/spec" in second.stderr


@pytest.mark.parametrize("change", [b"%s99,1\r\n", b"#%s", b"%.0s"])
def test_an_output_edited_by_hand(shop, change):
    run(MENDED, shop, max_requests=8)
    written = Path("products.csv").read_bytes()
    Path("products.csv").write_bytes(change % written)
    with pytest.raises(Refused, match=r"products\.csv"):
        run(MENDED, shop)
    assert Path("products.csv").read_bytes() == change % written
    Path("products.csv").write_bytes(written)
    assert run(MENDED, shop).summary.rows == len(names()) == 20


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database" * 500,
        lambda data: data[: len(data) // 2],
        lambda data: data[:8192] + b"\xff" * 16384 + data[24576:],
        lambda data: data.replace(b'"last_id"', b"\0" * 9),
        lambda data: data.replace(b'"map":{"', b'"map"!!!'),
    ],
)
def test_a_damaged_journal(shop, damage):
    words = ["run", save(MENDED), f"url={shop['url']}"]
    cli(*words, "--max-requests", "8")
    written = Path("products.csv").read_bytes()
    JOURNAL.write_bytes(damage(JOURNAL.read_bytes()))
    refused = cli(*words)
    assert (refused.returncode, "Traceback" in refused.stderr) == (2, False)
    assert "is damaged" in refused.stderr
    assert Path("products.csv").read_bytes().startswith(written)
    assert cli(*words, "--fresh").returncode == 0
    assert names() == list(range(20))
    assert any(p.read_bytes().startswith(written) for p in JOURNAL.parent.glob("replaced/*/*"))


def test_a_newer_format_is_refused_even_with_fresh():
    run("- log: hello")
    with closing(sqlite3.connect(JOURNAL)) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(Refused, match=r"format 99.*Upgrade"):
        run("- log: hello", mode="fresh")


@pytest.mark.parametrize("room", [10_000, 200_000, 2_500_000])
def test_a_full_disk(room):
    save("""
        - each: ${range(4000)}
          concurrency: 100
        - sleep: 10ms
        - {write: out.jsonl, from: {n: "${item}", filler: "${pad('', 700)}"}}
    """)

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    stopped = cli("run", "spec.yaml", preexec_fn=fill)
    assert (stopped.returncode, "Traceback" in stopped.stderr) == (3, False)
    assert "Nothing is lost" in stopped.stderr
    assert cli("run", "spec.yaml").returncode == 0
    assert sorted(row["n"] for row in read_jsonl("out.jsonl")) == list(range(4000))


def without_privileges(*words):
    # Root may write anywhere, unless it gives up the capability to.
    drop = ["setpriv", "--bounding-set", "-dac_override"] if os.geteuid() == 0 else []
    return subprocess.run([*drop, *SCRAPER, *words], capture_output=True, text=True)


@pytest.mark.parametrize(("locked", "code"), [(".", 3), ("out", 2)])
def test_a_read_only_folder(locked, code):
    Path("out").mkdir()
    save("- {write: out/rows.jsonl, from: 1}")
    Path(locked).chmod(0o555)
    refused = without_privileges("run", "spec.yaml")
    Path(locked).chmod(0o755)
    assert (refused.returncode, "Traceback" in refused.stderr) == (code, False)
    assert "ermission" in refused.stderr
    assert without_privileges("run", "spec.yaml").returncode == 0
    assert read_jsonl("out/rows.jsonl") == [1]
