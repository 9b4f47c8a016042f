import json
import os
import signal
import stat
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from scraper.daemon.activity import MAX_BEHIND_BYTES, Follower
from scraper.daemon.client import Client, DaemonError
from tests.daemon.jobs import errors, listener, reaches
from tests.postgres import PASSWORD, query
from tests.support import cli, read_jsonl, spec_text, until

CRAWL = """
args: {url: {as: url}}
graphs:
  start:
    - fetch: ${url}
    - follow: a
      to: page
  page:
    - fetch: ${url}
    - extract: {title: h1}
    - log: found ${item.title}
    - write: crawl.jsonl
"""


@pytest.fixture(scope="module")
def http(daemon):
    with httpx.Client(base_url=daemon.client.url, trust_env=False) as client:
        yield client


@pytest.fixture(scope="module")
def bearer(daemon):
    return {"Authorization": f"Bearer {daemon.client.token}"}


@pytest.fixture(scope="module")
def ear(daemon):
    return daemon.client.submit("ear", listener("ear"))["name"]


def refusal(call, *words, **options):
    with pytest.raises(DaemonError) as caught:
        call(*words, **options)
    return caught.value


def metrics_of(job, http, bearer):
    return {
        sample.name: sample.value
        for family in text_string_to_metric_families(http.get("/metrics", headers=bearer).text)
        for sample in family.samples
        if sample.labels == {"name": job}
    }


def test_a_crawl_is_counted_and_its_failures_retried(daemon, site, http, bearer):
    client = daemon.client
    site.pages |= {"/": "<a href=/1></a><a href=/2></a><a href=/3></a>", "/1": "<h1>one</h1>"}
    assert "the arg `url` has no default" in str(refusal(client.submit, "crawl", CRAWL))
    assert not (daemon.folder / "crawl.yaml").exists()

    client.submit("crawl", CRAWL, args={"url": site.url})
    assert reaches(daemon, "crawl", "finished")["summary"]["failed"] == 2
    graph = client.get("crawl", "graph")
    assert [(node["kind"], node["arrived"], node["failed"]) for node in graph["nodes"]] == [
        ("fetch", 1, 0),
        ("follow", 1, 0),
        ("fetch", 3, 2),
        ("extract", 1, 0),
        ("log", 1, 0),
        ("write", 1, 0),
    ]
    assert len(graph["edges"]) == 5
    [group] = client.get("crawl", "failures")
    assert (group["cause"], group["count"]) == ("HTTP 404 Not Found", 2)
    [host] = client.get("crawl", "traffic")["hosts"]
    assert host["requests"] == len(site.requests)
    assert client.get("crawl", "rows") == [
        {"kind": "output", "name": "crawl.jsonl", "table": None, "rows": [{"title": "one"}]}
    ]
    assert "found one" in [line["message"] for line in client.get("crawl", "logs")]
    assert sum(step["pages"] for step in client.get("crawl", "throughput", step=60)) == 2
    shown = cli("jobs", "failures", "crawl", cwd=daemon.folder).stdout
    assert "`fetch` failed 2 times [http]: HTTP 404" in shown

    site.pages |= {"/2": "<h1>two</h1>", "/3": "<h1>three</h1>"}
    client.retry("crawl")
    assert reaches(daemon, "crawl", "finished")["summary"]["failed"] == 0
    assert client.get("crawl", "failures") == []
    titles = sorted(row["title"] for row in read_jsonl(daemon.folder / "crawl.jsonl"))
    assert titles == ["one", "three", "two"]
    metrics = metrics_of("crawl", http, bearer)
    assert (metrics["scraper_job_rows_total"], metrics["scraper_job_failures_total"]) == (3, 2)

    client.remove("crawl")
    assert refusal(client.job, "crawl").status == 404
    assert not (daemon.folder / "crawl.yaml").exists()
    assert (daemon.folder / "crawl.jsonl").exists()


def test_workers_and_their_nodes_are_shown(daemon, site):
    site.pages["/"] = "".join(f"<a href=/page?{n}></a>" for n in range(40))
    site.pages["/page"] = "<h1>page</h1>"
    text = CRAWL.replace("  start:\n", "  start:\n    - every: 50ms\n").replace("crawl.", "crew.")
    daemon.client.submit("crew", text, args={"url": site.url}, workers=2)

    def done_by_the_worker():
        summary = daemon.client.job("crew")["summary"]
        return summary and any(worker["done"] for worker in summary["workers"][1:])

    until(done_by_the_worker)
    assert len(daemon.client.job("crew")["summary"]["workers"]) == 2
    rows = daemon.client.stop("crew")["summary"]["rows"]
    assert daemon.client.get("crew", "graph")["nodes"][-1]["arrived"] == rows


