"""Filling the holes of a text, so that what fills them stays text."""

import os
import re
from collections.abc import Container
from urllib.parse import quote

from scraper.values.failures import Failure
from scraper.values.operations import join_texts
from scraper.values.secrets import Secret, Variable
from scraper.values.sizes import within_size


def percent_encoded(text: str) -> str:
    return quote(text, safe="")


def join_secret(*parts: str | Secret) -> Secret:
    flat: list[str | Variable] = []
    for part in parts:
        flat.extend(part.parts if isinstance(part, Secret) else [part])
    return within_size(Secret(tuple(flat)))


def join_path(untrusted: Container[int], *parts: str) -> str:
    """A path that the parts at the `untrusted` indexes cannot lead upwards, or to another root."""
    path = join_texts(*parts)
    skeleton = "".join("x" if index in untrusted else part for index, part in enumerate(parts))
    if _steps_out(path) > _steps_out(skeleton) or path == "-":
        message = f"the path `{path}` leads out of its folder"
        raise Failure("io", message, cause="a path leads out of its folder")
    return path


def _steps_out(path: str) -> int:
    drive, rest = os.path.splitdrive(path)
    segments = re.split(r"[/\\]", rest)
    return bool(drive or not segments[0]) + segments.count("..")
