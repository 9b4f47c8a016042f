"""A large value is stored once for all flows, and large fields that none reads are dropped."""

import json
import time
from itertools import pairwise
from pathlib import Path

import pytest

from scraper import Refused
from scraper.runtime.durability import frontier, journal
from scraper.store import sql as sql_store
from tests.runtime.crashing import crash_everywhere
from tests.support import cli, read_jsonl, run, save, sql

pytestmark = pytest.mark.usefixtures("folder")

LINKS = 40
NAMES = """'${{str(n): "name " + str(n) for n in range(500)}}'"""
READ = """{write: out.jsonl, from: "${names[item.id] ?? ''}"}"""
LOOKUP = f"""
args: {{url: ""}}
graphs:
  start:
    - let: {{names: {NAMES}}}
    - {{each: [0, 1], put: listing}}
    - fetch: ${{url}}/list?${{listing}}
    - {{follow: a, to: product}}
  product: %s
"""
GET = 'fetch: "${url}", extract: {id: h1}'
ALL_NAMES = sorted(f"name {n}" for n in range(2 * LINKS))


@pytest.fixture
def args(site):
    def listing(request):
        first = LINKS * int(request.path.partition("?")[2])
        links = "".join(f"<a href=/p?{first + n}></a>" for n in range(LINKS))
        return f"<p>all about the listing</p>{links}"

    site.pages |= {"/list": listing, "/p": lambda request: f"<h1>{request.path[3:]}</h1>"}
    return {"url": site.url}


def journal_path():
    (path,) = Path(".scraper").glob("*/journal.sqlite")
    return path


def times_stored(text):
    rows = sql(journal_path(), "SELECT data FROM flows UNION ALL SELECT data FROM shared_values")
    return sum(data.count(text.encode()) for (data,) in rows)


def rows():
    return sorted(read_jsonl("out.jsonl"))


@pytest.mark.parametrize(
    "product",
    [
        f"[{GET}, {READ}]",
        f"[dispatch: [{GET}, {READ}]]",
        f"[{{each: [1], put: n}}, {GET}, {READ}]",
        f"[fork: [[{GET}, {READ}], [let: {{n: 1}}]]]",
        f"[{{try: [dispatch: [], {GET}, {READ}], catch: [{GET}, {READ}]}}]",
        f"""[{{dispatch: [{GET}, {READ.replace("names", "both.names")}, log: "${{[both][0].url}}"],
             with: {{both: {{names: "${{names}}", url: "${{url}}"}}}}}}]""",
    ],
)
def test_a_lookup_behind_links_is_stored_once(args, product):
    assert run(LOOKUP % product, args, max_requests=2).summary.waiting >= LINKS
    assert times_stored('"name 499"') == 1
    run(LOOKUP % product, args, max_requests=10)
    assert times_stored('"name 499"') == 1
    assert run(LOOKUP % product, args).ok
    assert rows() == ALL_NAMES


def test_a_lookup_is_resumed_from_postgresql(args, database):
    text = LOOKUP % f"[{GET}, {READ}]"
    assert run(text, args, max_requests=10, state=database).summary.waiting >= LINKS
    assert run(text, args, state=database).ok
    assert rows() == ALL_NAMES


def test_failed_flows_share_it_and_are_retried_with_it(args):
    broken = LOOKUP % f"[{GET.replace('h1', 'h2')}, {READ}]"
    assert run(broken, args).summary.failed == 2 * LINKS
    assert times_stored('"name 499"') == 1
    assert run(broken.replace("h2", "h1"), mode="retry").ok
    assert rows() == ALL_NAMES


def test_it_is_in_memory_once_after_a_resume(args):
    Path("where.py").write_text(
        "from scraper.api import function\nkept = []\n@function()\n"
        "def address(names: dict[str, str]) -> int:\n    kept.append(names)\n    return id(names)\n"
    )
    product = """[fetch: "${url}", {write: out.jsonl, from: "${address(names)}"}]"""
    text = "plugins: [where.py]" + LOOKUP % product
    run(text, args, max_requests=2)
    assert run(text, args).ok
    assert len(rows()) == 2 * LINKS and len(set(rows())) == 1


