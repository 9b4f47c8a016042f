"""Messages that say what to install when a feature needs an optional package."""

import shlex
from importlib.util import find_spec

from scraper.values.failures import Refused


def how_to_install(extra: str) -> str:
    """Names the extra's packages: that works in any folder, however Scraper was installed."""
    from importlib.metadata import distributions

    listed = [each for own in distributions(name="scraper") for each in own.requires or ()]
    packages = [each.partition(";")[0] for each in listed if each.endswith(f"extra == '{extra}'")]
    words = shlex.join(dict.fromkeys(packages or [f".[{extra}]"]))
    return f"install Scraper's `{extra}` extra: pip install {words}"


def require_extra(feature: str, extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise Refused(f"for {feature}, {how_to_install(extra)}")
