"""Saving the files that requests bring."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import TYPE_CHECKING

from scraper.api import Failure, Flow
from scraper.remote.address import is_remote, parse, without_password
from scraper.runtime.services.web import Web
from scraper.typing.outline import Node
from scraper.values.open_files import stop_if_out_of_files

if TYPE_CHECKING:
    from scraper.web.downloads import Download


@contextmanager
def writing(flow: Flow, path: str) -> Iterator[Download]:
    try:
        is_sent = is_remote(path) and not flow.run.config.is_trial
        with _upload(flow, path) if is_sent else Web.of(flow.run).download_to(path) as file:
            yield file
    except OSError as error:
        stop_if_out_of_files(error)
        cause = f"the file cannot be written: {error.strerror}"
        raise Failure("io", f"{without_password(path)}: {cause}", cause=cause) from None


def _upload(flow: Flow, url: str) -> Download:
    from scraper.remote.storage import storage_of
    from scraper.web.downloads import Download

    storage = storage_of(address := parse(url))
    scratch = flow.run.folder / "remote" / "download"
    return Download(str(scratch), send=lambda file: storage.put(file, address.path))


def reserve_path(flow: Flow, node: Node, path: str, asked: str, content: str) -> None:
    """Fail rather than overwrite what the round has saved from elsewhere.

    The same request may come again after a crash, and the same file under a link signed anew.
    """
    marks = flow.marks(node)
    digests = {content, sha256(flow.run.vault.mask(asked).encode()).hexdigest()}
    if (earlier := marks.get(path)) and digests.isdisjoint(earlier.split()):
        cause = "another URL's file was saved at this path; give each its own, as with `sha256`"
        raise Failure("io", f"{path}: {cause}", cause=cause)
    marks.set(path, " ".join(digests))