def test_equal_json_of_different_types_stays_apart(args):
    text = """
        args: {url: ""}
        graphs:
          start:
            - let:
                times: ${[from_millis(0) for n in range(99)]}
                texts: ${["1970-01-01T00:00:00+00:00" for n in range(99)]}
            - dispatch:
                - fetch: ${url}/p?1
                - fetch: ${url}/p?2
                - {write: out.jsonl, from: "${format_time(times[0], '%Y') + texts[0][4:7]}"}
    """
    run(text, args, max_requests=1)
    assert run(text, args).ok
    assert rows() == ["1970-01"]


def test_values_that_no_flow_names_are_dropped(monkeypatch):
    monkeypatch.setattr(sql_store, "MIN_BYTES_BETWEEN_SWEEPS", 10_000)
    monkeypatch.setattr(journal, "CHECKPOINT_SECONDS", 0)
    text = f"""
        - let: {{names: {NAMES}}}
        - each: ${{range(60)}}
          concurrency: 1
          do:
            - let: {{own: "${{[item for n in range(1000)]}}"}}
            - {{write: first.jsonl, from: "${{item}}"}}
            - sleep: 5ms
            - {{write: out.jsonl, from: "${{names[str(own[0])] ?? ''}}"}}
    """
    stage, counts = sql_store.SqlStore.stage, []

    def counting(store, checkpoint):
        stage(store, checkpoint)
        counts.append(store._db.all("SELECT count(*) FROM shared_values")[0][0])

    monkeypatch.setattr(sql_store.SqlStore, "stage", counting)
    assert run(text).ok
    assert 2 < max(counts) < 15 and any(b < a for a, b in pairwise(counts))


def test_a_carried_flow_keeps_its_values(site, args):
    text = """
        args: {url: "", word: ""}
        graphs:
          start:
            - let: {words: "${[word for n in range(500)]}"}
            - {once: all, across_runs: true}
            - fetch: ${url}/alert
            - {write: out.jsonl, from: "${words[499]}"}
    """
    for word in ("first", "second"):
        assert run(text, args | {"word": word}).summary.failed == 1
    site.pages["/alert"] = ""
    assert run(text, args | {"word": "third"}).ok
    assert rows() == ["first"]


def test_a_secret_in_a_shared_value_is_redacted(site, args):
    site.pages["/echo"] = lambda request: request.headers["X-Pin"] + "." * 2000
    text = """
        args: {url: ""}
        env: [PIN]
        graphs:
          start:
            - {fetch: "${url}/echo", headers: {X-Pin: "${env.PIN}"}}
            - let: {said: "${page.text}"}
            - changed: 1
            - dispatch: [fetch: "${url}/p?${said[:5]}"]
    """
    run(text, args, max_requests=1, env={"PIN": "zqpin"})
    assert times_stored("." * 2000) == 1 and b"zqpin" not in journal_path().read_bytes()
    assert run(text, args, env={"PIN": "zqpin"}).ok
    assert "/p?zqpin" in site.paths

    # With another short value the carried flow cannot be read, and so it is given up.
    text = text.replace("changed: 1", "changed: 2")
    run(text, args, max_requests=1, env={"PIN": "zqpin"})
    assert run(text, args, env={"PIN": "other"}, mode="fresh").summary.failed == 1


def test_every_crash_with_large_values():
    text = f"""
        - let: {{names: {NAMES}}}
        - each: [1, 2]
        - let: {{all: {{n: "${{item}}", names: "${{names}}", unread: "${{keys(names)}}"}}}}
        - dispatch:
            - try:
                - {{write: out.jsonl, from: "${{all.names['7'] ?? ''}}"}}
                - fork:
                    - [{{write: out.jsonl, from: "${{all.names[str(all.n)] ?? ''}}"}}]
                    - [sleep: 1ms]
                - fail: on purpose
              catch: [{{write: out.jsonl, from: "${{all.names['9'] ?? ''}}"}}]
    """
    assert crash_everywhere(text, rows) > 10


