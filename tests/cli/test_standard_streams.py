"""A run does its work whatever has become of its standard streams."""

import os
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support import SCRAPER, read_jsonl, save, until

pytestmark = pytest.mark.usefixtures("folder")

CHATTY = """
- each: [1, 2, 3]
- log: element ${item}
- write: out.jsonl
  from: ${item}
"""


def in_shell(redirection, **options):
    command = f"exec {shlex.join(SCRAPER)} run spec.yaml {redirection}"
    return subprocess.run(command, shell=True, timeout=100, **options)


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full", "2</dev/null", "<&- >&- 2>&-"])
def test_a_run_needs_no_standard_error(redirection):
    save(CHATTY)
    done = in_shell(redirection, stdout=subprocess.PIPE)
    assert (done.returncode, done.stdout, read_jsonl("out.jsonl")) == (0, b"", [1, 2, 3])


def test_a_run_outlives_the_reader_of_its_log():
    save(CHATTY)
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        assert in_shell("", stderr=pipe).returncode == 0
    assert read_jsonl("out.jsonl") == [1, 2, 3]


def test_no_file_takes_the_number_of_a_closed_stream():
    save("- every: 1h\n- write: out.jsonl\n  from: 1")
    command = f"exec {shlex.join(SCRAPER)} run spec.yaml <&- >&- 2>&-"
    with subprocess.Popen(command, shell=True) as process:
        try:
            until(Path("out.jsonl").exists)
            opened = {os.readlink(f"/proc/{process.pid}/fd/{number}") for number in range(3)}
        finally:
            process.terminate()
    assert (opened, process.returncode) == ({os.devnull}, 128 + signal.SIGTERM)


@pytest.mark.parametrize(("path", "redirection"), [("'-'", ">&-"), ("/dev/stderr", "2>&-")])
def test_rows_for_a_closed_stream_are_an_error(path, redirection):
    save(f"- write: {path}\n  from: 1")
    assert in_shell(redirection, stderr=subprocess.DEVNULL).returncode == 3


def test_a_report_that_does_not_fit_is_an_error():
    with open("/dev/full", "wb") as full:
        done = subprocess.run([*SCRAPER, "--version"], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 3
    assert done.stderr == b"error: cannot write the output: No space left on device\n"
