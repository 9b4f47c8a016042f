"""Ways to see what the checker and its commands print."""

import io
import os
from contextlib import redirect_stderr, redirect_stdout
from subprocess import CompletedProcess
from unittest.mock import patch

import pytest

from scraper import Spec
from scraper.cli.main import main
from scraper.lang.render import render

# With UPDATE=1, the tests rewrite the expected output. Read the diff before keeping it.
IS_UPDATING = bool(os.environ.get("UPDATE"))


def report(path):
    return "".join(f"{render(each)}\n" for each in Spec.load(path).diagnostics)


def command(*words):
    """As `cli`, but in this process, which is much quicker."""
    out, err = io.StringIO(), io.StringIO()
    with (
        patch("sys.argv", ["scraper", *map(str, words)]),
        patch("scraper.cli.main.gc"),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as exit,
    ):
        main()
    return CompletedProcess(words, exit.value.code, out.getvalue(), err.getvalue())