def test_workers_are_sent_it_and_send_back_their_own(site, args):
    def slowly(request):
        time.sleep(0 if Path("done").exists() else 0.2)
        return f"<h1>{request.path[3:]}</h1><a href=/p?{int(request.path[3:]) + 1}></a>"

    site.pages["/p"] = slowly
    text = f"""
        args: {{url: ""}}
        graphs:
          start:
            - let: {{names: {NAMES}}}
            - visit: ${{[url + "/p?" + str(n) for n in range(200)]}}
              to: product
          product:
            - fetch: ${{url}}
            - extract: {{id: h1}}
            - let:
                own: {{ids: "${{[item.id for n in range(300)]}}", unread: "${{keys(names)}}"}}
            - dispatch: [{{write: out.jsonl, from: "${{names[own.ids[299]] ?? ''}}"}}]
            - keep: ${{1 // 0 > 0}}
            - {{write: out.jsonl, from: "${{names[own.ids[0]] ?? page.url}}"}}
    """
    options = f"url={site.url}", "--workers", "2", "--stats", "stats.json"
    assert cli("run", save(text), *options).returncode == 1
    assert any(each["done"] for each in json.loads(Path("stats.json").read_text())["workers"])
    assert (times_stored('"name 499"'), times_stored('"498","499"')) == (1, 0)
    assert cli("retry", save(text.replace("page.url", "page.text"))).returncode == 2
    assert cli("retry", save(text.replace("1 // 0", "1"))).returncode == 0
    assert rows() == sorted(2 * [f"name {n}" for n in range(200)])


ONE_FIELD = """
args: {url: ""}
graphs:
  start:
    - fetch: ${url}/list?0
    - {follow: a, to: product, with: {listing: "${page}"}}
  product:
    - {fetch: "${url}", put: product}
    - {write: out.jsonl, from: "${listing.url}"}
"""


def test_links_do_not_keep_the_page_whose_url_they_read(args, monkeypatch):
    admit, bodies = frontier.Frontier.admit, []

    def watched(self):
        admit(self)
        bodies.extend(
            flow.map["listing"].body for flow in self._ready.live if "listing" in flow.map
        )

    monkeypatch.setattr(frontier.Frontier, "admit", watched)
    run(ONE_FIELD, args, max_requests=3)
    assert set(bodies) == {b""} and times_stored("all about the listing") == 0
    for edit in ("listing.text", "[listing][0].url"):
        with pytest.raises(Refused, match=r"`listing.text`.* they did not keep"):
            run(ONE_FIELD.replace("listing.url", edit), args)
    assert run(ONE_FIELD.replace("listing.url", "listing.url + str(listing.status)"), args).ok
    assert len(rows()) == LINKS and rows()[-1] == f"{args['url']}/list?0200"


RECORD = """
- each: [1, 2]
- let:
    shop:
      id: ${item}
      name: tea
      about: {short: green, long: "${[item for n in range(500)]}"}
- dispatch:
    - {write: begun.jsonl, from: 1}
    - try: [{write: begun.jsonl, from: 2}, keep: "${1 // 0 > 0}"]
      catch: [{write: begun.jsonl, from: "${shop.id}"}]
      kinds: [http]
    - {write: out.jsonl, from: "${shop.id + len(shop.about.short)}"}
"""


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (("shop.id + len(shop.about.short)", "shop.name"), ["tea", "tea"]),
        (("len(shop.about.short)", "len(shop['about']?.long)"), None),
        (("len(shop.about.short)", "len([shop.about][0].short)"), None),
        (('"${shop.id}"', '"${len(shop.about.long)}"'), None),
    ],
)
def test_a_mended_spec_can_read_small_fields_but_not_dropped_ones(edit, expected):
    assert run(RECORD).summary.failed == 2
    assert times_stored("2,2,2") == 0
    # The flows are stored again by a retry, and still know what they lack.
    assert run(RECORD, mode="retry").summary.failed == 2
    mended = RECORD.replace("1 // 0", "1").replace(*edit)
    if expected:
        assert run(mended, mode="retry").ok
        assert rows() == expected
    else:
        with pytest.raises(Refused, match=r"`shop.about.long`.* they did not keep"):
            run(mended, mode="retry")


def test_a_small_record_stays_whole():
    small = RECORD.replace("range(500)", "range(5)")
    run(small)
    mended = small.replace("1 // 0", "1").replace("about.short", "about.long")
    assert run(mended, mode="retry").ok
    assert rows() == [6, 7]
