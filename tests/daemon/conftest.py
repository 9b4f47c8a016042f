import pytest

from benchmarks.daemon_soak import Daemon


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    """One for a module's tests, whose jobs have names of their own."""
    with Daemon(tmp_path_factory.mktemp("jobs")) as running:
        yield running
