"""`download`: whole files or none, in bounded memory."""

import gzip
import itertools
import os
import resource
import subprocess
import threading
import time
import tracemalloc

import pytest

from tests.rawserver import redirect, response
from tests.support import SCRAPER, cli, run, save
from tests.web.test_responses import COMPRESS, OK

DATA = os.urandom(300_000)


def download(server, options="", path="files/a.bin"):
    return run(f"- download: {server.url()}\n  path: {path}\n  put: file\n  {options}")


@pytest.mark.parametrize(
    "answers",
    [
        [response(DATA)],
        [redirect("/"), (response(DATA * 2)[:-9],), response(b"busy", 503), response(DATA)],
        [OK + b"oops\r\n" + response(DATA).partition(b"\r\n")[2]],
        *([response(pack(DATA), headers={"Content-Encoding": n})] for n, pack in COMPRESS.items()),
    ],
    ids=["plain", "retried", "malformed", *COMPRESS],
)
def test_a_file_arrives_whole(serve, folder, answers):
    server = serve({"/": answers})
    saved = download(server).result["file"]
    assert saved == {"path": "files/a.bin", "url": server.url(), "status": 200, "size": len(DATA)}
    assert [(p.name, p.read_bytes()) for p in (folder / "files").iterdir()] == [("a.bin", DATA)]


def drip(_):
    yield OK + b"\r\n"
    for _ in range(400):
        time.sleep(0.02)
        yield b"x"


@pytest.mark.parametrize(
    ("answer", "options", "kinds"),
    [
        (response(b"no", 404), "", ["http"]),
        (response(b"no", 404), "allow: [404]", []),
        ((response(DATA)[:-9],), "", ["network"]),
        (
            lambda _: itertools.chain([OK + b"\r\n"], itertools.repeat(DATA)),
            "max_size: 1MB",
            ["overrun"],
        ),
        (
            response(gzip.compress(bytes(2_000_000)), 200, {"Content-Encoding": "gzip"}),
            "max_size: 1MB",
            ["overrun"],
        ),
        (drip, "timeout: 1s\n  retries: 0", ["overrun"]),
    ],
    ids=["missing", "allowed", "cut", "endless", "bomb", "dripping"],
)
def test_a_failure_leaves_the_old_file_and_nothing_else(serve, folder, answer, options, kinds):
    (folder / "files").mkdir()
    (folder / "files/a.bin").write_text("old")
    assert [group.kind for group in download(serve({"/": answer}), options).failures] == kinds
    assert [p.read_text() for p in (folder / "files").iterdir()] == ["old"]


def test_a_steady_transfer_may_outlast_the_timeout(serve, folder):
    def steady(_):
        yield OK + b"\r\n"
        for _ in range(6):
            time.sleep(0.1)
            yield DATA

    assert download(serve({"/": steady}), "timeout: 200ms").result["file"]["size"] == 6 * len(DATA)


@pytest.mark.parametrize("encoded", [False, True])
def test_memory_does_not_grow_with_the_file(serve, folder, encoded):
    piece = gzip.compress(bytes(10**6)) if encoded else bytes(10**6)
    head = OK + b"Content-Encoding: gzip\r\n" * encoded + b"\r\n"
    server = serve({"/": [response(), (head, *[piece] * 70)]})
    download(server)
    tracemalloc.start()
    try:
        assert download(server).result["file"]["size"] == 70_000_000
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()
    (folder / "files/a.bin").unlink()


@pytest.mark.parametrize("path", ["${'../' + 'out'}", "taken/a", "."])
def test_a_path_that_cannot_be_used_is_an_io_failure(serve, folder, path):
    (folder / "taken").touch()
    assert download(serve({"/": response(DATA)}), path=path).failures[0].kind == "io"


def test_a_relative_link_says_how_to_make_it_absolute(folder):
    (group,) = run("- each: [/a.jpg]\n- download: ${item}\n  path: a.jpg").failures
    assert "`as: url`" in group.cause


def test_a_full_disk_fails_the_flow(serve, folder):
    server = serve({"/": response(DATA * 10)})
    save(f"- download: {server.url()}\n  path: files/a")
    done = cli(
        "run",
        "spec.yaml",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**6,) * 2),
    )
    assert (done.returncode, "File too large" in done.stderr) == (1, True)
    assert (os.listdir("files"), server.paths.count("/")) == ([], 1)


def test_only_the_first_of_several_files_gets_a_path(serve, folder):
    server = serve({"*": lambda r: response(r.path[-1] * 500_000)})
    outcome = run(f"- each: [1, 2, 3, 4]\n- download: {server.url()}${{item}}\n  path: f/a")
    assert [(group.kind, group.count) for group in outcome.failures] == [("io", 3)]
    assert (os.listdir("f"), len(set((folder / "f/a").read_text()))) == (["a"], 1)


@pytest.mark.parametrize(("links", "second"), [("[a, a]", "new"), ("[a, b]", "old")])
def test_a_path_takes_the_same_url_or_the_same_file_again(serve, folder, links, second):
    server = serve({"/": [response("old"), response(second)]})
    each = f"- each: {links}\n  concurrency: 1\n"
    assert run(f"{each}- download: {server.url()}?${{item}}\n  path: f").ok
    assert (folder / "f").read_text() == second


def test_a_kill_leaves_the_old_file_and_the_next_run_tidies_up(serve, folder):
    half_sent = threading.Event()

    def hang(_):
        yield response(DATA * 2)[: len(DATA)]
        half_sent.set()
        server.closing.wait()

    server = serve({"/": [hang, response(DATA)]})
    (folder / "f").mkdir()
    (folder / "f/a").write_text("old")
    with subprocess.Popen(
        [*SCRAPER, "run", save(f"- download: {server.url()}\n  path: f/a")]
    ) as process:
        half_sent.wait(60)
        process.kill()
    assert ((folder / "f/a").read_text(), len(os.listdir("f"))) == ("old", 2)
    assert cli("run", "spec.yaml").returncode == 0
    assert (os.listdir("f"), (folder / "f/a").read_bytes()) == (["a"], DATA)


def test_a_captcha_does_not_replace_a_file_of_another_kind(serve, folder):
    captcha = response("\n<!DOCTYPE html><title>Human?", headers={"Content-Type": "text/html"})
    server = serve({"/": [response(DATA), captcha]})
    assert download(server, path="a.pdf").ok
    [group] = download(server, path="a.pdf").failures
    assert ("is a web page" in group.cause, (folder / "a.pdf").read_bytes()) == (True, DATA)
    assert download(server, path="a.html").ok
