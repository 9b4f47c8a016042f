import argparse
import textwrap
from pathlib import Path

import pytest

from scraper.cli import test as command
from tests.support import save


@pytest.fixture
def scraper_test(folder, capsys):
    """Save a spec and its experiment, if given, and run the command on them in this process."""

    def call(spec=None, experiment=None, *flags, path="a.test.yaml"):
        if spec:
            save(spec)
        if experiment is not None:
            Path(path).write_text("spec: spec.yaml\n" + textwrap.dedent(experiment).lstrip("\n"))
        parser = argparse.ArgumentParser()
        command.declare(parser)
        code = command.perform(parser.parse_args([path, *flags]))
        return code, *capsys.readouterr()

    return call
