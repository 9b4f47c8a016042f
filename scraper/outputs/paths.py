"""Where a path leads, and whether a file can be written there."""

import errno
import os
import re
import stat
from typing import NamedTuple

from scraper.formats.format import Unusable
from scraper.formats.layout import STDOUT
from scraper.values.urls import URL_START

_DESCRIPTOR = re.compile(r"/(?:dev|proc/self)/fd/(\d+)|/dev/(stdout|stderr)")
_MAX_LINKS = 40


class Target(NamedTuple):
    real: str  # absolute, with links resolved
    is_stream: bool = False
    descriptor: int | None = None  # of a stream that the process was started with


def locate(path: str) -> Target:
    if path == STDOUT:
        return _inherited(1)
    if "\0" in path or os.path.basename(path) in ("", os.curdir, os.pardir):
        raise Unusable("that is not the name of a file")
    if URL_START.match(path):
        raise Unusable("that is a URL, not the path of a local file")
    # `/dev/stdout` may resolve to a file that the shell opened, which is not ours to replace.
    step = path
    for _ in range(_MAX_LINKS):
        if match := _DESCRIPTOR.fullmatch(os.path.abspath(step)):
            return _inherited(int(match[1] or {"stdout": 1, "stderr": 2}[match[2]]))
        if not os.path.islink(step):
            break
        step = os.path.join(os.path.dirname(step), os.readlink(step))
    real = os.path.realpath(path)
    try:
        mode = os.stat(real).st_mode
    except FileNotFoundError:
        return Target(real)
    except NotADirectoryError:
        raise Unusable(f"{_nearest_existing(real)} is a file, not a folder") from None
    if stat.S_ISDIR(mode):
        raise Unusable("it is a folder")
    if not (stat.S_ISREG(mode) or stat.S_ISCHR(mode) or stat.S_ISFIFO(mode)):
        raise Unusable("it is neither a file nor a pipe")
    return Target(real, is_stream=not stat.S_ISREG(mode))


def _inherited(descriptor: int) -> Target:
    return Target(f"/dev/fd/{descriptor}", True, descriptor)


def identity(real: str) -> str:
    """The same text for the spellings of a file, also on a disk that ignores letter case."""
    folder = _nearest_existing(os.path.dirname(real))
    swapped = folder.swapcase()
    if swapped != folder and os.path.exists(swapped) and os.path.samefile(swapped, folder):
        return real.casefold()
    return real


def require_writable(real: str, *, in_place: bool) -> None:
    """Raise the `OSError` that writing a file would, without touching anything."""
    nearest = _nearest_existing(real)
    needed = [nearest]
    if nearest != real:
        longest = max(len(os.fsencode(part)) for part in real[len(nearest) :].split(os.sep))
        if longest > os.pathconf(nearest, "PC_NAME_MAX"):
            raise _error(errno.ENAMETOOLONG, real)
    elif not in_place:
        needed.append(os.path.dirname(real))
    for path in needed:
        if not os.access(path, os.W_OK, effective_ids=True):
            read_only = os.statvfs(path).f_flag & os.ST_RDONLY
            raise _error(errno.EROFS if read_only else errno.EACCES, path)


def _nearest_existing(path: str) -> str:
    while not os.path.exists(path):
        path = os.path.dirname(path)
    return path


def _error(code: int, path: str) -> OSError:
    return OSError(code, os.strerror(code), path)
