import pytest

from tests.upgrade.folders import STATE


@pytest.fixture(params=["sqlite", "postgres"])
def state(request):
    return request.getfixturevalue("database") if request.param == "postgres" else str(STATE)
