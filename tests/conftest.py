import os
import socket

import pytest

from tests.mail import mailbox  # noqa: F401
from tests.postgres import database, pooled, postgres  # noqa: F401
from tests.remote_servers import lead_clouds_to, moto, s3, s3_client, sftp  # noqa: F401
from tests.support import Site

_NOWHERE = socket.socket()


def pytest_configure():
    """The tests' requests must not reach a proxy or a cloud that this machine happens to name."""
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        os.environ.pop(name, None)
        os.environ.pop(name.upper(), None)
    for name in [name for name in os.environ if name.startswith(("AWS_", "GOOGLE_", "AZURE_"))]:
        del os.environ[name]
    # Bound and not listening, so a test that reaches for a cloud without a fixture is refused.
    _NOWHERE.bind(("127.0.0.1", 0))
    lead_clouds_to(os.environ, f"http://127.0.0.1:{_NOWHERE.getsockname()[1]}")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def site():
    with Site() as running:
        yield running
