from contextlib import ExitStack

import pytest

from scraper.web import retries
from tests.rawserver import RawServer


@pytest.fixture
def serve(monkeypatch):
    """Starts raw servers. They run on the real clock, so back-off is made short."""
    monkeypatch.setattr(retries, "_FIRST_BACK_OFF", 0.002)
    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(RawServer(*args, **options))
