"""Amazon S3, Google Cloud Storage and Azure Blob Storage, with credentials from the environment."""

import errno
import mimetypes
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import IO, Any

from obstore import exceptions
from obstore.store import from_url

from scraper.remote.address import Address
from scraper.values.secrets import SHORTEST_DISTINCT, Vault

_RETRY: Any = {
    "max_retries": 8,
    "retry_timeout": timedelta(minutes=5),
    "backoff": {
        "init_backoff": timedelta(seconds=1),
        "max_backoff": timedelta(seconds=10),
        "base": 2,
    },
}
_STALL = timedelta(minutes=2)
_IS_CREDENTIAL = re.compile(r"(?:AWS|GOOGLE|AZURE)_.*(?:KEY|SECRET|TOKEN)").match
_CAUSES: dict[type, tuple[int, str]] = {
    exceptions.PermissionDeniedError: (errno.EACCES, "access is denied"),
    exceptions.UnauthenticatedError: (errno.EIO, "the credentials were not accepted"),
    exceptions.InvalidPathError: (errno.EINVAL, "that is not the name of an object"),
    exceptions.NotFoundError: (errno.ENOENT, "there is no such bucket or object"),
    FileNotFoundError: (errno.ENOENT, "there is no such bucket or object"),
}


class Bucket:
    def __init__(self, root: Address) -> None:
        self._url = str(root)
        self._made: tuple[dict[str, str], Any] | None = None

    def version(self, path: str) -> str | None:
        try:
            with self._store() as store:
                found = store.head(path)
        except FileNotFoundError:
            return None
        return f"{found['e_tag']} {found['size']} {found['last_modified']}"

    def get(self, path: str, file: IO[bytes]) -> None:
        with self._store() as store:
            file.writelines(store.get(path).stream(min_chunk_size=1 << 20))

    def put(self, file: IO[bytes], path: str) -> None:
        kind, packing = mimetypes.guess_type(path)
        kind = "application/gzip" if packing == "gzip" else None if packing else kind
        attributes = {"Content-Type": kind or "application/octet-stream"}
        with self._store() as store:
            store.put(path, file, attributes=attributes, max_concurrency=4)

    def names_in(self, folder: str) -> tuple[list[str], list[str]]:
        with self._store() as store:
            found = store.list_with_delimiter(folder or None)
        paths = found["common_prefixes"], [each["path"] for each in found["objects"]]
        # A console makes an empty object with a folder's own name.
        folders, files = (
            [p[len(folder) :] for p in each if p.startswith(folder)] for each in paths
        )
        return folders, files

    @contextmanager
    def _store(self) -> Iterator[Any]:
        """The store holds connections and tokens, so it is kept while the settings stay."""
        settings = {k: v for k, v in os.environ.items() if k.startswith(("AWS", "GOOGLE", "AZURE"))}
        try:
            if not self._made or self._made[0] != settings:
                self._made = settings, self._new_store()
            yield self._made[1]
        except (exceptions.BaseError, OSError, ValueError) as error:
            if getattr(error, "errno", None):  # It is the local file's.
                raise
            code, cause = _CAUSES.get(type(error)) or (errno.EIO, _cause_of(error, settings))
            raise OSError(code, cause) from None

    def _new_store(self) -> Any:
        # Plain HTTP is used only if the user has set such an endpoint.
        client: Any = {"allow_http": True, "timeout": timedelta(days=1), "read_timeout": _STALL}
        return from_url(self._url, client_options=client, retry_config=_RETRY)


def _cause_of(error: Exception, settings: dict[str, str]) -> str:
    """A server's answer may repeat a key, and the query of a URL may be a token."""
    text = str(error).partition("\n\nDebug source")[0]
    code = re.search(r"<Code>(\w+)</Code>", text)
    text = re.sub(r"(?s)<\?xml.*|<Error>.*|(?<=\S)\?\S+", "", text) + (code[1] if code else "")
    secrets = Vault({name: value for name, value in settings.items() if _IS_CREDENTIAL(name)})
    return " ".join(secrets.mask(text, SHORTEST_DISTINCT).split())[:500]
