"""The daemon as docs/deploying.md sets it up: with PostgreSQL, and behind a proxy with TLS."""

import re
import ssl
import threading
from pathlib import Path

import httpx
import trustme

from benchmarks import nginx
from benchmarks.daemon_soak import Daemon
from tests.daemon.jobs import listener, reaches
from tests.postgres import PASSWORD, query
from tests.support import cli, read_jsonl, require, until

DEPLOYING = Path(__file__).parents[2] / "docs/deploying.md"
CRAWL = """
args: {url: {as: url}}
graphs:
  start:
    - fetch: ${url}
    - follow: a
      to: page
  page:
    - fetch: ${url}
    - extract: {n: {css: h1, as: int}}
    - write: rows.jsonl
      append: true
"""


def test_a_job_in_postgresql_outlasts_kills_and_is_mended_and_retried(
    folder, site, postgres, database
):
    gate = threading.Event()
    site.pages |= {f"/{n}": f"<h1>{n}</h1>" for n in range(8)}
    site.pages["/"] = "".join(f"<a href=/{n}></a>" for n in range(10))
    site.pages |= {"/8": "<h2>8</h2>", "/9": lambda request: gate.wait(100) and "<h1>9</h1>"}
    with Daemon(folder) as daemon:
        daemon.client.submit("far", CRAWL, args={"url": site.url}, state=database)
        until(lambda: Path("rows.jsonl").exists() and read_jsonl("rows.jsonl"))
        daemon.restart()
        reaches(daemon, "far", "running", lambda job: job["pid"])
        postgres.restart()
        gate.set()
        assert reaches(daemon, "far", "finished")["troubles"] == ["1 flow failed"]
        assert daemon.client.get("far", "failures")[0]["examples"][0]["url"].endswith("/8")
        assert query(database, "SELECT count(*) FROM scraper_far.flows") == [(1,)]

        daemon.client.submit("far", CRAWL.replace("h1", "'h1, h2'"))
        daemon.restart()
        assert daemon.client.job("far")["pending_edit"]["choices"] == ["retry", "run"]
        daemon.client.retry("far")
        assert reaches(daemon, "far", "finished")["troubles"] == []
        history = daemon.client.get("far", "history")
    runs = [(e["kind"], e["outcome"], e["rows"]) for e in history if e["kind"] != "crash"]
    assert runs == [("retry", "ok", 10), ("run", "troubled", 9)]
    assert sorted(row["n"] for row in read_jsonl("rows.jsonl")) == [*range(10)]
    assert not list(folder.glob(".scraper/far/*.sqlite"))
    assert PASSWORD not in f"{history}{Path('daemon.log').read_text()}"


def test_behind_nginx_with_tls(folder, monkeypatch):
    require(nginx.NGINX, "nginx")
    authority, name = trustme.CA(), "jobs.example"
    certificate = authority.issue_cert(name, "127.0.0.1")
    certificate.private_key_and_cert_chain_pem.write_to_path(folder / "site.pem")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trusting = ssl.create_default_context(cafile=folder / "ca.pem")
    location = re.search(r"```nginx\n(.*?)```", DEPLOYING.read_text(), re.DOTALL)[1]
    with Daemon(folder, "--allow-host", name) as daemon:
        location, token = (
            location.replace("http://127.0.0.1:7227", daemon.client.url),
            daemon.client.token,
        )
        with (
            nginx.serve(folder, ["127.0.0.1"], folder / "site.pem", location=location) as (url,),
            httpx.Client(base_url=url, verify=trusting, trust_env=False, timeout=90) as browser,
        ):
            host = f"{name}:{browser.base_url.port}"
            browser.headers.update({"Host": host, "Origin": f"https://{host}"})
            welcome = browser.get("/", params={"token": token})
            assert welcome.headers["Location"] == f"/#token={token}"
            assert "secure" in welcome.headers["Set-Cookie"].lower().split("; ")
            assert browser.get("/").status_code == 200
            assert browser.get("/api/jobs").status_code == 401

            browser.headers["Authorization"] = f"Bearer {token}"
            for stranger in ({"Host": "other.example"}, {"Origin": "https://other.example"}):
                assert browser.get("/api/jobs", headers=stranger).status_code == 403
            # Above nginx's own limit for a body.
            padded = "x" * 2_000_000
            assert browser.post("/api/jobs/no/streams/s", json=[padded]).status_code == 404
            assert browser.put("/api/jobs/ear", json={"text": listener("ear")}).status_code == 200
            with browser.stream("GET", "/api/jobs/ear/follow?output=ear.jsonl") as following:
                lines = following.iter_lines()
                browser.post("/api/jobs/ear/streams/numbers", json=[{"n": 1}]).raise_for_status()
                assert next(filter(None, lines)) == '{"value":{"n":1,"edition":1}}'

            monkeypatch.setenv("SCRAPER_TOKEN", token)
            monkeypatch.delenv("SSL_CERT_FILE", raising=False)
            assert "CERTIFICATE_VERIFY_FAILED" in cli("jobs", "--url", url).stderr
            monkeypatch.setenv("SSL_CERT_FILE", str(folder / "ca.pem"))
            assert "\near " in cli("jobs", "--url", url).stdout
