import os

import pytest

from tests.postgres import database, pooled, postgres  # noqa: F401
from tests.support import Site


def pytest_configure():
    """The tests' requests must not go through a proxy that this machine happens to name."""
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        os.environ.pop(name, None)
        os.environ.pop(name.upper(), None)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def site():
    with Site() as running:
        yield running
