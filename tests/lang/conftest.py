import pytest
import yaml

from scraper.lang import yaml_reader


@pytest.fixture(params=["CBaseLoader", "BaseLoader"], scope="module")
def either_yaml_parser(request):
    """PyYAML comes with libyaml on most machines, and without it on some."""
    if not hasattr(yaml, request.param):
        pytest.skip("PyYAML is installed without libyaml")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(yaml_reader, "Loader", getattr(yaml, request.param))
        yield
