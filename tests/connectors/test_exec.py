import os
import select
from pathlib import Path

import pytest

from tests.connectors.support import doomed
from tests.support import codes, run, save, until

pytestmark = pytest.mark.usefixtures("folder")

# A grandchild that holds the pipe `alive` open for as long as it lives.
LINGERING = "[sh, -c, '(touch started; sleep 60) > alive & wait']"


@pytest.fixture
def has_died(folder):
    os.mkfifo("alive")
    pipe = os.open("alive", os.O_RDONLY | os.O_NONBLOCK)
    yield lambda: Path("started").exists() and select.select([pipe], [], [], 20)[0] == [pipe]
    os.close(pipe)


def failure(spec, **options):
    (group,) = run(spec, **options).failures
    return group.kind, group.cause


def test_input_output_and_allowed_codes():
    spec = """
    - exec: [sh, -c, "cat; echo oh >&2; exit 3"]
      stdin: {a: [1]}
      allow: [3]
    """
    assert run(spec).result["result"] == {"stdout": '{"a":[1]}\n', "stderr": "oh\n", "code": 3}


def test_large_input_flows_through_or_is_left_unread():
    spec = """
    args: {text: ""}
    graphs:
      start:
        - {exec: ["true"], stdin: "${text}"}
        - {exec: [cat], stdin: "${text}"}
    """
    text = "é" * 1_000_000
    assert run(spec, {"text": text}).result["result"]["stdout"] == text


def test_data_stays_one_argument():
    spec = """
    - let: {text: "a b; $(touch pwned) *", more: [-x, y z]}
    - exec: [printf, "[%s]", "${text}", "n=${text}", --, "${more}"]
    """
    text = "a b; $(touch pwned) *"
    assert run(spec).result["result"]["stdout"] == f"[{text}][n={text}][--][-x][y z]"


@pytest.mark.parametrize(
    ("spec", "kind", "cause"),
    [
        ("- exec: [sh, -c, exit 2]", "io", "`sh` exited with 2"),
        ("- exec: [sh, -c, kill $$]", "io", "signal 15"),
        ("- exec: [no-such-program]", "io", "No such file"),
        ('- exec: [echo, "a\\0"]', "io", "null byte"),
        ("- each: [--version]\n- exec: [ls, '${item}']", "io", "pass for an option"),
        ("- {exec: ['yes'], max_size: 1MB}", "overrun", "1,000,000 bytes"),
        ("- {exec: [sleep, 60], timeout: 50ms}", "overrun", "0.05s"),
    ],
)
def test_failures(spec, kind, cause):
    found_kind, found_cause = failure(spec)
    assert found_kind == kind
    assert cause in found_cause


@pytest.mark.parametrize(
    ("argv", "code"),
    [
        ("[]", "bad-value"),
        ("['${item}']", "bad-value"),
        ("['/bin/${item}']", "bad-value"),
        ("[bash, -ec, 'echo ${item}']", "bad-value"),
        ("[/bin/bash, -euo, pipefail, -c, 'echo ${item}']", "bad-value"),
        ("[env, A=1, python3, -u, -W, error, -c, '${item}']", "bad-value"),
        ("[sh, -c, --, '${item}']", "bad-value"),
        ("[echo, '${env.KEY}']", "secret-leak"),
    ],
)
def test_data_cannot_choose_what_runs(argv, code):
    assert codes(f"env: [KEY]\ngraphs:\n  start:\n  - each: [ls]\n  - exec: {argv}") == [code]


@pytest.mark.parametrize("argv", ["python, tool.py, -c", "sh, -c, 'echo $1', --", "ssh, -c"])
def test_data_may_follow_a_script(argv):
    assert codes(f"- each: [ls]\n- exec: [{argv}, '${{item}}']") == []


def test_secrets_are_passed_only_when_asked_and_come_back_masked(monkeypatch):
    monkeypatch.setenv("KEY", "swordfish")
    monkeypatch.setenv("PLAIN", "plain")
    spec = """
    env: [KEY]
    graphs:
      start:
        - exec: [sh, -c, 'echo "$PLAIN,$KEY,$GIVEN"; printf %s "$GIVEN" > given']
          env: {GIVEN: "${env.KEY}"}
    """
    assert run(spec).result["result"]["stdout"] == "plain,,***\n"
    assert Path("given").read_text() == "swordfish"


def test_only_so_many_run_at_once():
    spec = """
    - each: ${range(0, 6)}
    - exec: [sh, -c, "mkdir lock && sleep 0.02 && rmdir lock"]
      concurrency: 1
    """
    assert run(spec).ok


def test_cancelling_kills_all_descendants(has_died):
    spec = f"""
    - fork:
        - [exec: {LINGERING}]
        - [exec: [sh, -c, "until [ -e started ]; do sleep 0.01; done; exit 1"]]
    """
    assert failure(spec)[0] == "io"
    assert has_died()


def test_a_kill_of_the_run_kills_all_descendants(has_died):
    with doomed(save(f"- exec: {LINGERING}")):
        until(Path("started").exists)
    assert has_died()


def test_output_that_is_not_utf8_is_a_failure_and_not_a_damaged_value():
    Path("latin.txt").write_bytes("café".encode("latin1"))
    [group] = run("- exec: [cat, latin.txt]\n- log: ${result.stdout}").failures
    assert (group.kind, group.cause) == ("convert", "the output of `cat` is not UTF-8")
    assert run("- exec: [sh, -c, 'cat latin.txt >&2']").ok
