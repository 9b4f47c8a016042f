"""An SFTP server, reached with the keys, known hosts and settings that `ssh` would use."""

import errno
import logging
import os
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from typing import IO, Any

import paramiko

from scraper.remote.address import Address

_STALL_SECONDS = 60
_IDLE_SECONDS = 5
_SYSTEM_HOSTS = "/etc/ssh/ssh_known_hosts"

# Paramiko logs the traceback of each error that it also raises.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


class Server:
    """One connection, which is used by one thread at a time and closed when it is idle."""

    def __init__(self, root: Address) -> None:
        self._server = root.server
        self._lock = threading.Lock()
        self._client = paramiko.SSHClient()
        self._sftp: paramiko.SFTPClient | None = None
        self._closing: threading.Timer | None = None

    def version(self, path: str) -> str | None:
        with suppress(FileNotFoundError), self._session() as sftp:
            found = sftp.stat(_on_server(path))
            if stat.S_ISDIR(found.st_mode or 0):
                raise OSError(errno.EISDIR, "it is a folder")
            return f"{found.st_size} {found.st_mtime}"
        return None

    def get(self, path: str, file: IO[bytes]) -> None:
        with self._session() as sftp:
            sftp.getfo(_on_server(path), file, max_concurrent_prefetch_requests=64)

    def put(self, file: IO[bytes], path: str) -> None:
        target = _on_server(path)
        folder = os.path.dirname(target)
        # The next attempt from this machine reuses the draft that a kill has left.
        name = sha256(f"{os.uname().nodename} {target}".encode()).hexdigest()[:24]
        draft = os.path.join(folder, f".scraper-{name}.tmp")
        with self._session() as sftp:
            _make_folder(sftp, folder)
            try:
                sftp.putfo(file, draft)
                with suppress(OSError):  # There may be no earlier file, or no modes on this server.
                    sftp.chmod(draft, stat.S_IMODE(sftp.stat(target).st_mode or 0o644))
                try:
                    sftp.posix_rename(draft, target)
                except OSError:  # That is an extension. On some servers this too replaces a file.
                    sftp.rename(draft, target)
            except OSError as error:
                with suppress(OSError):
                    if not isinstance(error, TimeoutError):
                        sftp.remove(draft)
                raise

    def names_in(self, folder: str) -> tuple[list[str], list[str]]:
        folders: list[str] = []
        files: list[str] = []
        with suppress(FileNotFoundError), self._session() as sftp:
            for entry in sftp.listdir_attr(_on_server(folder) or "."):
                (folders if stat.S_ISDIR(entry.st_mode or 0) else files).append(entry.filename)
        return folders, files

    @contextmanager
    def _session(self) -> Iterator[paramiko.SFTPClient]:
        with self._lock:
            if self._closing:
                self._closing.cancel()
            try:
                transport = self._client.get_transport()
                if not (self._sftp and transport and transport.is_active()):
                    self._sftp = self._connect()
                yield self._sftp
            except (paramiko.SSHException, paramiko.SFTPError, EOFError, OSError) as error:
                if getattr(error, "errno", None) in (errno.ENOENT, errno.EACCES, errno.EISDIR):
                    raise
                self._client.close()
                raise OSError(errno.EIO, _cause_of(error)) from None
            finally:
                self._closing = threading.Timer(_IDLE_SECONDS, self._close)
                self._closing.daemon = True
                self._closing.start()

    def _close(self) -> None:
        with self._lock:
            self._client.close()

    def _connect(self) -> paramiko.SFTPClient:
        host, config = str(self._server["host"]).strip("[]"), os.path.expanduser("~/.ssh/config")
        own: dict[str, Any] = {}
        if os.path.exists(config):
            own = paramiko.SSHConfig.from_path(config).lookup(host)
        client = self._client = paramiko.SSHClient()
        client.set_missing_host_key_policy(_RefuseUnknown())
        known = own.get("userknownhostsfile", "~/.ssh/known_hosts").split()
        for path in filter(os.path.exists, map(os.path.expanduser, [*known, _SYSTEM_HOSTS])):
            client.load_system_host_keys(path)
        client.connect(
            own.get("hostname", host),
            int(self._server["port"] or own.get("port", 22)),
            self._server["user"] or own.get("user"),
            os.environ.get("SFTP_PASSWORD"),
            key_filename=[key for key in own.get("identityfile", ()) if os.path.exists(key)]
            or None,
            timeout=_STALL_SECONDS,
        )
        sftp = client.open_sftp()
        if channel := sftp.get_channel():
            channel.settimeout(_STALL_SECONDS)
        return sftp


class _RefuseUnknown(paramiko.MissingHostKeyPolicy):
    def missing_host_key(self, client: Any, hostname: str, key: paramiko.PKey) -> None:
        raise paramiko.SSHException(
            f"the key of {hostname}, {key.fingerprint}, is not in ~/.ssh/known_hosts. "
            "If it is the server's own, connect once with `sftp` to add it"
        )


def _cause_of(error: Exception) -> str:
    if isinstance(error, paramiko.BadHostKeyException):
        key = error.key.fingerprint
        return f"the server's key, {key}, is not the one that ~/.ssh/known_hosts has for it"
    if isinstance(error, paramiko.AuthenticationException) or "No authentication" in str(error):
        return "the server accepts neither a key of yours nor the password in SFTP_PASSWORD"
    return getattr(error, "strerror", None) or str(error) or "the connection was lost"


def _on_server(path: str) -> str:
    """As for curl, `/~/` is the user's own folder."""
    return path[2:] if path.startswith("~/") else f"/{path}"


def _make_folder(sftp: paramiko.SFTPClient, folder: str) -> None:
    if folder.strip("/"):
        try:
            sftp.stat(folder)
        except FileNotFoundError:
            _make_folder(sftp, os.path.dirname(folder))
            sftp.mkdir(folder)
