"""The errors that writing an output can raise, and their messages."""

import errno
import os
import sqlite3

from scraper.formats.format import Unusable
from scraper.remote.address import without_password
from scraper.values.failures import StorageError

WRITE_ERRORS = (Unusable, OSError, sqlite3.Error, UnicodeEncodeError)
_FAULTS_OF_THE_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO, errno.EMFILE)
_FAULTS_OF_THE_DATABASE = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_BUSY")


class PipeClosed(StorageError):
    """Whoever was reading an output has gone, as `head` does when it has enough."""


def is_fault_of_storage(error: Exception) -> bool:
    if isinstance(error, OSError):
        return error.errno in _FAULTS_OF_THE_DISK
    return getattr(error, "sqlite_errorname", "").startswith(_FAULTS_OF_THE_DATABASE)


def explain(name: str, error: Exception, verb: str = "write") -> str:
    name, cause = without_password(name), str(error)
    if isinstance(error, OSError) and error.strerror:
        elsewhere = error.filename and os.path.realpath(name) != str(error.filename)
        cause = f"{error.strerror} ({error.filename})" if elsewhere else error.strerror
    return f"cannot {verb} {name if name.isprintable() and name else ascii(name)}: {cause}"