def test_workers_on_postgresql_are_listed_and_its_password_is_not(daemon, database, http, bearer):
    client, text = daemon.client, spec_text("- every: 1h\n- fail: on purpose")
    refused = refusal(client.submit, "far", text, state=database.replace(PASSWORD, PASSWORD + "x"))
    assert "password authentication failed" in str(refused)
    shown = [
        refused,
        client.submit("far", text, state=f"{database}?password={PASSWORD}", workers=2),
    ]
    until(lambda: len((client.job("far")["summary"] or {}).get("workers", [])) == 2)
    assert until(lambda: client.get("far", "failures"))[0]["count"] == 1
    assert query(database, "SELECT count(*) FROM scraper_far.workers") == [(2,)]

    described = cli("jobs", "show", "far", cwd=daemon.folder)
    assert described.stdout.count("\n  worker ") == 2
    shown += [described, cli("jobs", "--json", cwd=daemon.folder), client.stop("far")]
    shown += [client.get("far", view) for view in ("graph", "failures", "logs", "traffic", "rows")]
    shown += [http.get(path, headers=bearer).text for path in ("/api/jobs", "/health", "/metrics")]
    shown.append((daemon.folder / "daemon.log").read_text())
    assert [each for each in map(str, shown) if PASSWORD in each] == []
    masked = f"{database.replace(f':{PASSWORD}', '')}?password="
    assert client.job("far")["settings"]["state"] == masked
    client.remove("far")


def test_a_refused_fresh_start_leaves_the_run_as_it_was(daemon):
    client, text = daemon.client, listener("stay").replace("stay.jsonl", "stay.db\n      table: t")
    client.submit("stay", text)
    client.push("stay", "numbers", [{"n": 1}])
    reaches(daemon, "stay", "waiting", lambda job: job["summary"]["rows"])
    (daemon.folder / "stay.yaml").write_text(text.replace("edition: 1", "edition: 1, more: 2"))
    assert "no column for `more`" in str(refusal(client.start, "stay", fresh=True))
    client.push("stay", "numbers", [{"n": 2}])
    job = reaches(daemon, "stay", "waiting", lambda job: job["summary"]["rows"] == 2)
    assert job["summary"]["resumed"]
    client.remove("stay")


def test_pushed_events_are_stored_and_followed(daemon, ear):
    client = daemon.client
    assert client.get(ear, "streams") == [{"name": "numbers", "shape": "{n: int}", "is_open": True}]
    client.push(ear, "numbers", [{"n": 0}])
    until(lambda: len(client.get(ear, "rows")) == 2)
    rows = client.follow(ear, output="ear.jsonl", last=1)
    assert next(rows) == {"n": 0, "edition": 1}
    assert refusal(client.push, ear, "numbers", [{"n": -1}, {"n": "x"}]).status == 422
    assert "did you mean `numbers`" in str(refusal(client.push, ear, "number", []))

    client.push(ear, "numbers", [{"n": n} for n in range(1, 2001)])
    assert [next(rows)["n"] for _ in range(2000)] == [*range(1, 2001)]
    # Only committed rows are shown.
    assert len(read_jsonl(daemon.folder / "ear.jsonl")) == 2001
    rows.close()
    frame = client.frame(ear, stream="numbers", last=3, seconds=0)
    assert frame["n"].tolist() == [1998, 1999, 2000]


def test_a_pushed_number_that_is_wanted_as_text_keeps_its_digits(daemon):
    daemon.client.submit("digits", listener("digits").replace("n: int", "n: str"))
    cli("jobs", "push", "digits", "numbers", '{"n": 1.10}', cwd=daemon.folder)
    assert next(daemon.client.follow("digits", output="digits.jsonl", last=1))["n"] == "1.10"
    daemon.client.remove("digits")


def test_the_command_pushes_and_lists(daemon):
    (draft := daemon.folder / "drafts" / "shell.yaml").parent.mkdir()
    draft.write_text(listener("shell"))
    assert cli("jobs", "submit", draft, "--folder", daemon.folder).returncode == 0
    with ThreadPoolExecutor() as pool:

        def jobs(*words, **options):
            return pool.submit(cli, "jobs", *words, cwd=daemon.folder, **options)

        pushed = jobs("push", "shell", "numbers", input='{"n": 1}\r\n\n{"n": 2}')
        listed, wrong = jobs(), jobs("stop", "shel")
    assert pushed.result().stderr == "2 events stored.\n"
    assert listed.result().stdout.split()[:2] == ["JOB", "STATUS"]
    assert "\nshell " in listed.result().stdout
    assert wrong.result().returncode == 2
    assert "did you mean `shell`" in wrong.result().stderr


