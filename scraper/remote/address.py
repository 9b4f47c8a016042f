"""The URL of a remote file."""

import errno
import re
from typing import NamedTuple

from scraper.values.urls import REMOTE_FILE

# For each scheme: the module that reaches it, and the extra that has that.
LIBRARIES = {
    **dict.fromkeys(["s3", "gs", "az"], ("obstore", "cloud")),
    "sftp": ("paramiko", "sftp"),
}
_BUCKET = re.compile(r"[\w.-]+", re.ASCII)
_SERVER = re.compile(
    r"(?:(?P<user>[^:/]+)@)?(?P<host>\w[\w.-]*|\[[\da-fA-F:.]+\])(?::(?P<port>\d{1,5}))?"
)
_PASSWORD = re.compile(r"(?s)^(\w+://[^:/]*):(?!\d+/).*@")


class Address(NamedTuple):
    scheme: str
    authority: str  # a bucket, a container, or `user@host:port`
    path: str  # without a slash at its start. It is not percent-encoded.

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}/{self.path}"

    @property
    def server(self) -> dict[str, str | None]:
        """The `user`, `host` and `port` of an SFTP server."""
        found = _SERVER.fullmatch(self.authority)
        assert found
        return found.groupdict()


def is_remote(path: str) -> bool:
    return bool(REMOTE_FILE.match(path))


def without_password(path: str) -> str:
    return _PASSWORD.sub(r"\1@", path) if is_remote(path) else path


def parse(url: str) -> Address:
    """Raises `OSError`, as a bad local path would."""
    scheme, _, rest = url.partition("://")
    authority, _, path = rest.partition("/")
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if _PASSWORD.match(url):
        where = "SFTP_PASSWORD" if scheme == "sftp" else "the environment"
        raise _bad(f"a password in a path would be stored; put it in {where}")
    if not (_SERVER if scheme == "sftp" else _BUCKET).fullmatch(authority):
        raise _bad(f"it names no {'server' if scheme == 'sftp' else 'bucket'}")
    if path.rpartition("/")[2] in ("", ".") or re.search(r"[\0-\x1f\x7f\ud800-\udfff]", path):
        raise _bad("that is not the name of a file")
    if ".." in parts:
        raise _bad("a remote path cannot have `..`")
    return Address(scheme, authority, "/".join(parts))


def _bad(cause: str) -> OSError:
    return OSError(errno.EINVAL, cause)