def test_a_finite_spec_with_streams_of_its_own_finishes_and_is_counted(daemon, http, bearer):
    text = listener("own") + '  start: [each: "${[1, 2]}", {emit: numbers, from: {n: "${item}"}}]'
    daemon.client.submit("own", text)
    assert reaches(daemon, "own", "finished")["summary"]["rows"] == 2
    assert refusal(daemon.client.push, "own", "numbers", []).status == 409
    # It ends without ever waiting for anything.
    assert sum(step["rows"] for step in daemon.client.get("own", "throughput")) == 2
    assert metrics_of("own", http, bearer)["scraper_job_rows_total"] == 2


def test_a_finished_job_stays_finished_after_an_edit_that_cannot_begin(daemon):
    text = spec_text("- write: table.csv\n  from: {a: 1}\n  append: true")
    daemon.client.submit("table", text)
    reaches(daemon, "table", "finished")
    (daemon.folder / "table.yaml").write_text(text.replace("{a:", "{b:"))
    assert "table.csv" in str(refusal(daemon.client.start, "table"))
    assert "table.csv" in errors(reaches(daemon, "table", "finished", errors))[0]
    assert [each["outcome"] for each in daemon.client.get("table", "history")] == ["ok"]


@pytest.mark.skipif(not hasattr(signal, "SIGRTMIN"), reason="every signal here has a name")
def test_a_job_that_dies_of_a_nameless_signal_is_restarted(daemon):
    daemon.client.submit("struck", listener("struck"))
    os.kill(reaches(daemon, "struck", "waiting")["pid"], signal.SIGRTMIN + 1)
    reaches(daemon, "struck", "waiting", lambda job: job["restarts"] == 1)
    daemon.client.remove("struck")


def test_a_submitted_edit_keeps_the_permissions_of_the_spec(daemon):
    daemon.client.submit("private", spec_text("- log: one"))
    file = daemon.folder / "private.yaml"
    file.chmod(0o600)
    daemon.client.submit("private", spec_text("- log: two"))
    assert "two" in file.read_text()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    daemon.client.remove("private")


def test_a_follower_that_does_not_read_is_told_what_it_missed():
    follower, line = Follower(("output", "rows")), json.dumps("x" * 100_000).encode()
    for _ in range(300):
        follower.add([line])
    data = follower.take()
    *rows, gap = map(json.loads, data.splitlines())
    assert len(data) < MAX_BEHIND_BYTES + 2 * len(line)
    assert len(rows) + gap["missed"] == 300


def test_every_path_needs_the_token(daemon, http, bearer):
    described = http.get("/api/openapi.json", headers=bearer).json()["paths"]
    assert {"/api/jobs/{name}/follow", "/health", "/metrics"} <= described.keys()
    for path, methods in {**described, "/": ["get"], "/api/openapi.json": ["get"]}.items():
        for method in methods:
            for headers in ({}, {"Authorization": "Bearer wrong"}):
                assert http.request(method, path, headers=headers).status_code == 401
    token = daemon.folder / ".scraper/.daemon/token"
    assert stat.S_IMODE(token.stat().st_mode) == 0o600
    assert token.read_text() not in (daemon.folder / "daemon.log").read_text()


def test_the_link_opens_the_page_and_its_cookie_nothing_else(daemon):
    with httpx.Client(base_url=daemon.client.url, trust_env=False) as browser:
        welcome = browser.get(daemon.link)
        assert welcome.headers["Location"] == f"/#token={daemon.client.token}"
        assert daemon.client.token not in welcome.headers["Set-Cookie"]
        page = browser.get("/")
        assert page.status_code == 200
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]
        assert browser.get("/api/jobs").status_code == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "site.example"}, 403),
        ({"Origin": "http://site.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_other_sites_are_turned_away(http, bearer, headers, status):
    assert http.get("/health", headers=bearer | headers).status_code == status


@pytest.mark.parametrize(
    "name", ["..", "../outside", ".hidden", "a/b", "a\0b", "x" * 101, "語" * 82]
)
def test_a_name_cannot_leave_the_folder(daemon, name):
    assert 400 <= refusal(daemon.client.submit, name, spec_text("- log: hello")).status < 500
    assert not (daemon.folder.parent / "outside.yaml").exists()


def test_bad_requests_are_explained(daemon, ear, http, bearer):
    assert "workers" in str(refusal(daemon.client.submit, ear, workers=0))
    assert "wrokers" in str(refusal(daemon.client.submit, ear, wrokers=2))
    assert "status" in str(refusal(daemon.client.jobs, "asleep"))
    push = f"/api/jobs/{ear}/streams/numbers"
    assert http.post(push, json=[{"n": 10**30}], headers=bearer).status_code == 422
    assert daemon.client.job(ear)["restarts"] == 0


def test_one_daemon_has_a_folder(daemon, tmp_path):
    second = cli("daemon", daemon.folder, "--port=0")
    assert (second.returncode, "another daemon is running" in second.stderr) == (2, True)
    with pytest.raises(Exception, match="no daemon is running"):
        Client(tmp_path)
